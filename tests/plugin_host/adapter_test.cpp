// Adapters in the real server, and the pictures that they are shown.
#include "plugin_host/adapter/adapters.hpp"
#include "plugin_host/adapter/scene_extractor.hpp"
#include "plugin_host/served.hpp"
#include "tick/timeline.hpp"

#include <catch2/catch.hpp>

#include <future>
#include <sys/eventfd.h>

using namespace lpl;
using namespace lpl::test;
using namespace lpl::testing;

namespace {

/// Adapters run in real time.
template <class T>
T run_until(Served& served, std::promise<T>& promise) {
    std::future<T> future = promise.get_future();
    for (int round = 0; round < 60'000; ++round) {
        served.rig.run(1);
        if (future.wait_for(std::chrono::milliseconds(1)) == std::future_status::ready) {
            return future.get();
        }
    }
    throw std::runtime_error("the adapter never got there");
}

const lpl_picture* wait_for_picture(lpl_adapter* adapter,
                                    const std::function<bool(const lpl_picture*)>& wanted) {
    while (!host->is_stopping(adapter)) {
        if (const lpl_picture* picture = host->next_picture(adapter, 60'000);
            picture != nullptr && wanted(picture)) {
            return picture;
        }
    }
    return nullptr;
}

} // namespace

TEST_CASE("an adapter that polls now and then gets a picture for each ask, and the last one at a stop") {
    Script script;
    script.adapter = [](lpl_adapter*) {};
    const auto plugins = set_up({&script}).value();
    lpl_adapter adapter(*script.self, eventfd(0, EFD_NONBLOCK));
    uint64_t paints = 0;
    const auto turns = [&](int count) {
        while (count-- > 0) {
            adapter.publish([&](Picture& picture) { return (picture.tick = ++paints) != 0; });
        }
    };
    turns(20);
    CHECK(adapter.next_picture(0) == nullptr);
    for (uint64_t ask = 1; ask <= 3; ++ask) {
        turns(20);
        if (ask == 3) {
            adapter.ask_to_stop();
        }
        const lpl_picture* picture = adapter.next_picture(0);
        CHECK((picture != nullptr && picture->tick == ask));
    }
    CHECK(adapter.next_picture(60'000) == nullptr);
}

TEST_CASE("an adapter sees the sphere that it asks for, with every field and the events in it") {
    Scene scene;
    scene.add(box(point(200, 30, 0), vec(1, 1, 1), trait::reports));
    scene.add(box(point(0, 0.5, 0)));
    scene.add(box(point(600, 1, 9), vec(1000, 2, 1), trait::fixed));
    scene.add(box(point(215, 0.5, 0)));
    scene.add(box(point(225, 0.5, 0)));
    Script script;
    script.setup = [&] {
        const lpl_component_id tank = script.component("tank");
        script.field(tank, "fuel", LPL_TYPE_I16, -7);
        script.start = [=](lpl_actor me) { host->give(me, 1, tank); };
    };
    std::promise<void> looking;
    std::promise<std::string> seen;
    script.adapter = [&](lpl_adapter* adapter) {
        const double centre[] = {200, 0, 0};
        host->look(adapter, centre, 30);
        looking.set_value();
        const lpl_picture* picture =
            wait_for_picture(adapter, [](auto* next) { return next->notice_count != 0; });
        std::string text =
            fmt::format("{} hit {}:", lpl_picture_notice(picture, 0)->b, lpl_picture_notice(picture, 0)->a);
        for (size_t index = 0; index < picture->entity_count; ++index) {
            text +=
                fmt::format(" {}@{}={}", lpl_picture_entity(picture, index)->id,
                            lpl_picture_entity(picture, index)->position[0],
                            lpl_picture_value(picture, index, lpl_picture_find_field(picture, "tank.fuel")));
        }
        seen.set_value(text);
    };
    Settings settings;
    settings.plugins.max_picture_entities = 3;
    Served served(script, scene, settings);
    looking.get_future().wait();
    CHECK(run_until(served, seen) == "1 hit 0: 1@200=-7 3@600=0 4@215=0");
    CHECK(served.rig.simulation->players().all().empty());
}

TEST_CASE("an adapter's input makes a player, whose shortest press still counts") {
    Script script;
    std::promise<lpl_player> pressed;
    script.input = [&](lpl_actor, const lpl_player* player, uint32_t buttons) {
        if (buttons == 4) {
            pressed.set_value(*player);
        }
    };
    std::promise<lpl_result> supplied;
    script.adapter = [&](lpl_adapter* adapter) {
        lpl_input input = lpl_input_default();
        for (const uint32_t buttons : {4U, 0U}) {
            input.buttons = buttons;
            input.yaw = 3.14159265F;
            host->supply_input(adapter, &input);
        }
        input.axes[1] = NAN;
        supplied.set_value(host->supply_input(adapter, &input));
    };
    Served served(script);
    CHECK(supplied.get_future().get() == LPL_ERROR_ARGUMENT);
    const lpl_player player = run_until(served, pressed);
    CHECK(player.id == LPL_LOCAL_PLAYER);
    CHECK(player.yaw == LPL_HALF_TURN);
    served.rig.run(2);
    CHECK(served.rig.simulation->players().all()[0].input.buttons == 0);
}

TEST_CASE("an adapter's player joins in the tick in which the store answers") {
    Script script;
    script.adapter = [&](lpl_adapter* adapter) {
        const lpl_input input = lpl_input_default();
        host->supply_input(adapter, &input);
    };
    Served served(script);
    std::promise<size_t> answered;
    int asked = 0;
    StorageHooks hooks;
    hooks.look_up = [&](PlayerId) {
        if (++asked < 3) {
            return PlayerLookup{PlayerLookup::State::waiting};
        }
        answered.set_value(served.rig.simulation->players().all().size());
        return PlayerLookup{};
    };
    served.rig.driver().set_storage(std::move(hooks));
    CHECK(run_until(served, answered) == 0);
    CHECK(served.rig.avatar_of(LPL_LOCAL_PLAYER) != EntityId::none);
}

TEST_CASE("a stalled adapter holds up no tick, and then gets a fresh picture and what it can of the news") {
    Script script;
    script.tick = [](lpl_actor me) {
        const uint64_t tick = host->tick(me);
        host->send_all(me, LPL_RELIABLE, &tick, sizeof tick);
    };
    std::promise<uint64_t> first;
    std::promise<void> go_on;
    std::promise<std::array<uint64_t, 5>> second;
    script.adapter = [&](lpl_adapter* adapter) {
        const auto any = [](auto*) { return true; };
        const lpl_picture* picture = wait_for_picture(adapter, any);
        const uint64_t held = picture->tick;
        first.set_value(held);
        go_on.get_future().wait();
        const uint64_t still = picture->tick;
        picture = wait_for_picture(adapter, any);
        uint64_t oldest = 0;
        std::memcpy(&oldest, lpl_picture_notice(picture, 0)->bytes, sizeof oldest);
        second.set_value({still, picture->tick, oldest, picture->notice_count, picture->lost_notices});
    };
    Served served(script);
    const uint64_t held = run_until(served, first);
    served.rig.run(5000);
    go_on.set_value();
    const auto [still, tick, oldest, count, lost] = run_until(served, second);
    CHECK(still == held);
    CHECK(tick > held + 5000);
    CHECK(oldest == held + 1);
    CHECK(count == Notices::max_count);
    CHECK(count + lost == tick - held);
    CHECK(script.self->pictures == 2);
}

TEST_CASE("the inputs of adapters add up and expire, and one that will not stop is named") {
    std::promise<void> release;
    Script head("head");
    Script hand("hand");
    head.adapter = hand.adapter = [&, done = release.get_future().share()](lpl_adapter* adapter) {
        const lpl_input input{sizeof input, 0.25F, 0, 0.5F, 0, 1U << adapter->plugin().index, {}, false};
        while (!host->is_stopping(adapter)) {
            host->supply_input(adapter, &input);
            host->next_picture(adapter, 5);
        }
        done.wait();
    };
    const auto plugins = set_up({&head, &hand}).value();
    const auto adapters = Adapters::start(*plugins).value();
    const auto eventually = [&](uint32_t buttons, float move_x) {
        for (int round = 0; round < 60'000;
             ++round, std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
            const auto sum = adapters->take_input();
            if (sum && sum->buttons == buttons && sum->move_x == move_x && sum->yaw == 1) {
                return true;
            }
        }
        return false;
    };
    CHECK(eventually(3, 0.5F));
    CHECK(adapters->stop(10).error().message == "plugin 'head': its adapter did not stop within 10 ms");
    CHECK(eventually(0, 0));
    release.set_value();
    CHECK(adapters->stop(60'000));
}

TEST_CASE("a picture has the nearest entities wherever it is centred, and the extras only on request") {
    Scene scene;
    Random random(3);
    for (int count = 0; count < 3000; ++count) {
        scene.add(box(point(random.between(-900, 900), 0.5, random.between(-900, 900))));
    }
    const Script script;
    Served served(script, scene);
    served.join(1, "");
    const Simulation& simulation = *served.rig.simulation;
    const auto avatar = static_cast<uint64_t>(simulation.avatar_of(PlayerId{1}));
    constexpr uint32_t most = 100;
    SceneExtractor extractor(simulation.world(), simulation.players(), served.plugins->declarations(), most);
    SceneExtractor unlimited(simulation.world(), simulation.players(), served.plugins->declarations(), 4000);
    Picture all;
    Picture picture;
    for (const WideVec3 centre : {point(700, 0, 700), point(-2500, 0, 64), point(600, 900, -2000)}) {
        const auto distance_of = [&](const lpl_entity& entity) {
            return std::pair(std::hypot(entity.position[0] - to_double(centre.x),
                                        entity.position[1] - to_double(centre.y),
                                        entity.position[2] - to_double(centre.z)),
                             entity.id);
        };
        unlimited.extract(all, centre, metres(4096), {}, LPL_CONTENT_HIBERNATED);
        REQUIRE(all.entities.size() == 3001);
        std::ranges::sort(all.entities, {}, distance_of);
        std::ranges::sort(std::span(all.entities).first(most), {}, &lpl_entity::id);
        extractor.extract(picture, centre, metres(4096), {}, LPL_CONTENT_HIBERNATED);
        CHECK(std::ranges::equal(picture.entities, std::span(all.entities).first(most), {}, &lpl_entity::id,
                                 &lpl_entity::id));
        CHECK(picture.names.list() == nullptr);

        extractor.extract(picture, centre, metres(4096), {},
                          LPL_CONTENT_HIBERNATED | LPL_CONTENT_AVATARS | LPL_CONTENT_NAMES);
        REQUIRE(picture.entities.size() == most + 1);
        CHECK(picture.entities.back().id == avatar);
        CHECK(std::string_view(picture.names.list()[most]).empty());
    }
}

TEST_CASE("pictures share the world's level, and keep it when the world takes another") {
    const Script script;
    Served served(script, {});
    Simulation& simulation = *served.rig.simulation;
    SceneExtractor extractor(simulation.world(), simulation.players(), served.plugins->declarations(), 100);
    std::array<Picture, 3> pictures;
    extractor.extract(pictures[0], {}, metres(10), {}, 0);
    extractor.extract(pictures[1], {}, metres(10), {}, 0);
    CHECK(pictures[0].level == pictures[1].level);
    simulation.world().set_level(Level::bare({.ground = -7_fx}));
    extractor.extract(pictures[2], {}, metres(10), {}, 0);
    simulation.world().set_level(Level::flat());
    CHECK((pictures[0].level->has_ground && pictures[0].level->ground == 0));
    CHECK(pictures[2].level->ground == -7);
    CHECK(pictures[2].level->hash != pictures[0].level->hash);
}
