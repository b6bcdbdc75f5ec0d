#pragma once

#include "vulkan/renderer/device_tiles.hpp"
#include "vulkan/renderer/pipelines.hpp"

#include <map>

namespace lpl::vulkan {

/// Draws stages into colour images of one format.
class ScenePass {
public:
    /// The device must outlive it, and have finished its work when this goes.
    explicit ScenePass(Device& device) : device_(device) {}

    /// The images end in that layout.
    [[nodiscard]] Result<> create(VkFormat colour_format, VkImageLayout final_layout);
    [[nodiscard]] VkRenderPass pass() const { return pipelines_.pass; }
    /// The device must have finished its work.
    [[nodiscard]] Result<> set_targets(std::span<const VkImageView> images, VkExtent2D size);

    /// Waits for the device, and copies the stage there. Copies of assets that nobody holds any more are
    /// freed.
    [[nodiscard]] Result<> prepare(const Stage& stage);
    /// Records the drawing of the stage that was prepared. It leaves the pass open, for whatever is to be
    /// drawn on top.
    void record(VkCommandBuffer commands, const Stage& stage, size_t target) const;

private:
    template <class Asset, class Copy>
    using Copies = std::map<std::weak_ptr<const Asset>, Copy, std::owner_less<>>;

    void draw_batches(VkCommandBuffer commands, const Stage& stage, Layer layer) const;

    Device& device_;
    Pipelines pipelines_;
    Buffer uniforms_;
    Binding uniforms_binding_;
    Buffer instances_;
    DeviceTiles tiles_;
    /// On the host, and from there copied to the device.
    Buffer shadow_staging_;
    Buffer shadow_map_;
    Binding shadow_binding_;
    Copies<Mesh, DeviceMesh> meshes_;
    Copies<Texture, DeviceTexture> textures_;
    /// A shader that does not use its texture must still be given one.
    DeviceTexture blank_;
    VkExtent2D size_{};
    DeviceImage depth_;
    std::vector<Owned<VkFramebuffer, vkDestroyFramebuffer>> targets_;
};

} // namespace lpl::vulkan
