#include "daemon/cli/commands.hpp"

#include "daemon/cli/serve.hpp"
#include "daemon/config/credentials.hpp"
#include "daemon/config/secret_file.hpp"
#include "daemon/output/console.hpp"
#include "daemon/output/json_output.hpp"
#include "daemon/run/preflight/preflight.hpp"
#include "daemon/run/process/signals.hpp"
#include "daemon/run/sources/saved_schema.hpp"
#include "daemon/run/sources/scene_level.hpp"
#include "plugin_host/abi.hpp"
#include "plugin_host/plugins.hpp"

#include <algorithm>
#include <cstring>
#include <random>
#include <unistd.h>

namespace lpl {
namespace {

using Errors = std::vector<Error>;

Result<TokenGrant> grant_from(const MintOptions& options, const Settings& settings) {
    const auto key = read_key_file(options.key_file.value_or(settings.key_file));
    if (!key) {
        return std::unexpected(key.error());
    }
    TokenGrant grant{.key = *key,
                     .protocol_id = options.protocol_id.value_or(settings.server.session.protocol_id),
                     .servers = options.servers.empty() ? settings.server.session.advertise : options.servers,
                     .spectator = options.spectator,
                     .user_data = options.user_data};
    if (grant.servers.empty()) {
        grant.servers = {settings.listen};
    }
    for (const Address& server : grant.servers) {
        if (!can_be_sent_to(server)) {
            return fail("a client cannot send to {} (give the server's address with --server, or after join)",
                        to_string(server));
        }
    }
    return grant;
}

/// Random by default, so that separate runs do not replace one another's players.
uint64_t first_player_id(const MintOptions& options) {
    std::random_device device;
    return options.player_id.value_or(std::uniform_int_distribution<uint64_t>(1, INT64_MAX)(device));
}

lpl_endpoint to_endpoint(const Address& address) {
    lpl_endpoint endpoint{};
    std::memcpy(endpoint.ip, address.ip, sizeof endpoint.ip);
    endpoint.port = address.port;
    endpoint.family = address.family == LPL_FAMILY_IPV6 ? LPL_ENDPOINT_IPV6 : LPL_ENDPOINT_IPV4;
    return endpoint;
}

/// Gives each of a command's clients a token: from a file, or else minted when it is asked for.
using TokenSource = std::function<Result<ConnectToken>(uint32_t client)>;

/// With a file, a server that the command names takes the place of the tokens' own in `faults`.
Result<TokenSource> tokens_for(const MintOptions& mint, const Settings& settings,
                               const std::optional<std::string>& file, uint32_t count, LinkFaults& faults) {
    if (!file) {
        return then(grant_from(mint, settings), [&](const TokenGrant& grant) -> TokenSource {
            return [grant, first_id = first_player_id(mint)](uint32_t client) {
                return mint_token(grant, first_id + client, LinuxClock().unix_seconds());
            };
        });
    }
    auto tokens = read_token_file(*file);
    if (!tokens) {
        return std::unexpected(tokens.error());
    }
    if (tokens->size() < count) {
        return fail("{} bots need a token each, and '{}' holds {} (see `lplserverd token --count`)", count,
                    *file, tokens->size());
    }
    if (!mint.servers.empty()) {
        faults.redirect = to_endpoint(mint.servers.front());
    }
    return [tokens = std::move(*tokens)](uint32_t client) { return tokens[client]; };
}

std::expected<BotsReport, Errors> play(const BotsCommand& command) {
    const auto loaded = then(read_settings(command.mint.settings), load_plugins);
    if (!loaded) {
        return std::unexpected(loaded.error());
    }
    BotsSettings settings = command.bots;
    if (const auto [brain, plugin] = loaded->plugins->declarations().bot(); brain != nullptr) {
        settings.brain = brain;
        settings.brain_user = plugin->user;
        settings.brain_site = &CallSite::of(plugin->name, "its bot", CallSite::Kind::brief);
    }
    if (const auto [movement, plugin] = loaded->plugins->declarations().movement(); movement != nullptr) {
        settings.movement = movement;
        settings.movement_user = plugin->user;
    }
    const StopSignals signals;
    LinuxClock clock;
    auto played =
        then(tokens_for(command.mint, loaded->settings, command.token_file, settings.count, settings.faults),
             [&](const TokenSource& token_for) {
                 return run_bots(settings, clock, token_for, [&] { return signals.take().has_value(); });
             });
    if (!played) {
        return std::unexpected(Errors{from_program(played.error())});
    }
    return std::move(*played);
}

std::string to_text(const BotsReport& bots) {
    const std::string faults =
        bots.fell_through + bots.fell_out + bots.stuck == 0
            ? ""
            : fmt::format("{} fell through a surface, {} fell out of the world and {} got stuck\n",
                          bots.fell_through, bots.fell_out, bots.stuck);
    const auto kind_text = [](const char* name, const BotKindReport& kind) {
        return fmt::format("{}: {} connected and {} dropped, with {:.1f} snapshots a second\n", name,
                           kind.connected, kind.dropped, kind.snapshots_per_second);
    };
    const std::string kinds =
        bots.light.connected == 0 ? "" : kind_text("light", bots.light) + kind_text("full", bots.full);
    return fmt::format(
        "{} connected and {} dropped in {:.1f} s; each had {:.1f} snapshots a second and saw {:.0f} "
        "entities, at {:.1f} bytes an update\n{}{}",
        bots.connected, bots.dropped, bots.seconds, bots.snapshots_per_second, bots.visible_entities,
        bots.bytes_per_update, kinds, faults);
}

} // namespace

int run(const ServeCommand& command) {
    auto loaded = preflight(command.settings);
    if (!loaded) {
        return report(loaded.error());
    }
    loaded->settings.storage.accept_loss = command.accept_loss;
    return exit_status(serve(
        *loaded, {command.ticks, command.status_line, command.settings}, [&](const WorldSource::Host& host) {
            return (loaded->settings.mesh.enabled() ? open_mesh_world : open_live_world)(*loaded, host);
        }));
}

int run(const CheckCommand& command) {
    auto loaded = preflight(command.settings);
    if (const Result<> rehearsed = loaded ? rehearse_world(*loaded) : Result<>(); !rehearsed) {
        loaded = std::unexpected(Errors{rehearsed.error()});
    }
    const StoreLog log{.warning = [](const std::string& line) { print_error(line); }};
    if (const Result<> opens = loaded ? check_saved_world(*loaded, log) : Result<>(); !opens) {
        loaded = std::unexpected(Errors{opens.error()});
    }
    if (loaded) {
        std::ranges::for_each(scene_warnings(*loaded), print_error);
        return exit_status(print(command.json ? to_json(*loaded) : to_toml(*loaded)));
    }
    if (command.json) {
        exit_status(print(to_json(loaded.error())));
    }
    return report(loaded.error());
}

int run(const KeygenCommand& command) {
    const auto text = generate_key_text();
    if (!text) {
        return report(text.error());
    }
    return exit_status(command.out ? create_secret_file(*command.out, *text) : print(*text));
}

int run(const TokenCommand& command) {
    const auto loaded = read_settings(command.mint.settings);
    if (!loaded) {
        return report(loaded.error());
    }
    auto grant = grant_from(command.mint, loaded->settings);
    if (!grant) {
        return report(grant.error());
    }
    grant->lifetime_seconds = command.lifetime_seconds;
    grant->timeout_seconds = command.timeout_seconds;
    const bool as_text = command.base64 || (!command.out && isatty(STDOUT_FILENO) != 0);
    const uint64_t first_id = first_player_id(command.mint);
    std::string output;
    for (uint32_t i = 0; i < command.count; ++i) {
        const auto token = mint_token(*grant, first_id + i, LinuxClock().unix_seconds());
        if (!token) {
            return report(token.error());
        }
        output += as_text ? to_base64(*token) + "\n" : std::string(token->begin(), token->end());
    }
    if (!command.out) {
        return exit_status(print_raw(output));
    }
    // Tokens are minted often, so unlike a key's file this one may be replaced.
    return exit_status(
        then(refuse_key_file(*command.out), [&] { return replace_secret_file(*command.out, output); }));
}

int run(const BotsCommand& command) {
    const auto played = play(command);
    const BotsReport bots = played.value_or(BotsReport{});
    if (!played) {
        report(played.error());
    }
    for (const auto& [reason, count] : bots.refusals) {
        print_error(fmt::format("lplserverd: {} of {} bots did not get in: {}", count, command.bots.count,
                                reason == LPL_REASON_NONE ? "the run ended before their turn"
                                                          : lpl_reason_text(reason)));
    }
    for (const auto& [reason, count] : bots.drops) {
        print_error(fmt::format("lplserverd: {} of {} bots were dropped: {}", count, command.bots.count,
                                lpl_reason_text(reason)));
    }
    const int status = exit_status(print(command.json         ? to_json(bots)
                                         : bots.connected > 0 ? to_text(bots)
                                                              : ""));
    return bots.connected > 0 ? status : exit_failed;
}

int run(const JoinCommand& command) {
    const auto loaded = then(read_settings(command.mint.settings), load_plugins);
    if (!loaded) {
        return report(loaded.error());
    }
    JoinSettings settings = command.join;
    // The settings may be a server's, and a client must not write to the server's log file.
    const LogSettings log{loaded->settings.log.level, ""};
    return exit_status(
        then(then(tokens_for(command.mint, loaded->settings, command.token_file, 1, settings.faults),
                  [](const TokenSource& token_for) { return token_for(0); }),
             [&](const ConnectToken& token) { return join(settings, token, *loaded->plugins, log); }));
}

int run(const PluginCommand& command) {
    const PluginCall running(CallSite::of(command.command.name, "its command", CallSite::Kind::loop));
    return command.command.run(&host_table(), command.argc, command.argv);
}

} // namespace lpl
