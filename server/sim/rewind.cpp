#include "sim/rewind.hpp"

#include "proto/input.h"
#include "world/query_stand_ins.hpp"

namespace lpl {
namespace {

// How far a rotated fixture may have gone since the time that a ray is rewound to.
constexpr int64_t furthest_rewound = metres(32);

uint32_t max_lag(const World& world) {
    return world.settings().tick_rate_hz * LPL_LAG_STEPS * Rewind::max_lag_ms / 1000;
}

} // namespace

Result<Rewind> Rewind::create(const World& world, uint32_t max_rewindable) {
    // The newest tick, and each back to the one at or before the longest lag.
    const uint32_t depth = 1 + (max_lag(world) + LPL_LAG_STEPS - 1) / LPL_LAG_STEPS;
    Result<RewindHistory> history = RewindHistory::create(world, depth, max_rewindable);
    if (!history) {
        return std::unexpected(history.error());
    }
    return Rewind(world, std::move(*history));
}

Rewind::Rewind(const World& world, RewindHistory history) : world_(&world), history_(std::move(history)) {
    reindex();
}

void Rewind::record() {
    history_.record(*world_);
    reindex();
}

void Rewind::reindex() {
    history_.list_trails(trails_);
    index_.build(trails_);
}

std::optional<Hit> Rewind::ray(Tick tick, uint32_t lag, EntityId shooter, WideVec3 from, Vec3 by,
                               const QueryFilter& filter) const {
    const uint64_t now = tick * LPL_LAG_STEPS;
    const uint64_t time = std::min(now - std::min<uint64_t>({lag, max_lag(*world_), now}),
                                   history_.newest_tick() * LPL_LAG_STEPS);
    const auto hides = [&](EntityId id) { return id == shooter || (lag != 0 && history_.follows(id)); };
    const auto for_each_near = [&](const Box& region, BodyVisitor visit) {
        if (lag == 0) {
            return;
        }
        index_.for_each_near(region, [&](EntityId id) {
            const std::optional<Box> box = history_.box_at(id, time);
            if (!box || id == shooter || !box->meets(region)) {
                return;
            }
            if (const EntityView entity = world_->find(id);
                entity && passes(entity, filter) && !entity.is_rotated()) {
                visit(id, *box, {});
            }
        });
        // The trails are those of upright boxes, so a rotated one is found by where it is now.
        world_->rotated().for_each_near(region.grown(furthest_rewound), [&](uint32_t slot) {
            const EntityView entity = world_->at(slot);
            const EntityId id = entity[column::id];
            if (const std::optional<Box> box =
                    history_.follows(id) ? history_.box_at(id, time) : std::nullopt;
                box && passes(entity, filter) && entity.bounds().meets(region.grown(furthest_rewound))) {
                visit(id, *box, entity[column::rotation]);
            }
        });
    };
    return query_ray(*world_, from, by, filter, {hides, for_each_near});
}

} // namespace lpl
