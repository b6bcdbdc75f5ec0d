#include "client/bots/random_walker.hpp"
#include "movement/movement.hpp"
#include "movement/town.hpp"
#include "sim/simulation.hpp"
#include "support/plain_settings.hpp"

#include <cmath>
#include <numbers>

namespace lpl::bench {
namespace {

/// One for each 16 square metres inside the town's wall, as in the scenes of `physics`.
constexpr uint64_t characters = 450;
constexpr double town_radius_m = 48;

/// Has the players join, and spreads them over the town's streets, lawns and roofs.
Result<> populate(Simulation& simulation, Frame& frame) {
    for (uint64_t player = 1; player <= characters; ++player) {
        frame.joins.push_back(PlayerId{player});
    }
    simulation.step(frame);
    for (uint64_t player = 1; player <= characters; ++player) {
        // A sunflower's spiral, which is even.
        const double radius = town_radius_m * std::sqrt(static_cast<double>(player) / characters);
        const double angle = static_cast<double>(player) * 2 * std::numbers::pi / std::numbers::phi;
        const Result<WideVec3> place =
            stand_on(simulation.world().level(), radius * std::sin(angle), radius * std::cos(angle),
                     simulation.settings().avatar.half_size);
        if (!place) {
            return std::unexpected(place.error());
        }
        simulation.world().commands(0).push({SystemId{1000}, 0}, simulation.avatar_of(PlayerId{player}),
                                            edit::Teleport{*place});
    }
    return {};
}

void choose_inputs(const Simulation& simulation, std::span<RandomWalker> walkers, Frame& frame) {
    frame.clear();
    for (uint64_t player = 1; player <= characters; ++player) {
        RandomWalker& walker = walkers[player - 1];
        const WideVec3 at = simulation.world().find(simulation.avatar_of(PlayerId{player})).position();
        if (!within({at.x, 0, at.z}, {}, metres(52))) {
            walker.face(static_cast<float>(std::atan2(-to_double(at.x), -to_double(at.z))));
        }
        const lpl_input wish = walker.next(1.0F / 60);
        lpl_player_input input{};
        input.move_x = static_cast<int16_t>(wish.move_x * INT16_MAX);
        input.move_z = static_cast<int16_t>(wish.move_z * INT16_MAX);
        input.flags = wish.jump ? LPL_PLAYER_JUMP : 0;
        frame.inputs.push_back({PlayerId{player}, input});
    }
}

} // namespace

Result<Findings> time_characters(uint32_t seconds) {
    const Result<Scene> town = read_town();
    if (!town) {
        return std::unexpected(town.error());
    }
    WorkerPool pool(1);
    const auto crowded = Simulation::create(test::plain_settings(), *town, pool);
    const auto deserted = Simulation::create(test::plain_settings(), *town, pool);
    if (!crowded || !deserted) {
        return std::unexpected(crowded ? deserted.error() : crowded.error());
    }
    Frame frame;
    if (const Result<> populated = populate(**crowded, frame); !populated) {
        return std::unexpected(populated.error());
    }
    std::vector<RandomWalker> walkers;
    for (uint64_t player = 1; player <= characters; ++player) {
        walkers.emplace_back(player);
    }

    const Frame empty;
    std::vector<uint64_t> controller_ns;
    const auto stepper = [](Simulation& simulation, const Frame& given) {
        return [&simulation, &given](uint64_t) -> Result<> {
            simulation.step(given);
            return {};
        };
    };
    const Contender with_players{.before = [&](uint64_t) { choose_inputs(**crowded, walkers, frame); },
                                 .step = stepper(**crowded, frame),
                                 .after_timed =
                                     [&] {
                                         const std::span<const SystemTiming> systems = (*crowded)->timings();
                                         const auto controller =
                                             std::ranges::find(systems, "characters", &SystemTiming::name);
                                         LPL_CHECK(controller != systems.end());
                                         controller_ns.push_back(controller->last_ns);
                                     }};
    const Contender without{.before = {}, .step = stepper(**deserted, empty), .after_timed = {}};
    const auto timings =
        measure(std::array{with_players, without}, {.warmup_ticks = 60, .timed_ticks = 60 * seconds});
    if (!timings) {
        return std::unexpected(timings.error());
    }
    const double character_us = ((*timings)[0].median_ms - (*timings)[1].median_ms) * 1000 / characters;
    return Findings{{{"characters", characters},
                     {"character_us", character_us},
                     {"controller_us", summarise(std::move(controller_ns)).median_ms * 1000 / characters}},
                    fmt::format("a character costs {:.2f} us a tick", character_us),
                    (*crowded)->hash()};
}

} // namespace lpl::bench
