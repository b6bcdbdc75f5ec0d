#pragma once

#include "vulkan/renderer/scene_pass.hpp"

namespace lpl::vulkan {

/// Shows stages on a device's surface, whatever happens to its size.
class Swapchain {
public:
    /// The device must outlive it.
    explicit Swapchain(Device& device) : device_(device), pass_(device) {}
    ~Swapchain();

    [[nodiscard]] Result<> create();
    [[nodiscard]] VkRenderPass pass() const { return pass_.pass(); }

    /// Makes the images anew if they no longer suit a window of this size. Gives theirs, which has a side of
    /// 0 while there is nothing to draw on.
    [[nodiscard]] Result<VkExtent2D> fit(VkExtent2D window);
    /// `on_top` draws within the same pass. A frame for which there is no image soon is left out.
    [[nodiscard]] Result<> show(const Stage& stage, const std::function<void(VkCommandBuffer)>& on_top);

private:
    using Semaphore = Owned<VkSemaphore, vkDestroySemaphore>;

    [[nodiscard]] Result<> make_images(const VkSurfaceCapabilitiesKHR& can);
    [[nodiscard]] Result<> make(Semaphore& semaphore) const;

    Device& device_;
    VkSurfaceFormatKHR format_{};
    VkExtent2D window_{};
    VkExtent2D size_{};
    bool outdated_ = true;
    Owned<VkSwapchainKHR, vkDestroySwapchainKHR> handle_;
    std::vector<Owned<VkImageView, vkDestroyImageView>> views_;
    Semaphore acquired_;
    /// One for each image, since only getting that image again shows that its last showing is done with it.
    std::vector<Semaphore> drawn_;
    ScenePass pass_;
};

} // namespace lpl::vulkan
