#pragma once

#include "vulkan/renderer/device_assets.hpp"

namespace lpl::vulkan {

/// In the order in which they are drawn. The shaders know them by these numbers.
enum class Layer : uint8_t { bodies, textured_bodies, level, ground, shadows, sky };

/// The render pass, and a pipeline for each layer. Depth is 1 at the near plane, and falls to 0.
struct Pipelines {
    static constexpr VkFormat depth_format = VK_FORMAT_D32_SFLOAT;

    /// The pass leaves its colour image in that layout.
    [[nodiscard]] Result<> create(const Device& device, VkFormat colour_format, VkImageLayout final_layout);

    Owned<VkRenderPass, vkDestroyRenderPass> pass;
    /// Sets 0, 1 and 2.
    SetLayout uniforms;
    SetLayout texture;
    SetLayout shadow_map;
    Owned<VkPipelineLayout, vkDestroyPipelineLayout> layout;
    std::array<Owned<VkPipeline, vkDestroyPipeline>, 6> of_layer;
};

} // namespace lpl::vulkan
