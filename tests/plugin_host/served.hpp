#pragma once

#include "daemon/config/settings.hpp"
#include "daemon/run/plugin_runtime.hpp"
#include "plugin_host/script.hpp"
#include "tick/server_rig.hpp"

namespace lpl::test {

/// A plugin in the real server, which real clients can join, in virtual time.
struct Served {
    explicit Served(const Script& script, Scene bodies = {}, const Settings& settings = {})
        : plugins(set_up({&script}).value()),
          rig(std::move(bodies), with_plugins(small_world(), *plugins), settings.server),
          game(Game::install(*plugins, *rig.simulation, false).value()),
          runtime(PluginRuntime::start(*plugins, settings, *rig.simulation, *rig.server).value()) {}

    testing::VirtualClient& join(uint64_t player, std::string_view user_data, bool spectator = false) {
        lpl_token_def def = rig.grant(player);
        def.user_data = user_data.data();
        def.user_data_bytes = user_data.size();
        def.spectator = spectator;
        testing::VirtualClient& client = rig.join(testing::VirtualNetwork::mint(def));
        rig.run(12);
        return client;
    }

    std::unique_ptr<Plugins> plugins;
    testing::ServerRig rig;
    std::unique_ptr<Game> game;
    PluginRuntime runtime;
};

} // namespace lpl::test
