// A ratio means something only if the peer simulates what it was told to. Each engine spells damping,
// restitution and sleep in its own way, so these hold the translation against the formulas.

#include "peers/peer.hpp"

#include <catch2/catch.hpp>

#include <cmath>

using namespace lpl;
using namespace lpl::bench;

namespace {

constexpr std::pair<const char*, bool> peers[] = {{"jolt", LPL_HAVE_JOLT}, {"bullet", LPL_HAVE_BULLET}};

PeerScene cubes_at(std::initializer_list<Float3> positions) {
    PeerScene scene{.bodies = {},
                    .ground_half_extent = 100,
                    .tick_seconds = 1.0F / 60,
                    .gravity = 9.81F,
                    .damping_per_tick = 0.995F,
                    .restitution = 0.5F,
                    .restitution_min_speed = 1,
                    .friction = 0.5F,
                    .iterations = 4,
                    .sleep_speed = 0.1F,
                    .sleep_seconds = 0.5F};
    for (const Float3& position : positions) {
        scene.bodies.push_back({position, {}, {0.5F, 0.5F, 0.5F}, 1});
    }
    return scene;
}

void run(Peer& peer, int ticks, std::span<const PeerSteering> steering = {}) {
    for (int tick = 0; tick < ticks; ++tick) {
        REQUIRE(peer.step(steering));
    }
}

void check_fall_and_bounce(const char* name) {
    const auto peer = make_peer(name, cubes_at({{0, 10, 0}}), 1).value();
    run(*peer, 60);
    const double fall_speed = 9.81 / 60 * 0.995 * (1 - std::pow(0.995, 60)) / (1 - 0.995);
    CHECK(-peer->state(0).velocity.y == Approx(fall_speed).epsilon(0.01));

    float impact_speed = 0;
    for (int tick = 0; tick < 120 && peer->state(0).velocity.y < 0; ++tick) {
        impact_speed = std::max(impact_speed, -peer->state(0).velocity.y);
        run(*peer, 1);
    }
    CHECK(peer->state(0).velocity.y == Approx(0.5 * impact_speed).epsilon(0.1));
}

void check_slide(const char* name) {
    PeerScene scene = cubes_at({{0, 0.5F, 0}});
    scene.damping_per_tick = 1;
    scene.bodies[0].velocity.x = 10;
    const auto peer = make_peer(name, scene, 1).value();
    run(*peer, 60);
    CHECK(peer->state(0).velocity.x == Approx(10 - 0.5 * 9.81).epsilon(0.05));
}

void check_sleep_and_steering(const char* name, bool sleep) {
    PeerScene scene = cubes_at({{0, 0.5F, 0}, {20, 0.5F, 0}, {20, 1.5F, 0}});
    scene.bodies[0].frictionless = true;
    for (PeerBody& body : scene.bodies) {
        body.may_sleep = sleep;
    }
    const auto peer = make_peer(name, scene, 2).value();
    run(*peer, 60);
    CHECK(peer->state(0).awake == !sleep);
    CHECK(peer->state(2).position.y == Approx(1.5).margin(0.05));

    run(*peer, 60, std::array{PeerSteering{0, 3, 0}});
    CHECK(peer->state(0).position.x == Approx(3).epsilon(0.02));
    CHECK(peer->state(0).position.y == Approx(0.5).margin(0.03));
    CHECK(peer->state(1).awake == !sleep);
}

} // namespace

TEST_CASE("a peer follows the scene's physics, or says what to install") {
    const auto [name, built] = GENERATE(from_range(std::begin(peers), std::end(peers)));
    INFO(name);
    if (built) {
        check_fall_and_bounce(name);
        check_slide(name);
        check_sleep_and_steering(name, true);
        check_sleep_and_steering(name, false);
    } else {
        const auto peer = make_peer(name, cubes_at({{}}), 1);
        REQUIRE_FALSE(peer);
        CHECK_THAT(peer.error().message, Catch::Contains("./dev build"));
    }
}

#if LPL_HAVE_JOLT
TEST_CASE("a step in which Jolt drops contacts is an error") {
    PeerScene scene = cubes_at({{0, 5, 0}});
    scene.bodies.resize(300, scene.bodies[0]);
    const Result<> stepped = make_peer("jolt", scene, 1).value()->step({});
    REQUIRE_FALSE(stepped);
    CHECK_THAT(stepped.error().message, Catch::Contains("dropped contacts"));
}
#endif
