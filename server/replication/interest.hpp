#pragma once

#include "proto/snapshot.h"
#include "replication/settings.hpp"
#include "world/chunk.hpp"

#include <span>
#include <vector>

namespace lpl {

class World;

/// Finds what an avatar sees. It only reads the world, so each worker has one and uses it for many clients.
class Interest {
public:
    struct Sight {
        /// The avatar is first. It lasts until the next look().
        std::span<const lpl_replica> visible;
        /// More were in range than the limit allows.
        bool crowded = false;
    };

    explicit Interest(const ReplicationSettings& settings);

    [[nodiscard]] Sight look(const World& world, EntityView avatar);

private:
    struct Candidate {
        uint64_t distance_squared;
        EntityView entity;
    };

    void search(const World& world);
    void search_large(const World& world);
    void scan(const Chunk& chunk);
    void consider(EntityView entity, WideVec3 offset);
    void keep_nearest();

    int64_t full_radius_;
    size_t max_others_;

    EntityView avatar_;
    WideVec3 centre_;
    // Both shrink once enough nearer entities are known, which cuts the search of a dense area short.
    int64_t radius_ = 0;
    uint64_t radius_squared_ = 0;
    bool crowded_ = false;
    std::vector<Candidate> candidates_;
    std::vector<uint32_t> large_slots_;
    std::vector<lpl_replica> visible_;
};

} // namespace lpl
