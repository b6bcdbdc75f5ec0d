#include "tick/server_rig.hpp"
#include "tick/timeline.hpp"

#include <catch2/catch.hpp>

#include <set>

using namespace lpl;
using namespace lpl::testing;

namespace {

struct Outcome {
    uint64_t hash = 0;
    ServerCounters counters;
    /// The ticks in which the game saw a button go down, as it told the client.
    std::vector<Bytes> presses;
    size_t view_errors = 0;
};

// The same play each time, but for spells in which nothing of the client's gets through.
Outcome play(const RollbackSettings& rollback, bool stalls) {
    ServerSettings settings;
    settings.rollback = rollback;
    ServerRig rig(scene("crowd", 60), settings);
    rig.game = [&rig] {
        const Tick tick = rig.simulation->tick();
        for (const Players::Player& player : rig.simulation->players().all()) {
            if (player.input.buttons == 1) {
                rig.simulation->effects().add(tick, {.reliable = 1, .player = player.id},
                                              {reinterpret_cast<const uint8_t*>(&tick), sizeof tick});
            }
        }
    };
    VirtualClient& client = rig.admit(1);
    client.input = walking(0, 0);
    rig.run(200);
    // Short enough for the client's clock to have no time to answer it.
    for (int tick = 0; tick < 6; ++tick) {
        client.input = walking(tick % 2 == 0 ? 1 : 0.5, tick < 3 ? -1 : 1);
        client.input->buttons = tick == 1 ? 1 : 0;
        client.input->jump = tick == 2;
        rig.network.set_conditions({.loss = stalls ? 1.0 : 0.0});
        rig.run(1);
    }
    rig.network.set_conditions({});
    client.input = walking(0, 0);
    rig.run(3);
    const uint64_t hash = rig.simulation->world().hash();
    rig.run(120);
    rig.run_to_snapshot(client);
    (void)client.take_events();
    Outcome outcome{hash, rig.server->counters(), {}, rig.view_errors(client, 1)};
    for (const auto& [delivery, bytes] : client.messages) {
        outcome.presses.push_back(bytes);
    }
    return outcome;
}

} // namespace

TEST_CASE(
    "a real client's late inputs give the world and the messages of punctual ones, only under rollback") {
    const Outcome punctual = play({}, false);
    const Outcome late = play({}, true);
    const Outcome amended = play({true, 8, 8}, true);
    REQUIRE(punctual.counters.session.late_inputs == 0);
    REQUIRE(late.counters.session.late_inputs != 0);
    CHECK(late.hash != punctual.hash);
    CHECK(amended.hash == punctual.hash);
    CHECK(amended.counters.timeline.rollbacks == 1);
    CHECK(punctual.presses.size() == 1);
    CHECK(amended.presses == punctual.presses);
    CHECK(amended.view_errors == 0);

    // A press that is too late for the window still counts, once.
    CHECK(play({true, 2, 2}, true).presses.size() == 1);
}

TEST_CASE("an entity that comes back under another handle is never despawned while it is there") {
    SimulationSettings world = scene("empty", 0);
    world.max_absent_players = 1;
    ServerRig rig(world, {}, 1, GENERATE(1, 2, 3));
    // A guest leaves and returns, and a crate takes the slot in between. The view bridges so short an
    // absence, so every two seconds the guest stays away for longer.
    rig.server->set_hooks({.admit = {},
                           .add_to_frame =
                               [&](Frame& frame) {
                                   const Tick phase = rig.simulation->tick() % 6;
                                   const Tick of_period = rig.simulation->tick() % 120;
                                   if ((phase == 0 || phase == 2) && (of_period <= 60 || of_period > 102)) {
                                       (phase == 0 ? frame.leaves : frame.joins).push_back(PlayerId{9});
                                   }
                                   if (phase == 1) {
                                       rig.command(EntityId::none,
                                                   edit::Spawn{test::box(test::point(900, 1, 0))});
                                   }
                               },
                           .release = {},
                           .after_tick = {}});
    rig.run(3);
    VirtualClient& client = rig.join(1);
    rig.network.set_conditions({.jitter_ns = 80 * ns_per_ms, .loss = 0.3});
    std::set<uint64_t> known;
    int events = 0;
    for (int tick = 0; tick < 1500; ++tick) {
        rig.run(1);
        for (const lpl_event& event : client.take_events()) {
            REQUIRE((event.type == LPL_EVENT_SPAWN ? known.insert(event.entity_id).second
                                                   : known.erase(event.entity_id) == 1));
            ++events;
        }
    }
    CHECK(events > 20);
}

TEST_CASE("a message waits for the store, and never reaches a connection that began after its tick") {
    ServerRig rig(scene("empty", 0));
    Tick durable = 0;
    rig.driver().set_storage(
        {[](Frame&) {}, [](TickRecord&) {}, [](const TickRecord&) {}, [&](Tick, bool) { return durable; }});
    VirtualClient& early = rig.admit(1);
    rig.simulation->effects().add(rig.simulation->tick(),
                                  {.kind = Effect::Kind::message_to_all, .reliable = 1}, Bytes{7});
    VirtualClient& later = rig.admit(2);
    (void)early.take_events();
    CHECK(early.messages.empty());
    durable = rig.simulation->tick();
    rig.run(5);
    (void)early.take_events();
    (void)later.take_events();
    CHECK(early.messages.size() == 1);
    CHECK(later.messages.empty());
}
