// The figures in docs/lag-compensation.md. The tag hides this from an ordinary run.

#include "core/host/clock.hpp"
#include "support/stage.hpp"

#include <catch2/catch.hpp>
#include <fmt/format.h>

#include <map>

using namespace lpl;
using namespace lpl::test;

TEST_CASE("the cost of 1,000 walking avatars and 500 rays a tick", "[.cost]") {
    constexpr uint32_t players = 1000;
    constexpr uint32_t rays = 500;
    Scene scene;
    scene.spawn_areas.push_back({{}, 150_fx, 150_fx});
    Stage stage(scene);
    Random random(1);
    for (uint32_t player = 0; player < players; ++player) {
        lpl_player_input input{};
        input.move_x = static_cast<int16_t>(random.next());
        input.move_z = static_cast<int16_t>(random.next());
        input.view_lag = static_cast<uint16_t>(LPL_LAG_STEPS + random.below(29 * LPL_LAG_STEPS));
        stage.frame.joins.push_back(PlayerId{player});
        stage.frame.inputs.push_back({PlayerId{player}, input});
    }
    stage.run(60);

    struct Shot {
        PlayerId player;
        EntityId avatar;
        WideVec3 from;
        Vec3 by;
    };
    std::map<std::string, std::vector<uint64_t>> times_ns;
    const auto time = [&](const char* name, auto work) {
        const uint64_t start_ns = stopwatch_ns();
        work();
        const uint64_t took_ns = stopwatch_ns() - start_ns;
        times_ns[name].push_back(took_ns);
    };
    uint32_t hits = 0;
    uint32_t plain_hits = 0;
    for (int tick = 0; tick < 200; ++tick) {
        time("whole step", [&] { stage.run(1); });
        times_ns["rewind system"].push_back(
            std::ranges::find(stage->timings(), "rewind", &SystemTiming::name)->last_ns);
        std::vector<Shot> shots;
        for (uint32_t ray = 0; ray < rays; ++ray) {
            const PlayerId player{random.below(players)};
            const EntityId avatar = stage->avatar_of(player);
            const Quat aim = Quat::from_yaw({static_cast<uint32_t>(random.next())});
            shots.push_back({player, avatar, stage[avatar].position(), aim.rotate(vec(0, 0, 200))});
        }
        time("rewound rays", [&] {
            for (const Shot& shot : shots) {
                hits += stage->ray_seen_by(shot.player, shot.from, shot.by) ? 1U : 0U;
            }
        });
        time("plain rays", [&] {
            for (const Shot& shot : shots) {
                plain_hits +=
                    query_ray(stage->world(), shot.from, shot.by, {.ignore = shot.avatar}) ? 1U : 0U;
            }
        });
        time("state hash", [&] { (void)stage->hash(); });
    }
    for (auto& [name, times] : times_ns) {
        std::ranges::sort(times);
        fmt::print("{}: {} us\n", name, times[times.size() / 2] / 1000);
    }
    fmt::print("hits: {} rewound, {} plain\n", hits, plain_hits);
    // Or else the two kinds of ray did not do comparable work.
    CHECK(hits == Approx(plain_hits).epsilon(0.05));
}
