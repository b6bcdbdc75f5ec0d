#pragma once

#include "render/stage.hpp"
#include "vulkan/renderer/memory.hpp"

#include <map>

namespace lpl::vulkan {

using namespace render;

/// The level's tiles, one after another in one buffer, since a device may allow only 4,096 allocations. When
/// the buffer is full it starts again with the tiles of the stage.
class DeviceTiles {
public:
    struct Vertex {
        vec3 position;
        std::array<int16_t, 4> normal;
        std::array<uint16_t, 4> albedo;
    };

    /// As in level.vert.
    struct PushConstants {
        alignas(16) vec3 origin;
        alignas(16) vec3 anchor;
    };

    /// Copies the stage's new tiles to the device, which must have finished its work.
    [[nodiscard]] Result<> prepare(Device& device, const Stage& stage);
    /// Draws the tiles of the stage that was prepared. The level's pipeline must be bound.
    void draw(VkCommandBuffer commands, VkPipelineLayout layout, const Stage& stage) const;

private:
    Buffer vertices_;
    size_t vertex_count_ = 0;
    std::map<std::weak_ptr<const TileMesh>, uint32_t, std::owner_less<>> first_vertices_;
};

} // namespace lpl::vulkan
