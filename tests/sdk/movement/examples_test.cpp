// The SDK's dash and cart, as their plugins in the real server and as their functions in real clients.

#include "lpl/prediction.h"
#include "plugin_host/script.hpp"
#include "tick/server_rig.hpp"

#include <catch2/catch.hpp>

#include <numbers>

extern "C" {
#include "movement/cart.h"
#include "movement/dash.h"
}

using namespace lpl;
using namespace lpl::test;
using testing::VirtualClient;

namespace {

/// At 100 ms, and under the determinism check.
struct Example {
    explicit Example(const char* plugin, Scene bodies = {})
        : plugins(Plugins::load({.load = {plugin}}, {}).value()),
          rig(std::move(bodies), with_plugins(small_world(), *plugins)),
          game(Game::install(*plugins, *rig.simulation, true).value()) {
        rig.network.set_conditions({.delay_ns = 50 * ns_per_ms});
    }
    Example(const Example&) = delete;
    ~Example() {
        CHECK(game->fault().value_or(Error{}).message.empty());
        CHECK(plugins->all()[0]->mistakes == 0);
    }

    VirtualClient& enter(uint64_t player, lpl_movement_fn* move, double x, double z) {
        VirtualClient& client = rig.join(player);
        lpl_client_set_movement(client.handle, move, nullptr);
        client.input = lpl_input_default();
        rig.run(40);
        rig.place(player, x, z);
        rig.run(40);
        return client;
    }

    /// Runs until the client has heard what came of it.
    void press(VirtualClient& client, uint32_t buttons) {
        client.input->buttons = buttons;
        rig.run(1);
        client.input->buttons = 0;
        rig.run(30);
    }

    [[nodiscard]] double at(EntityId id, int axis) const { return to_double(rig[id].position()[axis]); }

    std::unique_ptr<Plugins> plugins;
    testing::ServerRig rig;
    std::unique_ptr<Game> game;
};

/// With the cart at the origin, where it faces +z.
struct CartExample : Example {
    explicit CartExample(Scene bodies = {}) : Example(LPL_CART, std::move(bodies)) {
        rig.run(2);
        cart = rig.simulation->world().relations().named("cart");
        rig.command(cart, edit::Teleport{point(0, 0.4, 0)});
    }

    [[nodiscard]] bool is_aboard(uint64_t player) const {
        return rig.simulation->world().relations().root_of(rig.avatar_of(player)) == cart;
    }
    [[nodiscard]] double speed() const {
        return std::hypot(to_double(rig[cart].velocity().x), to_double(rig[cart].velocity().z));
    }

    EntityId cart = EntityId::none;
};

lpl_movement_info predicted_movement(const VirtualClient& client) {
    lpl_movement_info info = lpl_movement_info_default();
    REQUIRE(lpl_client_movement(client.handle, &info));
    return info;
}

Scene with_wall_at(double z) {
    Scene scene;
    scene.add(box(point(0, 2, z + 0.5), vec(40, 4, 1), trait::fixed));
    return scene;
}

} // namespace

TEST_CASE("a dash shows at once, goes 3 m once a second, and needs no correction") {
    Example example(LPL_DASH);
    VirtualClient& client = example.enter(1, dash_move, 0, 0);
    const EntityId avatar = example.rig.avatar_of(1);
    const uint64_t corrections = client.stats().corrections;
    client.input->yaw = std::numbers::pi_v<float> / 2;
    client.input->buttons = DASH_BUTTON;
    example.rig.run(3);
    CHECK(client.avatar().position[0] > 0.2);
    CHECK(example.at(avatar, axis_x) == 0);
    CHECK(predicted_movement(client).fields[DASH_COOLDOWN] > 50);

    // It then brakes from 15 m/s at 60 m/s^2, which takes another 1.75 m.
    example.rig.run(55);
    CHECK(example.at(avatar, axis_x) == Approx(4.75).margin(0.01));
    example.rig.run(120);
    CHECK(example.at(avatar, axis_x) == Approx(3 * 4.75).margin(0.03));
    CHECK(client.stats().corrections == corrections);
}

TEST_CASE("a wall stops a dash, and none starts in front of it") {
    Example example(LPL_DASH, with_wall_at(22));
    VirtualClient& client = example.enter(1, dash_move, 0, 20);
    const uint64_t corrections = client.stats().corrections;
    example.press(client, DASH_BUTTON);
    CHECK(example.at(example.rig.avatar_of(1), axis_z) == Approx(21.7).margin(0.001));
    example.rig.run(40);
    example.press(client, DASH_BUTTON);
    CHECK(predicted_movement(client).fields[DASH_COOLDOWN] == 0);
    CHECK(client.stats().corrections == corrections);
}

TEST_CASE("a client that lacks the game's function is corrected, and follows the server") {
    Example example(LPL_DASH);
    VirtualClient& client = example.enter(1, nullptr, 0, 0);
    const uint64_t corrections = client.stats().corrections;
    example.press(client, DASH_BUTTON);
    example.rig.run(60);
    CHECK(client.stats().corrections > corrections);
    CHECK(client.avatar().position[2] == Approx(4.75).margin(0.02));
}

TEST_CASE("a cart is driven with no correction, and its riders are drawn in their seats") {
    CartExample example;
    VirtualClient& driver = example.enter(1, cart_move, 2, 0);
    VirtualClient& passenger = example.enter(2, cart_move, -2, 0);
    VirtualClient& third = example.enter(3, cart_move, 0, -2);
    for (VirtualClient* client : {&driver, &passenger, &third}) {
        example.press(*client, CART_BUTTON);
    }
    REQUIRE(std::array{example.is_aboard(1), example.is_aboard(2), example.is_aboard(3)} ==
            std::array{true, true, false});
    REQUIRE(EntityId{predicted_movement(driver).entity} == example.cart);

    const std::array corrections{driver.stats().corrections, passenger.stats().corrections};
    driver.input = testing::walking(0, 1);
    passenger.input = testing::walking(-1, -1);
    example.rig.run(120);
    CHECK(example.speed() == Approx(12).margin(0.01));
    CHECK(example.at(example.cart, axis_x) == 0);

    driver.input = testing::walking(0.6F, 0.8F);
    for (int tick = 0; tick < 90; ++tick) {
        example.rig.run(1);
        REQUIRE(example.speed() < 12.01);
        for (const VirtualClient* client : {&driver, &passenger}) {
            std::map<uint64_t, lpl_entity> seen = client->entities();
            const double* cart = seen.at(static_cast<uint64_t>(example.cart)).position;
            for (const uint64_t player : {1U, 2U}) {
                const double* rider = seen.at(static_cast<uint64_t>(example.rig.avatar_of(player))).position;
                REQUIRE(std::hypot(rider[0] - cart[0], rider[2] - cart[2]) == Approx(0.4).margin(0.02));
            }
        }
    }
    CHECK(example.at(example.cart, axis_x) > 5);
    CHECK(std::array{driver.stats().corrections, passenger.stats().corrections} == corrections);
}

TEST_CASE("a cart stops at a wall and backs off, and a driver who gets off or leaves frees the seat") {
    CartExample example(with_wall_at(15));
    VirtualClient& first = example.enter(1, cart_move, 2, 0);
    example.press(first, CART_BUTTON);
    const uint64_t corrections = first.stats().corrections;
    first.input = testing::walking(0, 1);
    example.rig.run(180);
    CHECK(example.at(example.cart, axis_z) == Approx(14.2).margin(0.001));
    first.input = testing::walking(0, -1);
    example.rig.run(60);
    CHECK(example.speed() == Approx(4).margin(0.01));
    first.input = lpl_input_default();
    example.rig.run(60);
    CHECK(first.stats().corrections == corrections);

    example.press(first, CART_BUTTON);
    CHECK_FALSE(example.is_aboard(1));
    CHECK(predicted_movement(first).entity == first.avatar().id);
    example.press(first, CART_BUTTON);
    REQUIRE(example.is_aboard(1));
    lpl_client_disconnect(first.handle, LPL_REASON_QUIT);
    VirtualClient& second = example.enter(2, cart_move, 2, example.at(example.cart, axis_z));
    example.press(second, CART_BUTTON);
    CHECK(EntityId{predicted_movement(second).entity} == example.cart);
}

TEST_CASE("a cart stops where its riders would hit a roof, and backs off") {
    Scene scene;
    scene.add(box(point(0, 1.6, 20), vec(40, 0.2, 10), trait::fixed));
    CartExample example(scene);
    VirtualClient& driver = example.enter(1, cart_move, 2, 0);
    example.press(driver, CART_BUTTON);
    const uint64_t corrections = driver.stats().corrections;
    driver.input = testing::walking(0, 1);
    example.rig.run(180);
    CHECK(example.at(example.cart, axis_z) == Approx(14.3).margin(0.001));
    driver.input = testing::walking(0, -1);
    example.rig.run(60);
    CHECK(example.speed() == Approx(4).margin(0.01));
    CHECK(driver.stats().corrections == corrections);
}
