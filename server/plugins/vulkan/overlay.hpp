#pragma once

#include "vulkan/renderer/device_assets.hpp"

struct GLFWwindow;

namespace lpl::vulkan {

/// ImGui, on a window and in a render pass.
class Overlay {
public:
    /// The device must outlive it.
    explicit Overlay(Device& device) : device_(device) {}
    ~Overlay();

    [[nodiscard]] Result<> create(GLFWwindow* window, VkRenderPass pass);
    /// ImGui may be called from the first of these to the second. The third draws what it was told.
    static void begin();
    static void end();
    static void record(VkCommandBuffer commands);

private:
    Device& device_;
    Owned<VkDescriptorPool, vkDestroyDescriptorPool> pool_;
    bool created_ = false;
};

} // namespace lpl::vulkan
