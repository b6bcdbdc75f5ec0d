#pragma once

#include "world/world.hpp"

namespace lpl {

/// Finds the entities that can be seen from beyond the usual view radius, for a search to add to what is
/// near.
class FarEntities {
public:
    /// A chunk with small bodies that have a long view distance, and the longest of those.
    struct FarChunk {
        const Chunk* chunk;
        int64_t distance;
    };

    FarEntities(const World& world, int64_t usual_radius);

    /// Any thread may ask whether note() has to hear of a slot, which may be free.
    [[nodiscard]] bool concerns(uint32_t slot) const {
        return is_member(slot) || (world_.registry().in_use(slot) && is_far(world_.at(slot)));
    }
    void note(uint32_t slot);
    /// After the last note() of a round.
    void update();

    [[nodiscard]] bool is_far(EntityView entity) const {
        return (entity[column::traits] & trait::always_visible) != 0 ||
               entity.value(column::view_distance) > usual_radius_;
    }
    /// Whether the entity is in singles().
    [[nodiscard]] bool is_single(EntityView entity) const {
        const uint32_t traits = entity[column::traits];
        return (traits & trait::always_visible) != 0 ||
               (((traits & trait::large) != 0 || entity.is_rotated()) && is_far(entity));
    }
    /// The slots of those that are always visible, or that a scan of a chunk's rows would not find.
    [[nodiscard]] std::span<const uint32_t> singles() const { return singles_; }
    [[nodiscard]] std::span<const FarChunk> chunks() const { return chunks_; }

private:
    [[nodiscard]] bool is_member(uint32_t slot) const {
        return slot < slot_bound_ && members_.contains(slot);
    }

    const World& world_;
    int64_t usual_radius_;
    Bitset members_;
    uint32_t slot_bound_ = 0;
    bool is_stale_ = false;
    Scratch<uint32_t> singles_;
    Scratch<FarChunk> chunks_;
    /// By chunk index: its place in `chunks_`, which is checked before it is believed.
    std::vector<uint32_t> places_;
};

} // namespace lpl
