#include "client/bots/random_walker.hpp"
#include "proto/messages/neighbours.h"
#include "proto/messages/snapshot.h"
#include "support/levels.hpp"
#include "tick/server_rig.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;
using namespace lpl::testing;

namespace {

constexpr NetworkConditions far_link{.delay_ns = 75 * ns_per_ms};
constexpr NetworkConditions far_lossy_link{
    .delay_ns = 75 * ns_per_ms, .jitter_ns = 10 * ns_per_ms, .loss = 0.05};

/// A player who stands at the origin, 150 ms from the server, until all bodies have gone to sleep.
struct Yard {
    explicit Yard(Scene bodies, const SimulationSettings& world = scene("empty", 0))
        : rig(spawning_at_origin(std::move(bodies)), world) {
        rig.network.set_conditions(far_link);
        client = &rig.join(1);
        client->input = lpl_input_default();
        rig.run(3 * world.world.tick_rate_hz);
        start = client->stats();
    }

    static Scene spawning_at_origin(Scene bodies) {
        bodies.spawn_areas.push_back({{}, 0_fx, 0_fx});
        return bodies;
    }

    [[nodiscard]] uint64_t corrections() const { return client->stats().corrections - start.corrections; }
    [[nodiscard]] uint64_t large_corrections() const {
        return client->stats().large_corrections - start.large_corrections;
    }
    [[nodiscard]] double true_x(EntityId id) const { return to_double(rig[id].position().x); }
    [[nodiscard]] double drawn_x(EntityId id) const {
        lpl_entity entity = lpl_entity_default();
        REQUIRE(lpl_client_find_entity(client->handle, static_cast<uint64_t>(id), &entity));
        return entity.position[0];
    }

    ServerRig rig;
    VirtualClient* client;
    lpl_stats start{};
};

lpl_section section_in(const std::array<uint8_t, LPL_NEIGHBOURS_SECTION_MAX_BYTES>& bytes, size_t length) {
    return {LPL_SECTION_NEIGHBOURS, bytes.data() + LPL_SECTION_HEADER_BYTES,
            length - LPL_SECTION_HEADER_BYTES};
}

} // namespace

TEST_CASE("pushing a crate or a row of crates is predicted to the bit, and the avatar is drawn behind them") {
    enum class Floor { plane, box, mesh };
    const auto floor = static_cast<Floor>(GENERATE(range(0, 3)));
    const auto [crates, mass_kg, has_wall] = GENERATE(table<int, double, bool>(
        {{1, 1, false}, {1, 200, false}, {4, 10, false}, {1, 20, true}, {3, 5, true}}));
    CAPTURE(floor, crates, mass_kg, has_wall);
    const double height = floor == Floor::plane ? 0 : 0.25;
    Scene bodies;
    if (floor == Floor::box) {
        bodies.add(box(point(0, height / 2, 0), vec(60, height, 20), trait::fixed));
    } else if (floor == Floor::mesh) {
        bodies.level = Sketch().profile({{-30, height}, {30, height}}).build(0_fx);
    }
    std::vector<EntityId> row;
    row.reserve(static_cast<size_t>(crates));
    for (int index = 0; index < crates; ++index) {
        row.push_back(bodies.add(
            weighing(box(point(2 + 1.1 * index, height + 0.51, 0.1 * index)), to_fixed(mass_kg).value())));
    }
    if (has_wall) {
        bodies.add(box(point(4 + crates, 2, 0), vec(1, 4, 8), trait::fixed));
    }
    Yard yard(std::move(bodies));
    double deepest = 0;
    double furthest_back = 0;
    for (uint32_t tick = 0; tick < 5 * tick_rate; ++tick) {
        const double before = yard.drawn_x(row[0]);
        yard.client->input = walking(tick < 2 * tick_rate ? 1.0F : 0.0F, 0);
        yard.rig.run(1);
        deepest = std::max(deepest, yard.client->avatar().position[0] + 0.8 - yard.drawn_x(row[0]));
        furthest_back = std::max(furthest_back, before - yard.drawn_x(row[0]));
    }
    CHECK(yard.true_x(row[0]) > 3);
    CHECK(yard.corrections() == 0);
    CHECK(deepest < 0.02);
    // Against a wall the crates bounce.
    CHECK((has_wall || furthest_back < 0.005));
    CHECK(yard.drawn_x(row.back()) == Approx(yard.true_x(row.back())).margin(0.002));
}

TEST_CASE("jumping onto a crate, standing on it and walking off it need no correction") {
    const uint32_t traits = GENERATE(0U, trait::sleepless);
    Scene bodies;
    bodies.add(weighing(box(point(4, 0.25, 0), vec(4, 0.5, 4), traits), 50_fx));
    Yard yard(std::move(bodies));
    yard.client->input = walking(1, 0);
    yard.client->input->jump = true;
    yard.rig.run(1);
    yard.client->input = walking(1, 0);
    yard.rig.run(45);
    yard.client->input = lpl_input_default();
    yard.rig.run(2 * tick_rate);
    CHECK(yard.client->avatar().position[1] == Approx(1.4).margin(0.002));
    yard.client->input = walking(1, 0);
    yard.rig.run(2 * tick_rate);
    CHECK(yard.client->avatar().position[1] == Approx(0.9).margin(0.002));
    CHECK(yard.corrections() == 0);
}

TEST_CASE("two players who walk into each other are not pulled back") {
    Yard yard({});
    VirtualClient& other = yard.rig.join(2);
    other.input = lpl_input_default();
    yard.rig.run(2 * tick_rate);
    yard.rig.place(1, 0, 0);
    yard.rig.place(2, 8, 0.1);
    yard.rig.run(tick_rate);
    yard.start = yard.client->stats();
    const uint64_t others_before = other.stats().corrections;

    // The second half has the other player stand still and be pushed.
    yard.client->input = walking(1, 0);
    other.input = walking(-1, 0);
    yard.rig.run(2 * tick_rate);
    CHECK(yard.true_x(yard.rig.avatar_of(2)) - yard.true_x(yard.rig.avatar_of(1)) ==
          Approx(0.6).margin(0.01));
    CHECK(yard.corrections() == 0);
    CHECK(other.stats().corrections == others_before);

    other.input = lpl_input_default();
    yard.rig.run(2 * tick_rate);
    CHECK(yard.corrections() <= 1);
}

TEST_CASE("in a crowd on a poor connection, under 0.5% of ticks have a correction of over 5 cm") {
    const SimulationSettings world = scene("crowd", 900);
    Scene bodies = make_scene(world.scene).value();
    bodies.spawn_areas = {{{}, 20_fx, 20_fx}};
    ServerRig rig(std::move(bodies), world);
    rig.network.set_conditions(far_lossy_link);
    VirtualClient& client = rig.join(1);
    rig.run(2 * tick_rate);
    const lpl_stats before = client.stats();
    RandomWalker walker(1);
    uint32_t hindered_ticks = 0;
    for (uint32_t tick = 0; tick < 90 * tick_rate; ++tick) {
        const WideVec3 place = rig[rig.avatar_of(1)].position();
        if (std::hypot(to_double(place.x), to_double(place.z)) > 30) {
            walker.face(static_cast<float>(std::atan2(-to_double(place.x), -to_double(place.z))));
        }
        client.input = walker.next(1.0F / tick_rate);
        rig.run(1);
        const EntityView avatar = rig[rig.avatar_of(1)];
        const WideVec3 way = avatar.position() - place;
        hindered_ticks +=
            way.x != avatar[column::displacement[axis_x]] || way.z != avatar[column::displacement[axis_z]]
                ? 1
                : 0;
    }
    const uint64_t ticks = client.stats().input_ticks - before.input_ticks;
    CHECK(hindered_ticks > ticks / 20);
    CHECK(client.stats().large_corrections - before.large_corrections < ticks / 200);
}

TEST_CASE("a wanderer's turns are foreseen at any tick rate") {
    const uint32_t rate = GENERATE(20U, 60U, 100U);
    SimulationSettings world = scene("empty", 0);
    world.world.tick_rate_hz = rate;
    // The pen keeps it bumping into the avatar.
    Scene bodies;
    bodies.add_wanderer(weighing(box(point(1, 0.5, 0)), 40_fx), 3_fx, world.scene.seed);
    for (const double side : {-2.0, 2.0}) {
        bodies.add(box(point(side, 1, 0), vec(0.5, 2, 5), trait::fixed));
        bodies.add(box(point(0, 1, side), vec(5, 2, 0.5), trait::fixed));
    }
    Yard yard(std::move(bodies), world);
    uint32_t pushed_ticks = 0;
    for (uint32_t tick = 0; tick < 20 * rate; ++tick) {
        const WideVec3 before = yard.rig[yard.rig.avatar_of(1)].position();
        yard.rig.run(1);
        pushed_ticks += yard.rig[yard.rig.avatar_of(1)].position() != before ? 1 : 0;
    }
    CHECK(pushed_ticks > rate);
    CHECK(yard.corrections() == 0);
}

TEST_CASE("a correction counts as large if it moves the predicted avatar by over 5 cm") {
    Yard yard({});
    const EntityId avatar = yard.rig.avatar_of(1);
    for (const double way : {0.04, 0.06}) {
        yard.rig.command(avatar, edit::Teleport{yard.rig[avatar].position() + point(way, 0, 0)});
        yard.rig.run(tick_rate);
    }
    CHECK(yard.corrections() == 2);
    CHECK(yard.large_corrections() == 1);
}

TEST_CASE("the longest list of neighbours fits its section, and one past the server's limits is refused") {
    constexpr int32_t fastest = LPL_NEIGHBOUR_MAX_SPEED;
    const lpl_physics_rules rules{};
    lpl_neighbour_list list{};
    list.own = {INT32_MAX, 255, 128, 1, 1};
    list.count = LPL_MAX_NEIGHBOURS;
    for (uint32_t index = 0; index < list.count; ++index) {
        list.bodies[index] = {.handle = LPL_MAX_HANDLES - 1,
                              .flags = 255,
                              .offset = {LPL_NEIGHBOUR_MAX_OFFSET, -LPL_NEIGHBOUR_MAX_OFFSET, 1},
                              .velocity = {fastest, -fastest, 2},
                              .wish = {-fastest, 3},
                              .acceleration = (1 << 30) - 1,
                              .ticks_to_turn = 1000,
                              .next_wish = {4, fastest},
                              .rest_ticks = 0,
                              .material = {INT32_MAX, 255, 128, 5, index}};
    }
    std::array<uint8_t, LPL_NEIGHBOURS_SECTION_MAX_BYTES> bytes{};
    lpl_neighbour_list read{};
    const auto survives = [&](const lpl_neighbour_list& written, size_t cut_bytes) {
        const lpl_section section =
            section_in(bytes, lpl_neighbours_write(bytes.data(), &written, &rules) - cut_bytes);
        return lpl_neighbours_read(&section, &rules, &read);
    };
    REQUIRE(survives(list, 0));
    CHECK(std::memcmp(read.bodies, list.bodies, sizeof list.bodies) == 0);
    CHECK(std::memcmp(&read.own, &list.own, sizeof list.own) == 0);
    CHECK_FALSE(survives(list, 1));

    const auto is_refused = [&](auto spoil) {
        lpl_neighbour_list spoilt = list;
        spoil(spoilt.bodies[3]);
        return !survives(spoilt, 0);
    };
    CHECK(is_refused([](lpl_neighbour_body& body) { ++body.handle; }));
    CHECK(is_refused([](lpl_neighbour_body& body) { ++body.offset[0]; }));
    CHECK(is_refused([](lpl_neighbour_body& body) { --body.velocity[1]; }));
    CHECK(is_refused([](lpl_neighbour_body& body) { body.material.mass = 0; }));
    CHECK(is_refused([](lpl_neighbour_body& body) { ++body.material.restitution; }));
}
