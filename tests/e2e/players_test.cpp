#include "e2e/harness/controlled.hpp"

#include <filesystem>

using namespace lpl::test;
using Catch::Contains;

namespace {

/// Joins, leaves, and gives the id of the avatar.
uint64_t visit(const Controlled& server, uint64_t id) {
    Player player(server.token(id));
    REQUIRE(player.join());
    const uint64_t avatar = player.avatar().value().id;
    server.ctl({"kick", std::to_string(id)});
    return avatar;
}

} // namespace

TEST_CASE_METHOD(Controlled,
                 "only an operator deletes a player: online, offline in memory, or in the store") {
    start("world.max_absent_players = 1");
    std::vector<uint64_t> avatars(4);
    for (uint64_t player = 0; player < avatars.size(); ++player) {
        avatars[player] = visit(*this, player);
    }
    CHECK(eventually([&] { return daemon->metric("lpl_stored_players") >= 3; }));
    Player online(token(1));
    REQUIRE(online.join());
    for (const char* player : {"3", "0", "1"}) {
        CHECK(ctl({"delete-player", player})["deleted"] == player);
        CHECK_THAT(refusal({"delete-player", player}), Contains("the world has no player"));
    }
    CHECK(online.wait_for_end() == LPL_REASON_KICKED);

    start("world.max_absent_players = 0");
    for (uint64_t player = 0; player < 4; ++player) {
        CHECK((visit(*this, player) == avatars[player]) == (player == 2));
    }
    CHECK(eventually([&] { return daemon->metric("lpl_stored_players") == 4; }));
    ctl({"pause"});
    CHECK(ctl({"delete-player", "2"}).contains("waits_for_tick"));
    ctl({"resume"});
    CHECK(eventually([&] { return daemon->metric("lpl_absent_players") == 3; }));
    verify_history();
}

TEST_CASE_METHOD(Controlled,
                 "every player of a world of format 1 moves to a record, and comes back from it") {
    std::filesystem::copy(LPL_FIXTURES "/format-1/world", folder.path("world"));
    const std::string settings = "plugins.load = ['arena']\nworld.max_absent_players = 0";
    start(settings);
    CHECK(eventually([&] { return daemon->metric("lpl_stored_players") == 4; }));
    start(settings);
    for (uint64_t player = 1; player <= 4; ++player) {
        // An id begins with the tick of the spawn, and the world was saved at tick 600.
        CHECK(visit(*this, player) >> 24 < 600);
    }
    CHECK(daemon->metric("lpl_player_load_errors_total") == 0);
}

TEST_CASE("with no store, players beyond the limit are kept in memory, and the log says so") {
    const Daemon daemon({"world.max_absent_players=0"});
    const auto avatar = [&] {
        Player player(development_token(daemon.address(), 1));
        REQUIRE(player.join());
        return player.avatar().value().id;
    };
    const uint64_t first = avatar();
    CHECK(eventually([&] { return daemon.log().contains("no store can take them"); }));
    CHECK(avatar() == first);
}
