// A player walks, sprints, jumps and crouches at random through generated levels with platforms.

#include "level/generate.hpp"
#include "lpl/prediction.h"
#include "plugin_host/script.hpp"
#include "sdk/movement/overlap_check.hpp"
#include "tick/server_rig.hpp"

#include <catch2/catch.hpp>

#include <cstdlib>
#include <numbers>

using namespace lpl;
using namespace lpl::test;
using testing::tick_rate;

namespace {

using Spot = OverlapCheck::Point;

constexpr double course_half_width_m = 12;

Spot in_metres(WideVec3 place) {
    return {to_double(place.x), to_double(place.y), to_double(place.z)};
}

/// Ruins in a high fence, with low roofs, boxes at any angle, and platforms that pass through all of those.
class Course {
public:
    explicit Course(uint64_t seed) : random_(seed) {
        add_level(seed);
        for (int index = 0; index < 16; ++index) {
            add_box(index);
        }
        for (int index = 0; index < 6; ++index) {
            add_platform(index);
        }
        scene.spawn_areas.push_back({point(0, 1, 0), 4_fx, 4_fx});
    }

    double draw(double low, double high) { return low + (high - low) * random_.below(4096) / 4096; }

    Scene scene;
    OverlapCheck check;
    /// Of what is too low to stand under.
    std::vector<Spot> shelters;

private:
    Spot anywhere(double low, double high) { return {draw(-10, 10), draw(low, high), draw(-10, 10)}; }

    void add_level(uint64_t seed) {
        LevelBuilder builder;
        for (const auto& [a, b, c] : generate_ruins(seed, 16)) {
            REQUIRE(builder.add_triangle(a, b, c));
        }
        if (seed % 2 == 0) {
            HeightField hills = generate_hills(seed, 16);
            hills.size.y /= 4;
            hills.origin.y = -hills.size.y / 2;
            const auto added = builder.add_terrain(std::move(hills));
            REQUIRE(added);
        }
        for (int index = 0; index < 5; ++index) {
            const Spot at = shelters.emplace_back(anywhere(1.2, 1.9));
            const auto corner = [&](double x, double z) {
                return point(at[0] + x, at[1] + draw(-0.3, 0.5), at[2] + z);
            };
            REQUIRE(builder.add_triangle(corner(-2, -1.5), corner(2, -1.5), corner(0, 2.5)));
        }
        const auto post = [](int corner, double height) {
            const double angle = corner * std::numbers::pi / 4;
            return point(1.2 * course_half_width_m * std::sin(angle), height,
                         1.2 * course_half_width_m * std::cos(angle));
        };
        for (int side = 0; side < 8; ++side) {
            REQUIRE(builder.add_triangle(post(side, -5), post(side, 30), post(side + 1, 30)));
            REQUIRE(builder.add_triangle(post(side, -5), post(side + 1, 30), post(side + 1, -5)));
        }
        scene.level = builder.build({.ground = std::nullopt}).value();
        check.add_level(*scene.level);
    }

    void add_box(int index) {
        const bool is_roof = index % 4 == 0;
        const Spot at = is_roof ? shelters.emplace_back(anywhere(1.4, 1.9)) : anywhere(-0.3, 0.4);
        const Spot size{draw(0.3, 3), is_roof ? 0.2 : draw(0.2, 1.6), draw(1, 3)};
        BodyDef body = box(point(at[0], at[1], at[2]), vec(size[0], size[1], size[2]), trait::fixed);
        const double lean = index % 3 == 2 ? draw(0, 0.5) : 0;
        const Spot axis{std::sin(lean), std::cos(lean), 0};
        const double angle = index % 3 == 0 ? 0 : draw(0.1, 3);
        const double sine = std::sin(angle / 2);
        body.rotation = pack({vec(axis[0] * sine, axis[1] * sine, 0), *to_fixed(std::cos(angle / 2))});
        scene.add(body);
        check.add_box(at, {size[0] / 2, size[1] / 2, size[2] / 2}, axis, angle);
    }

    /// A ferry, a lift or a sliding door.
    void add_platform(int index) {
        const bool is_lift = index % 3 == 1;
        const bool is_door = index % 3 == 2;
        const Spot from = is_door ? anywhere(0.8, 1) : anywhere(-0.3, 0.2);
        const Spot to = is_lift   ? Spot{from[0], draw(2, 4), from[2]}
                        : is_door ? Spot{from[0], from[1], from[2] + 2}
                                  : anywhere(0, 2);
        const Vec3 size = is_door ? vec(0.2, 2.5, 2) : vec(draw(2, 4), 0.4, draw(2, 4));
        const WideVec3 start = point(from[0], from[1], from[2]);
        scene.routes.push_back({scene.add(box(start, size, trait::kinematic)),
                                {start, point(to[0], to[1], to[2])},
                                *to_fixed(draw(0.5, 3)),
                                *to_fixed(draw(0, 2))});
    }

    Random random_;
};

/// Heads for a platform, for a low roof or anywhere, and changes its mind every few seconds.
class RandomPlayer {
public:
    explicit RandomPlayer(Course& course) : course_(course) {}

    lpl_input next(const testing::ServerRig& rig, const lpl_entity& self) {
        if (chance(1.0 / 200)) {
            const double choice = course_.draw(0, 1);
            platform_ = choice < 0.5 ? pick(course_.scene.routes).id : EntityId::none;
            goal_ =
                choice < 0.8 ? pick(course_.shelters) : Spot{course_.draw(-14, 14), 0, course_.draw(-14, 14)};
        }
        goal_ = platform_ != EntityId::none ? in_metres(rig[platform_].position()) : goal_;
        input_.move_x = static_cast<float>(goal_[0] - self.position[0] + course_.draw(-0.5, 0.5));
        input_.move_z = static_cast<float>(goal_[2] - self.position[2] + course_.draw(-0.5, 0.5));
        input_.yaw = std::atan2(input_.move_x, input_.move_z);
        input_.jump = chance(1.0 / 100);
        input_.crouch = input_.crouch != chance(1.0 / 50);
        input_.sprint = input_.sprint != chance(1.0 / 50);
        return input_;
    }

private:
    bool chance(double share) { return course_.draw(0, 1) < share; }
    template <class Item>
    const Item& pick(const std::vector<Item>& items) {
        return items[static_cast<size_t>(course_.draw(0, static_cast<double>(items.size())))];
    }

    Course& course_;
    EntityId platform_ = EntityId::none;
    Spot goal_{};
    lpl_input input_ = lpl_input_default();
};

/// Ticks of each kind, which show that the play has reached what it is meant to.
struct Coverage {
    uint32_t compared = 0;
    uint32_t excused = 0;
    uint32_t airborne = 0;
    uint32_t crouching = 0;
    uint32_t held_low = 0;
    uint32_t riding = 0;
};

using Predictions = std::map<uint64_t, lpl_body>;

/// Keeps only the first prediction of each tick, which no later snapshot has helped.
void predict_and_keep(void* user, const lpl_client* client, const lpl_tick_input* input, lpl_body* bodies,
                      size_t body_count) {
    lpl_predict_default(nullptr, client, input, bodies, body_count);
    static_cast<Predictions*>(user)->emplace(input->tick, bodies[0]);
}

void play_course(uint64_t seed, Coverage& coverage) {
    // A crush is the server's alone, and the client hears of it within this time.
    constexpr Tick news_ticks = tick_rate / 2;
    Tick exact_from = 2 * tick_rate;
    Script script;
    script.setup = [&] {
        lpl_movement_rules rules = lpl_movement_rules_default();
        rules.abilities = LPL_ABILITY_SPRINT | LPL_ABILITY_CROUCH;
        host->set_movement(script.self, &rules, nullptr);
    };
    script.input = [&](lpl_actor me, const lpl_player* player, uint32_t) {
        lpl_movement_info info = lpl_movement_info_default();
        REQUIRE(host->movement(me, player->avatar, &info) == LPL_OK);
        const bool is_low = (info.flags & LPL_MOVEMENT_CROUCHING) != 0;
        coverage.airborne += (info.flags & LPL_MOVEMENT_GROUNDED) == 0 ? 1 : 0;
        coverage.crouching += is_low ? 1 : 0;
        coverage.held_low += is_low && !player->crouch ? 1 : 0;
        coverage.riding += info.ride != 0 ? 1 : 0;
    };
    const auto plugins = set_up({&script}).value();
    Course course(seed);
    Predictions predictions;
    testing::ServerRig rig(course.scene, with_plugins(small_world(), *plugins));
    const auto game = Game::install(*plugins, *rig.simulation, false).value();
    rig.network.set_conditions({.delay_ns = 75 * ns_per_ms});
    testing::VirtualClient& client = rig.join(1);
    lpl_client_set_predictor(client.handle, predict_and_keep, &predictions);
    client.input = lpl_input_default();
    rig.run(tick_rate);

    RandomPlayer player(course);
    const Tick counted_from = exact_from;
    for (Tick tick = rig.simulation->tick() + 1; tick <= 40 * tick_rate; ++tick) {
        client.input = player.next(rig, client.avatar());
        rig.run(1);
        const EntityView avatar = rig[rig.avatar_of(1)];
        const WideVec3 place = avatar.position();
        const Spot at = in_metres(place);
        if (course.check.overlaps(at, in_metres(widen(avatar.half_size()))) || at[1] < -2) {
            FAIL("seed " << seed << ", tick " << tick << ": inside or under the level at " << at[0] << ", "
                         << at[1] << ", " << at[2]);
        }
        exact_from = rig.simulation->crushed().empty() ? exact_from : std::max(exact_from, tick + news_ticks);
        if (tick < exact_from) {
            coverage.excused += tick >= counted_from ? 1 : 0;
            continue;
        }
        ++coverage.compared;
        const lpl_body& predicted = predictions.at(tick);
        for (int axis = 0; axis < 3; ++axis) {
            if (predicted.position_q16[axis] != place[axis] ||
                predicted.velocity_q16[axis] != avatar.velocity()[axis].raw) {
                FAIL("seed " << seed << ", tick " << tick << ", axis " << axis << ": predicted "
                             << predicted.position_q16[axis] << " at a speed of "
                             << predicted.velocity_q16[axis] << ", but the server has " << place[axis]
                             << " at " << avatar.velocity()[axis].raw);
            }
        }
    }
}

} // namespace

TEST_CASE("the check of overlaps tells a touch from 2 mm inside") {
    LevelBuilder builder;
    REQUIRE(builder.add_triangle(point(-5, -5, -5), point(5, 5, -5), point(0, 0, 5)));
    OverlapCheck check;
    check.add_level(*builder.build({}).value());
    check.add_box({20, 0, 0}, {2, 2, 2}, {0, 1, 0}, std::numbers::pi / 4);
    const Spot half{0.5, 0.5, 0.5};
    CHECK_FALSE(check.overlaps({0, 1, 0}, half));
    CHECK(check.overlaps({0, 0.996, 0}, half));
    CHECK_FALSE(check.overlaps({20.5 + 2 * std::numbers::sqrt2, 0, 0}, half));
    CHECK(check.overlaps({20.498 + 2 * std::numbers::sqrt2, 0, 0}, half));
    CHECK_FALSE(check.overlaps({22, 0, 2}, half));
    CHECK(check.overlaps({20, 0, 0}, half));
}

TEST_CASE("in random play an avatar is never inside static geometry, and is predicted to the bit") {
    const char* asked = std::getenv("LPL_MOVEMENT_SEEDS");
    const uint64_t seeds = asked != nullptr ? std::stoull(asked) : 8;
    Coverage coverage;
    for (uint64_t seed = 1; seed <= seeds; ++seed) {
        play_course(seed, coverage);
    }
    CHECK(coverage.excused < coverage.compared / 20);
    CHECK(coverage.airborne > coverage.compared / 10);
    CHECK(coverage.crouching > coverage.compared / 10);
    CHECK(coverage.held_low > coverage.compared / 30);
    CHECK(coverage.riding > coverage.compared / 30);
}
