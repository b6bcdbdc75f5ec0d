// Which entities a player is sent, in the scenes that games have.

#include "replication/game/game_data.hpp"
#include "replication/game/game_rig.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;
using testing::VirtualClient;

namespace {

uint64_t add_body(Scene& scene, const BodyDef& body) {
    return static_cast<uint64_t>(scene.add(body));
}

/// Small boxes, 0.4 m apart, in rows of 45 from the corner.
std::vector<uint64_t> scatter(Scene& scene, int count, WideVec3 corner, uint32_t traits) {
    std::vector<uint64_t> ids;
    for (int index = 0; index < count; ++index) {
        const int row = index / 45;
        ids.push_back(add_body(
            scene, box(corner + point(0.4 * (index % 45), 0, 0.4 * row), vec(0.2, 0.2, 0.2), traits)));
    }
    return ids;
}

size_t count_seen(const VirtualClient& client, const std::vector<uint64_t>& ids) {
    const auto seen = client.entities();
    return static_cast<size_t>(std::ranges::count_if(ids, [&](uint64_t id) { return seen.contains(id); }));
}

} // namespace

TEST_CASE("beside 2,000 small static boxes, an enemy at 15 m is sent") {
    Scene scene;
    const std::vector<uint64_t> boxes = scatter(scene, 2000, point(-9, 3, -9), trait::fixed);
    const uint64_t crate = add_body(scene, box(point(-20, 0.5, 0)));
    Script script;
    GameRig rig(script, scene);
    const VirtualClient& client = rig.enter(1, 0);
    rig.enter(2, 15);
    rig.settle();
    CHECK(sees(client, rig.avatar_of(2)));
    CHECK(sees(client, crate));
    rig.run(5 * testing::tick_rate);
    CHECK(count_seen(client, boxes) >= std::min<size_t>(boxes.size(), ReplicationSettings{}.max_static));
}

TEST_CASE("400 always-visible boxes blind nobody") {
    const bool are_static = GENERATE(false, true);
    const uint32_t budget = GENERATE(50U, 400U);
    CAPTURE(are_static, budget);
    Scene scene;
    const std::vector<uint64_t> beacons =
        scatter(scene, 400, point(900, 0.1, 0), trait::always_visible | (are_static ? trait::fixed : 0));
    const uint64_t crate = add_body(scene, box(point(-20, 0.5, 0)));
    const uint64_t wall = add_body(scene, box(point(0, 1, 20), vec(4, 2, 1), trait::fixed));
    ReplicationSettings settings;
    settings.max_always_visible = budget;
    Script script;
    GameRig rig(script, scene, settings);
    const VirtualClient& client = rig.enter(1, 0);
    rig.enter(2, 15);
    rig.run(3 * testing::tick_rate);
    CHECK(count_seen(client, {rig.avatar_of(2), crate, wall}) == 3);
    CHECK(count_seen(client, beacons) == budget);
}

TEST_CASE("a tower is sent to a player who leans on it, however much scenery is nearer than its centre") {
    Scene scene;
    const std::vector<uint64_t> boxes = scatter(scene, 500, point(-18, 3, -2), trait::fixed);
    const uint64_t tower = add_body(scene, box(point(2.31, 35, 0), vec(4, 70, 4), trait::fixed));
    ReplicationSettings settings;
    settings.max_static = 50;
    Script script;
    GameRig rig(script, scene, settings);
    const VirtualClient& leaning = rig.enter(1, 0);
    const VirtualClient& near_its_foot = rig.enter(2, 34);
    const VirtualClient& out_of_range = rig.enter(3, 40);
    rig.settle();
    CHECK(sees(leaning, tower));
    CHECK(count_seen(leaning, boxes) < 100);
    CHECK(sees(near_its_foot, tower));
    CHECK_FALSE(sees(out_of_range, tower));
}

TEST_CASE("in a crowd of bodies, a player is sent whatever can touch them, and avatars before the rest") {
    // The first is less than what touches the player.
    const uint32_t max_visible = GENERATE(4U, 20U);
    CAPTURE(max_visible);
    Scene scene;
    const std::vector<uint64_t> crowd = scatter(scene, 300, point(91, 0.1, 3), 0);
    std::vector<uint64_t> touching;
    for (const double x : {-0.5, 0.0, 0.5}) {
        for (const double z : {-0.5, 0.0, 0.5}) {
            if (x != 0 || z != 0) {
                touching.push_back(add_body(scene, box(point(100 + x, 0.15, z), vec(0.3, 0.3, 0.3))));
            }
        }
    }
    ReplicationSettings settings;
    settings.max_visible = max_visible;
    Script script;
    GameRig rig(script, scene, settings);
    const VirtualClient& client = rig.enter(1, 100);
    // The places are taken before the other players come.
    rig.settle();
    std::vector<uint64_t> avatars;
    for (uint64_t player = 2; player <= 6; ++player) {
        rig.enter(player, 92 + 2 * static_cast<double>(player), -25);
        avatars.push_back(rig.avatar_of(player));
    }
    rig.settle();
    CHECK(count_seen(client, touching) == 8);
    if (max_visible == 20) {
        CHECK(count_seen(client, avatars) == 5);
        CHECK(count_seen(client, crowd) >= 5);
    }
    CHECK(count_seen(client, crowd) + count_seen(client, avatars) <= max_visible);
}

TEST_CASE("a body that creeps into range, or out of it, is noticed within 250 ms") {
    const bool comes = GENERATE(true, false);
    CAPTURE(comes);
    Scene scene;
    const uint64_t lift =
        add_body(scene, moving(box(point(comes ? 37 : 29, 0.9, 0), vec(1, 1, 1), trait::kinematic),
                               vec(comes ? -1 : 1, 0, 0)));
    Script script;
    GameRig rig(script, scene);
    const VirtualClient& client = rig.enter(1, 0);
    rig.run(30);
    REQUIRE(sees(client, lift) != comes);

    const ReplicationSettings settings;
    const double border = settings.view_radius_m * (comes ? 1 : 1 + settings.view_margin_percent / 100.0);
    const auto distance = [&] {
        return to_double(rig.simulation().world().find(EntityId{lift}).box().min.x);
    };
    for (uint32_t tick = 0; (distance() < border) != comes; ++tick) {
        REQUIRE(tick < 10 * testing::tick_rate);
        rig.run(1);
    }
    // And the wait for the next snapshot.
    rig.run(testing::tick_rate / 4 + testing::tick_rate / settings.snapshot_rate);
    CHECK(sees(client, lift) == comes);
}

TEST_CASE("a scope sees a player at 300 m, who does not see back") {
    Script script;
    GameRig rig(script);
    const VirtualClient& sniper = rig.enter(1, 0);
    VirtualClient& target = rig.enter(2, 300);
    const uint64_t avatar = rig.avatar_of(2);
    rig.settle();
    CHECK_FALSE(sees(sniper, avatar));

    rig.act([](lpl_actor me) { CHECK(host->set_view_radius(me, 1, LPL_Q16(320)) == LPL_OK); });
    target.input = lpl_input_default();
    target.input->move_z = 1;
    rig.run(2 * testing::tick_rate);
    target.input->move_z = 0;
    rig.settle();
    REQUIRE(sees(sniper, avatar));
    const double z = to_double(rig.simulation().world().find(EntityId{avatar}).position().z);
    CHECK(z > 5);
    CHECK(sniper.entities().at(avatar).position[2] == Approx(z).margin(0.1));
    CHECK_FALSE(sees(target, rig.avatar_of(1)));

    rig.act([](lpl_actor me) { CHECK(host->set_view_radius(me, 1, 0) == LPL_OK); });
    rig.settle();
    CHECK_FALSE(sees(sniper, avatar));
}

TEST_CASE("an entity's view distance shows it from afar, or only from close by") {
    const bool are_static = GENERATE(false, true);
    CAPTURE(are_static);
    const uint32_t traits = are_static ? trait::fixed : 0;
    Scene scene;
    const uint64_t airship = add_body(scene, box(point(200, 0.5, 0), vec(1, 1, 1), traits));
    const uint64_t coin = add_body(scene, box(point(0, 0.5, 12), vec(1, 1, 1), traits));
    Script script;
    GameRig rig(script, scene);
    const VirtualClient& client = rig.enter(1, 0);
    const VirtualClient& finder = rig.enter(2, -60);
    const auto with_distances = [&](lpl_fixed of_airship, lpl_fixed of_coin) {
        rig.act([=](lpl_actor me) {
            CHECK(host->set_view_distance(me, airship, of_airship) == LPL_OK);
            CHECK(host->set_view_distance(me, coin, of_coin) == LPL_OK);
        });
        rig.settle();
    };
    with_distances(LPL_Q16(220), LPL_Q16(5));
    CHECK(sees(client, airship));
    CHECK_FALSE(sees(client, coin));
    CHECK_FALSE(sees(finder, airship));
    rig.place(finder, 2, 0, 9);
    rig.settle();
    CHECK(count_seen(finder, {airship, coin}) == 2);

    with_distances(0, 0);
    CHECK_FALSE(sees(client, airship));
    CHECK(sees(client, coin));
}

TEST_CASE("where not all bodies fit, one with a high priority wins a place from nearer ones") {
    Scene scene;
    scatter(scene, 90, point(-9, 0.1, 6), 0);
    const uint64_t ball = add_body(scene, box(point(0, 0.5, -20)));
    ReplicationSettings settings;
    settings.max_visible = 10;
    Script script;
    GameRig rig(script, scene, settings);
    const VirtualClient& client = rig.enter(1, 0);
    const auto is_seen_with = [&](lpl_fixed priority) {
        rig.act([=](lpl_actor me) { CHECK(host->set_priority(me, ball, priority) == LPL_OK); });
        rig.settle();
        return sees(client, ball);
    };
    CHECK_FALSE(is_seen_with(LPL_Q16(1)));
    CHECK(is_seen_with(LPL_Q16(16)));
    CHECK_FALSE(is_seen_with(LPL_Q16(1)));
}
