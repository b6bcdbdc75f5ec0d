#include "support/jumble.hpp"
#include "support/plain_settings.hpp"

#include <catch2/catch.hpp>

#include <map>

using namespace lpl;
using namespace lpl::test;

TEST_CASE("a name is unique, and is freed by a new name and by a despawn") {
    Scene scene;
    const EntityId first = scene.add(box(point(0, 0.5, 0), vec(1, 1, 1), trait::fixed));
    const EntityId second = scene.add(box(point(5, 0.5, 0)));
    const Name door = Name::from("door").value();
    scene.names.emplace_back(first, door);
    Stage stage(scene);
    const Relations& relations = stage->world().relations();
    const uint64_t one_name = relations.hash();

    stage.edit(second, edit::Rename{door});
    stage.run(1);
    CHECK(relations.named("door") == first);
    CHECK(stage->counters().world.refused_invalid == 1);

    stage.edit(first, edit::Rename{Name::from("gate").value()});
    stage.edit(second, edit::Rename{door});
    stage.edit(first, edit::Despawn{});
    stage.run(1);
    CHECK(relations.named("gate") == EntityId::none);
    CHECK(relations.name_of(second) == "door");
    CHECK(relations.hash() != one_name);
    CHECK_FALSE(Name::from(std::string(Name::max_bytes + 1, 'x')));
}

TEST_CASE("children follow their parent across chunks, turn with it, and keep its speed when let go") {
    Scene scene;
    BodyDef cart = box(point(0, 0.5, 0), vec(1, 1, 1), trait::driven);
    cart.drive_x = 30_fx;
    cart.rotation = pack(Quat::from_yaw({LPL_QUARTER_TURN}));
    const EntityId parent = scene.add(cart);
    const EntityId child = scene.add(box(point(99, 9, 99)));
    const EntityId grandchild = scene.add(box(point(-99, 9, 99)));
    scene.attachments = {{grandchild, {child, vec(-200, 1, 0)}}, {child, {parent, vec(0, 2, 3), true}}};
    Stage stage(scene);
    for (int tick = 0; tick < 300; ++tick) {
        stage.run(1);
        REQUIRE(stage.at(child, axis_x) - stage.at(parent, axis_x) == Approx(3).margin(0.002));
        REQUIRE(stage[grandchild].position() - stage[child].position() == point(-200, 1, 0));
    }
    stage.edit(parent, edit::Teleport{point(9000, 0.5, 0)});
    stage.edit(grandchild, edit::Detach{});
    stage.run(1);
    CHECK(stage.at(child, axis_x) > 9000);
    CHECK(stage.speed(grandchild, axis_x) == Approx(30).epsilon(0.01));
    CHECK(stage.speed(grandchild, axis_y) < 0);
}

TEST_CASE("a body is neither pushed nor held up by its own solid child") {
    Scene scene;
    const EntityId parent = scene.add(box(point(0, 5, 0)));
    for (const Vec3 offset : {vec(0.9, 0, 0), vec(0, -1, 0)}) {
        scene.attachments.push_back(
            {scene.add(box(point(9, 9, 9), vec(1, 1, 1), trait::kinematic)), {parent, offset}});
    }
    Stage stage(scene);
    stage.run(300);
    CHECK(stage[parent].position() == point(0, 0.5, 0));
}

TEST_CASE("outside the active tier a force acts, and an edited support wakes its sleeper") {
    Scene scene;
    const EntityId support = scene.add(box(point(0, 0.5, 0), vec(1, 1, 1), trait::driven));
    const EntityId top = scene.add(box(point(0, 1.5, 0)));
    const EntityId blown = scene.add(box(point(5, 0.5, 0), vec(1, 1, 1), trait::sleepless));
    scene.anchors.push_back({"eye", {}});
    SimulationSettings settings = plain_settings();
    settings.tiers.enabled = true;
    Stage stage(scene, settings);
    stage.run(60);
    REQUIRE(stage.asleep(top));
    stage.frame.anchors.push_back({"eye", point(9000, 0, 0)});
    stage.run(2);
    stage.edit(support, edit::Drive{1_fx, 0_fx});
    for (int tick = 0; tick < 100; ++tick) {
        stage.edit(blown, edit::Force{point(100, 0, 0)});
        stage.run(1);
    }
    CHECK_FALSE(stage.asleep(top));
    CHECK(stage.at(top, axis_y) == Approx(1.5).margin(0.01));
    // 100 m/s^2 for 100 ticks, less friction and damping.
    CHECK(stage.speed(blown, axis_x) == Approx(125).margin(25));
}

TEST_CASE("a despawn takes the children, but lets a passenger go") {
    Scene scene;
    const EntityId car = scene.add(box(point(0, 0.5, 0)));
    const EntityId seat = scene.add(box(point(0, 5, 0)));
    Stage stage(scene);
    const EntityId avatar = stage.join(PlayerId{1}, point(9, 0.9, 9));
    stage.edit(seat, edit::Attach{{car, vec(0, 1, 0)}});
    stage.edit(avatar, edit::Attach{{seat, vec(0, 2, 0)}});
    stage.run(50);
    CHECK(stage[avatar].position() - stage[car].position() == point(0, 3, 0));
    stage.edit(car, edit::Despawn{});
    stage.run(100);
    CHECK(stage->counters().entities == 1);
    CHECK(stage[avatar].box().min.y == 0);
    CHECK(stage->world().relations().hash() == 0);
}

TEST_CASE("a cycle, a chain that is too deep, a static child and a stale parent are refused") {
    Scene scene;
    std::vector<EntityId> chain(Relations::max_depth + 2);
    for (EntityId& id : chain) {
        id = scene.add(box(point(0, 0.5, 0)));
    }
    const EntityId wall = scene.add(box(point(9, 0.5, 0), vec(1, 1, 1), trait::fixed));
    Stage stage(scene);
    for (size_t link = 0; link + 1 < chain.size(); ++link) {
        stage.edit(chain[link], edit::Attach{{chain[link + 1]}});
    }
    stage.edit(chain[3], edit::Attach{{chain[1]}});
    stage.edit(chain.back(), edit::Attach{{chain.back()}});
    stage.edit(wall, edit::Attach{{chain.back()}});
    stage.edit(chain.back(), edit::Attach{{EntityId{999}}});
    stage.run(1);
    CHECK(stage->counters().world.refused_invalid == 5);
    CHECK(stage->world().relations().root_of(chain[0]) == chain[Relations::max_depth]);
}

TEST_CASE(
    "each reader of changes is told of every entity that changed since it last looked, and of no sleeper") {
    Scene scene = jumble(6);
    const EntityId hermit = scene.add(box(point(50'000, 0.5, 0)));
    Stage stage(scene);
    stage.run(40);
    World& world = stage->world();
    using Picture = std::map<uint32_t, std::tuple<EntityId, WideVec3, Vec3, uint32_t>>;
    const auto picture = [&] {
        Picture result;
        world.for_each_chunk([&](const Chunk& chunk) {
            for (uint32_t row = 0; row < chunk.size(); ++row) {
                result[chunk[column::slot][row]] = {chunk[column::id][row], chunk.position(row),
                                                    chunk.vector(column::velocity, row),
                                                    chunk[column::motion][row]};
            }
        });
        return result;
    };
    struct Reader {
        int period;
        Changes& changes;
        Picture seen;
    };
    Reader readers[] = {{1, world.track_changes(), picture()}, {45, world.track_changes(), picture()}};
    for (int tick = 1; tick <= 90; ++tick) {
        jostle(stage, 6);
        for (Reader& reader : readers) {
            if (tick % reader.period != 0) {
                continue;
            }
            world.complete(reader.changes);
            Picture now = picture();
            size_t missed = 0;
            for (uint32_t slot = 0; slot < world.registry().slot_bound(); ++slot) {
                missed += now[slot] != reader.seen[slot] && !reader.changes.slots.contains(slot);
            }
            REQUIRE(missed == 0);
            REQUIRE_FALSE(reader.changes.slots.contains(stage[hermit][column::slot]));
            REQUIRE_FALSE(reader.changes.chunks.contains(stage[hermit].chunk->index()));
            reader.seen = now;
            reader.changes.clear();
        }
    }
}
