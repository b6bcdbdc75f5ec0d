#include "support/jumble.hpp"
#include "support/plain_settings.hpp"

#include <catch2/catch.hpp>

#include <set>

using namespace lpl;
using namespace lpl::test;

namespace {

std::vector<TouchEvent> collect(Stage& stage, int ticks, bool triggers) {
    std::vector<TouchEvent> all;
    for (int tick = 0; tick < ticks; ++tick) {
        stage.run(1);
        const auto events = triggers ? stage->events().triggers() : stage->events().contacts();
        all.insert(all.end(), events.begin(), events.end());
    }
    return all;
}

} // namespace

TEST_CASE("a landing is one event with its face and speed, and the contact lasts through sleep") {
    const int floor = GENERATE(0, 1, 2);
    Scene scene;
    const EntityId under =
        scene.add(box(point(floor == 0 ? 9 : 0, 0.5, 0), vec(1, 1, 1), floor == 1 ? trait::fixed : 0));
    BodyDef body = box(point(0, floor == 0 ? 5.5 : 6.5, 0), vec(1, 1, 1), trait::reports);
    body.restitution = 0_fx;
    const EntityId faller = scene.add(body);
    Stage stage(scene);

    const std::vector<TouchEvent> landing = collect(stage, 300, false);
    REQUIRE(landing.size() == 1);
    const Touch touch = landing[0].touch;
    CHECK(landing[0].began);
    CHECK(touch.a == (floor == 0 ? EntityId::none : under));
    CHECK(touch.b == faller);
    CHECK((touch.axis == axis_y && touch.sign == 1));
    CHECK(to_double(touch.speed) == Approx(9).margin(0.5));
    CHECK(stage.asleep(faller));

    stage.edit(faller, GENERATE(Edit(edit::Despawn{}), Edit(edit::SetVelocity{vec(0, 5, 0)})));
    const std::vector<TouchEvent> parting = collect(stage, 10, false);
    REQUIRE(parting.size() == 1);
    CHECK_FALSE(parting[0].began);
}

TEST_CASE("a trigger sees a bullet that crosses it within one tick, and does not stop it") {
    Scene scene;
    const EntityId gate = scene.add(box(point(12.5, 5, 0), vec(0.1, 9, 9), trait::fixed | trait::trigger));
    const EntityId bullet = scene.add(moving(box(point(0, 5, 0), vec(0.1, 0.1, 0.1)), vec(300, 0, 0)));
    Stage stage(scene);
    const std::vector<TouchEvent> events = collect(stage, 6, true);
    REQUIRE(events.size() == 2);
    CHECK((events[0].began && !events[1].began));
    CHECK((events[0].touch.a == gate && events[0].touch.b == bullet));
    CHECK(stage.at(bullet, axis_x) > 25);
}

TEST_CASE("a trigger that comes to a sleeper and leaves it reports both") {
    Scene scene;
    const EntityId zone = scene.add(box(point(50, 1, 0), vec(4, 4, 4), trait::fixed | trait::trigger));
    const EntityId sleeper = scene.add(box(point(0, 0.5, 0)));
    Stage stage(scene);
    CHECK(collect(stage, 60, true).empty());
    for (const bool comes : {true, false}) {
        REQUIRE(stage.asleep(sleeper));
        stage.edit(zone, edit::Teleport{point(comes ? 0 : 50, 1, 0)});
        const std::vector<TouchEvent> events = collect(stage, 60, true);
        REQUIRE(events.size() == 1);
        CHECK(events[0].began == comes);
    }
}

TEST_CASE("events are sorted, alternate for each pair, and are the same on any threads, also at the limit") {
    const uint32_t limit = GENERATE(1000U, 8U);
    std::set<uint64_t> digests;
    for (const unsigned workers : {1U, 4U}) {
        SimulationSettings settings = plain_settings();
        settings.max_touches = limit;
        settings.world.chunk_metres = workers == 1 ? 128 : 16;
        Stage stage(jumble(9), settings, workers);
        std::set<std::pair<EntityId, EntityId>> open;
        uint64_t digest = 0;
        for (int tick = 0; tick < 200; ++tick) {
            jostle(stage, 9);
            for (const auto events : {stage->events().contacts(), stage->events().triggers()}) {
                REQUIRE(
                    std::ranges::is_sorted(events, [](auto& x, auto& y) { return x.touch.before(y.touch); }));
                for (const auto& [touch, began] : events) {
                    REQUIRE((began ? open.emplace(touch.a, touch.b).second
                                   : open.erase({touch.a, touch.b}) == 1));
                    digest = mix64(digest + static_cast<uint64_t>(touch.b) * 3 +
                                   static_cast<uint64_t>(touch.speed.raw) + began);
                }
            }
            REQUIRE(open.size() == stage->counters().touches);
            REQUIRE(open.size() <= limit);
        }
        CHECK((stage->counters().touch_overflow_ticks != 0) == (limit == 8));
        CHECK(digest != 0);
        digests.insert(digest);
    }
    CHECK(digests.size() == 1);
}
