#include "replication/interest.hpp"

#include "proto/packed_rotation.h"
#include "world/world.hpp"

#include <algorithm>
#include <cstdlib>

namespace lpl {
namespace {

// Every sum in scan() and consider() stays in range because of this.
static_assert(metres(2 * ReplicationSettings::view_radius_limit_m + WorldSettings::max_chunk_metres) <
              INT32_MAX);

lpl_replica replica_of(EntityView entity) {
    const WideVec3 position = entity.position();
    const Vec3 half_size = entity.half_size();
    const Quat rotation = unpack(entity[column::rotation]);
    const int32_t rotation_q16[4] = {rotation.v.x.raw, rotation.v.y.raw, rotation.v.z.raw, rotation.w.raw};
    return {.id = static_cast<uint64_t>(entity[column::id]),
            .position = {lpl_grid_from_q16(position.x), lpl_grid_from_q16(position.y),
                         lpl_grid_from_q16(position.z)},
            .half_size_q16 = {half_size.x.raw, half_size.y.raw, half_size.z.raw},
            .rotation = lpl_rotation_pack(rotation_q16),
            .health = entity[column::health]};
}

} // namespace

Interest::Interest(const ReplicationSettings& settings)
    : full_radius_(metres(settings.view_radius_m)), max_others_(settings.max_visible - 1) {
    candidates_.reserve(2 * settings.max_visible);
    large_slots_.reserve(settings.max_visible);
    visible_.reserve(settings.max_visible);
}

Interest::Sight Interest::look(const World& world, EntityView avatar) {
    avatar_ = avatar;
    centre_ = avatar.position();
    radius_ = full_radius_;
    radius_squared_ = static_cast<uint64_t>(radius_ * radius_);
    crowded_ = false;
    candidates_.clear();
    search(world);
    search_large(world);
    keep_nearest();

    visible_.clear();
    visible_.push_back(replica_of(avatar));
    for (const Candidate& candidate : candidates_) {
        visible_.push_back(replica_of(candidate.entity));
    }
    return {visible_, crowded_};
}

/// Goes outward in square rings of chunks, so that the nearest entities are found first.
void Interest::search(const World& world) {
    const ChunkCoord home = world.chunk_at(centre_);
    const int shift = world.chunk_shift();
    const int64_t edge = int64_t{1} << shift;
    uint32_t chunks_left = world.chunk_count();
    for (int32_t ring = 0; (ring - 1) * edge <= radius_ && chunks_left != 0; ++ring) {
        for (int32_t z = home.z - ring; z <= home.z + ring; ++z) {
            const int32_t step = std::abs(z - home.z) == ring ? 1 : 2 * ring;
            for (int32_t x = home.x - ring; x <= home.x + ring; x += step) {
                const bool in_range =
                    x >= (centre_.x - radius_) >> shift && x <= (centre_.x + radius_) >> shift &&
                    z >= (centre_.z - radius_) >> shift && z <= (centre_.z + radius_) >> shift;
                if (const Chunk* chunk = in_range ? world.find_chunk({x, z}) : nullptr) {
                    scan(*chunk);
                    --chunks_left;
                }
            }
        }
    }
}

/// A long wall or a wide floor can be underfoot while its centre is far out of sight, so large bodies go by
/// their nearest point.
void Interest::search_large(const World& world) {
    const Box sight = Box{centre_, centre_}.grown(radius_);
    large_slots_.clear();
    world.resting().for_each_near(
        sight,
        [&](uint32_t slot) {
            const EntityView entity = world.at(slot);
            if ((entity[column::traits] & trait::large) != 0 && entity.box().meets(sight)) {
                large_slots_.push_back(slot);
            }
        },
        2 * int64_t{limits::small_half_size});
    // The index may name one twice.
    std::ranges::sort(large_slots_);
    for (const uint32_t slot : std::span(large_slots_.begin(), std::ranges::unique(large_slots_).begin())) {
        const EntityView entity = world.at(slot);
        const Box box = entity.box();
        WideVec3 nearest;
        for (int axis = 0; axis < 3; ++axis) {
            nearest[axis] = std::clamp(centre_[axis], box.min[axis], box.max[axis]);
        }
        consider(entity, nearest - centre_);
    }
}

void Interest::scan(const Chunk& chunk) {
    const WideVec3 centre = centre_ - chunk.origin();
    const int32_t* xs = chunk[column::position[axis_x]];
    const int32_t* ys = chunk[column::position[axis_y]];
    const int32_t* zs = chunk[column::position[axis_z]];
    // Most of a chunk is out of range, in no order that a branch predictor could learn. So the rows within
    // the bounding square are listed without a branch first.
    const auto min_x = static_cast<uint32_t>(centre.x - radius_);
    const auto min_z = static_cast<uint32_t>(centre.z - radius_);
    const auto width = static_cast<uint32_t>(2 * radius_);
    std::array<uint32_t, 256> near;
    for (uint32_t first = 0; first < chunk.size(); first += near.size()) {
        const uint32_t end = std::min<uint32_t>(chunk.size(), first + near.size());
        size_t count = 0;
        for (uint32_t row = first; row < end; ++row) {
            near[count] = row;
            count += std::max(static_cast<uint32_t>(xs[row]) - min_x,
                              static_cast<uint32_t>(zs[row]) - min_z) <= width;
        }
        for (const uint32_t row : std::span(near).first(count)) {
            if ((chunk[column::traits][row] & trait::large) == 0) {
                consider({&chunk, row}, WideVec3{xs[row], ys[row], zs[row]} - centre);
            }
        }
    }
}

void Interest::consider(EntityView entity, WideVec3 offset) {
    const auto distance_squared =
        static_cast<uint64_t>(offset.x * offset.x + offset.y * offset.y + offset.z * offset.z);
    if (distance_squared > radius_squared_ || (entity.chunk == avatar_.chunk && entity.row == avatar_.row) ||
        (entity[column::traits] & trait::hibernated) != 0) {
        return;
    }
    candidates_.push_back({distance_squared, entity});
    if (candidates_.size() == candidates_.capacity()) {
        keep_nearest();
    }
}

void Interest::keep_nearest() {
    if (candidates_.size() <= max_others_) {
        return;
    }
    // Ties go by id, so that a view does not flicker when rows move in storage.
    const auto first_out = candidates_.begin() + static_cast<ptrdiff_t>(max_others_);
    std::ranges::nth_element(candidates_, first_out, [](const Candidate& a, const Candidate& b) {
        return a.distance_squared != b.distance_squared ? a.distance_squared < b.distance_squared
                                                        : a.entity[column::id] < b.entity[column::id];
    });
    radius_squared_ = first_out->distance_squared;
    radius_ = std::min(radius_, static_cast<int64_t>(lpl_isqrt(radius_squared_)) + 1);
    crowded_ = true;
    candidates_.erase(first_out, candidates_.end());
}

} // namespace lpl
