#include "daemon/run/preflight/preflight.hpp"

#include "daemon/admin/bans.hpp"
#include "daemon/admin/socket.hpp"
#include "daemon/config/credentials.hpp"
#include "daemon/output/fraction_line.hpp"
#include "daemon/run/preflight/address_space.hpp"
#include "daemon/run/preflight/mesh_preflight.hpp"
#include "daemon/run/process/placement.hpp"
#include "plugin_host/plugins.hpp"
#include "scene/file/scene_file.hpp"
#include "store/folder.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <unistd.h>

namespace lpl {
namespace {

namespace fs = std::filesystem;

using Errors = std::vector<Error>;

void check_key(const LoadedSettings& loaded, Errors& errors) {
    const Settings& settings = loaded.settings;
    // By value, since a file that holds the published key is no safer than no file.
    if (settings.server.session.key != development_key()) {
        return;
    }
    if (settings.require_key) {
        errors.push_back(loaded.error_at(
            "auth.require_key",
            "is set, and the key is the published development key (make one with `lplserverd keygen`)"));
    }
    if (settings.require_key || settings.allow_development_key) {
        return;
    }
    const auto require_loopback = [&](std::string_view setting, const Address& address) {
        if (!lpl_address_is_loopback(&address)) {
            errors.push_back(loaded.error_at(
                setting,
                fmt::format("has {}, which is not loopback, and anyone can mint tokens for the development "
                            "key (set auth.key_file to a key from `lplserverd keygen`, or set "
                            "auth.allow_development_key = true)",
                            to_string(address))));
        }
    };
    require_loopback("net.listen", settings.listen);
    for (const Address& address : settings.server.session.advertise) {
        require_loopback("net.advertise", address);
    }
}

void check_advertised(const LoadedSettings& loaded, Errors& errors) {
    for (const Address& address : loaded.settings.server.session.advertise) {
        if (!can_be_sent_to(address)) {
            errors.push_back(loaded.error_at(
                "net.advertise",
                fmt::format(
                    "has {}, which a client cannot send to (give the address and port that players use)",
                    to_string(address))));
        }
    }
}

void load_scene_file(LoadedSettings& loaded, const SimulationSettings& settings, Errors& errors) {
    FractionLine line;
    LevelReport learnt;
    Result<SceneResult> read =
        read_scene(settings.scene.name, settings, {.progress = line.progress(), .report = &learnt});
    if (!read) {
        errors.push_back(loaded.error_at("world.scene", "is unusable: " + read.error().message));
    } else if (SceneResult& scene = *read) {
        loaded.scene = std::move(*scene);
        loaded.scene_hints = std::move(learnt.hints);
    } else {
        errors.insert(errors.end(), scene.error().begin(), scene.error().end());
    }
}

void check_world(LoadedSettings& loaded, Errors& errors) {
    const StorageSettings& storage = loaded.settings.storage;
    SimulationSettings settings = loaded.settings.simulation;
    if (!storage.folder.empty() && WorldFolder::seems_to_have_world(storage.folder)) {
        return;
    }
    // What does not fit starts out in pages.
    const bool would_page = !storage.folder.empty() && storage.paging && settings.tiers.enabled;
    const bool is_mesh = loaded.settings.mesh.enabled();
    if (would_page && !is_mesh) {
        settings.world.max_entities = WorldSettings::most_entities;
    }
    if (std::ranges::find(scene_names, settings.scene.name) == scene_names.end()) {
        load_scene_file(loaded, settings, errors);
    } else if (settings.scene.name != "empty" && settings.scene.bodies > settings.world.max_entities) {
        errors.push_back(
            loaded.error_at("world.bodies", fmt::format("is {}, which is more than world.max_entities ({}){}",
                                                        settings.scene.bodies, settings.world.max_entities,
                                                        would_page ? ", and a mesh does not page" : "")));
    }
}

void check_tiers(const LoadedSettings& loaded, Errors& errors) {
    const TierSettings& tiers = loaded.settings.simulation.tiers;
    const ServerSettings& server = loaded.settings.server;
    if (!tiers.enabled) {
        return;
    }
    const auto refuse = [&](std::string_view key, uint32_t value, std::string_view than, uint32_t bound) {
        errors.push_back(loaded.error_at(key, fmt::format("is {}, which is {} ({})", value, than, bound)));
    };
    if (tiers.radii.active_m < server.replication.view_radius_m) {
        refuse("tiers.active_radius", tiers.radii.active_m, "less than replication.view_radius",
               server.replication.view_radius_m);
    } else if (tiers.radii.active_m < TierRadii::least_m) {
        refuse("tiers.active_radius", tiers.radii.active_m, "less than the side of a cell",
               TierRadii::least_m);
    }
    if (tiers.radii.background_m < tiers.radii.active_m) {
        refuse("tiers.background_radius", tiers.radii.background_m, "less than tiers.active_radius",
               tiers.radii.active_m);
    }
    if (tiers.background_rate_hz > server.tick_rate) {
        refuse("tiers.background_rate", tiers.background_rate_hz, "more than sim.tick_rate",
               server.tick_rate);
    }
}

void check_transports(const LoadedSettings& loaded, Errors& errors) {
    const Settings& settings = loaded.settings;
    if (settings.transports == std::vector{transport_kind::xdp} && settings.transport.xdp.interface.empty()) {
        errors.push_back(loaded.error_at(
            "net.transports", "lists only xdp, which needs net.xdp_interface (set that, or add socket)"));
    }
}

void check_threads(const LoadedSettings& loaded, Errors& errors) {
    const Settings& settings = loaded.settings;
    const Placement& placement = settings.placement;
    // Threads that spin for each other must not share a core on which the kernel will not take turns.
    const size_t cores = (placement.cpus.empty() ? allowed_cpus() : placement.cpus).size();
    if ((!placement.cpus.empty() || placement.realtime_priority != 0) && settings.threads > cores) {
        errors.push_back(
            loaded.error_at("sim.threads", fmt::format("is {}, and with sim.cpus or sim.realtime_priority "
                                                       "each needs a CPU of its own, of which there are {}",
                                                       settings.threads, cores)));
    }
}

void check_overload(const LoadedSettings& loaded, Errors& errors) {
    if (const OverloadSettings& overload = loaded.settings.overload;
        overload.restore_below >= overload.shed_above) {
        errors.push_back(loaded.error_at("overload.restore_below",
                                         fmt::format("is {}, which is not under overload.shed_above ({})",
                                                     overload.restore_below, overload.shed_above)));
    }
}

/// The errno with which opening `path` for writing would fail, or 0.
int write_error(const fs::path& path) {
    if (std::error_code ignored; fs::is_directory(path, ignored)) {
        return EISDIR;
    }
    const bool writable = access(path.c_str(), W_OK) == 0 ||
                          (errno == ENOENT && access(path.parent_path().c_str(), W_OK | X_OK) == 0);
    return writable ? 0 : errno;
}

void check_log_file(const LoadedSettings& loaded, Errors& errors) {
    const std::string& path = loaded.settings.log.file;
    if (path.empty()) {
        return;
    }
    if (const int error = write_error(path); error != 0) {
        errors.push_back(loaded.error_at(
            "log.file", fmt::format("is unusable: cannot write '{}': {}", path, std::strerror(error))));
    } else if (std::error_code ignored; fs::equivalent(path, loaded.settings.key_file, ignored)) {
        errors.push_back(loaded.error_at("log.file", "is the key file"));
    }
}

void check_storage(const LoadedSettings& loaded, Errors& errors) {
    if (const auto names = parse_state_names(loaded.settings.storage.drop); !names) {
        errors.push_back(loaded.error_at("storage.drop", names.error().message));
    }
    if (loaded.settings.storage.folder.empty()) {
        return;
    }
    std::error_code ignored;
    fs::path nearest = loaded.settings.storage.folder;
    while (!fs::exists(nearest, ignored) && nearest.has_relative_path()) {
        nearest = nearest.parent_path();
    }
    const int error = !fs::is_directory(nearest, ignored)         ? ENOTDIR
                      : access(nearest.c_str(), W_OK | X_OK) == 0 ? 0
                                                                  : errno;
    if (error != 0) {
        errors.push_back(loaded.error_at("storage.dir", fmt::format("is unusable: cannot write in '{}': {}",
                                                                    nearest.string(), std::strerror(error))));
    }
}

void check_admin_socket(const LoadedSettings& loaded, Errors& errors) {
    const Settings& settings = loaded.settings;
    const fs::path path = settings.admin_socket;
    if (settings.admin_socket.size() > AdminSocket::max_path_bytes) {
        errors.push_back(loaded.error_at("admin.socket",
                                         fmt::format("is '{}', and a socket's whole path is at most {} bytes",
                                                     settings.admin_socket, AdminSocket::max_path_bytes)));
    } else if (const int error = path.empty() ? 0 : write_error(path);
               error != 0 && (settings.storage.folder.empty() ||
                              (path.parent_path() / "").lexically_normal() !=
                                  (fs::path(settings.storage.folder) / "").lexically_normal())) {
        errors.push_back(
            loaded.error_at("admin.socket", fmt::format("is unusable: cannot make '{}': {}",
                                                        settings.admin_socket, std::strerror(error))));
    }
}

Errors add_plugins(LoadedSettings& loaded) {
    auto plugins = Plugins::load(loaded.settings.plugins, loaded.settings.simulation);
    if (!plugins) {
        return std::move(plugins.error());
    }
    loaded.plugins = std::move(*plugins);
    loaded.plugins->declarations().apply_to(loaded.settings.simulation);
    for (const auto& plugin : loaded.plugins->all()) {
        loaded.plugin_options.emplace_back(plugin->name, plugin->options.effective());
    }
    return {};
}

} // namespace

Result<TokenKey> read_key(const LoadedSettings& loaded) {
    const Result<TokenKey> key = read_key_file(loaded.settings.key_file);
    return key ? key
               : std::unexpected(loaded.error_at("auth.key_file", "is unusable: " + key.error().message));
}

std::vector<Error> check_together(const LoadedSettings& loaded) {
    Errors errors;
    check_key(loaded, errors);
    check_advertised(loaded, errors);
    check_tiers(loaded, errors);
    check_overload(loaded, errors);
    return errors;
}

SettingsResult preflight(const SettingsSource& source) {
    auto loaded = read_settings(source);
    if (!loaded) {
        return loaded;
    }
    const Result<TokenKey> key = read_key(*loaded);
    // If the key cannot be read, zeros stand for it, so that the checks do not also complain of the
    // development key.
    loaded->settings.server.session.key = key.value_or(TokenKey{});
    Errors errors = check_together(*loaded);
    if (!key) {
        errors.insert(errors.begin(), key.error());
    }
    // The plugins are loaded first, since a scene file may use their components.
    const Errors of_plugins = add_plugins(*loaded);
    check_world(*loaded, errors);
    check_transports(*loaded, errors);
    check_threads(*loaded, errors);
    if (const Result<BanList> bans = read_bans(loaded->settings.ban_file); !bans) {
        errors.push_back(bans.error());
    }
    check_log_file(*loaded, errors);
    check_storage(*loaded, errors);
    check_admin_socket(*loaded, errors);
    prepare_mesh(*loaded, errors);
    errors.insert(errors.end(), of_plugins.begin(), of_plugins.end());
    if (const Result<> fits = errors.empty() ? check_address_space(*loaded) : Result<>(); !fits) {
        errors.push_back(fits.error());
    }
    if (!errors.empty()) {
        return std::unexpected(std::move(errors));
    }
    return loaded;
}

SettingsResult load_scene(LoadedSettings loaded) {
    Errors errors;
    check_world(loaded, errors);
    return errors.empty() ? SettingsResult(std::move(loaded)) : std::unexpected(std::move(errors));
}

SettingsResult load_plugins(LoadedSettings loaded) {
    Errors errors = add_plugins(loaded);
    return errors.empty() ? SettingsResult(std::move(loaded)) : std::unexpected(std::move(errors));
}

bool can_be_sent_to(const Address& address) {
    return address.port != 0 && !lpl_address_is_wildcard(&address);
}

} // namespace lpl
