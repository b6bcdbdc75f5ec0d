#include "sim/frame_codec.hpp"
#include "sim/scene_edits/diff.hpp"
#include "support/mischief.hpp"
#include "support/plain_settings.hpp"
#include "support/stage.hpp"
#include "world/query/placement.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;

namespace {

SimulationSettings yard_settings(uint32_t max_entities = 100) {
    SimulationSettings settings = plain_settings();
    settings.world.max_entities = max_entities;
    settings.tiers = {.enabled = true, .radii = {16, 24}};
    return settings;
}

EntityId add_wall(Scene& scene, WideVec3 centre, const char* name = nullptr, Vec3 size = vec(2, 2, 2)) {
    const EntityId id = scene.add(box(centre, size, trait::fixed));
    if (name != nullptr) {
        scene.names.emplace_back(id, *Name::from(name));
    }
    return id;
}

/// Passes the edit through a frame's bytes, as a replay does.
void follow(Stage& stage, const SceneOffer& offer) {
    Frame frame;
    frame.scene_edit = diff_scene(offer, *stage).edit;
    REQUIRE(frame.scene_edit);
    Bytes bytes;
    ByteWriter out(bytes);
    write_frame(out, frame);
    ByteReader in(bytes);
    read_frame(in, stage.frame, nullptr);
    REQUIRE(in.finished());
    stage.run(1);
    CHECK(!diff_scene(offer, *stage).edit);
}

void follow(Stage& stage, const Scene& scene) {
    follow(stage, SceneOffer::of(scene, stage->settings()));
}

bool is_in_a_wall(Stage& stage, EntityId id) {
    return is_obstructed(stage->world(), stage[id].position(), vec(0.4, 0.4, 0.4), stage[id][column::layers]);
}

} // namespace

TEST_CASE("a world follows the edits of its scene, and keeps what was done in it") {
    Scene first;
    const EntityId door = add_wall(first, point(0, 1, 0), "door");
    const EntityId post = add_wall(first, point(10, 1, 0));
    const EntityId shed = add_wall(first, point(20, 1, 0));
    const EntityId ruin = add_wall(first, point(30, 1, 0));
    const EntityId crate = first.add(box(point(0, 0.5, 10)));
    const EntityId lamp = first.add(box(point(20, 3, 0)));
    first.anchors = {{"market", {}}, {"mill", point(50, 0, 0)}};
    Stage stage(first, yard_settings());
    CHECK(!diff_scene(SceneOffer::of(first, stage->settings()), *stage).edit);
    stage.edit(door, edit::Teleport{point(0, 5, 0)});
    stage.edit(ruin, edit::Despawn{});
    stage.edit(lamp, edit::Attach{{shed, vec(0, 2, 0)}});
    stage.frame.anchors = {{"camp", point(-50, 0, 0)}};
    stage.frame.spawns = {{point(-10, 1, 0), vec(1, 1, 1), {}, 1_fx, trait::fixed}};
    stage.run(1);
    const EntityId built = stage->new_bodies().front();

    Scene second;
    add_wall(second, point(0, 1, 10), "tower");
    add_wall(second, point(30, 1, 0));
    add_wall(second, point(10, 1, 0));
    const EntityId new_door = add_wall(second, point(0, 1, 0), "door", vec(4, 2, 2));
    const EntityId bell = second.add(box(point(0, 1, 3), vec(1, 1, 1), trait::kinematic | trait::trigger));
    second.attachments = {{bell, {new_door, vec(0, 0, 3)}}};
    second.names.emplace_back(bell, *Name::from("bell"));
    second.anchors = {{"market", point(1, 0, 1)}};
    second.spawn_areas = {{point(5, 0, 5), 1_fx, 1_fx}};
    follow(stage, second);

    const Relations& relations = stage->world().relations();
    CHECK((stage[door].position() == point(0, 5, 0) && stage[door].half_size() == vec(2, 1, 1)));
    CHECK((stage[post] && stage[built] && stage[lamp] && !stage[shed] && !stage[ruin]));
    CHECK(stage[relations.named("tower")].position() == point(0, 1, 10));
    CHECK(stage[relations.named("bell")].position() == point(0, 5, 3));
    CHECK(stage->world().entity_count() == 7);
    CHECK(!is_in_a_wall(stage, crate));
    CHECK(stage->players().spawn_areas().front().centre == point(5, 0, 5));
    const std::span<const Anchor> anchors = stage->tiers()->anchors();
    REQUIRE(anchors.size() == 2);
    CHECK((anchors[0].name == "camp" && anchors[1].position == point(1, 0, 1)));
}

TEST_CASE("edits of a paged-out tile wait for it, also through a restart") {
    Scene first;
    const EntityId grown = add_wall(first, point(1000, 1, 10));
    const EntityId removed = add_wall(first, point(1010, 1, 10));
    const EntityId crate = first.add(box(point(1020, 0.5, 10)));
    Stage before(first, yard_settings());
    before.run(1);
    Page page{};
    before->paging().page_out_scene(1, [&](const Page& left) { page = left; });
    REQUIRE(before->world().entity_count() == 0);

    Scene second;
    add_wall(second, point(1000, 1, 10), nullptr, vec(4, 2, 4));
    add_wall(second, point(1020, 1, 10));
    follow(before, second);
    Stage stage({}, yard_settings());
    REQUIRE(copy_state(*before, *stage));
    CHECK(stage->hash() == before->hash());
    stage.frame.page_ins = {page};
    stage.run(1);
    CHECK((stage[grown].half_size() == vec(2, 1, 2) && !stage[removed]));
    CHECK(!is_in_a_wall(stage, crate));
    CHECK(stage->scene_ledger().pending().empty());
}

TEST_CASE("a new box waits for room in a full world") {
    Scene scene;
    const EntityId crate = scene.add(box(point(0, 0.5, 0)));
    Stage stage(scene, yard_settings(1));
    add_wall(scene, point(9, 1, 0), "wall");
    follow(stage, scene);
    CHECK(stage->world().relations().named("wall") == EntityId::none);
    stage.frame.despawns = {crate};
    stage.run(1);
    CHECK(stage->world().relations().named("wall") != EntityId::none);
}

TEST_CASE("a world with no record of its scene is compared by its bodies") {
    Scene scene;
    const EntityId razed = add_wall(scene, point(0, 1, 0));
    const EntityId moved = add_wall(scene, point(10, 1, 0));
    const EntityId kept = add_wall(scene, point(20, 1, 0));
    Stage stage(scene, yard_settings());
    stage.frame.despawns = {razed};
    stage.run(1);
    const SectionView none{Section::scene, {}};
    REQUIRE(stage->restore(stage->tick(), {}, {}, {&none, 1}));
    REQUIRE(!stage->scene_ledger().is_known());

    scene.bodies[1].body.position = point(12, 1, 0);
    add_wall(scene, point(30, 1, 0));
    SceneOffer offer = SceneOffer::of(scene, stage->settings());
    offer.inventory.emplace();
    stage->world().for_each_chunk(
        [&](const Chunk& chunk) { offer.inventory->add(chunk, stage->world().relations()); });
    follow(stage, offer);
    CHECK((!stage[razed] && stage[kept] && stage[moved].position() == point(12, 1, 0)));
    CHECK(stage->world().entity_count() == 3);
}
