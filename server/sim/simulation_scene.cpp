// How the world follows an edit of its scene. docs/storage.md has the rules.

#include "sim/simulation.hpp"

#include "world/column_word.hpp"

namespace lpl {
namespace {

using FixtureAction = FixtureChange::Action;

} // namespace

void Simulation::take_scene_edit() {
    const SceneEdit* change = frame_->scene_edit.get();
    if (change == nullptr) {
        return;
    }
    scene_ledger_.take(*change, tick_);
    if (change->spawn_areas) {
        players_.set_spawn_areas(*change->spawn_areas);
    }
    for (const AnchorChange& anchor : change->anchors) {
        std::erase_if(first_anchors_, [&](const Anchor& each) { return each.name == anchor.name; });
        if (anchor.position) {
            first_anchors_.push_back({anchor.name, *anchor.position});
        }
    }
}

// What is attached to a fixture is a player's or the game's, or else has a change of its own.
void Simulation::remove_fixture(SystemId system, EntityId id, size_t& queued) {
    const Relations& relations = world_->relations();
    std::vector<EntityId> children;
    for (EntityId child = relations.first_child(id); child != EntityId::none;
         child = relations.next_sibling(child)) {
        children.push_back(child);
    }
    for (const EntityId child : children) {
        queue_edit(system, child, edit::Detach{}, queued);
    }
    queue_edit(system, id, edit::Despawn{}, queued);
}

void Simulation::add_fixtures(std::span<const FixtureChange> changes) {
    std::vector<PlacedBody> bodies;
    std::vector<EntityId> ids;
    const size_t room = settings_.world.max_entities - world_->entity_count();
    for (const FixtureChange& change : changes) {
        if (change.action == FixtureAction::add && bodies.size() < room && !world_->find(change.fixture.id)) {
            bodies.push_back({change.fixture.id, change.fixture.body()});
            ids.push_back(change.fixture.id);
        }
    }
    if (!bodies.empty() && world_->load(bodies)) {
        rewind_.adopt(world_->copy_out(ids));
        std::ranges::for_each(ids, [&](EntityId id) { assign_owner(id); });
    }
}

void Simulation::reshape_fixture(SystemId system, const FixtureChange& change, size_t& queued) {
    const SceneFixture& fixture = change.fixture;
    const uint32_t slot = world_->registry().slot_of(fixture.id);
    const EntityRow entity = world_->at(slot);
    const bool sets_health =
        change.sets(FixtureChange::health) && entity[column::health] == change.former_health;
    if (change.sets(FixtureChange::traits)) {
        constexpr uint32_t mask = SceneFixture::scene_traits & ~(SceneFixture::kind_traits | trait::steered);
        entity[column::traits] = (entity[column::traits] & ~mask) | (fixture.traits & mask);
        world_->revisit(world_->pool().current_worker(), slot);
        world_->mark_changed(world_->pool().current_worker(), *entity.chunk);
    }
    const auto queue_if = [&](bool is_due, const Edit& command) {
        if (is_due) {
            queue_edit(system, fixture.id, command, queued);
        }
    };
    const BodyDef body = fixture.body();
    queue_if(change.sets(FixtureChange::name), edit::Rename{Name::from(fixture.name).value_or(Name())});
    queue_if(change.sets(FixtureChange::place) && fixture.parent.empty(), edit::Teleport{fixture.position});
    queue_if(change.sets(FixtureChange::shape), edit::Resize{fixture.half_size});
    queue_if(change.sets(FixtureChange::shape), edit::SetValue(column::rotation, fixture.rotation));
    queue_if(change.sets(FixtureChange::layers), edit::SetLayers{body.layers, body.collides_with});
    queue_if(sets_health, edit::SetValue(column::health, fixture.health));
}

// A value that the game has changed stays, and so does the lack of a component that it has taken.
void Simulation::set_fixture_values(SystemId system, const SceneFixture& fixture, size_t& queued) {
    std::optional<ColumnPlace> given;
    for (const FixtureValue& value : fixture.values) {
        const ColumnSpec* spec = world_->schema().find_stored(value.column);
        if (spec == nullptr || !spec->watching.where || !world_->find(fixture.id)) {
            continue;
        }
        const ColumnPlace presence = *spec->watching.where;
        const EntityRow entity = world_->at(world_->registry().slot_of(fixture.id));
        const bool has_component = entity.value(Column<uint8_t>{presence}) != 0;
        given = value.is_component && !has_component ? std::optional(presence) : given;
        const bool is_new = given && given->group == presence.group && given->offset == presence.offset;
        const int64_t number = value.target.empty()
                                   ? value.value
                                   : static_cast<int64_t>(world_->relations().named(value.target));
        with_word(spec->place.bytes, [&]<class Word>(Word) {
            const Column<Word> place{spec->place};
            if (is_new || (has_component &&
                           (value.is_entity || entity.value(place) == static_cast<Word>(value.former)))) {
                // Written at once for the next value to see, and as a command for all that track changes.
                world_->add_group(*entity.chunk, place.group);
                entity[place] = static_cast<Word>(number);
                queue_edit(system, fixture.id, edit::SetValue(place, static_cast<Word>(number)), queued);
            }
        });
    }
}

void Simulation::note_bodies_in(EntityView fixture) {
    const Box bounds = fixture.bounds();
    const auto note = [&](EntityView body) {
        if ((body[column::traits] & trait::fixture) == 0 && body.box().meets(bounds)) {
            unsettled_.push_back({body[column::id], Unsettled::Cause::boxes});
        }
    };
    const World& world = *world_;
    world.for_each_chunk_under(bounds.grown(limits::small_half_size), [&](const Chunk& chunk) {
        for (uint32_t row = 0; row < chunk.size(); ++row) {
            note({&chunk, row});
        }
    });
    // The large ones.
    for (const RestingIndex::Kind kind : {RestingIndex::Kind::sleeper, RestingIndex::Kind::other}) {
        world.resting().for_each_near(kind, bounds, [&](uint32_t slot) { note(world.at(slot)); });
    }
}

void Simulation::note_return_to_scene(const Parcel& parcel, Tick left) {
    if (scene_ledger_.edit_tick() == 0 || scene_ledger_.edit_tick() < left) {
        return;
    }
    for (const Rows& rows : parcel.rows) {
        for (const EntityId id : std::span(rows.chunk()[column::id], rows.size())) {
            unsettled_.push_back({id, Unsettled::Cause::boxes});
        }
    }
}

// Each step ends with a flush, since the next needs its room, its names or its places.
void Simulation::change_fixtures(SystemId system) {
    const std::span<const FixtureChange> pending = scene_ledger_.pending();
    const bool has_room = world_->entity_count() < settings_.world.max_entities;
    if (pending.empty() || !(frame_->scene_edit || share_ || !pages_.moves().in.empty() ||
                             (scene_ledger_.waits_for_room() && has_room))) {
        return;
    }
    flush();
    size_t queued = 0;
    std::vector<bool> is_done(pending.size());
    for (size_t index = 0; index < pending.size(); ++index) {
        const FixtureChange& change = pending[index];
        if (!world_->find(change.fixture.id)) {
            continue;
        }
        if (change.action == FixtureAction::remove) {
            remove_fixture(system, change.fixture.id, queued);
            is_done[index] = true;
        } else if (change.sets(FixtureChange::name)) {
            queue_edit(system, change.fixture.id, edit::Rename{}, queued);
        }
    }
    flush();
    add_fixtures(pending);

    std::vector<const FixtureChange*> due;
    bool waits_for_room = false;
    for (size_t index = 0; index < pending.size(); ++index) {
        const FixtureChange& change = pending[index];
        if (change.action != FixtureAction::remove && world_->find(change.fixture.id)) {
            reshape_fixture(system, change, queued);
            due.push_back(&change);
            is_done[index] = true;
        }
        waits_for_room |= change.action == FixtureAction::add && !is_done[index];
    }
    flush();
    for (const FixtureChange* change : due) {
        const SceneFixture& fixture = change->fixture;
        set_fixture_values(system, fixture, queued);
        if (fixture.parent.empty() || !change->sets(FixtureChange::place)) {
            continue;
        }
        if (const EntityId parent = world_->relations().named(fixture.parent); parent != EntityId::none) {
            queue_edit(system, fixture.id, edit::Attach{{parent, fixture.offset}}, queued);
        } else if (change->action == FixtureAction::add) {
            // Its parent is gone, or is far away on another node, which makes this trigger too.
            queue_edit(system, fixture.id, edit::Despawn{}, queued);
        }
    }
    flush();
    for (const FixtureChange* change : due) {
        const EntityId id = change->fixture.id;
        const EntityView entity = world_->find(id);
        if (entity && (entity[column::traits] & trait::trigger) == 0) {
            note_bodies_in(entity);
        }
        if (entity && share_ && !change->fixture.parent.empty()) {
            world_->set_ghost(entity[column::slot], world_->is_ghost(world_->relations().root_of(id)));
        }
    }

    // A fixture that is neither here nor in a page has been removed by the game, or is another node's.
    std::vector<FixtureChange> waiting;
    for (size_t index = 0; index < pending.size(); ++index) {
        if (!is_done[index] && !share_ && (waits_for_room || !pages_.all().empty())) {
            waiting.push_back(pending[index]);
        }
    }
    if (waiting.size() != pending.size()) {
        scene_ledger_.keep_pending(std::move(waiting), tick_);
    }
}

} // namespace lpl
