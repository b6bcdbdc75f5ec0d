#include "sim/body_placement.hpp"

#include "core/check.hpp"
#include "sim/edit_batch.hpp"
#include "sim/falls.hpp"
#include "sim/surfacing.hpp"
#include "world/query/placement.hpp"
#include "world/serial/entity_bundle.hpp"

namespace lpl {
namespace {

// A body may rest on a tile that it is this far from.
constexpr int64_t resting_range = (0.1_fx).raw;

bool is_loose(EntityView entity) {
    return entity && (entity[column::traits] & (trait::fixture | trait::attached)) == 0;
}

} // namespace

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

// The boxes of a page were not there when an avatar that has waited for it was placed.
void BodyPlacement::note_waiting_avatars() {
    const std::vector<Page>& pages = state_.pages.moves().in;
    if (pages.empty()) {
        return;
    }
    for (const Players::Player& player : state_.players.all()) {
        if (const EntityView avatar = world_.find(player.avatar);
            avatar &&
            std::ranges::find(pages, TierMap::tile_at(avatar.position()), &Page::tile) != pages.end()) {
            unsettled_.push_back({player.avatar, Unsettled::Cause::boxes});
        }
    }
}

// The node on which an avatar fell may have lacked the boxes around the spawn place, which this one has.
void BodyPlacement::note_respawned_avatars() {
    for (const Players::Player& player : state_.players.all()) {
        if (const EntityView avatar = world_.find(player.avatar);
            avatar && avatar[column::motion] == 0 && avatar.velocity() == Vec3{} &&
            avatar.position() == state_.players.spawn_place(player.id, state_.tick - 1, avatar.half_size())) {
            unsettled_.push_back({player.avatar, Unsettled::Cause::spawn});
        }
    }
}

WideVec3 BodyPlacement::respawn_place(EntityView avatar) const {
    const PlayerId player = state_.players.player_of(avatar[column::id]).value_or(PlayerId{});
    const WideVec3 place = state_.players.spawn_place(player, state_.tick, avatar.half_size());
    return find_open_place(world_, place, avatar.half_size(), avatar[column::layers]).value_or(place);
}

WideVec3 BodyPlacement::settled_place(EntityView body, Unsettled::Cause cause) const {
    const WideVec3 centre = body.position();
    const uint32_t traits = body[column::traits];
    const Floor floor = cause == Unsettled::Cause::level && !state_.level_history.was_underground(centre)
                            ? Floor::submerged
                            : Floor::cellar;
    // A weightless body needs no floor, and may be meant to hang under one.
    const std::optional<WideVec3> place =
        cause == Unsettled::Cause::boxes || (traits & trait::weightless) != 0
            ? find_free_place(world_, centre, body.half_size(), body[column::layers])
            : find_open_place(world_, centre, body.half_size(), body[column::layers], floor);
    return place ? *place : (traits & trait::character) != 0 ? respawn_place(body) : centre;
}

// Placement runs after the tiers, whose map must be the same on all nodes of a mesh, and so must not depend
// on the static boxes, of which each node has only some.
void BodyPlacement::place_bodies(SystemId system) {
    if (state_.level_history.changed_since(state_.tick)) {
        std::as_const(world_).for_each_chunk([&](const Chunk& chunk) {
            for (uint32_t row = 0; row < chunk.size(); ++row) {
                note_if_on_change({&chunk, row}, state_.tick);
            }
        });
    }
    for (const PlayerId player : state_.players.joined()) {
        const bool is_back = std::ranges::binary_search(state_.players.returned(), player);
        unsettled_.push_back(
            {state_.players.avatar_of(player), is_back ? Unsettled::Cause::boxes : Unsettled::Cause::spawn});
    }
    note_waiting_avatars();
    if (state_.authority->is_partial() && Falls::can_happen(world_.level())) {
        note_respawned_avatars();
    }
    if (unsettled_.empty()) {
        return;
    }
    std::ranges::sort(unsettled_, {}, [](const Unsettled& each) { return std::pair(each.id, each.cause); });
    const auto repeats = std::ranges::unique(unsettled_, {}, &Unsettled::id);
    unsettled_.resize(unsettled_.size() - repeats.size());

    // Only what is static counts, so no body's place depends on another's.
    constexpr size_t bodies_per_job = 64;
    world_.pool().parallel_for(
        (unsettled_.size() + bodies_per_job - 1) / bodies_per_job, [&](size_t job, unsigned) {
            const size_t end = std::min(unsettled_.size(), (job + 1) * bodies_per_job);
            for (size_t index = job * bodies_per_job; index < end; ++index) {
                if (const EntityView body = world_.find(unsettled_[index].id); is_loose(body)) {
                    unsettled_[index].place = settled_place(body, unsettled_[index].cause);
                }
            }
        });
    EditBatch edits(world_, system, state_.tick);
    bool has_woken = false;
    for (const auto& [id, cause, place] : unsettled_) {
        const EntityView body = world_.find(id);
        if (!is_loose(body)) {
            continue;
        }
        if (place != body.position()) {
            displaced_bodies_ += cause == Unsettled::Cause::level && state_.acts_for(id) ? 1 : 0;
            edits.push(id, edit::Teleport{place});
        } else if (cause == Unsettled::Cause::level && (body[column::motion] & motion::asleep) != 0) {
            world_.wake(world_.pool().current_worker(), body[column::slot]);
            has_woken = true;
        }
    }
    unsettled_.clear();
    if (edits.has_edits() || has_woken) {
        edits.flush();
    }
}

void BodyPlacement::resolve_falls(std::span<const EntityId> fallen, SystemId system) {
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
        edits.push(id, edit::Teleport{respawn_place(body)});
        edits.push(id, edit::SetVelocity{});
    }
    if (edits.has_edits()) {
        edits.flush();
    }
}

} // namespace lpl
