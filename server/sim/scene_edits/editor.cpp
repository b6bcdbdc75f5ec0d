#include "sim/scene_edits/editor.hpp"

#include "core/check.hpp"
#include "sim/scene_edits/level_change.hpp"
#include "world/chunks/column_word.hpp"
#include "world/hash.hpp"

namespace lpl {
namespace {

using FixtureAction = FixtureChange::Action;

} // namespace

void SceneEditor::change_level(const Frame& frame) {
    const LevelChange* change = frame.level_change.get();
    if (change == nullptr) {
        return;
    }
    LPL_CHECK(change->level && change->level->hash() == change->hash);
    state_.players.set_spawn_areas(change->spawn_areas);
    if (change->hash != world_.level().hash()) {
        state_.level_history.note_change(world_.level(), *change->level, state_.tick);
        world_.set_level(change->level);
    }
}

void SceneEditor::take_scene_edit(const Frame& frame) {
    const SceneEdit* change = frame.scene_edit.get();
    if (change == nullptr) {
        return;
    }
    state_.scene_ledger.take(*change, state_.tick);
    if (change->spawn_areas) {
        state_.players.set_spawn_areas(*change->spawn_areas);
    }
    for (const AnchorChange& anchor : change->anchors) {
        std::erase_if(state_.scene_anchors, [&](const Anchor& each) { return each.name == anchor.name; });
        if (anchor.position) {
            state_.scene_anchors.push_back({anchor.name, *anchor.position});
        }
    }
}

// Children are detached first, so that they outlive the fixture: each is a player's or the game's, or else
// has a change of its own.
void SceneEditor::remove_fixture(EntityId id, EditBatch& edits) {
    const Relations& relations = world_.relations();
    std::vector<EntityId> children;
    for (EntityId child = relations.first_child(id); child != EntityId::none;
         child = relations.next_sibling(child)) {
        children.push_back(child);
    }
    for (const EntityId child : children) {
        edits.push(child, edit::Detach{});
    }
    edits.push(id, edit::Despawn{});
}

void SceneEditor::add_fixtures(std::span<const FixtureChange> changes) {
    std::vector<PlacedBody> bodies;
    std::vector<EntityId> ids;
    const size_t room = state_.settings.world.max_entities - world_.entity_count();
    for (const FixtureChange& change : changes) {
        if (change.action == FixtureAction::add && bodies.size() < room && !world_.find(change.fixture.id)) {
            bodies.push_back({change.fixture.id, change.fixture.body()});
            ids.push_back(change.fixture.id);
        }
    }
    if (!bodies.empty() && world_.load(bodies)) {
        std::ranges::for_each(ids, [&](EntityId id) { state_.authority->assign_owner(id); });
    }
}

void SceneEditor::reshape_fixture(const FixtureChange& change, EditBatch& edits) {
    const SceneFixture& fixture = change.fixture;
    const uint32_t slot = world_.registry().slot_of(fixture.id);
    const EntityRow entity = world_.at(slot);
    const bool sets_health =
        change.sets(FixtureChange::health) && entity[column::health] == change.former_health;
    if (change.sets(FixtureChange::traits)) {
        constexpr uint32_t mask = SceneFixture::scene_traits & ~(SceneFixture::kind_traits | trait::steered);
        entity[column::traits] = (entity[column::traits] & ~mask) | (fixture.traits & mask);
        world_.revisit(world_.pool().current_worker(), slot);
        world_.mark_changed(world_.pool().current_worker(), *entity.chunk);
    }
    const auto queue_if = [&](bool is_due, const Edit& command) {
        if (is_due) {
            edits.push(fixture.id, command);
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
void SceneEditor::set_fixture_values(const SceneFixture& fixture, EditBatch& edits) {
    std::optional<ColumnPlace> given;
    for (const FixtureValue& value : fixture.values) {
        const ColumnSpec* spec = world_.schema().find_stored(value.column);
        if (spec == nullptr || !spec->watching.where || !world_.find(fixture.id)) {
            continue;
        }
        const ColumnPlace presence = *spec->watching.where;
        const EntityRow entity = world_.at(world_.registry().slot_of(fixture.id));
        const bool has_component = entity.value(Column<uint8_t>{presence}) != 0;
        given = value.is_component && !has_component ? std::optional(presence) : given;
        const bool is_new = given && given->group == presence.group && given->offset == presence.offset;
        if (spec->is_blob) {
            const ByteView now = entity.blob(spec->place);
            const uint64_t hash = hash_text({reinterpret_cast<const char*>(now.data()), now.size()});
            const ByteView text(reinterpret_cast<const uint8_t*>(value.target.data()), value.target.size());
            if ((is_new || (has_component && hash == static_cast<uint64_t>(value.former))) &&
                can_hold(spec->sharing, text)) {
                edits.push(fixture.id,
                           edit::SetValue(Column<BlobId>{spec->place}, world_.blobs().intern(text)));
            }
            continue;
        }
        const int64_t number =
            value.target.empty() ? value.value : static_cast<int64_t>(world_.relations().named(value.target));
        with_word(spec->place.bytes, [&]<class Word>(Word) {
            const Column<Word> place{spec->place};
            if (is_new || (has_component &&
                           (value.is_entity || entity.value(place) == static_cast<Word>(value.former)))) {
                // Written at once for the next value to see, and as a command for all that track changes.
                world_.add_group(*entity.chunk, place.group);
                entity[place] = static_cast<Word>(number);
                edits.push(fixture.id, edit::SetValue(place, static_cast<Word>(number)));
            }
        });
    }
}

// Each step ends with a flush, since the next step needs the room, the names or the places that this one
// gives.
void SceneEditor::change_fixtures(const Frame& frame, SystemId system) {
    const std::span<const FixtureChange> pending = state_.scene_ledger.pending();
    const bool is_partial = state_.authority->is_partial();
    const bool has_room = world_.entity_count() < state_.settings.world.max_entities;
    if (pending.empty() || !(frame.scene_edit || is_partial || !state_.pages.moves().in.empty() ||
                             (state_.scene_ledger.waits_for_room() && has_room))) {
        return;
    }
    EditBatch edits(world_, system, state_.tick);
    edits.flush();
    std::vector<bool> is_done(pending.size());
    for (size_t index = 0; index < pending.size(); ++index) {
        const FixtureChange& change = pending[index];
        if (!world_.find(change.fixture.id)) {
            continue;
        }
        if (change.action == FixtureAction::remove) {
            remove_fixture(change.fixture.id, edits);
            is_done[index] = true;
        } else if (change.sets(FixtureChange::name)) {
            edits.push(change.fixture.id, edit::Rename{});
        }
    }
    edits.flush();
    add_fixtures(pending);

    std::vector<const FixtureChange*> due;
    bool waits_for_room = false;
    for (size_t index = 0; index < pending.size(); ++index) {
        const FixtureChange& change = pending[index];
        if (change.action != FixtureAction::remove && world_.find(change.fixture.id)) {
            reshape_fixture(change, edits);
            due.push_back(&change);
            is_done[index] = true;
        }
        waits_for_room |= change.action == FixtureAction::add && !is_done[index];
    }
    edits.flush();
    for (const FixtureChange* change : due) {
        const SceneFixture& fixture = change->fixture;
        set_fixture_values(fixture, edits);
        if (fixture.parent.empty() || !change->sets(FixtureChange::place)) {
            continue;
        }
        if (const EntityId parent = world_.relations().named(fixture.parent); parent != EntityId::none) {
            edits.push(fixture.id, edit::Attach{{parent, fixture.offset}});
        } else if (change->action == FixtureAction::add) {
            // Its parent is gone, or is far away on another node, which makes this trigger too.
            edits.push(fixture.id, edit::Despawn{});
        }
    }
    edits.flush();
    for (const FixtureChange* change : due) {
        const EntityId id = change->fixture.id;
        const EntityView entity = world_.find(id);
        if (entity && (entity[column::traits] & trait::trigger) == 0) {
            placement_.note_bodies_in(entity);
        }
        if (entity && !change->fixture.parent.empty()) {
            state_.authority->inherit_owner(id);
        }
    }

    // A fixture that is neither here nor in a page has been removed by the game, or is another node's.
    std::vector<FixtureChange> waiting;
    for (size_t index = 0; index < pending.size(); ++index) {
        if (!is_done[index] && !is_partial && (waits_for_room || !state_.pages.all().empty())) {
            waiting.push_back(pending[index]);
        }
    }
    if (waiting.size() != pending.size()) {
        state_.scene_ledger.keep_pending(std::move(waiting), state_.tick);
    }
}

} // namespace lpl
