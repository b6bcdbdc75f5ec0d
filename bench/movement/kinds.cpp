#include "lpl/prediction.h"
#include "movement/movement.hpp"
#include "movement/pilot.hpp"
#include "movement/town.hpp"
#include "netcode/quotient.hpp"
#include "plugin_host/abi.hpp"
#include "plugin_host/game/game.hpp"
#include "plugin_host/plugins.hpp"
#include "world/hash.hpp"

#include <numbers>

extern "C" {
#include "movement/cart.h"
#include "movement/dash.h"
}

namespace lpl::bench {
namespace {

// The game of the built-in kinds. The client knows nothing of what its buttons do.

enum : uint32_t { knock_button = 1, haste_button = 2, wings_button = 4 };

void obey_buttons(void* /*user*/, lpl_actor me, const lpl_player* player, uint32_t pressed) {
    const lpl_host& host = host_table();
    if ((pressed & knock_button) != 0) {
        const lpl_vec back = lpl_scale(host.direction(player->yaw, 0), LPL_Q16(-14));
        host.knock_back(me, player->avatar, {back.x, LPL_Q16(5), back.z}, 30);
    }
    if ((pressed & (haste_button | wings_button)) != 0) {
        lpl_movement_rules rules = lpl_movement_rules_default();
        host.movement_rules(me, player->avatar, &rules);
        if ((pressed & haste_button) != 0) {
            rules.walk_speed = rules.walk_speed == LPL_Q16(5) ? LPL_Q16(7) : LPL_Q16(5);
        } else {
            rules.abilities |= LPL_ABILITY_FLY;
        }
        host.set_movement_rules(me, player->avatar, &rules);
    }
}

void* set_up_athletics(const lpl_host* host, lpl_instance* self) {
    lpl_movement_rules rules = lpl_movement_rules_default();
    rules.abilities = LPL_ABILITY_SPRINT | LPL_ABILITY_CROUCH;
    host->set_movement(self, &rules, nullptr);
    lpl_handlers handlers{};
    handlers.size = sizeof handlers;
    handlers.input = obey_buttons;
    host->set_handlers(self, &handlers);
    return nullptr;
}

constexpr lpl_plugin athletics{
    sizeof(lpl_plugin), LPL_PLUGIN_ABI, "athletics", set_up_athletics, nullptr, nullptr, nullptr};

// The scripts. Their coordinates are those of config/hill_town.toml.

/// A way with no trees runs round the town, over the hills just inside its wall.
constexpr double ring_m = 49;
/// The cart's riders would hit branches there, so it keeps nearer to the wall.
constexpr double cart_ring_m = 50.1;

/// Which way along x and z leads to the ring, 8 m further on.
std::pair<double, double> way_round(const lpl_entity& self, double radius_m = ring_m) {
    const double angle = std::atan2(self.position[0], self.position[2]) + 8 / radius_m;
    return {radius_m * std::sin(angle) - self.position[0], radius_m * std::cos(angle) - self.position[2]};
}

void follow_ring(Pilot& pilot, double seconds) {
    long left = std::lround(seconds * testing::tick_rate);
    pilot.until("it follows the ring", [&] {
        const auto [x, z] = way_round(pilot.drawn());
        pilot.head(x, z);
        return left-- == 0;
    });
}

void hop(Pilot& pilot) {
    pilot.input.jump = true;
    pilot.wait(0.05);
    pilot.input.jump = false;
}

bool is_about(double value, double wanted) {
    return std::abs(value - wanted) < 0.05;
}

/// Returns in the first tick of a platform's rest at a waypoint.
void await_arrival(Pilot& pilot, std::string_view name, int axis, double place) {
    const auto is_there = [&] {
        return std::abs(to_double(pilot.named(name).position()[axis]) - place) < 0.001;
    };
    pilot.until("the platform leaves", [&] { return !is_there(); });
    pilot.until("the platform arrives", is_there);
}

void walk_lap(Pilot& pilot) {
    pilot.go_to(24.6, -6.8);
    pilot.go_to(24.6, 6.8);
    pilot.go_to(14.5, 6.8);
    hop(pilot);
    pilot.go_to(14.5, -6.8);
    pilot.require(is_about(pilot.seen.lowest, -3) && pilot.seen.highest > 1,
                  "it has gone down into the cellar, come up and jumped");
}

void sprint_lap(Pilot& pilot) {
    pilot.input.sprint = true;
    follow_ring(pilot, 1.5);
    hop(pilot);
    follow_ring(pilot, 1.5);
    pilot.input.sprint = false;
    follow_ring(pilot, 0.5);
    pilot.require(pilot.seen.top_speed > 7.9, "it has sprinted");
}

void crouch_lap(Pilot& pilot) {
    for (const double end_z : {18.0, 14.0}) {
        pilot.input.crouch = true;
        pilot.go_to(3, 16);
        pilot.input.crouch = false;
        pilot.wait(0.5);
        pilot.require(pilot.body().half_size().y < 0.6_fx, "it stays low under the counter");
        pilot.go_to(3, end_z);
        pilot.wait(0.5);
        pilot.require(pilot.body().half_size().y > 0.8_fx, "it stands up beyond the counter");
    }
}

void ladder_lap(Pilot& pilot) {
    pilot.go_to(10.5, 18);
    pilot.head(0, 1);
    pilot.until("it climbs", [&] { return pilot.feet() > 3; });
    pilot.head(0, 1, 0);
    pilot.wait(1);
    pilot.require(pilot.feet() > 3 && pilot.feet() < 4.9, "it hangs on the ladder");
    pilot.head(0, 1);
    pilot.input.pitch = -1;
    pilot.until("it climbs down", [&] { return pilot.feet() < 1.5; });
    pilot.input.pitch = 0;
    pilot.go_to(10.5, 20.5);
    pilot.wait(0.5);
    pilot.require(is_about(pilot.feet(), 5), "it stands on the tower");
    pilot.go_to(10.5, 16);
    pilot.until("it lands", [&] { return pilot.feet() < 2; });
}

void swim_lap(Pilot& pilot) {
    pilot.go_to(-5.5, 12.5);
    pilot.go_to(-5.5, 17.5);
    pilot.input.crouch = true;
    pilot.until("it dives", [&] { return pilot.feet() < 0.1; });
    pilot.input.crouch = false;
    pilot.input.pitch = 0.4F;
    pilot.go_to(-3.5, 15.5);
    pilot.input.pitch = 0;
    pilot.wait(1);
    pilot.require(pilot.is(LPL_MOVEMENT_SWIMMING) && pilot.feet() > 0.3, "it floats");
    pilot.input.jump = true;
    pilot.go_to(-3.5, 12.5);
    pilot.input.jump = false;
    pilot.wait(1);
}

void take_wing(Pilot& pilot) {
    pilot.press(wings_button);
}

void fly_lap(Pilot& pilot) {
    const auto rise_to = [&](double height) {
        pilot.input.jump = true;
        pilot.until("it rises", [&] { return pilot.feet() > height; });
        pilot.input.jump = false;
    };
    rise_to(7);
    pilot.go_to(12, 22);
    pilot.require(pilot.seen.top_speed > 9.9 && pilot.feet() > 7, "it has flown level");
    pilot.input.crouch = true;
    pilot.until("it lands on the tower", [&] { return is_about(pilot.feet(), 5); });
    pilot.input.crouch = false;
    rise_to(6);
    pilot.input.pitch = -0.2F;
    pilot.go_to(0, -10);
    pilot.input.pitch = 0;
}

/// Has the game change something, goes on for ten seconds, and counts what the change costs.
void change_and_go_on(Pilot& pilot, uint32_t button, FunctionRef<void()> check) {
    const uint64_t before = pilot.client.stats().corrections;
    pilot.press(button);
    follow_ring(pilot, 1);
    check();
    ++pilot.changes;
    pilot.change_corrections += pilot.client.stats().corrections - before;
    follow_ring(pilot, 9);
}

void start_round(Pilot& pilot) {
    follow_ring(pilot, 1);
}

void knock_back_lap(Pilot& pilot) {
    const auto [x, z] = way_round(pilot.drawn());
    const double from_x = pilot.at(axis_x);
    const double from_z = pilot.at(axis_z);
    change_and_go_on(pilot, knock_button, [&, east = x, north = z] {
        pilot.require((pilot.at(axis_x) - from_x) * east + (pilot.at(axis_z) - from_z) * north < 0,
                      "it has been thrown back");
    });
}

void server_change_lap(Pilot& pilot) {
    const double wanted = pilot.changes % 2 == 0 ? 7 : 5;
    change_and_go_on(pilot, haste_button, [&] { pilot.seen = {}; });
    pilot.require(std::abs(pilot.seen.top_speed - wanted) < 0.5, "its speed has changed");
}

void await_lift(Pilot& pilot) {
    await_arrival(pilot, "lift", axis_y, -2.5);
}

void lift_lap(Pilot& pilot) {
    pilot.go_to(13.5, 17);
    pilot.until("the lift rises", [&] { return pilot.feet() > 1; });
    pilot.go_to(14.3, 18);
    await_arrival(pilot, "lift", axis_y, 2.4);
    pilot.require(is_about(pilot.feet(), 5), "the lift has carried it up");
    pilot.go_to(13.5, 20);
    pilot.go_to(13.5, 17.5);
    await_lift(pilot);
    pilot.require(is_about(pilot.feet(), 0.1), "the lift has carried it down");
    pilot.go_to(13.5, 15.2);
}

void door_lap(Pilot& pilot) {
    for (const double side : {-1, 1}) {
        await_arrival(pilot, "inn door", axis_z, 0);
        pilot.head(-side, 0);
        pilot.wait(1);
        pilot.require(is_about(pilot.at(axis_x), 16.9 + 0.4 * side), "the closed door has stopped it");
        pilot.go_to(16.9 - 1.5 * side, 0);
    }
}

void await_ferry(Pilot& pilot) {
    await_arrival(pilot, "ferry", axis_x, -7);
}

void ferry_jump_lap(Pilot& pilot) {
    const auto ferry_x = [&] { return to_double(pilot.named("ferry").position().x); };
    pilot.go_to(-7, 22);
    for (const double end_x : {7, -7}) {
        pilot.until("the ferry leaves", [&] { return std::abs(ferry_x()) < 6.5; });
        for (int jump = 0; jump < 3; ++jump) {
            const double offset = pilot.at(axis_x) - ferry_x();
            hop(pilot);
            pilot.wait(0.6);
            pilot.require(pilot.feet() > to_double(pilot.named("ferry").box().max.y) + 0.5, "it has jumped");
            pilot.wait(1);
            pilot.require(is_about(pilot.at(axis_x) - ferry_x(), offset), "it has landed where it took off");
        }
        await_arrival(pilot, "ferry", axis_x, end_x);
    }
    pilot.go_to(-9.6, 22);
}

void dash_lap(Pilot& pilot) {
    follow_ring(pilot, 0.5);
    pilot.press(DASH_BUTTON);
    follow_ring(pilot, 1);
    pilot.require(pilot.seen.top_speed > 14, "it has dashed");
}

void board_cart(Pilot& pilot) {
    const EntityView cart = pilot.named("cart");
    const EntityId id = cart[column::id];
    const Result<WideVec3> place = stand_on(pilot.rig.simulation->world().level(), pilot.at(axis_x) - 2,
                                            pilot.at(axis_z), cart.half_size());
    pilot.rig.command(id, edit::Teleport{place.value()});
    pilot.wait(0.5);
    pilot.press(CART_BUTTON);
    pilot.until("it takes the reins", [&] { return EntityId{pilot.movement().entity} == id; });
}

void cart_lap(Pilot& pilot) {
    long left = 8 * long{testing::tick_rate};
    pilot.until("it drives round", [&] {
        const auto [x, z] = way_round(pilot.drawn(), cart_ring_m);
        const double heading = pilot.movement().fields[CART_HEADING] * (std::numbers::pi / 0x1p31);
        const double off = std::remainder(std::atan2(x, z) - heading, 2 * std::numbers::pi);
        pilot.input.yaw = 0;
        pilot.input.move_x = static_cast<float>(std::clamp(2 * off, -1.0, 1.0));
        // It lets the cart roll for the last second.
        pilot.input.move_z = left > long{testing::tick_rate} ? 1 : 0;
        return left-- == 0;
    });
    const WideVec3 seat = pilot.rig[pilot.rig.avatar_of(1)].position();
    pilot.require(pilot.seen.top_speed > 10 && within(seat, pilot.body().position(), metres(2)),
                  "the cart has carried its driver at speed");
    pilot.require(std::abs(std::hypot(pilot.at(axis_x), pilot.at(axis_z)) - cart_ring_m) < 2,
                  "it has been steered along the ring");
}

struct Kind {
    const char* name;
    double x;
    double z;
    /// Of the floor at the start, where that is a box. Otherwise the start is on top of the level.
    std::optional<double> floor{};
    /// Not counted. May be null.
    void (*prepare)(Pilot&) = nullptr;
    void (*lap)(Pilot&);
    /// The path of an example's plugin and its function, in place of `athletics`.
    const char* plugin = nullptr;
    lpl_movement_fn* move = nullptr;
};

const std::array<Kind, 13> kinds{{
    {.name = "walk", .x = 14.5, .z = -6.8, .lap = walk_lap},
    {.name = "sprint", .x = 0, .z = ring_m, .lap = sprint_lap},
    {.name = "crouch", .x = 3, .z = 14, .lap = crouch_lap},
    {.name = "ladder", .x = 10.5, .z = 16, .lap = ladder_lap},
    {.name = "swim", .x = -5.5, .z = 12.5, .lap = swim_lap},
    {.name = "fly", .x = 0, .z = -10, .prepare = take_wing, .lap = fly_lap},
    {.name = "knock_back", .x = 0, .z = ring_m, .prepare = start_round, .lap = knock_back_lap},
    {.name = "lift", .x = 13.5, .z = 15.2, .prepare = await_lift, .lap = lift_lap},
    {.name = "door", .x = 15.4, .z = 0, .lap = door_lap},
    {.name = "ferry_jump", .x = -9.6, .z = 22, .floor = 3, .prepare = await_ferry, .lap = ferry_jump_lap},
    {.name = "dash", .x = 0, .z = ring_m, .lap = dash_lap, .plugin = LPL_DASH, .move = dash_move},
    {.name = "cart",
     .x = 2 - cart_ring_m,
     .z = 0,
     .prepare = board_cart,
     .lap = cart_lap,
     .plugin = LPL_CART,
     .move = cart_move},
    {.name = "server_change", .x = 0, .z = ring_m, .prepare = start_round, .lap = server_change_lap},
}};

Plugins::Loaded load_game(const Kind& kind, const SimulationSettings& world) {
    PluginSettings settings;
    if (kind.plugin == nullptr) {
        return Plugins::set_up({&athletics, 1}, settings, world);
    }
    settings.load = {kind.plugin};
    return Plugins::load(settings, world);
}

/// Adds the kind's figures, and returns the percentage of its snapshots that were corrected.
Result<double> play_kind(const Kind& kind, const Scene& town, const NetworkConditions& link, uint32_t seconds,
                         Findings& findings) {
    SimulationSettings world = testing::scene("empty", 0);
    const Plugins::Loaded plugins = load_game(kind, world);
    if (!plugins) {
        return std::unexpected(plugins.error().front());
    }
    const StorageKeys keys = world.game.keys;
    (*plugins)->declarations().apply_to(world, keys);
    testing::ServerRig rig(town, world, {}, 1, hash_text(kind.name));
    const auto game = Game::install(**plugins, *rig.simulation, false);
    const Result<WideVec3> start = kind.floor ? test::point(kind.x, *kind.floor + 0.91, kind.z)
                                              : stand_on(*town.level, kind.x, kind.z, world.avatar.half_size);
    if (!game || !start) {
        return std::unexpected(game ? start.error() : game.error());
    }

    rig.network.set_conditions(link);
    testing::VirtualClient& client = rig.join(1);
    lpl_client_set_movement(client.handle, kind.move, nullptr);
    client.input = lpl_input_default();
    rig.run(3 * testing::tick_rate);
    Pilot pilot(rig, client);
    if (!pilot.body()) {
        return fail("{}: the client has no avatar after 3 s", kind.name);
    }
    rig.command(rig.avatar_of(1), edit::Teleport{*start});
    pilot.wait(2);
    if (kind.prepare != nullptr) {
        kind.prepare(pilot);
        pilot.wait(0.5);
    }

    const lpl_stats before = client.stats();
    const Tick end = rig.simulation->tick() + Tick{seconds} * testing::tick_rate;
    while (rig.simulation->tick() < end && pilot.failure().empty()) {
        pilot.seen = {};
        kind.lap(pilot);
    }
    if (!pilot.failure().empty()) {
        return fail("{}: {}", kind.name, pilot.failure());
    }
    const uint64_t corrections = client.stats().corrections - before.corrections;
    const uint64_t snapshots = client.stats().snapshots - before.snapshots;
    const double percent = 100 * quotient(corrections, snapshots);
    const std::string name = kind.name;
    findings.figures.push_back({name + "_corrected_percent", percent});
    findings.figures.push_back({name + "_snapshots", snapshots});
    if (pilot.changes != 0) {
        findings.figures.push_back(
            {name + "_corrections_each", quotient(pilot.change_corrections, pilot.changes)});
    }
    findings.hash = mix64(findings.hash ^ rig.simulation->hash());
    return percent;
}

} // namespace

Result<Findings> play_kinds(const NetworkConditions& link, uint32_t seconds) {
    const Result<Scene> town = read_town();
    if (!town) {
        return std::unexpected(town.error());
    }
    Findings findings;
    double worst_percent = -1;
    std::string worst;
    for (const Kind& kind : kinds) {
        const Result<double> percent = play_kind(kind, *town, link, seconds, findings);
        if (!percent) {
            return std::unexpected(percent.error());
        }
        if (*percent > worst_percent) {
            worst_percent = *percent;
            worst = kind.name;
        }
    }
    findings.figures.push_back({"worst_kind", worst});
    findings.figures.push_back({"worst_kind_corrected_percent", worst_percent});
    findings.summary = fmt::format("in the town, the worst of {} kinds of movement ({}) is corrected in "
                                   "{:.2f}% of snapshots",
                                   kinds.size(), worst, worst_percent);
    return findings;
}

} // namespace lpl::bench
