#include "vulkan/swapchain.hpp"

namespace lpl::vulkan {

Swapchain::~Swapchain() {
    vkDeviceWaitIdle(device_);
}

Result<> Swapchain::make(Semaphore& semaphore) const {
    const VkSemaphoreCreateInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO};
    return checked(vkCreateSemaphore(device_, &info, nullptr, semaphore.put(device_)), "vkCreateSemaphore");
}

Result<> Swapchain::create() {
    const auto formats =
        listed<VkSurfaceFormatKHR>(vkGetPhysicalDeviceSurfaceFormatsKHR, device_.physical, device_.surface);
    // The shaders give sRGB themselves.
    const auto plain = std::ranges::find_if(formats, [](VkSurfaceFormatKHR one) {
        return one.format == VK_FORMAT_B8G8R8A8_UNORM || one.format == VK_FORMAT_R8G8B8A8_UNORM ||
               one.format == VK_FORMAT_A2R10G10B10_UNORM_PACK32 ||
               one.format == VK_FORMAT_A2B10G10R10_UNORM_PACK32;
    });
    if (plain == formats.end()) {
        return fail("the display has no format with 8 or 10 bits for each colour");
    }
    format_ = *plain;
    LPL_TRY(make(acquired_));
    return pass_.create(format_.format, VK_IMAGE_LAYOUT_PRESENT_SRC_KHR);
}

Result<VkExtent2D> Swapchain::fit(VkExtent2D window) {
    if (outdated_ || window.width != window_.width || window.height != window_.height) {
        window_ = window;
        outdated_ = true;
        VkSurfaceCapabilitiesKHR can;
        LPL_TRY(vkGetPhysicalDeviceSurfaceCapabilitiesKHR(device_.physical, device_.surface, &can));
        size_ = can.currentExtent.width != UINT32_MAX
                    ? can.currentExtent
                    : VkExtent2D{std::min(window.width, can.maxImageExtent.width),
                                 std::min(window.height, can.maxImageExtent.height)};
        if (size_.width != 0 && size_.height != 0) {
            LPL_TRY(make_images(can));
            outdated_ = false;
        }
    }
    return size_;
}

Result<> Swapchain::make_images(const VkSurfaceCapabilitiesKHR& can) {
    LPL_TRY(vkDeviceWaitIdle(device_));
    views_.clear();
    const auto old = std::move(handle_);
    const VkCompositeAlphaFlagsKHR first_blending =
        can.supportedCompositeAlpha & -can.supportedCompositeAlpha;
    const VkSwapchainCreateInfoKHR info{.sType = VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR,
                                        .surface = device_.surface,
                                        .minImageCount = can.minImageCount,
                                        .imageFormat = format_.format,
                                        .imageColorSpace = format_.colorSpace,
                                        .imageExtent = size_,
                                        .imageArrayLayers = 1,
                                        .imageUsage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
                                        .preTransform = can.currentTransform,
                                        .compositeAlpha =
                                            static_cast<VkCompositeAlphaFlagBitsKHR>(first_blending),
                                        .presentMode = VK_PRESENT_MODE_FIFO_KHR,
                                        .clipped = VK_TRUE,
                                        .oldSwapchain = old};
    LPL_TRY(vkCreateSwapchainKHR(device_, &info, nullptr, handle_.put(device_)));
    std::vector<VkImageView> views;
    drawn_.clear();
    for (VkImage image : listed<VkImage>(vkGetSwapchainImagesKHR, static_cast<VkDevice>(device_),
                                         static_cast<VkSwapchainKHR>(handle_))) {
        LPL_TRY(make_view(device_, image, format_.format, VK_IMAGE_ASPECT_COLOR_BIT, views_.emplace_back()));
        LPL_TRY(make(drawn_.emplace_back()));
        views.push_back(views_.back());
    }
    return pass_.set_targets(views, size_);
}

Result<> Swapchain::show(const Stage& stage, const std::function<void(VkCommandBuffer)>& on_top) {
    // A hidden window may get no image, and the host must not have to wait for us when it stops.
    constexpr uint64_t timeout_ns = 200'000'000;
    const auto survive = [&](VkResult result, std::string_view call) {
        outdated_ |= result == VK_ERROR_OUT_OF_DATE_KHR || result == VK_SUBOPTIMAL_KHR;
        return result == VK_ERROR_OUT_OF_DATE_KHR ? Result<>() : checked(result, call);
    };
    LPL_TRY(pass_.prepare(stage));
    uint32_t image = 0;
    const VkResult got =
        vkAcquireNextImageKHR(device_, handle_, timeout_ns, acquired_, VK_NULL_HANDLE, &image);
    if (Result<> survived = survive(got, "vkAcquireNextImageKHR");
        got != VK_SUCCESS && got != VK_SUBOPTIMAL_KHR) {
        return survived;
    }
    const Result<VkCommandBuffer> commands = device_.begin();
    if (!commands) {
        return std::unexpected(commands.error());
    }
    pass_.record(*commands, stage, image);
    on_top(*commands);
    vkCmdEndRenderPass(*commands);
    LPL_TRY(device_.submit(acquired_, drawn_[image]));
    const VkPresentInfoKHR info{.sType = VK_STRUCTURE_TYPE_PRESENT_INFO_KHR,
                                .waitSemaphoreCount = 1,
                                .pWaitSemaphores = drawn_[image].address(),
                                .swapchainCount = 1,
                                .pSwapchains = handle_.address(),
                                .pImageIndices = &image};
    return survive(vkQueuePresentKHR(device_.queue, &info), "vkQueuePresentKHR");
}

} // namespace lpl::vulkan
