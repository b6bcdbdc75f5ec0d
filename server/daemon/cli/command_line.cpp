// Built with exceptions, which is how CLI11 reports everything.
#include "daemon/cli/command_line.hpp"

#include "core/net/transport.hpp"
#include "core/parsing/spelling.hpp"
#include "daemon/cli/plugin_commands.hpp"
#include "daemon/config/setting_type.hpp"
#include "daemon/ctl/help.hpp"
#include "daemon/output/console.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <cstdio>

namespace lpl {
namespace {

constexpr uint32_t max_players = 32'768;

/// Adds a flag whose text goes through one of our readers. CLI11's own would take "-1" for 2^64 - 1 and
/// "010" for 8.
CLI::Option* add_flag(CLI::App& app, const std::string& name, const std::string& value_name,
                      const std::string& help, std::function<Result<>(const std::string&)> read) {
    const auto callback = [name, read = std::move(read)](const CLI::results_t& texts) {
        for (const std::string& text : texts) {
            if (const auto result = read(text); !result) {
                throw CLI::ValidationError(name + " " + result.error().message);
            }
        }
        return true;
    };
    return app.add_option(name, callback, help)->type_name(value_name);
}

template <class Stored, class Target>
CLI::Option* add_typed(CLI::App& app, const std::string& name, const std::string& value_name,
                       const std::string& help, const SettingType& type, Target& target) {
    return add_flag(app, name, value_name, help, [type, &target](const std::string& text) -> Result<> {
        const auto value = read_value(type, text);
        if (!value) {
            return std::unexpected(value.error());
        }
        target = static_cast<Target>(std::get<Stored>(*value));
        return {};
    });
}

template <class Target>
CLI::Option* add_integer(CLI::App& app, const std::string& name, const std::string& help, uint64_t min,
                         uint64_t max, Target& target) {
    return add_typed<uint64_t>(app, name, "N", help, integer_type(min, max), target);
}

CLI::Option* add_path(CLI::App& app, const std::string& name, const std::string& help,
                      std::optional<std::string>& target) {
    return add_flag(app, name, "FILE", help, [&target](const std::string& text) -> Result<> {
        if (text.empty()) {
            return fail("needs a path");
        }
        target = text;
        return {};
    });
}

void add_settings(CLI::App& app, SettingsSource& source) {
    add_path(app, "--config", "Read settings from this TOML file", source.file);
    add_flag(app, "--set", "KEY=VALUE", "Override one setting; may be repeated",
             [&source](const std::string& text) -> Result<> {
                 source.overrides.push_back(text);
                 return {};
             })
        ->take_all();
}

void add_serve(CLI::App& app, ServeCommand& command) {
    add_settings(app, command.settings);
    add_integer(app, "--ticks", "Stop after this many ticks", 0, INT64_MAX, command.ticks);
    app.add_flag("--status-line", command.status_line, "Keep a live status line on standard error");
    app.add_flag("--accept-loss", command.accept_loss,
                 "Go on from what can be read of a world that would be refused; a copy of it is kept");
}

void add_ctl(CLI::App& app, CtlCommand& command) {
    add_settings(app, command.settings);
    add_path(app, "--socket", "The daemon's socket (default: admin.socket, or the systemd service's)",
             command.socket);
    add_path(app, "--world", "The world of the service lplserverd@NAME", command.world)
        ->type_name("NAME")
        ->excludes("--socket");
    add_path(app, "--key-file", "For reload: hand the daemon this key", command.key_file);
    add_integer(app, "--timeout",
                "Give up on a daemon that is silent for this long; 0 never does (default: 10)", 0, 86'400,
                command.timeout_seconds)
        ->type_name("SECONDS");
    app.add_flag("--json", command.json, "Print one JSON object");
    app.add_option("command", command.words, "One of those below, with its arguments")->required();
    app.footer(ctl_command_help());
}

CLI::App& add_action(CLI::App& parent, const std::string& name, const std::string& help,
                     ReplayCommand::Action action, ReplayCommand& command) {
    using Action = ReplayCommand::Action;
    CLI::App& app = *parent.add_subcommand(name, help);
    app.callback([&command, action] { command.action = action; });
    add_path(app, "path", "A storage.dir, or an exported recording", command.path)
        ->type_name("PATH")
        ->required();
    if (action != Action::info && action != Action::backup) {
        add_integer(app, "--from", "The first tick (default: the first that there is)", 0, INT64_MAX,
                    command.range.from)
            ->type_name("TICK");
        add_integer(app, "--to", "The last tick (default: the last that there is)", 0, INT64_MAX,
                    command.range.to)
            ->type_name("TICK");
    }
    if (action == Action::verify || action == Action::play || action == Action::diff ||
        action == Action::backup) {
        add_settings(app, command.settings);
    }
    if (action != Action::play) {
        app.add_flag("--json", command.json, "Print one JSON object");
    }
    return app;
}

void add_replay(CLI::App& parent, ReplayCommand& command) {
    using Action = ReplayCommand::Action;
    CLI::App& app = *parent.add_subcommand("replay", "Look into, check, cut, show or compare a world's past");
    app.require_subcommand(1, 1);
    add_action(app, "info", "Say which ticks there are, and under which rules", Action::info, command);
    add_action(app, "verify", "Resimulate the ticks, and check each hash and checkpoint", Action::verify,
               command);
    add_path(add_action(app, "export", "Write a range of ticks as one file", Action::export_range, command),
             "--out,file", "Create this file", command.other)
        ->required();
    CLI::App& play =
        add_action(app, "play", "Serve the ticks to spectators and adapters", Action::play, command);
    add_typed<double>(play, "--speed", "FACTOR", "Such as 0.5 or 4 (default: 1)",
                      number_type(PlaybackOptions::least_speed, PlaybackOptions::most_speed),
                      command.range.speed);
    play.add_flag("--paused", command.range.paused, "Start paused");
    play.add_flag("--hold", command.range.hold, "Stay at the last tick instead of stopping");
    play.add_flag("--loop", command.range.loop, "Start again at the end")->excludes("--hold");
    add_path(add_action(app, "diff", "Name the first tick, entity and field at which two runs part",
                        Action::diff, command),
             "other", "The second run", command.other)
        ->type_name("PATH")
        ->required();
    add_path(add_action(parent, "backup", "Copy a world and its bans, also while it runs", Action::backup,
                        command),
             "--out,folder", "A folder with no world in it, which can then serve as storage.dir",
             command.other)
        ->type_name("FOLDER")
        ->required();
}

/// Returns the flag or argument for the server.
CLI::Option* add_mint(CLI::App& app, MintOptions& mint, const std::string& server_help,
                      const std::string& server_name = "--server") {
    add_settings(app, mint.settings);
    add_path(app, "--key-file", "The server's key (default: auth.key_file)", mint.key_file);
    add_integer(app, "--protocol-id", "The server's protocol id (default: auth.protocol_id)", 0, UINT64_MAX,
                mint.protocol_id);
    add_integer(app, "--player-id", "The first player's id; the rest count up (default: random)", 0,
                UINT64_MAX, mint.player_id);
    add_flag(app, "--user-data", "TEXT", "What the token tells the game, such as the player's name",
             [&mint](const std::string& text) -> Result<> {
                 mint.user_data = text;
                 return text.size() <= LPL_TOKEN_USER_DATA_BYTES
                            ? Result<>()
                            : fail("must be at most {} bytes, not {}", +LPL_TOKEN_USER_DATA_BYTES,
                                   text.size());
             });
    return add_flag(app, server_name, "ADDR", server_help, [&mint](const std::string& text) -> Result<> {
        const auto address = parse_address(text);
        if (!address) {
            return std::unexpected(address.error());
        }
        mint.servers.push_back(*address);
        return {};
    });
}

void add_token(CLI::App& app, TokenCommand& command) {
    add_mint(app, command.mint, "An address to list; may be repeated (default: net.advertise, or net.listen)")
        ->take_all();
    add_integer(app, "--count", "How many tokens, each for another player (default: 1)", 1, max_players,
                command.count);
    add_integer(app, "--lifetime", "Seconds for which it can start a connection (default: 300)", 1,
                UINT32_MAX, command.lifetime_seconds);
    add_integer(app, "--timeout", "Seconds of silence that end the connection (default: 10)", 1, INT32_MAX,
                command.timeout_seconds);
    app.add_flag("--spectator", command.mint.spectator,
                 "Admit a spectator, who has no avatar and can look anywhere");
    add_path(app, "--out", "Write to this file, with mode 0600 (default: standard output)", command.out);
    app.add_flag("--base64", command.base64, "Write a line of base64 for each token, not its 2048 bytes");
}

void add_faults(CLI::App& app, LinkFaults& faults) {
    constexpr uint32_t max_delay_ms = 10'000;
    constexpr uint32_t max_udp_payload_bytes = 65'507;
    const auto add_fraction = [&](const std::string& name, const std::string& help, double& fraction) {
        add_typed<double>(app, name, "SHARE", help, number_type(0, 1), fraction);
    };
    add_fraction("--loss", "Lose this share of the datagrams each way, such as 0.05", faults.loss);
    add_integer(app, "--latency", "Add this to the round trip", 0, max_delay_ms, faults.latency_ms)
        ->type_name("MS");
    add_integer(app, "--jitter", "Delay each datagram by up to this much more, each way", 0, max_delay_ms,
                faults.jitter_ms)
        ->type_name("MS");
    add_fraction("--duplicate", "Deliver this share of the datagrams twice, each way", faults.duplication);
    add_fraction(
        "--reorder",
        fmt::format("Hold back this share of the datagrams by {} ms, each way", LinkFaults::reorder_delay_ms),
        faults.reordering);
    add_integer(app, "--mtu",
                fmt::format("Lose every datagram with a longer UDP payload (the protocol sends up to {})",
                            max_datagram_bytes),
                1, max_udp_payload_bytes, faults.mtu_bytes)
        ->type_name("BYTES");
}

void add_bots(CLI::App& app, BotsCommand& command) {
    add_mint(app, command.mint, "The server (default: net.advertise, or net.listen)");
    add_integer(app, "--count", "How many bots (default: 1)", 1, max_players, command.bots.count);
    add_typed<double>(app, "--seconds", "S", "How long to play (default: until a signal)",
                      number_type(0.001, 1e9), command.bots.seconds);
    add_path(app, "--token", "Use these tokens, one for each bot, instead of minting", command.token_file)
        ->excludes("--key-file", "--protocol-id", "--player-id", "--user-data");
    app.add_flag("--reconnect", command.bots.reconnect, "Come back when the server restarts");
    CLI::Option* const light = app.add_flag("--light", command.bots.light,
                                            "Send as real clients do, but decode and predict nothing");
    add_integer(app, "--full", "How many of the bots stay full, to check the view (default: 1 in 100)", 0,
                max_players, command.bots.full_count)
        ->needs(light);
    add_faults(app, command.bots.faults);
    add_integer(app, "--frame-rate", "Updates and inputs a second for each bot (default: 60)", 5, 1000,
                command.bots.frame_rate);
    app.add_flag("--json", command.json, "Print the report as one JSON object");
}

void add_join(CLI::App& app, JoinCommand& command) {
    add_mint(app, command.mint, "The server (default: the token's, net.advertise, or net.listen)", "address");
    app.add_flag("--spectator", command.mint.spectator, "Watch, with no avatar");
    add_path(app, "--token", "Use this token instead of minting one", command.token_file)
        ->excludes("--key-file", "--protocol-id", "--player-id", "--user-data", "--spectator");
    add_typed<double>(app, "--seconds", "S", "How long to stay (default: until a signal)",
                      number_type(0.001, 1e9), command.join.seconds);
    add_integer(app, "--frame-rate", "Updates, and so at most pictures, a second (default: 120)", 5, 1000,
                command.join.frame_rate);
    add_faults(app, command.join.faults);
}

void add_render(CLI::App& app, RenderCommand& command) {
    static constexpr std::string_view renderers[] = {"software", "raytraced", "vulkan"};
    static constexpr std::string_view colourings[] = {"team", "tier", "sleep", "speed"};
    const auto add_view = [&](const std::string& name, const std::string& value_name, const std::string& help,
                              const std::string& key, const SettingType& type) {
        add_flag(app, name, value_name, help, [&command, key, type](const std::string& text) {
            return then(read_value(type, text),
                        [&](const SettingValue& value) { command.view.emplace_back(key, to_toml(value)); });
        });
    };
    const auto add_switch = [&](const std::string& name, const std::string& help, const std::string& key) {
        app.add_flag_callback(name, [&command, key] { command.view.emplace_back(key, "true"); }, help);
    };
    add_path(app, "path", "A storage.dir, or an exported recording (default: a scene)", command.path)
        ->type_name("PATH");
    add_path(app, "--scene", "A built-in scene, a scene file or a model (default: world.scene)",
             command.scene)
        ->type_name("SCENE")
        ->excludes("path");
    add_integer(app, "--bodies", "For a built-in scene (default: world.bodies)", 0, UINT32_MAX,
                command.bodies)
        ->excludes("path");
    add_integer(app, "--tick", "(default: a scene's first, or the last that there is)", 0, INT64_MAX,
                command.tick)
        ->type_name("TICK");
    add_path(app, "--out", "Write this PNG file", command.out)->required();
    add_typed<std::string>(app, "--renderer", "NAME", "software (the default), raytraced or vulkan",
                           choice_type(renderers), command.renderer);
    add_view("--width", "PIXELS", "(default: 1280)", "width", integer_type(16, 4096));
    add_view("--height", "PIXELS", "(default: 720)", "height", integer_type(16, 4096));
    add_flag(app, "--target", "X,Y,Z", "What the camera looks at (default: the middle of the bodies)",
             [&command](const std::string& text) -> Result<> {
                 const std::optional<TomlValue> list = parse_override("[" + text + "]");
                 command.view.emplace_back("camera.target", "[" + text + "]");
                 return list && list->kind == TomlValue::Kind::array
                            ? Result<>()
                            : fail("must be three numbers with commas between them, not '{}'", text);
             });
    add_view("--distance", "METRES", "From the target (default: so that all fits)", "camera.distance",
             number_type(0, 4000));
    add_view("--yaw", "DEGREES", "0 looks along +z, and 90 along +x", "camera.yaw", number_type(-360, 360));
    add_view("--pitch", "DEGREES", "-90 looks down", "camera.pitch", number_type(-90, 90));
    add_flag(app, "--follow", "ENTITY", "Look at the entity or the player with this name or id",
             [&command](const std::string& text) {
                 command.view.emplace_back("camera.follow", to_toml(text));
                 return Result<>();
             });
    add_switch("--top-down", "Look straight down, without perspective", "camera.top_down");
    add_view("--colour-by", "WHAT", "team (the default), tier, sleep or speed", "colour_by",
             choice_type(colourings));
    add_switch("--chunks", "Show the borders of chunks", "show_chunks");
    add_switch("--radii", "Show the players' view radii", "show_radii");
    add_settings(app, command.settings);
}

void add_level(CLI::App& app, LevelCommand& command) {
    app.require_subcommand(1, 1);
    CLI::App& info = *app.add_subcommand("info", "Count a level's triangles, and give its bounds and hash");
    CLI::App& cook = *app.add_subcommand("cook", "Write a level as one file, for a server or a game to load");
    for (CLI::App* action : {&info, &cook}) {
        add_path(*action, "file", "A model, a scene file or a cooked level", command.path)->required();
        add_settings(*action, command.settings);
        action->add_flag("--json", command.json, "Print one JSON object");
    }
    add_path(cook, "--out", "Write this file, such as town.lpllevel", command.out)->required();
}

std::string list_plugin_commands() {
    std::string text;
    for (const lpl_command& command : plugin_commands()) {
        text += fmt::format("\n  {:<27} {}", printable(command.name),
                            printable(command.help != nullptr ? command.help : ""));
    }
    return text.empty() ? text : "Subcommands of plugins:" + text;
}

Answered refuse(const std::string& message, int exit_status = exit_usage) {
    report(Error{message});
    return {exit_status};
}

} // namespace

Invocation parse_command_line(int argc, const char* const* argv) {
    CLI::App app("An authoritative simulation server. Without a subcommand, it serves.", "lplserverd");
    app.set_version_flag("--version", "lplserverd " LPL_VERSION, "Print the version and exit");
    app.require_subcommand(0, 1);

    ServeCommand serve;
    CheckCommand check;
    KeygenCommand keygen;
    TokenCommand token;
    BotsCommand bots;
    JoinCommand join;
    CtlCommand ctl;
    ReplayCommand replay;
    RenderCommand render;
    LevelCommand level;
    add_serve(app, serve);
    add_serve(*app.add_subcommand("serve", "Run the server"), serve);
    CLI::App& check_app = *app.add_subcommand("check", "Check the settings, and print those in effect");
    add_settings(check_app, check.settings);
    check_app.add_flag("--json", check.json, "Print one JSON object, not TOML");
    add_path(*app.add_subcommand("keygen", "Make a key for auth.key_file"), "--out,file",
             "Create this file, with mode 0600 (default: standard output)", keygen.out);
    add_token(*app.add_subcommand("token", "Mint a connect token"), token);
    add_bots(*app.add_subcommand("bots",
                                 "Load a server with clients that walk at random, or play a plugin's game"),
             bots);
    add_join(*app.add_subcommand("join", "Connect to a server, and run adapter plugins here"), join);
    add_ctl(*app.add_subcommand("ctl", "Give a command to a running daemon"), ctl);
    add_replay(app, replay);
    add_render(*app.add_subcommand("render", "Write a picture of a scene, a store or a tick of a recording"),
               render);
    add_level(*app.add_subcommand("level", "Look into a level, or cook it"), level);
    app.footer(list_plugin_commands);

    std::vector<std::string_view> names;
    for (const CLI::App* subcommand : app.get_subcommands({})) {
        names.emplace_back(subcommand->get_name());
    }
    const bool has_subcommand = argc > 1 && argv[1][0] != '-';
    if (has_subcommand && std::ranges::find(names, argv[1]) == names.end()) {
        const Result<lpl_command> found = find_plugin_command(argv[1]);
        if (!found) {
            return refuse(found.error().message, exit_failed);
        }
        if (found->run != nullptr) {
            return PluginCommand{*found, argc - 1, argv + 1};
        }
        std::string failures;
        for (const lpl_command& command : plugin_commands(&failures)) {
            names.emplace_back(command.name);
        }
        return refuse(fmt::format("unknown command '{}' (did you mean '{}'?){}", argv[1],
                                  nearest_name(argv[1], names), failures));
    }
    try {
        app.parse(argc, argv);
    } catch (const CLI::Success& request) {
        return Answered{app.exit(request)};
    } catch (const CLI::ParseError& error) {
        return refuse(fmt::format("{} (see --help)", error.what()));
    }
    // Flags before a subcommand would go to `serve`, and so be ignored without a word.
    if (!has_subcommand && !app.get_subcommands().empty()) {
        return refuse(fmt::format("put '{}' before its flags", app.get_subcommands().front()->get_name()));
    }

    if (app.got_subcommand("check")) {
        return check;
    }
    if (app.got_subcommand("keygen")) {
        return keygen;
    }
    if (app.got_subcommand("token")) {
        return token;
    }
    if (app.got_subcommand("bots")) {
        return bots;
    }
    if (app.got_subcommand("join")) {
        return join;
    }
    if (app.got_subcommand("ctl")) {
        return ctl;
    }
    if (app.got_subcommand("replay") || app.got_subcommand("backup")) {
        return replay;
    }
    if (app.got_subcommand("render")) {
        return render;
    }
    if (app.got_subcommand("level")) {
        return level;
    }
    return serve;
}

} // namespace lpl
