#pragma once

#include "core/check.hpp"
#include "session/virtual_client.hpp"
#include "sim/simulation.hpp"
#include "support/bodies.hpp"
#include "support/plain_settings.hpp"
#include "tick/live_driver.hpp"
#include "tick/server.hpp"

#include <cmath>

namespace lpl::testing {

inline SimulationSettings scene(const char* name, uint32_t bodies) {
    SimulationSettings settings = test::plain_settings();
    settings.world.max_entities = 20'000;
    settings.scene.name = name;
    settings.scene.bodies = bodies;
    return settings;
}

inline lpl_input walking(float x, float z) {
    lpl_input input = lpl_input_default();
    input.move_x = x;
    input.move_z = z;
    return input;
}

/// The real server, with real clients, in virtual time.
struct ServerRig : VirtualNetwork {
    explicit ServerRig(const SimulationSettings& world, const ServerSettings& chosen = {},
                       unsigned threads = 1, uint64_t seed = 1)
        : ServerRig(make_scene(world.scene).value(), world, chosen, threads, seed) {}

    explicit ServerRig(Scene bodies, const SimulationSettings& world = scene("empty", 0),
                       const ServerSettings& chosen = {}, unsigned threads = 1, uint64_t seed = 1)
        : VirtualNetwork(seed), settings(chosen), workers(threads),
          simulation(Simulation::create(world, std::move(bodies), workers).value()) {
        LPL_CHECK(simulation->add_system({.name = "game", .writes = {"world"}, .run = [this](SystemId) {
                                              if (game) {
                                                  game();
                                              }
                                          }}));
        settings.tick_rate = world.world.tick_rate_hz;
        tick_ns = ns_per_second / settings.tick_rate;
        server = Server::create(settings, clock, *server_endpoint, *simulation).value();
    }
    ServerRig(const ServerRig&) = delete;
    ServerRig& operator=(const ServerRig&) = delete;

    [[nodiscard]] LiveDriver& driver() const { return static_cast<LiveDriver&>(server->driver()); }

    void run(uint32_t ticks) {
        for (uint32_t tick = 0; tick < ticks; ++tick) {
            server->tick();
            advance();
        }
    }

    /// Joins, and runs until the first snapshot has come over a clean network.
    VirtualClient& admit(uint64_t player) {
        VirtualClient& client = join(player);
        run(12);
        return client;
    }

    /// Stops on a tick whose snapshot the client has, which takes a network with no delay.
    void run_to_snapshot(const VirtualClient& client) {
        for (uint32_t tick = 0; tick < tick_rate && client.stats().server_tick != simulation->tick();
             ++tick) {
            run(1);
        }
        LPL_CHECK(client.stats().server_tick == simulation->tick());
    }

    void command(EntityId target, const Edit& edit) {
        simulation->world().commands(0).push({SystemId{1000}, 0}, target, edit);
    }
    [[nodiscard]] EntityId avatar_of(uint64_t player) const {
        return simulation->avatar_of(PlayerId{player});
    }
    [[nodiscard]] EntityView operator[](EntityId id) const { return simulation->world().find(id); }

    /// Puts a player's avatar on the ground there, and runs until the client has seen it.
    void place(uint64_t player, double x, double z) {
        command(avatar_of(player), edit::Teleport{test::point(x, 0.9, z)});
        run(9);
    }

    /// By brute force: entities that the player must see and does not, must not see and does, or has wrong.
    [[nodiscard]] size_t view_errors(const VirtualClient& client, uint64_t player) const {
        return view_errors(client, (*this)[avatar_of(player)].position(), avatar_of(player));
    }
    [[nodiscard]] size_t view_errors(const VirtualClient& client, WideVec3 centre,
                                     EntityId avatar = EntityId::none) const {
        const auto inner = static_cast<double>(metres(settings.replication.view_radius_m));
        const double outer = inner * (1 + settings.replication.view_margin_percent / 100.0);
        // Interest is chosen five times a second, in which time two walkers come 2 m nearer.
        const double slack = std::min<double>(metres(2), inner / 16 + 256);
        std::map<uint64_t, lpl_entity> seen = client.newest_entities();
        size_t errors = 0;
        simulation->world().for_each_chunk([&](const Chunk& chunk) {
            for (uint32_t row = 0; row < chunk.size(); ++row) {
                const EntityView entity{&chunk, row};
                const auto found = seen.extract(static_cast<uint64_t>(entity[column::id]));
                const double distance = distance_to(entity, centre);
                errors += found
                              ? distance > outer + slack || !matches(found.mapped(), entity, avatar, distance)
                              : distance < inner - slack;
            }
        });
        return errors + seen.size();
    }

    static double distance_to(EntityView entity, WideVec3 centre) {
        const uint32_t traits = entity[column::traits];
        if ((traits & (trait::always_visible | trait::hibernated)) != 0) {
            return (traits & trait::always_visible) != 0 ? 0 : INFINITY;
        }
        const Box box = entity.bounds();
        const auto way = [&](int axis) {
            return static_cast<double>(std::clamp(centre[axis], box.min[axis], box.max[axis]) - centre[axis]);
        };
        return std::hypot(way(axis_x), way(axis_y), way(axis_z));
    }

    /// What moves is dead-reckoned, and may be off by the tolerance for its distance. What sleeps is on the
    /// grid.
    static bool matches(const lpl_entity& seen, EntityView entity, EntityId avatar,
                        double distance = INFINITY) {
        const bool is_far = distance > metres(10) || (entity[column::traits] & trait::always_visible) != 0;
        const int64_t tolerance = (entity[column::motion] & motion::asleep) != 0 ? 64
                                  : is_far                                       ? 15 * 655
                                                                                 : 1100;
        const bool exact = entity[column::id] == avatar || (entity[column::traits] & trait::fixed) != 0;
        bool same =
            seen.health == entity[column::health] && seen.is_own_avatar == (entity[column::id] == avatar);
        for (int axis = 0; axis < 3; ++axis) {
            const int64_t place = entity.position()[axis];
            same = same && std::abs(seen.position_q16[axis] - place) <= (exact ? 0 : tolerance) &&
                   seen.half_size[axis] == static_cast<float>(to_double(entity.half_size()[axis]));
        }
        return same;
    }

    ServerSettings settings;
    WorkerPool workers;
    std::unique_ptr<Simulation> simulation;
    std::unique_ptr<Server> server;
    /// Runs in each step, before movement.
    std::function<void()> game;
};

} // namespace lpl::testing
