#include "session/sessions.hpp"
#include "tick/server_rig.hpp"
#include "tick/timeline.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::testing;

namespace {

SimulationSettings keeping_avatars() {
    SimulationSettings settings = scene("empty", 0);
    settings.max_absent_players = 8;
    return settings;
}

/// A server whose store gives `answer` about player 1, and a list of what the frames had of that player.
struct SlowStoreRig : ServerRig {
    SlowStoreRig() : ServerRig(keeping_avatars()) {
        StorageHooks hooks;
        hooks.add_to_frame = [](Frame&) {};
        hooks.stepped = [](TickRecord&) {};
        hooks.finalised = [this](const TickRecord& record) { note(*record.frame); };
        hooks.between_ticks = [](Tick final_tick, bool) { return final_tick; };
        hooks.look_up = [this](PlayerId player) {
            return PlayerLookup{player == PlayerId{1} ? answer : PlayerLookup::State::none};
        };
        driver().set_storage(std::move(hooks));
    }

    void note(const Frame& frame) {
        std::string line;
        const auto add = [&](const char* word, const auto& items, auto player_of) {
            line += std::ranges::count(items, PlayerId{1}, player_of) != 0 ? word : "";
        };
        add("leave ", frame.leaves, std::identity());
        add("deletion ", frame.deleted_players, std::identity());
        add("join ", frame.joins, std::identity());
        add("connection ", frame.connections, &NewConnection::player);
        add("disconnection ", frame.disconnections, &EndedConnection::player);
        add("message ", frame.messages, &PlayerMessage::player);
        add("input", frame.inputs, &PlayerInput::player);
        if (!line.empty() && (heard.empty() || heard.back() != line)) {
            heard.push_back(line);
        }
    }

    PlayerLookup::State answer = PlayerLookup::State::waiting;
    std::vector<std::string> heard;
};

} // namespace

TEST_CASE_METHOD(SlowStoreRig, "the game hears nothing of a player until the store has answered") {
    VirtualClient& client = admit(1);
    CHECK(admit(2).connected());
    CHECK(avatar_of(2) != EntityId::none);
    REQUIRE(client.send({7}) == LPL_OK);
    run(600);
    CHECK(heard.empty());
    CHECK(client.stats().server_tick == 0);

    SECTION("and then of the join, the connection and the messages at once") {
        answer = PlayerLookup::State::found;
        run(12);
        CHECK(heard == std::vector<std::string>{"join connection message input", "input"});
        CHECK(client.avatar().id == static_cast<uint64_t>(avatar_of(1)));
    }
    SECTION("nor ever, if the record cannot be read") {
        answer = GENERATE(PlayerLookup::State::damaged, PlayerLookup::State::failed);
        run(12);
        CHECK(client.reason() == LPL_REASON_RECORD_UNREADABLE);
        CHECK(heard.empty());
    }
    SECTION("nor ever, if the client has gone meanwhile") {
        server->sessions().expel(PlayerId{1}, LPL_CLOSE_KICKED);
        answer = PlayerLookup::State::found;
        run(12);
        CHECK(heard.empty());
    }
}

TEST_CASE_METHOD(SlowStoreRig, "a player who is deleted while connected leaves in that tick") {
    answer = PlayerLookup::State::none;
    const VirtualClient& client = admit(1);
    const EntityId avatar = avatar_of(1);
    server->next_frame()->deleted_players.push_back(PlayerId{1});
    run(12);
    CHECK(heard.back() == "leave deletion disconnection ");
    CHECK(client.reason() == LPL_REASON_KICKED);
    CHECK(simulation->counters().absent_players == 0);
    CHECK(admit(1).avatar().id != static_cast<uint64_t>(avatar));
}
