// What arena shows to real clients.

#include "replication/game/game_data.hpp"
#include "tick/server_rig.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;
using testing::VirtualClient;

TEST_CASE("a client reads names from a field, and the scoreboard from tables") {
    const auto plugins = Plugins::load({.load = {LPL_ARENA}}, {}).value();
    testing::ServerRig rig(Scene{}, with_plugins(small_world(), *plugins));
    const auto game = Game::install(*plugins, *rig.simulation, false).value();
    // Far from the NPCs.
    const auto enter = [&](uint64_t player, std::string_view name, double x) -> VirtualClient& {
        lpl_token_def def = rig.grant(player);
        def.user_data = name.data();
        def.user_data_bytes = name.size();
        VirtualClient& client = rig.join(testing::VirtualNetwork::mint(def));
        rig.run(12);
        rig.place(player, x, 500);
        return client;
    };
    VirtualClient& ann = enter(1, "ann", 0);
    VirtualClient& guest = enter(2, "", 10);
    const VirtualClient& far_away = enter(3, "sixteen_letters_", 300);
    CHECK(bytes_at(ann, guest.avatar().id, "fighter.name") == "guest.2");
    CHECK(bytes_at(guest, ann.avatar().id, "fighter.name") == "ann");

    guest.input = lpl_input_default();
    guest.input->yaw = -1.5707963F;
    guest.input->buttons = 1;
    rig.run(90);
    guest.input->buttons = 0;
    rig.run(150);
    CHECK(table_at(far_away, "arena.scores") == "1=0 2=1 ");
    CHECK(table_at(far_away, "arena.leaders") ==
          "1=guest.2 2 1 0 0 2=ann 1 0 1 0 3=sixteen_letters_ 1 0 0 0 ");

    lpl_client_disconnect(guest.handle, LPL_REASON_QUIT);
    rig.run(150);
    CHECK(table_at(far_away, "arena.leaders") == "1=ann 1 0 1 0 2=sixteen_letters_ 1 0 0 0 ");
    CHECK(plugins->all()[0]->mistakes == 0);
}
