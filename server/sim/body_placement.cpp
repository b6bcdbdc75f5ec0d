#include "sim/body_placement.hpp"

#include "core/check.hpp"
#include "physics/stages/step_params.hpp"
#include "sim/edit_batch.hpp"
#include "sim/falls.hpp"
#include "sim/surfacing.hpp"
#include "world/query/free_space.hpp"
#include "world/serial/entity_bundle.hpp"

namespace lpl {
namespace {

// A body may rest on a tile that it is this far from.
constexpr int64_t resting_range = (0.1_fx).raw;
// Past the middle of the largest fixture.
constexpr int64_t avatar_reach = 2 * int64_t{limits::max_fixture_half_size};

bool is_loose(EntityView entity) {
    return entity && (entity[column::traits] & (trait::fixture | trait::attached)) == 0;
}

} // namespace

BodyPlacement::BodyPlacement(SimulationState& state)
    : state_(state), world_(*state.world), spreader_(world_) {
    // Takes its memory now, since the first use may come in an otherwise steady tick.
    unsettled_.resize(1);
    unsettled_.clear();
    new_fixtures_.resize(1);
    new_fixtures_.clear();
    arrivals_.resize(1);
    world_.add_observer(*this);
}

void BodyPlacement::after_flush(const World& world) {
    if (is_placing_ || state_.players.all().empty()) {
        return;
    }
    for (const auto [id, kind] : world.intruders()) {
        if (kind == Intruder::Kind::fixture) {
            new_fixtures_.push_back(id);
        } else if (kind == Intruder::Kind::moved_avatar) {
            unsettled_.push_back({id, Unsettled::Cause::jump, true});
        } else {
            unsettled_.push_back({id, Unsettled::Cause::boxes});
        }
    }
}

// Only a mesh leaves notes from one step to the next: what the node that teleported an avatar could not see,
// the avatar's new owner can.
void BodyPlacement::after_mirror(const World& world, std::span<const EntityId> added) {
    after_flush(world);
    after_insert(world, added);
}

void BodyPlacement::after_insert(const World& world, std::span<const EntityId> added) {
    if (state_.players.all().empty()) {
        return;
    }
    for (const EntityId id : added) {
        if ((world.find(id)[column::traits] & (trait::fixed | trait::trigger)) == trait::fixed) {
            new_fixtures_.push_back(id);
        }
    }
}

void BodyPlacement::note_return(const EntityBundle& bundle, Tick left) {
    if (!state_.level_history.changed_since(left)) {
        return;
    }
    for (const Rows& rows : bundle.rows) {
        for (uint32_t row = 0; row < rows.size(); ++row) {
            note_if_on_change({&rows.chunk(), row}, left);
        }
    }
}

void BodyPlacement::note_return_to_scene(const EntityBundle& bundle, Tick left) {
    if (state_.scene_ledger.edit_tick() == 0 || state_.scene_ledger.edit_tick() < left) {
        return;
    }
    for (const Rows& rows : bundle.rows) {
        for (const EntityId id : std::span(rows.chunk()[column::id], rows.size())) {
            unsettled_.push_back({id, Unsettled::Cause::boxes});
        }
    }
}

void BodyPlacement::note_bodies_in(EntityView fixture) {
    const Box bounds = fixture.bounds();
    const auto note = [&](EntityView body) {
        if ((body[column::traits] & trait::fixture) == 0 && body.box().meets(bounds)) {
            unsettled_.push_back({body[column::id], Unsettled::Cause::boxes});
        }
    };
    const World& world = world_;
    world.for_each_chunk_under(bounds.grown(limits::small_half_size), [&](const Chunk& chunk) {
        for (uint32_t row = 0; row < chunk.size(); ++row) {
            note({&chunk, row});
        }
    });
    // A large body may have its centre in a chunk further away, so the resting index is asked too.
    for (const RestingIndex::Kind kind : {RestingIndex::Kind::sleeper, RestingIndex::Kind::other}) {
        world.resting().for_each_near(kind, bounds, [&](uint32_t slot) { note(world.at(slot)); });
    }
}

void BodyPlacement::note_if_on_change(EntityView body, Tick since) {
    if (is_loose(body) && (state_.level_history.changed_since(since, body.box().grown(resting_range)) ||
                           Falls::has_fallen(world_.level(), body))) {
        unsettled_.push_back({body[column::id], Unsettled::Cause::level});
    }
}

// The bodies of a page were not there when an avatar that has waited for it was placed.
void BodyPlacement::note_waiting_avatars() {
    const std::vector<Page>& pages = state_.pages.moves().in;
    if (pages.empty()) {
        return;
    }
    for (const Players::Player& player : state_.players.all()) {
        if (const EntityView avatar = world_.find(player.avatar);
            avatar &&
            std::ranges::find(pages, TierMap::tile_at(avatar.position()), &Page::tile) != pages.end()) {
            unsettled_.push_back({player.avatar, Unsettled::Cause::boxes, true});
        }
    }
}

// The node on which an avatar fell may have lacked the boxes around the spawn place, which this one has.
void BodyPlacement::note_respawned_avatars() {
    for (const Players::Player& player : state_.players.all()) {
        if (const EntityView avatar = world_.find(player.avatar);
            avatar && avatar[column::motion] == 0 && avatar.velocity() == Vec3{} &&
            avatar.position() == state_.players.spawn_place(player.id, state_.tick - 1, avatar.half_size())) {
            unsettled_.push_back({player.avatar, Unsettled::Cause::spawn, true});
        }
    }
}

// Asks for each avatar, since there may be far more new fixtures than players.
void BodyPlacement::note_avatars_in_new_fixtures() {
    if (new_fixtures_.empty()) {
        return;
    }
    std::ranges::sort(new_fixtures_);
    const World& world = world_;
    for (const Players::Player& player : state_.players.all()) {
        const EntityView avatar = world.find(player.avatar);
        if (!is_loose(avatar)) {
            continue;
        }
        world.resting().for_each_near(avatar.box(), [&](uint32_t slot) {
            if (const EntityView other = world.at(slot);
                std::ranges::binary_search(new_fixtures_, other[column::id]) &&
                reaches_into(other, avatar, skin)) {
                unsettled_.push_back({player.avatar, Unsettled::Cause::boxes});
            }
        });
    }
    new_fixtures_.clear();
}

void BodyPlacement::merge_notes() {
    std::ranges::sort(unsettled_, {}, [](const Unsettled& each) { return std::pair(each.id, each.cause); });
    size_t kept = 0;
    for (const Unsettled& note : unsettled_) {
        if (kept != 0 && unsettled_[kept - 1].id == note.id) {
            unsettled_[kept - 1].arrives |= note.arrives;
        } else {
            unsettled_[kept++] = note;
        }
    }
    unsettled_.resize(kept);
    const auto staying = std::ranges::remove_if(unsettled_, [&](const Unsettled& note) {
        return note.cause == Unsettled::Cause::exempt || !is_loose(world_.find(note.id));
    });
    unsettled_.resize(kept - staying.size());
}

WideVec3 BodyPlacement::spawn_place_of(EntityView avatar) const {
    const PlayerId player = state_.players.player_of(avatar[column::id]).value_or(PlayerId{});
    return state_.players.spawn_place(player, state_.tick, avatar.half_size());
}

WideVec3 BodyPlacement::settled_place(EntityView body, Unsettled::Cause cause) const {
    const uint32_t traits = body[column::traits];
    const uint32_t layers = body[column::layers];
    const bool is_avatar = (traits & trait::character) != 0;
    WideVec3 centre = body.position();
    // A weightless body needs no floor, and may be meant to hang under one. An avatar that is teleported out
    // of the world is meant to fall.
    if (cause != Unsettled::Cause::boxes && (traits & trait::weightless) == 0 &&
        !(cause == Unsettled::Cause::jump && Falls::has_fallen(world_.level(), body))) {
        const Floor floor =
            cause == Unsettled::Cause::jump ? Floor::unneeded
            : cause == Unsettled::Cause::level && !state_.level_history.was_underground(centre)
                ? Floor::submerged
                : Floor::cellar;
        centre = unbury(world_, centre, body.half_size(), layers, floor);
    }
    const FreeSpace space(world_, body.half_size(), layers,
                          is_avatar ? FreeSpace::Fixtures::kinematic_too : FreeSpace::Fixtures::only_static);
    if (const std::optional<WideVec3> place =
            space.nearest(centre, is_avatar ? avatar_reach : FreeSpace::usual_reach)) {
        return *place;
    }
    if (!is_avatar) {
        return body.position();
    }
    const WideVec3 spawn = unbury(world_, spawn_place_of(body), body.half_size(), layers);
    return space.nearest(spawn, avatar_reach).value_or(spawn);
}

void BodyPlacement::spread_arrivals() {
    arrivals_.clear();
    for (const Unsettled& note : unsettled_) {
        if (note.arrives) {
            arrivals_.push_back({world_.find(note.id), note.place});
        }
    }
    if (arrivals_.empty()) {
        return;
    }
    spreader_.spread(arrivals_);
    const Spreader::Arrival* arrival = arrivals_.begin();
    for (Unsettled& note : unsettled_) {
        if (note.arrives) {
            note.place = (arrival++)->place;
        }
    }
}

void BodyPlacement::place_noted(SystemId system) {
    note_avatars_in_new_fixtures();
    if (unsettled_.empty()) {
        return;
    }
    merge_notes();

    // Only fixtures count here, so no body's place depends on another's.
    constexpr size_t bodies_per_job = 64;
    world_.pool().parallel_for((unsettled_.size() + bodies_per_job - 1) / bodies_per_job,
                               [&](size_t job, unsigned) {
                                   const size_t end = std::min(unsettled_.size(), (job + 1) * bodies_per_job);
                                   for (size_t index = job * bodies_per_job; index < end; ++index) {
                                       Unsettled& note = unsettled_[index];
                                       note.place = settled_place(world_.find(note.id), note.cause);
                                   }
                               });
    spread_arrivals();

    is_placing_ = true;
    EditBatch edits(world_, system, state_.tick);
    bool has_woken = false;
    for (const Unsettled& note : unsettled_) {
        const EntityView body = world_.find(note.id);
        // A full batch is flushed, along with any other system's commands.
        if (!is_loose(body)) {
            continue;
        }
        const bool is_by_level = note.cause == Unsettled::Cause::level;
        if (note.place != body.position()) {
            displaced_bodies_ += is_by_level && state_.acts_for(note.id) ? 1 : 0;
            // A teleport ends a knock-back, but the game has not asked for this one.
            const uint16_t knocked_back = body.value(column::knock_back_ticks);
            edits.push(note.id, edit::Teleport{note.place});
            if (knocked_back != 0) {
                edits.push(note.id, edit::KnockBack{{}, knocked_back});
            }
        } else if (is_by_level && (body[column::motion] & motion::asleep) != 0) {
            world_.wake(world_.pool().current_worker(), body[column::slot]);
            has_woken = true;
        }
    }
    if (edits.has_edits() || has_woken) {
        edits.flush();
    }
    is_placing_ = false;
    unsettled_.clear();
}

// This runs after the tiers, whose map must be the same on all nodes of a mesh, and so must not depend on the
// static boxes, of which each node has only some.
void BodyPlacement::place_after_frame(SystemId system) {
    if (state_.level_history.changed_since(state_.tick)) {
        std::as_const(world_).for_each_chunk([&](const Chunk& chunk) {
            for (uint32_t row = 0; row < chunk.size(); ++row) {
                note_if_on_change({&chunk, row}, state_.tick);
            }
        });
    }
    for (const PlayerId player : state_.players.joined()) {
        const bool is_back = std::ranges::binary_search(state_.players.returned(), player);
        unsettled_.push_back({state_.players.avatar_of(player),
                              is_back ? Unsettled::Cause::boxes : Unsettled::Cause::spawn, true});
    }
    note_waiting_avatars();
    if (state_.authority->is_partial() && Falls::can_happen(world_.level())) {
        note_respawned_avatars();
    }
    place_noted(system);
}

void BodyPlacement::place_after_physics(std::span<const EntityId> fallen, std::span<const Crush> crushed,
                                        SystemId system) {
    LPL_ASSERT(std::ranges::is_sorted(fallen));
    EditBatch edits(world_, system, state_.tick);
    for (const EntityId id : fallen) {
        // The game's fall handler may have removed or rescued the body.
        const EntityView body = world_.find(id);
        if (!is_loose(body) || !Falls::has_fallen(world_.level(), body)) {
            continue;
        }
        if ((body[column::traits] & trait::character) == 0) {
            edits.push(id, edit::Despawn{});
            continue;
        }
        edits.push(id, edit::Teleport{spawn_place_of(body)});
        edits.push(id, edit::SetVelocity{});
        unsettled_.push_back({id, Unsettled::Cause::spawn, true});
    }
    if (edits.has_edits()) {
        edits.flush();
    }
    for (const Crush& crush : crushed) {
        if (Crushes::crusher_of(world_, world_.find(crush.avatar)) != EntityId::none) {
            unsettled_.push_back({crush.avatar, Unsettled::Cause::boxes, true});
        }
    }
    place_noted(system);
    LPL_ASSERT(unsettled_.empty() && new_fixtures_.empty());
}

} // namespace lpl
