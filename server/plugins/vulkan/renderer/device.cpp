#include "vulkan/renderer/device.hpp"

#include <fmt/format.h>

#include <optional>
#include <sys/mman.h>

namespace lpl::vulkan {
namespace {

constexpr const char* validation_layer = "VK_LAYER_KHRONOS_validation";

std::optional<uint32_t> queue_family_of(VkPhysicalDevice physical, VkSurfaceKHR surface) {
    const auto families = listed<VkQueueFamilyProperties>(vkGetPhysicalDeviceQueueFamilyProperties, physical);
    for (uint32_t family = 0; family < families.size(); ++family) {
        VkBool32 presents = surface == VK_NULL_HANDLE ? VK_TRUE : VK_FALSE;
        if (surface != VK_NULL_HANDLE) {
            vkGetPhysicalDeviceSurfaceSupportKHR(physical, family, surface, &presents);
        }
        if (presents == VK_TRUE && (families[family].queueFlags & VK_QUEUE_GRAPHICS_BIT) != 0) {
            return family;
        }
    }
    return std::nullopt;
}

// A driver that runs on the CPU compiles shaders as it goes, and crashes where it may not run them.
bool may_run_new_code() {
    void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const bool may = mprotect(page, 1, PROT_READ | PROT_EXEC) == 0;
    munmap(page, 1);
    return may;
}

int rank_of(VkPhysicalDeviceType type) {
    return type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 3 : type == VK_PHYSICAL_DEVICE_TYPE_CPU ? 1 : 2;
}

} // namespace

Result<> checked(VkResult result, std::string_view call) {
    if (result >= VK_SUCCESS) {
        return {};
    }
    const bool lacks_memory =
        result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY;
    return fail("{} failed: {}", call.substr(0, call.find('(')),
                lacks_memory                          ? "there is too little memory"
                : result == VK_ERROR_DEVICE_LOST      ? "the GPU has been lost"
                : result == VK_ERROR_SURFACE_LOST_KHR ? "the window has been lost"
                                                      : fmt::format("VkResult {}", static_cast<int>(result)));
}

Result<std::unique_ptr<Device>> Device::open(const DeviceSettings& settings, const Screen* screen) {
    std::unique_ptr<Device> device(new Device);
    LPL_TRY(device->make_instance(settings.validate,
                                  screen != nullptr ? screen->extensions : std::span<const char* const>()));
    if (screen != nullptr) {
        LPL_TRY(screen->make_surface(device->instance, &device->surface));
    }
    LPL_TRY(device->choose(settings.name));
    LPL_TRY(device->make_device());
    return device;
}

Result<> Device::make_instance(bool validate, std::span<const char* const> screen_extensions) {
    std::vector<const char*> extensions(screen_extensions.begin(), screen_extensions.end());
    const VkDebugUtilsMessengerCreateInfoEXT messenger{
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        .pfnUserCallback = [](VkDebugUtilsMessageSeverityFlagBitsEXT, VkDebugUtilsMessageTypeFlagsEXT,
                              const VkDebugUtilsMessengerCallbackDataEXT* data, void* user) -> VkBool32 {
            Device& device = *static_cast<Device*>(user);
            const std::lock_guard lock(device.complaint_mutex_);
            // The window can change its size between our asking for that and our using it.
            if (const std::string_view text = data->pMessage;
                device.complaint_.empty() && !text.contains("imageExtent-01274")) {
                device.complaint_ = text;
            }
            return VK_FALSE;
        },
        .pUserData = this};
    const VkValidationFeatureEnableEXT hazards = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
    const VkValidationFeaturesEXT features{.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                           .enabledValidationFeatureCount = 1,
                                           .pEnabledValidationFeatures = &hazards};
    if (validate) {
        extensions.insert(extensions.end(),
                          {VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME});
    }
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                        .pApplicationName = "lplserverd",
                                        .apiVersion = VK_API_VERSION_1_0};
    const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                    .pNext = validate ? &features : nullptr,
                                    .pApplicationInfo = &application,
                                    .enabledLayerCount = validate ? 1U : 0U,
                                    .ppEnabledLayerNames = &validation_layer,
                                    .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                                    .ppEnabledExtensionNames = extensions.data()};
    VkInstance made = VK_NULL_HANDLE;
    const VkResult result = vkCreateInstance(&info, nullptr, &made);
    if (result == VK_ERROR_LAYER_NOT_PRESENT) {
        return fail("'validate' is set, and there is no validation layer (install vulkan-validationlayers)");
    }
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER) {
        return fail("there is no Vulkan driver ({})", driver_advice);
    }
    LPL_TRY(checked(result, "vkCreateInstance"));
    instance = made;
    if (validate) {
        const auto create_messenger = reinterpret_cast<PFN_vkCreateDebugUtilsMessengerEXT>(
            vkGetInstanceProcAddr(instance, "vkCreateDebugUtilsMessengerEXT"));
        LPL_TRY(create_messenger(instance, &messenger, nullptr, &messenger_));
    }
    return {};
}

Result<> Device::choose(const std::string& wanted) {
    std::vector<std::string> names;
    int best = 0;
    for (VkPhysicalDevice candidate : listed<VkPhysicalDevice>(vkEnumeratePhysicalDevices, instance)) {
        VkPhysicalDeviceProperties about;
        vkGetPhysicalDeviceProperties(candidate, &about);
        names.emplace_back(about.deviceName);
        if (const auto family = queue_family_of(candidate, surface);
            family && names.back().contains(wanted) && rank_of(about.deviceType) > best) {
            best = rank_of(about.deviceType);
            physical = candidate;
            queue_family = *family;
            name = names.back();
        }
    }
    if (names.empty()) {
        return fail("there is no Vulkan driver for this machine ({})", driver_advice);
    }
    if (best == 0) {
        return fail("no Vulkan device{} can draw here; there is: {}",
                    wanted.empty() ? "" : fmt::format(" with '{}' in its name", wanted),
                    fmt::join(names, "; "));
    }
    if (best == rank_of(VK_PHYSICAL_DEVICE_TYPE_CPU) && !may_run_new_code()) {
        return fail("{} runs on the CPU, which MemoryDenyWriteExecute forbids (use the plugin spectator, "
                    "which is faster too)",
                    name);
    }
    return {};
}

Result<> Device::make_device() {
    const float priority = 1;
    const VkDeviceQueueCreateInfo queues{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueFamilyIndex = queue_family,
                                         .queueCount = 1,
                                         .pQueuePriorities = &priority};
    const char* swapchain = VK_KHR_SWAPCHAIN_EXTENSION_NAME;
    const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                  .queueCreateInfoCount = 1,
                                  .pQueueCreateInfos = &queues,
                                  .enabledExtensionCount = surface != VK_NULL_HANDLE ? 1U : 0U,
                                  .ppEnabledExtensionNames = &swapchain};
    LPL_TRY(vkCreateDevice(physical, &info, nullptr, &handle_));
    vkGetDeviceQueue(handle_, queue_family, 0, &queue);
    const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                       .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                       .queueFamilyIndex = queue_family};
    LPL_TRY(vkCreateCommandPool(handle_, &pool, nullptr, pool_.put(handle_)));
    const VkCommandBufferAllocateInfo buffer{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                             .commandPool = pool_,
                                             .commandBufferCount = 1};
    LPL_TRY(vkAllocateCommandBuffers(handle_, &buffer, &commands_));
    const VkFenceCreateInfo fence{.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    LPL_TRY(vkCreateFence(handle_, &fence, nullptr, done_.put(handle_)));
    return {};
}

Device::~Device() {
    done_.reset();
    pool_.reset();
    if (handle_ != VK_NULL_HANDLE) {
        vkDestroyDevice(handle_, nullptr);
    }
    if (surface != VK_NULL_HANDLE) {
        vkDestroySurfaceKHR(instance, surface, nullptr);
    }
    if (messenger_ != VK_NULL_HANDLE) {
        reinterpret_cast<PFN_vkDestroyDebugUtilsMessengerEXT>(vkGetInstanceProcAddr(
            instance, "vkDestroyDebugUtilsMessengerEXT"))(instance, messenger_, nullptr);
    }
    vkDestroyInstance(instance, nullptr);
}

Result<VkCommandBuffer> Device::begin() {
    LPL_TRY(finish());
    const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                        .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    LPL_TRY(vkBeginCommandBuffer(commands_, &info));
    return commands_;
}

Result<> Device::submit(VkSemaphore after, VkSemaphore then) {
    LPL_TRY(vkEndCommandBuffer(commands_));
    const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT;
    const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .waitSemaphoreCount = after != VK_NULL_HANDLE ? 1U : 0U,
                            .pWaitSemaphores = &after,
                            .pWaitDstStageMask = &stage,
                            .commandBufferCount = 1,
                            .pCommandBuffers = &commands_,
                            .signalSemaphoreCount = then != VK_NULL_HANDLE ? 1U : 0U,
                            .pSignalSemaphores = &then};
    LPL_TRY(vkQueueSubmit(queue, 1, &info, done_));
    working_ = true;
    return {};
}

Result<> Device::finish() {
    if (std::exchange(working_, false)) {
        LPL_TRY(vkWaitForFences(handle_, 1, done_.address(), VK_TRUE, UINT64_MAX));
        LPL_TRY(vkResetFences(handle_, 1, done_.address()));
    }
    const std::lock_guard lock(complaint_mutex_);
    return complaint_.empty() ? Result<>() : std::unexpected(complaint_);
}

Result<> Device::run(const std::function<void(VkCommandBuffer)>& record) {
    const Result<VkCommandBuffer> commands = begin();
    if (!commands) {
        return std::unexpected(commands.error());
    }
    record(*commands);
    LPL_TRY(submit());
    return finish();
}

} // namespace lpl::vulkan
