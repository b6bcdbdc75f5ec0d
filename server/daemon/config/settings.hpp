#pragma once

#include "daemon/config/cpu_placement.hpp"
#include "daemon/config/log_settings.hpp"
#include "daemon/config/overload_settings.hpp"
#include "mesh/settings.hpp"
#include "plugin_host/settings.hpp"
#include "sim/settings.hpp"
#include "store/settings.hpp"
#include "tick/settings.hpp"
#include "transport/open.hpp"

#include <optional>
#include <string>
#include <vector>

namespace lpl {

/// All that an operator can set, in the form that each module takes. config/setting_table.cpp declares the
/// setting behind each member.
struct Settings {
    Address listen = *parse_address("127.0.0.1:7777");
    std::vector<TransportKind> transports =
        std::vector<TransportKind>(all_transport_kinds.begin(), all_transport_kinds.end());
    TransportOptions transport;
    ServerSettings server;
    std::string key_file;
    uint32_t key_overlap_seconds = 300;
    bool require_key = false;
    bool allow_development_key = false;
    SimulationSettings simulation;
    PluginSettings plugins;
    StorageSettings storage;
    MeshSettings mesh;
    std::string admin_socket;
    /// Empty if bans are not kept.
    std::string ban_file;
    uint32_t drain_seconds = 0;
    uint32_t threads = 0;
    Placement placement;
    OverloadSettings overload;
    uint32_t max_catch_up_ticks = 5;
    std::optional<Address> metrics_listen = *parse_address("127.0.0.1:9777");
    LogSettings log;
};

} // namespace lpl
