#include "vulkan/renderer/scene_pass.hpp"

#include <glm/mat4x4.hpp>

#include <cassert>
#include <cstring>

namespace lpl::vulkan {
namespace {

/// As in common.glsl.
struct Uniforms {
    glm::mat4 to_clip;
    Scenery scenery;
    vec2 image_size;
};

static_assert(sizeof(Scenery) % 16 == 0);

// With perspective there is no far plane, and a float's precision is spread evenly over all distances.
glm::mat4 to_clip(const Stage& stage) {
    using glm::vec4;
    const Lens& lens = stage.lens;
    const vec2 scale = lens.focal / lens.middle();
    const float far_m = 1 - stage.scenery.ground_y;
    return transpose(glm::mat4(vec4(lens.right * scale.x, 0), vec4(lens.down * scale.y, 0),
                               lens.has_perspective ? vec4(0, 0, 0, Lens::near_m)
                                                    : vec4(-lens.forward, far_m) / (far_m - Lens::near_m),
                               lens.has_perspective ? vec4(lens.forward, 0) : vec4(0, 0, 0, 1)));
}

} // namespace

Result<> ScenePass::create(VkFormat colour_format, VkImageLayout final_layout) {
    LPL_TRY(pipelines_.create(device_, colour_format, final_layout));
    LPL_TRY(
        uniforms_.create(device_, sizeof(Uniforms), VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, Buffer::Place::host));
    const VkDescriptorBufferInfo whole{uniforms_.handle, 0, VK_WHOLE_SIZE};
    LPL_TRY(uniforms_binding_.create(device_, pipelines_.uniforms, nullptr, &whole));
    constexpr size_t map_bytes = sizeof(float) * shadow_texels * shadow_texels;
    LPL_TRY(
        shadow_staging_.create(device_, map_bytes, VK_BUFFER_USAGE_TRANSFER_SRC_BIT, Buffer::Place::host));
    LPL_TRY(shadow_map_.create(device_, map_bytes,
                               VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT,
                               Buffer::Place::device));
    const VkDescriptorBufferInfo map{shadow_map_.handle, 0, VK_WHOLE_SIZE};
    LPL_TRY(shadow_binding_.create(device_, pipelines_.shadow_map, nullptr, &map));
    return blank_.upload(device_, Texture({1, 1, {rgb(0xffffff)}}), pipelines_.texture);
}

Result<> ScenePass::set_targets(std::span<const VkImageView> images, VkExtent2D size) {
    targets_.clear();
    size_ = size;
    LPL_TRY(
        depth_.create(device_, size, Pipelines::depth_format, VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT));
    for (VkImageView image : images) {
        const VkImageView attachments[] = {image, depth_.view};
        const VkFramebufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                                           .renderPass = pass(),
                                           .attachmentCount = 2,
                                           .pAttachments = attachments,
                                           .width = size.width,
                                           .height = size.height,
                                           .layers = 1};
        LPL_TRY(vkCreateFramebuffer(device_, &info, nullptr, targets_.emplace_back().put(device_)));
    }
    return {};
}

Result<> ScenePass::prepare(const Stage& stage) {
    LPL_TRY(device_.finish());
    const auto is_unused = [](const auto& entry) { return entry.first.expired(); };
    std::erase_if(meshes_, is_unused);
    std::erase_if(textures_, is_unused);
    size_t bytes = 0;
    for (const Batch& batch : stage.batches) {
        bytes += std::span(batch.instances).size_bytes();
        if (!meshes_.contains(batch.mesh)) {
            DeviceMesh copy;
            LPL_TRY(copy.upload(device_, *batch.mesh));
            meshes_.emplace(batch.mesh, std::move(copy));
        }
        if (batch.texture && !textures_.contains(batch.texture)) {
            DeviceTexture copy;
            LPL_TRY(copy.upload(device_, *batch.texture, pipelines_.texture));
            textures_.emplace(batch.texture, std::move(copy));
        }
    }
    if (bytes >= instances_.size) {
        LPL_TRY(instances_.create(device_, 2 * bytes + sizeof(Instance), VK_BUFFER_USAGE_VERTEX_BUFFER_BIT,
                                  Buffer::Place::host));
    }
    std::byte* next = instances_.mapped;
    for (const Batch& batch : stage.batches) {
        next = std::ranges::copy(std::as_bytes(std::span(batch.instances)), next).out;
    }
    LPL_TRY(tiles_.prepare(device_, stage));
    if (!stage.shadow_map.empty()) {
        assert(stage.shadow_map.size() * sizeof(float) == shadow_staging_.size);
        std::memcpy(shadow_staging_.mapped, stage.shadow_map.data(), shadow_staging_.size);
    }
    const Uniforms uniforms{to_clip(stage), stage.scenery, {size_.width, size_.height}};
    std::memcpy(uniforms_.mapped, &uniforms, sizeof uniforms);
    return {};
}

void ScenePass::draw_batches(VkCommandBuffer commands, const Stage& stage, Layer layer) const {
    uint32_t first = 0;
    for (const Batch& batch : stage.batches) {
        const auto count = static_cast<uint32_t>(batch.instances.size());
        if (count != 0 &&
            (layer == Layer::shadows || layer == (batch.texture ? Layer::textured_bodies : Layer::bodies))) {
            if (layer == Layer::textured_bodies) {
                vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipelines_.layout, 1, 1,
                                        &textures_.find(batch.texture)->second.binding.set, 0, nullptr);
            }
            const DeviceMesh& mesh = meshes_.find(batch.mesh)->second;
            const VkBuffer buffers[] = {mesh.vertices.handle, instances_.handle};
            const VkDeviceSize offsets[] = {0, 0};
            vkCmdBindVertexBuffers(commands, 0, 2, buffers, offsets);
            vkCmdBindIndexBuffer(commands, mesh.indices.handle, 0, VK_INDEX_TYPE_UINT32);
            vkCmdDrawIndexed(commands, static_cast<uint32_t>(mesh.indices.size / sizeof(uint32_t)), count, 0,
                             0, first);
        }
        first += count;
    }
}

void ScenePass::record(VkCommandBuffer commands, const Stage& stage, size_t target) const {
    if (!stage.shadow_map.empty()) {
        const VkBufferCopy all{.size = shadow_map_.size};
        vkCmdCopyBuffer(commands, shadow_staging_.handle, shadow_map_.handle, 1, &all);
        make_visible(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT,
                     VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT);
    }
    // The haze's colour, about, in case a pixel of the horizon falls between the ground and the sky.
    const VkClearValue clear[] = {{.color = {{0.77F, 0.82F, 0.87F, 1}}}, {.depthStencil = {0, 0}}};
    const VkRenderPassBeginInfo info{.sType = VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                     .renderPass = pass(),
                                     .framebuffer = targets_[target],
                                     .renderArea = {{0, 0}, size_},
                                     .clearValueCount = 2,
                                     .pClearValues = clear};
    vkCmdBeginRenderPass(commands, &info, VK_SUBPASS_CONTENTS_INLINE);
    vkCmdSetScissor(commands, 0, 1, &info.renderArea);
    const VkDescriptorSet sets[] = {uniforms_binding_.set, blank_.binding.set, shadow_binding_.set};
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipelines_.layout, 0, 3, sets, 0,
                            nullptr);
    for (size_t index = 0; index < pipelines_.of_layer.size(); ++index) {
        const auto layer = static_cast<Layer>(index);
        // The sky's own depth only clips it.
        const VkViewport viewport{0,
                                  0,
                                  static_cast<float>(size_.width),
                                  static_cast<float>(size_.height),
                                  0,
                                  layer == Layer::sky ? 0.0F : 1.0F};
        vkCmdSetViewport(commands, 0, 1, &viewport);
        vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipelines_.of_layer[index]);
        if (layer == Layer::level) {
            tiles_.draw(commands, pipelines_.layout, stage);
        } else if (layer == Layer::ground || layer == Layer::sky) {
            if (layer == Layer::sky || stage.ground) {
                vkCmdDraw(commands, 3, 1, 0, 0);
            }
        } else if (layer != Layer::shadows || stage.has_planar_shadows()) {
            draw_batches(commands, stage, layer);
        }
    }
}

} // namespace lpl::vulkan
