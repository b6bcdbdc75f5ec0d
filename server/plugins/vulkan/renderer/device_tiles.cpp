#include "vulkan/renderer/device_tiles.hpp"

#include <cstring>

namespace lpl::vulkan {
namespace {

std::byte* write_vertices(const TileMesh& mesh, std::byte* next) {
    for (const LevelFace& face : mesh.faces()) {
        const glm::vec<3, int16_t> normal = round(face.normal * float{INT16_MAX});
        const glm::vec<3, uint16_t> albedo = round(face.albedo * float{UINT16_MAX});
        for (const vec3 corner : face.corners) {
            const DeviceTiles::Vertex vertex{
                corner, {normal.x, normal.y, normal.z, 0}, {albedo.x, albedo.y, albedo.z, 0}};
            std::memcpy(next, &vertex, sizeof vertex);
            next += sizeof vertex;
        }
    }
    return next;
}

} // namespace

Result<> DeviceTiles::prepare(Device& device, const Stage& stage) {
    size_t all_bytes = 0;
    size_t new_bytes = 0;
    for (const PlacedTile& tile : stage.tiles) {
        const size_t bytes = 3 * tile.mesh->faces().size() * sizeof(Vertex);
        all_bytes += bytes;
        new_bytes += first_vertices_.contains(tile.mesh) ? 0 : bytes;
    }
    if (new_bytes == 0) {
        return {};
    }
    if (vertex_count_ * sizeof(Vertex) + new_bytes > vertices_.size) {
        first_vertices_.clear();
        vertex_count_ = 0;
        new_bytes = all_bytes;
        // With room to turn around in.
        LPL_TRY(vertices_.create(device, 2 * all_bytes,
                                 VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT,
                                 Buffer::Place::device));
    }
    Buffer staging;
    LPL_TRY(staging.create(device, new_bytes, VK_BUFFER_USAGE_TRANSFER_SRC_BIT, Buffer::Place::host));
    const VkBufferCopy copy{.dstOffset = vertex_count_ * sizeof(Vertex), .size = new_bytes};
    std::byte* next = staging.mapped;
    for (const PlacedTile& tile : stage.tiles) {
        if (first_vertices_.emplace(tile.mesh, static_cast<uint32_t>(vertex_count_)).second) {
            next = write_vertices(*tile.mesh, next);
            vertex_count_ += 3 * tile.mesh->faces().size();
        }
    }
    return device.run([&](VkCommandBuffer commands) {
        vkCmdCopyBuffer(commands, staging.handle, vertices_.handle, 1, &copy);
        make_visible(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT,
                     VK_PIPELINE_STAGE_VERTEX_INPUT_BIT, VK_ACCESS_VERTEX_ATTRIBUTE_READ_BIT);
    });
}

void DeviceTiles::draw(VkCommandBuffer commands, VkPipelineLayout layout, const Stage& stage) const {
    if (stage.tiles.empty()) {
        return;
    }
    const VkDeviceSize offset = 0;
    vkCmdBindVertexBuffers(commands, 0, 1, vertices_.handle.address(), &offset);
    for (const PlacedTile& tile : stage.tiles) {
        if (const Bounds& box = tile.mesh->bounds();
            stage.lens.may_see({stage.to_stage(tile, box.low), stage.to_stage(tile, box.high)})) {
            const PushConstants place{tile.origin, stage.level_anchor};
            vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_VERTEX_BIT, 0, sizeof place, &place);
            vkCmdDraw(commands, static_cast<uint32_t>(3 * tile.mesh->faces().size()), 1,
                      first_vertices_.find(tile.mesh)->second, 0);
        }
    }
}

} // namespace lpl::vulkan
