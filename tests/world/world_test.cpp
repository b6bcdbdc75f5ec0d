#include "support/bodies.hpp"
#include "world/world.hpp"

#include <catch2/catch.hpp>

#include <map>
#include <set>

using namespace lpl;
using namespace lpl::test;

namespace {

struct Fixture {
    explicit Fixture(WorldSettings settings = {}, unsigned workers = 2) : pool(workers) {
        Schema schema;
        score = schema.add<uint16_t>("score", schema.add_group().value()).value();
        world = std::move(World::create(settings, std::move(schema), pool).value());
    }

    EntityId spawn(const BodyDef& body) {
        world->commands(0).spawn({}, body);
        flush();
        return world->spawned().empty() ? EntityId::none : world->spawned().front().id;
    }

    void edit(EntityId target, const Edit& change) {
        world->commands(0).push({}, target, change);
        flush();
    }

    void flush() { world->flush(++tick); }

    WorkerPool pool;
    Column<uint16_t> score;
    std::unique_ptr<World> world;
    Tick tick = 0;
};

} // namespace

TEST_CASE("Morton keys interleave, and tell the farthest chunks apart") {
    const uint64_t centre = morton_key({0, 0});
    CHECK(morton_key({1, 0}) - centre == 1);
    CHECK(morton_key({0, 1}) - centre == 2);
    CHECK(morton_key({5, 3}) - centre == 0b011011);
    CHECK(morton_key({-(1 << 20), -(1 << 20)}) == 0);
    CHECK(morton_key({(1 << 20) - 1, (1 << 20) - 1}) == (uint64_t{1} << 42) - 1);
}

TEST_CASE("random spawns, despawns, teleports and edits leave the world equal to a plain model") {
    struct Model {
        WideVec3 position;
        uint16_t score;
    };
    std::set<uint64_t> hashes;
    for (const auto& [chunk_metres, workers] : {std::pair(16U, 4U), std::pair(256U, 1U)}) {
        Fixture fixture({.chunk_metres = chunk_metres}, workers);
        World& world = *fixture.world;
        Random random(7);
        std::map<EntityId, Model> model;
        std::vector<EntityId> ever;
        const auto anywhere = [&] {
            return point(random.between(-60, 60), random.between(1, 9), random.between(-60, 60));
        };

        for (int round = 0; round < 30; ++round) {
            std::vector<WideVec3> spawn_places;
            for (uint64_t issuer = 0; issuer < 300; ++issuer) {
                CommandQueue& queue = world.commands(static_cast<unsigned>(mix64(issuer) % workers));
                const uint32_t choice = ever.empty() ? 0 : random.below(5);
                const EntityId target =
                    ever.empty() ? EntityId::none
                                 : ever[ever.size() - 1 - random.below(std::min<uint32_t>(ever.size(), 600))];
                const auto known = model.find(target);
                Model gone{};
                Model& entry = known == model.end() ? gone : known->second;
                if (choice == 0) {
                    constexpr uint32_t kinds[] = {0, trait::fixed, trait::kinematic};
                    queue.spawn({{}, issuer}, box(spawn_places.emplace_back(anywhere()), vec(1, 1, 1),
                                                  kinds[random.below(3)]));
                } else if (choice == 1) {
                    queue.push({{}, issuer}, target, edit::Despawn{});
                    model.erase(target);
                } else if (choice == 2) {
                    queue.push({{}, issuer}, target, edit::Teleport{entry.position = anywhere()});
                } else if (choice == 3) {
                    queue.push({{}, issuer}, target, edit::SetVelocity{vec(random.below(2), 0, 0)});
                } else {
                    queue.push(
                        {{}, issuer}, target,
                        edit::SetValue(fixture.score, entry.score = static_cast<uint16_t>(random.below(3))));
                }
            }
            fixture.flush();
            REQUIRE(world.spawned().size() == spawn_places.size());
            for (size_t index = 0; index < spawn_places.size(); ++index) {
                const EntityId id = world.spawned()[index].id;
                REQUIRE((ever.empty() || id > ever.back()));
                model[ever.emplace_back(id)] = {spawn_places[index], 0};
            }

            size_t rows = 0;
            size_t faults = 0;
            world.for_each_chunk([&](const Chunk& chunk) {
                faults += chunk.size() == 0 || world.find_chunk(chunk.coord()) != &chunk;
                for (uint32_t row = 0; row < chunk.size(); ++row, ++rows) {
                    const EntityView entity{&chunk, row};
                    const Model& expected = model.at(entity[column::id]);
                    const EntityView found = world.find(entity[column::id]);
                    const Partition part = partition_for(entity);
                    faults += found.chunk != &chunk || found.row != row ||
                              world.chunk_at(entity.position()) != chunk.coord();
                    faults += entity.position() != expected.position ||
                              entity.value(fixture.score) != expected.score;
                    faults += row < chunk.begin(part) || row >= chunk.end(part);
                }
            });
            REQUIRE(faults == 0);
            REQUIRE(rows == model.size());
            REQUIRE(world.entity_count() == model.size());
        }
        CHECK(world.counters().refused_stale > 0);
        hashes.insert(world.hash());

        for (const auto& [id, entry] : model) {
            world.commands(0).push({}, id, edit::Despawn{});
        }
        fixture.flush();
        CHECK(world.chunk_count() == 0);
        CHECK(world.resting().empty());
        CHECK(world.hash() == 0);
    }
    CHECK(hashes.size() == 1);
}

TEST_CASE("commands apply by system, issuer and sequence, whichever worker queued them") {
    Fixture fixture;
    const EntityId id = fixture.spawn(box(point(0, 1, 0)));
    const auto set = [&](unsigned worker, Issuer issuer, int32_t health) {
        fixture.world->commands(worker).push(issuer, id, edit::SetValue(column::health, health));
    };
    set(0, {SystemId{2}, 5}, 1);
    set(0, {SystemId{2}, 5}, 2);
    set(0, {SystemId{1}, 9}, 3);
    set(1, {SystemId{2}, 4}, 4);
    fixture.flush();
    CHECK(fixture.world->find(id)[column::health] == 2);
}

TEST_CASE("at a limit, the same order decides what is refused") {
    const bool queue_limit = GENERATE(false, true);
    Fixture fixture(queue_limit ? WorldSettings{.max_commands = 3} : WorldSettings{.max_entities = 3});
    for (uint64_t issuer = 20; issuer > 0; --issuer) {
        fixture.world->commands(issuer % 2).spawn({{}, issuer}, box(point(0, 1, 0)));
    }
    fixture.flush();
    REQUIRE(fixture.world->spawned().size() == 3);
    CHECK(fixture.world->spawned().back().issuer.id == 3);
    const WorldCounters& counters = fixture.world->counters();
    CHECK((queue_limit ? counters.refused_queue_full : counters.refused_world_full) == 17);
}

TEST_CASE("a slot is reused, and an id is not") {
    Fixture fixture;
    const Registry& registry = fixture.world->registry();
    const EntityId first = fixture.spawn(box(point(0, 1, 0)));
    const uint32_t slot = registry.slot_of(first);
    fixture.edit(first, edit::Despawn{});
    CHECK_FALSE(registry.in_use(slot));
    const EntityId second = fixture.spawn(box(point(0, 1, 0)));
    CHECK(registry.slot_of(second) == slot);
    CHECK(registry.in_use(slot));
    CHECK_FALSE(fixture.world->find(first));
}

TEST_CASE("a chunk that is marked as changed may be gone by the next flush") {
    Fixture fixture;
    World& world = *fixture.world;
    const EntityId staying = fixture.spawn(box(point(5, 1, 5)));
    const EntityId leaving = fixture.spawn(box(point(5000, 1, 5)));
    world.mark_changed(0, *world.find(leaving).chunk);
    world.take_out({&leaving, 1});
    REQUIRE(world.chunk_count() == 1);

    fixture.edit(staying, edit::SetValue(column::health, 5));
    CHECK(world.chunk_count() == 1);
}

TEST_CASE("the registry has room for four million entities") {
    Registry registry(WorldSettings{}.max_entities);
    REQUIRE(registry.reserve());
    for (uint32_t rank = 0; rank < 4'000'000; ++rank) {
        registry.add(World::id_for(0, rank));
    }
    CHECK_FALSE(registry.full());
    CHECK(registry.slot_of(World::id_for(0, 3'999'999)) == 3'999'999);
}

TEST_CASE("the hash sees each column, and not whether a chunk has storage for zeros") {
    Fixture fixture;
    const EntityId id = fixture.spawn(box(point(-3, 1, 0)));
    std::set<uint64_t> hashes{fixture.world->hash()};
    fixture.edit(id, edit::SetValue(fixture.score, uint16_t{0}));
    CHECK(hashes.contains(fixture.world->hash()));
    for (const Edit& change : std::initializer_list<Edit>{
             edit::SetValue(fixture.score, uint16_t{1}), edit::SetValue(column::health, 5),
             edit::SetValue(column::rotation, PackedQuat{0, 0, 0, -1}), edit::Teleport{point(125, 1, 0)},
             edit::SetVelocity{vec(0, 0, 1)}, edit::Force{point(1, 0, 0)}, edit::Resize{vec(1, 1, 1)},
             edit::Drive{1_fx, 0_fx}, edit::SetLayers{2, 2}}) {
        fixture.edit(id, change);
        CHECK(hashes.insert(fixture.world->hash()).second);
    }
}

TEST_CASE("bad bodies and edits are refused and counted, and huge ones are clamped") {
    Fixture fixture;
    BodyDef massless = box(point(0, 1, 0));
    massless.mass = 0_fx;
    const BodyDef bad[] = {box(point(0, 1, 0), vec(0, 1, 1)),
                           box(point(0, 1, 0), vec(1, -1, 1)),
                           box(point(0, 1, 0), vec(2000, 1, 1)),
                           box({limits::edge, 0, 0}),
                           box({0, INT64_MAX, 0}),
                           box({0, 0, INT64_MIN}),
                           box(point(0, 1, 0), vec(1, 1, 1), trait::trigger),
                           box(point(0, 1, 0), vec(1, 1, 1), trait::hibernated),
                           massless};
    for (const BodyDef& body : bad) {
        CHECK(fixture.spawn(body) == EntityId::none);
        const PlacedBody placed[] = {{EntityId{1}, box(point(0, 1, 0))}, {EntityId{2}, body}};
        CHECK_THAT(fixture.world->load(placed).error().message, Catch::StartsWith("entity 2: "));
    }
    CHECK(fixture.world->entity_count() == 0);

    const EntityId id = fixture.spawn(box(point(0, -5, 0)));
    CHECK(fixture.world->find(id).position() == point(0, 0.5, 0));
    fixture.edit(id, edit::Teleport{{INT64_MAX, 0, 0}});
    fixture.edit(id, edit::Resize{});
    fixture.edit(id, edit::SetValue(column::mass, 0));
    CHECK(fixture.world->counters().refused_invalid == std::size(bad) + 3);
    fixture.edit(id, edit::Impulse{{INT64_MAX, INT64_MIN, 0}});
    CHECK(fixture.world->find(id).velocity() == vec(1000, -1000, 0));
}

TEST_CASE("bad world settings and schemas are refused") {
    WorkerPool pool(1);
    CHECK_THAT(World::create({.chunk_metres = 48}, {}, pool).error().message,
               Catch::Contains("power of two"));
    CHECK_THAT(World::create({.max_entities = 0}, {}, pool).error().message, Catch::Contains("entity limit"));
    CHECK_THAT(Schema().add<int32_t>("health", ColumnGroup::dense).error().message,
               Catch::Contains("'health'"));
}

TEST_CASE("the resting index finds every box that brute force does") {
    Random random(GENERATE(range(1U, 6U)));
    const auto any_box = [&] {
        const auto half = [&] {
            return Fixed32{limits::min_half_size +
                           static_cast<int32_t>(random.below(metres(300)) >> random.below(14))};
        };
        const auto place = [&] { return int64_t{random.between(-metres(100), metres(100))}; };
        return Box::around({place(), place() / 10, place()}, {half(), half(), half()});
    };
    RestingIndex index;
    REQUIRE(index.reserve(2000));
    std::map<uint32_t, Box> model;
    for (int round = 0; round < 3000; ++round) {
        const uint32_t slot = random.below(2000);
        index.erase(slot);
        if (model.erase(slot) == 0) {
            index.insert(slot, model[slot] = any_box());
        }
        if (round % 30 == 0) {
            const Box query = any_box();
            std::set<uint32_t> found;
            index.for_each_near(query, [&](uint32_t near) { found.insert(near); });
            REQUIRE(std::ranges::all_of(found, [&](uint32_t near) { return model.contains(near); }));
            REQUIRE(std::ranges::all_of(model, [&](const auto& entry) {
                return !entry.second.meets(query) || found.contains(entry.first);
            }));
        }
    }
}
