#include "support/jumble.hpp"
#include "support/plain_settings.hpp"
#include "support/seeds.hpp"

#include <catch2/catch.hpp>

#include <map>

using namespace lpl;
using namespace lpl::test;

namespace {

constexpr uint32_t max_lag = 30 * LPL_LAG_STEPS;

Scene half_rewindable(uint64_t seed, WideVec3 centre = {}) {
    Scene scene = jumble(seed, centre);
    for (size_t index = 0; index < scene.bodies.size(); index += 2) {
        scene.bodies[index].body.traits |= trait::rewindable;
    }
    return scene;
}

WideVec3 somewhere(Random& random) {
    return {random.between(metres(-30), metres(30)), random.between(metres(1), metres(6)),
            random.between(metres(-30), metres(30))};
}

Vec3 some_way(Random& random) {
    return {{random.between(metres(-60), metres(60))},
            {random.between(metres(-8), metres(2))},
            {random.between(metres(-60), metres(60))}};
}

struct Seen {
    BodyDef body;
    bool teleported = false;
};
using Picture = std::map<EntityId, Seen>;

Picture picture_of(const World& world) {
    Picture picture;
    world.for_each_chunk([&](const Chunk& chunk) {
        for (uint32_t row = 0; row < chunk.size(); ++row) {
            const EntityView entity{&chunk, row};
            BodyDef& body = picture[entity[column::id]].body;
            body.position = entity.position();
            body.half_size = entity.half_size();
            body.traits = trait::fixed | (entity[column::traits] & (trait::trigger | trait::rewindable));
            body.traits |= (entity[column::traits] & trait::kinematic) != 0 ? trait::rewindable : 0;
            body.layers = static_cast<uint16_t>(entity[column::layers]);
        }
    });
    return picture;
}

/// Static copies of all bodies, each where a ray at this lag should find it.
std::vector<PlacedBody> as_seen(const std::vector<Picture>& film, uint32_t lag) {
    const auto now = static_cast<int64_t>(film.size() - 1) * LPL_LAG_STEPS;
    const int64_t time = std::max<int64_t>(now - std::min(lag, max_lag), 0);
    const auto tick = static_cast<size_t>(time / LPL_LAG_STEPS);
    std::vector<PlacedBody> bodies;
    for (const auto& [id, present] : film.back()) {
        if ((present.body.traits & trait::rewindable) == 0) {
            bodies.push_back({id, present.body});
        } else if (film[tick].contains(id)) {
            BodyDef body = film[tick].at(id).body;
            const Seen& next = film[tick + 1].at(id);
            for (int axis = 0; axis < 3 && !next.teleported; ++axis) {
                body.position[axis] +=
                    (next.body.position[axis] - body.position[axis]) * (time % LPL_LAG_STEPS) / LPL_LAG_STEPS;
            }
            bodies.push_back({id, body});
        }
    }
    return bodies;
}

} // namespace

TEST_CASE("a rewound ray agrees with a plain one in a world rebuilt from recorded positions") {
    const uint64_t seed = GENERATE_SEEDS(1U, 2U, 3U);
    const WideVec3 centre = seed == 3 ? point(-10'000'003.25, 0, 10'000'007.5) : WideVec3{};
    SimulationSettings settings = plain_settings();
    settings.world.max_entities = 2000;
    settings.world.chunk_metres = 16;
    Stage stage(half_rewindable(seed, centre), settings);
    std::vector<Picture> film{picture_of(stage->world())};
    Random random(seed);
    WorkerPool pool(1);
    int changed_by_lag = 0;
    for (int tick = 1; tick <= 80; ++tick) {
        const auto anyone = [&] { return World::id_for(0, random.below(500)); };
        const EntityId teleported = anyone();
        stage.edit(teleported, edit::Teleport{centre + somewhere(random)});
        stage.edit(anyone(), edit::Resize{vec(0.9, 0.1, 0.9)});
        stage.edit(anyone(), edit::Despawn{});
        stage.edit(EntityId::none,
                   edit::Spawn{box(centre + somewhere(random), vec(2, 2, 2), trait::rewindable)});
        stage.run(1);
        film.push_back(picture_of(stage->world()));
        if (film.back().contains(teleported)) {
            film.back()[teleported].teleported = true;
        }

        const uint32_t lag = 1 + random.below(max_lag + 200);
        const auto past = World::create(settings.world, {}, pool).value();
        REQUIRE(past->load(as_seen(film, lag)));
        for (int ray = 0; ray < 100; ++ray) {
            const WideVec3 from = centre + somewhere(random);
            const Vec3 by = some_way(random);
            const QueryFilter filter{.layers = static_cast<uint16_t>(1 + random.below(3)),
                                     .ignore = anyone(),
                                     .triggers = random.below(2) == 0,
                                     .ground = random.below(2) == 0};
            const std::optional<Hit> hit = stage->ray_at_lag(lag, from, by, filter);
            CAPTURE(seed, tick, lag, ray);
            REQUIRE(hit == query_ray(*past, from, by, filter));
            changed_by_lag += hit != query_ray(stage->world(), from, by, filter) ? 1 : 0;
        }
    }
    CHECK(changed_by_lag > 500);
}

TEST_CASE("history, refusals and hits are the same for any threads, chunk size and order of storage") {
    const auto play = [](unsigned workers, uint32_t chunk_metres, std::optional<uint64_t> shuffle_seed) {
        SimulationSettings settings = plain_settings();
        settings.world.max_entities = 2000;
        settings.world.chunk_metres = chunk_metres;
        settings.scene.shuffle_seed = shuffle_seed;
        settings.max_rewindable = 297;
        Stage stage(half_rewindable(4), settings, workers);
        std::array<uint64_t, 32> hits{};
        REQUIRE(stage->add_system(
            {.name = "guns", .reads = {"world"}, .run = [&](SystemId) {
                 stage->world().pool().parallel_for(hits.size(), [&](size_t gun, unsigned) {
                     Random random(4, stage->tick(), gun);
                     const WideVec3 from = somewhere(random);
                     const Vec3 by = some_way(random);
                     const Hit hit = stage->ray_at_lag(random.below(max_lag), from, by).value_or(Hit{});
                     hits[gun] = mix64(hits[gun] + static_cast<uint64_t>(hit.entity)) +
                                 static_cast<uint64_t>(hit.fraction.raw);
                 });
             }}));
        uint64_t hash = 0;
        for (int tick = 0; tick < 100; ++tick) {
            jostle(stage, 4);
            hash = mix64(hash + stage->hash());
        }
        CHECK(stage->counters().refused_rewindable > 0);
        return std::tuple(hash, hits, stage->counters().refused_rewindable);
    };
    const auto expected = play(1, 128, std::nullopt);
    CHECK(play(2, 16, 1) == expected);
    CHECK(play(4, 1024, 2) == expected);
}
