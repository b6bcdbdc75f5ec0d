#include "replication/interest/far_entities.hpp"

namespace lpl {

FarEntities::FarEntities(const World& world, int64_t usual_radius)
    : world_(world), usual_radius_(usual_radius) {
    world.for_each_chunk([&](const Chunk& chunk) {
        for (uint32_t row = 0; row < chunk.size(); ++row) {
            if (is_far({&chunk, row})) {
                note(chunk[column::slot][row]);
            }
        }
    });
}

void FarEntities::note(uint32_t slot) {
    slot_bound_ = std::max(slot_bound_, slot + 1);
    members_.reserve(slot_bound_);
    if (world_.registry().in_use(slot) && is_far(world_.at(slot))) {
        members_.insert(slot);
    } else if (members_.contains(slot)) {
        members_.erase(slot);
    }
    is_stale_ = true;
}

// The world reports an entity that enters another chunk, so the lists hold until the next note().
void FarEntities::update() {
    if (!std::exchange(is_stale_, false)) {
        return;
    }
    singles_.clear();
    chunks_.clear();
    places_.resize(std::max<size_t>(places_.size(), world_.chunk_index_bound()));
    members_.for_each([&](uint32_t slot) {
        const EntityView entity = world_.at(slot);
        if (is_single(entity)) {
            singles_.push_back(slot);
            return;
        }
        uint32_t& place = places_[entity.chunk->index()];
        if (place >= chunks_.size() || chunks_[place].chunk != entity.chunk) {
            place = static_cast<uint32_t>(chunks_.size());
            chunks_.push_back({entity.chunk, 0});
        }
        chunks_[place].distance = std::max<int64_t>(chunks_[place].distance, entity[column::view_distance]);
    });
}

} // namespace lpl
