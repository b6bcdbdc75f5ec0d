#include "sim/lag_compensation/rewind.hpp"

#include "core/check.hpp"
#include "proto/input.h"
#include "world/query/proxy_boxes.hpp"

namespace lpl {
namespace {

// How far a rotated fixture that the movers lack may have gone since the time that a ray is rewound to.
constexpr int64_t furthest_rewound = metres(32);

uint32_t max_lag(const World& world) {
    return world.settings().tick_rate_hz * LPL_LAG_STEPS * Rewind::max_lag_ms / 1000;
}

} // namespace

Result<Rewind> Rewind::create(World& world, uint32_t max_rewindable) {
    // The newest tick, and each back to the one at or before the longest lag.
    const uint32_t depth = 1 + (max_lag(world) + LPL_LAG_STEPS - 1) / LPL_LAG_STEPS;
    Result<RewindHistory> history = RewindHistory::create(world, depth, max_rewindable);
    if (!history) {
        return std::unexpected(history.error());
    }
    return Rewind(world, std::move(*history), MoverHistory(world, depth, max_rewindable));
}

Rewind::Rewind(const World& world, RewindHistory history, MoverHistory movers)
    : world_(&world), history_(std::move(history)), movers_(std::move(movers)) {
    reindex();
}

void Rewind::record() {
    history_.record(*world_);
    movers_.record(history_);
    reindex();
}

void Rewind::reindex() {
    history_.list_trails(trails_);
    index_.build(trails_);
    movers_.list_trails(trails_);
    mover_index_.build(trails_);
    unmarked_movers_ = static_cast<uint32_t>(
        std::ranges::count_if(trails_, [&](const Trail& trail) { return !history_.follows(trail.id); }));
}

std::optional<Hit> Rewind::ray(Tick tick, uint32_t lag, EntityId shooter, WideVec3 from, Vec3 by,
                               const QueryFilter& filter) const {
    LPL_ASSERT(tick == history_.newest_tick() || tick == history_.newest_tick() + 1);
    const uint64_t now = tick * LPL_LAG_STEPS;
    const uint64_t time = std::min(now - std::min<uint64_t>({lag, max_lag(*world_), now}),
                                   history_.newest_tick() * LPL_LAG_STEPS);
    const Relations& relations = world_->relations();
    // The ray starts where the shooter is now, so what they carry or sit in stays there too.
    const EntityId vehicle = relations.root_of(shooter);
    const auto has_moved = [&](EntityId id) {
        return movers_.follows(id) && relations.root_of(id) != vehicle;
    };
    const auto is_too_new = [&](EntityId id) {
        const EntityView entity =
            World::spawn_tick(id) > time / LPL_LAG_STEPS ? world_->find(id) : EntityView{};
        return movers_.is_mover(entity) && (entity[column::traits] & trait::rewindable) == 0;
    };
    const auto hides = [&](EntityId id) {
        return id == shooter || (lag != 0 && (history_.follows(id) || has_moved(id) || is_too_new(id)));
    };
    // A rewindable entity's box comes from `history_`, and only its rotation from `movers_`.
    const auto offer = [&](EntityId id, BodyVisitor visit) {
        const EntityView entity = world_->find(id);
        if (id == shooter || !entity || !passes(entity, filter)) {
            return;
        }
        const std::optional<MoverHistory::Pose> pose = movers_.pose_at(id, time);
        const PackedQuat rotation = pose                  ? pose->rotation
                                    : entity.is_rotated() ? entity[column::rotation]
                                                          : PackedQuat{};
        if (const std::optional<Box> box = history_.box_at(id, time)) {
            visit(id, *box, rotation);
        } else if (pose && !history_.follows(id) && has_moved(id) && !is_too_new(id)) {
            visit(id, Box::around(pose->position, pose->half_size), rotation);
        }
    };
    const auto for_each_near = [&](const Box& region, BodyVisitor visit) {
        if (lag == 0) {
            return;
        }
        index_.for_each_along(region, from, by, [&](EntityId id) {
            if (const std::optional<Box> box = history_.box_at(id, time); box && box->meets(region)) {
                offer(id, visit);
            }
        });
        mover_index_.for_each_near(region, [&](EntityId id) { offer(id, visit); });
        // The trails of `index_` are those of upright boxes, so a rotated body is found by where it is now.
        world_->rotated().for_each_near(region.grown(furthest_rewound), [&](uint32_t slot) {
            if (const EntityView entity = world_->at(slot);
                history_.follows(entity[column::id]) &&
                entity.bounds().meets(region.grown(furthest_rewound))) {
                offer(entity[column::id], visit);
            }
        });
    };
    return query_ray(*world_, from, by, filter, {hides, for_each_near});
}

} // namespace lpl
