#pragma once

#include "client/bots/bots.hpp"
#include "core/net/address.hpp"
#include "daemon/cli/join.hpp"
#include "daemon/config/settings_source.hpp"
#include "daemon/run/sources/playback_options.hpp"
#include "lpl/plugin.h"

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace lpl {

/// How `token`, `bots` and `join` learn what a server accepts: from its settings, and then from flags.
struct MintOptions {
    SettingsSource settings;
    std::optional<std::string> key_file;
    std::optional<uint64_t> protocol_id;
    std::vector<Address> servers;
    std::optional<uint64_t> player_id;
    std::string user_data;
    bool spectator = false;
};

struct ServeCommand {
    SettingsSource settings;
    uint64_t ticks = UINT64_MAX;
    bool status_line = false;
    bool accept_loss = false;
};

struct CtlCommand {
    SettingsSource settings;
    std::optional<std::string> socket;
    std::optional<std::string> world;
    std::optional<std::string> key_file;
    std::vector<std::string> words;
    uint32_t timeout_seconds = 10;
    bool json = false;
};

/// `replay` and `backup`.
struct ReplayCommand {
    enum class Action : uint8_t { info, verify, export_range, play, diff, backup };

    Action action = Action::info;
    SettingsSource settings;
    std::optional<std::string> path;
    /// The file or folder that is written, or for `diff` the second run.
    std::optional<std::string> other;
    PlaybackOptions range;
    bool json = false;
};

struct CheckCommand {
    SettingsSource settings;
    bool json = false;
};

struct KeygenCommand {
    std::optional<std::string> out;
};

struct TokenCommand {
    MintOptions mint;
    uint32_t count = 1;
    uint32_t lifetime_seconds = 300;
    int32_t timeout_seconds = 10;
    std::optional<std::string> out;
    bool base64 = false;
};

struct BotsCommand {
    MintOptions mint;
    BotsSettings bots;
    std::optional<std::string> token_file;
    bool json = false;
};

struct JoinCommand {
    MintOptions mint;
    JoinSettings join;
    std::optional<std::string> token_file;
};

struct RenderCommand {
    SettingsSource settings;
    /// A store or a recording. Without one it is a scene.
    std::optional<std::string> path;
    std::optional<std::string> scene;
    std::optional<uint32_t> bodies;
    std::optional<Tick> tick;
    std::string renderer = "software";
    std::optional<std::string> out;
    /// Settings of the renderer's plugin, with their values in TOML.
    std::vector<std::pair<std::string, std::string>> view;
};

/// `level info`, or with `out`, `level cook`.
struct LevelCommand {
    SettingsSource settings;
    std::optional<std::string> path;
    std::optional<std::string> out;
    bool json = false;
};

/// A plugin's subcommand, which reads its own arguments.
struct PluginCommand {
    lpl_command command;
    int argc;
    const char* const* argv;
};

/// The command line asked for help or the version, or was wrong, and has been answered.
struct Answered {
    int exit_status = 0;
};

using Invocation =
    std::variant<Answered, ServeCommand, CheckCommand, KeygenCommand, TokenCommand, BotsCommand, JoinCommand,
                 CtlCommand, ReplayCommand, RenderCommand, LevelCommand, PluginCommand>;

[[nodiscard]] Invocation parse_command_line(int argc, const char* const* argv);

} // namespace lpl
