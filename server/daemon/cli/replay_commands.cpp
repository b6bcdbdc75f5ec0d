#include "daemon/cli/commands.hpp"

#include "core/host/clock.hpp"
#include "core/parsing/text_file.hpp"
#include "daemon/admin/bans.hpp"
#include "daemon/cli/progress_line.hpp"
#include "daemon/cli/serve.hpp"
#include "daemon/config/secret_file.hpp"
#include "daemon/output/console.hpp"
#include "daemon/output/json_output.hpp"
#include "daemon/run/preflight/preflight.hpp"
#include "daemon/run/sources/history.hpp"
#include "jobs/worker_pool.hpp"
#include "store/folder.hpp"
#include "store/records/levels.hpp"
#include "store/replay/audit.hpp"
#include "store/replay/export.hpp"

#include <fmt/chrono.h>

#include <filesystem>

namespace lpl {
namespace {

namespace fs = std::filesystem;

using Action = ReplayCommand::Action;

// For each checkpoint its tick, its time and its hash, or what is wrong with it.
std::vector<std::string> describe_checkpoints(const History& history) {
    constexpr uint64_t year_9999 = 253'370'764'800;
    std::vector<std::string> lines;
    for (const Tick tick : history.extent.checkpoints) {
        const Result<Checkpoint> checkpoint = read_checkpoint(*history.store, tick);
        lines.push_back(
            checkpoint
                ? fmt::format("tick {} at {:%FT%TZ}: {} entities, hash {:016x}", tick,
                              fmt::gmtime(static_cast<time_t>(std::min(checkpoint->unix_seconds, year_9999))),
                              checkpoint->entities + checkpoint->paged_entities, checkpoint->hash)
                : checkpoint.error().message);
    }
    return lines;
}

Result<Report> info(const History& history) {
    const Extent& extent = history.extent;
    const Result<Rules> rules = read_rules(*history.store, extent.rules.back());
    const auto journal = history.store->list({RecordKind::journal, extent.first + 1, extent.last});
    const Result<uint64_t> bytes = history.store->size_bytes();
    const auto uses = list_level_uses(*history.store, extent.first, extent.last);
    if (!rules || !journal || !bytes || !uses) {
        return std::unexpected(!rules     ? rules.error()
                               : !journal ? journal.error()
                               : !bytes   ? bytes.error()
                                          : uses.error());
    }
    std::vector<std::string> levels(uses->size());
    std::ranges::transform(*uses, levels.begin(), [](const Listed& use) {
        return fmt::format("{:016x} from tick {}", use.id.key, use.id.tick);
    });
    uint64_t journal_bytes = 0;
    std::vector<std::string> gaps;
    Tick reached = extent.first;
    const auto reach = [&](Tick next) {
        if (next > reached + 1) {
            gaps.push_back(fmt::format("ticks {} to {}", reached + 1, next - 1));
        }
    };
    for (const auto& [id, size] : *journal) {
        reach(id.key);
        reached = id.tick;
        journal_bytes += size;
    }
    reach(extent.last + 1);
    std::vector<std::string> changes;
    for (const Tick tick : extent.rules) {
        if (const Result<Rules> next = read_rules(*history.store, tick); next && tick > extent.first) {
            changes.push_back(fmt::format("after tick {}, to lplserverd {} with simulation version {}", tick,
                                          next->release, next->simulation_version));
        }
    }
    std::vector<std::string> plugins(rules->plugins.size());
    std::ranges::transform(rules->plugins, plugins.begin(), &Rules::Plugin::name);

    Report report;
    report.add("format", uint64_t{history.store->format()}).add("release", rules->release);
    report.add("simulation_version", uint64_t{rules->simulation_version})
        .add("tick_rate", uint64_t{rules->tick_rate});
    report.add("first_tick", extent.first).add("last_tick", extent.last);
    const uint64_t hundredths = (extent.last - extent.first) * 100 / rules->tick_rate;
    report.add("seconds", static_cast<double>(hundredths) / 100);
    report.add("bytes", *bytes).add("journal_bytes", journal_bytes).add("gaps", gaps);
    report.add("checkpoints", describe_checkpoints(history))
        .add("changes_of_rules", changes)
        .add("levels", levels);
    return report.add("plugins", plugins).add("schema", rules->schema).add("settings", rules->settings);
}

Result<Report> verify(const History& history, const LoadedSettings& host) {
    ProgressLine line("verifying");
    WorkerPool pool(host.settings.threads);
    const auto done = verify(*history.store, history.extent, recorded_simulations(host, pool), history.first,
                             history.last, line.progress());
    return then(done, [&](const Verification& checked) {
        Report report;
        report.add("verified", true)
            .add("first_tick", history.first)
            .add("last_tick", history.last)
            .add("ticks", checked.ticks);
        report.add("hashes", checked.hashes)
            .add("checkpoints", checked.checkpoints)
            .add("pages", checked.pages)
            .add("stored_players", checked.stored_players);
        return report.add("gaps", checked.gaps)
            .add("threads", uint64_t{pool.worker_count()})
            .add_hash("hash", checked.hash);
    });
}

/// Exports the ticks from `first` to a new file, and gives the size of the file.
Result<uint64_t> copy(const History& history, Tick first, const std::string& file, bool advises = false) {
    ProgressLine line("copying");
    const StoreLog log{.warning = [](const std::string& text) { (void)report(Error{text}); }};
    const Result<> copied = create_store(
        file,
        [&](Store& store) {
            const Result<> exported = export_ticks(*history.store, history.extent, first, history.last, store,
                                                   line.progress(), log);
            return exported || !advises ? exported
                                        : fail("{} (if the world is damaged, restore an earlier backup, {})",
                                               exported.error().message, or_salvage);
        },
        export_format(*history.store, history.extent, history.last));
    std::error_code ignored;
    return then(copied, [&] { return uint64_t{fs::file_size(file, ignored)}; });
}

Report describe_copy(const std::string& path, Tick first, Tick last, uint64_t bytes) {
    return Report().add("path", path).add("first_tick", first).add("last_tick", last).add("bytes", bytes);
}

// Unless the settings name a file of bans, it is where a daemon on that world would keep one.
std::string ban_file_of(const fs::path& world, const Settings& settings) {
    if (!settings.ban_file.empty() && settings.ban_file != settings.storage.folder + "/bans.toml") {
        return settings.ban_file;
    }
    std::error_code error;
    return fs::is_directory(world, error)   ? world / "bans.toml"
           : world.filename() == "world.db" ? world.parent_path() / "bans.toml"
                                            : fs::path();
}

// The folder may have bans already, and of two bans of one player the longer holds. Gives how many there are.
Result<uint64_t> copy_bans(const std::string& from, const std::string& folder) {
    const std::string to = fs::path(folder) / "bans.toml";
    Result<BanList> all = read_bans(to);
    const Result<BanList> copied = read_bans(from);
    if (!all) {
        return std::unexpected(all.error());
    }
    // A slip in a file that was edited by hand must not stop the backups of the world.
    if (!copied) {
        print_error(fmt::format("lplserverd: {}; the file is copied as it is", copied.error().message));
        return then(then(read_file(from, max_ban_file_bytes),
                         [&](const std::string& text) { return create_secret_file(to, text); }),
                    [] { return uint64_t{0}; });
    }
    for (const auto& [player, ban] : *copied) {
        Ban& kept = all->emplace(player, ban).first->second;
        kept = kept.until_unix_seconds < ban.until_unix_seconds ? ban : kept;
    }
    return then(copied->empty() ? Result<>() : write_bans(to, *all), [&] { return uint64_t{all->size()}; });
}

// A daemon that is given a folder with no world in it starts a new one, so a backup that fails leaves none.
Result<Report> backup(const History& history, const std::string& ban_file, const std::string& path) {
    std::error_code error;
    const fs::path target = (fs::absolute(path, error) / "").lexically_normal().parent_path();
    const bool is_new = !fs::exists(target, error);
    const std::string building = is_new ? fmt::format("{}.unfinished-{}", target.string(), getpid()) : path;
    const Tick first = std::max(history.extent.checkpoints.back(), history.first);
    uint64_t bans = 0;
    Result<uint64_t> bytes = then(WorldFolder::claim(building), [&](const WorldFolder& folder) {
        // The bans are copied first, so that the world is never there without them. A folder that has a world
        // already is refused below.
        const bool is_free = !folder.has_world().value_or(true);
        return then(is_free ? copy_bans(ban_file, building) : Result<uint64_t>(0), [&](uint64_t count) {
            bans = count;
            return copy(history, first, folder.file(), true);
        });
    });
    if (is_new && bytes) {
        bytes = then(move_into_place(building, target), [&] { return *bytes; });
    }
    if (is_new && !bytes) {
        fs::remove_all(building, error);
    }
    return then(bytes, [&](uint64_t count) {
        return describe_copy(path, first, history.last, count).add("bans", bans);
    });
}

// Copies a live store to a temporary file and opens that. An open reader keeps a running daemon from reusing
// SQLite's write-ahead log, which would grow for as long as the playback lasts.
Result<History> detach(History history, const std::string& path) {
    std::error_code error;
    if (!fs::is_directory(path, error) && !fs::exists(path + "-wal", error)) {
        return history;
    }
    const std::string file =
        fs::temp_directory_path(error) / fmt::format("lplserverd-{}-{}.lpl", getpid(), stopwatch_ns());
    Result<History> detached =
        then(copy(history, history.first, file), [&](uint64_t) { return open_history(file, {}); });
    fs::remove(file, error);
    return detached;
}

Result<Report> diff(const History& left, const History& right, const LoadedSettings& host, bool& parted) {
    const Tick first = std::max(left.first, right.first);
    const Tick last = std::min(left.last, right.last);
    if (first > last) {
        return fail("the two have no tick in common: one has {} to {}, and the other {} to {}", left.first,
                    left.last, right.first, right.last);
    }
    ProgressLine line("comparing");
    WorkerPool pool(host.settings.threads);
    Replayer here(*left.store, left.extent, recorded_simulations(host, pool));
    Replayer there(*right.store, right.extent, recorded_simulations(host, pool));
    return then(find_divergence(here, there, first, last, line.progress()),
                [&](const std::optional<Divergence>& divergence) {
                    parted = divergence.has_value();
                    Report report;
                    report.add("same", !parted).add("first_tick", first).add("last_tick", last);
                    if (divergence) {
                        report.add("tick", divergence->tick);
                    }
                    if (const StateDifference* found =
                            divergence && divergence->difference ? &*divergence->difference : nullptr) {
                        if (divergence->difference_tick != divergence->tick) {
                            report.add("seen_at_tick", divergence->difference_tick);
                        }
                        if (found->entity != EntityId::none) {
                            report.add_id("entity", found->entity);
                        }
                        report.add("field", found->field);
                        if (found->entity != EntityId::none) {
                            report.add("values", std::vector{found->left, found->right});
                        }
                    }
                    return report;
                });
}

int play(const ReplayCommand& command) {
    // The world's own settings play no part, and may name a folder or a scene that is not here.
    SettingsSource source = command.settings;
    source.overrides.insert(source.overrides.end(),
                            {"storage.dir=\"\"", "world.scene=empty", "netcode.strategy=authoritative"});
    const SettingsResult host = preflight(source);
    if (!host) {
        return report(host.error());
    }
    const Result<History> opened = then(open_history(*command.path, command.range), [&](History history) {
        return detach(std::move(history), *command.path);
    });
    if (!opened) {
        return report(opened.error());
    }
    const History& history = *opened;
    const Result<Rules> rules = read_rules(
        *history.store, history.extent.rules_to_load(history.extent.checkpoint_for(history.first)));
    return exit_status(then(then(rules, [&](const Rules& first) { return under_rules(*host, first, true); }),
                            [&](const LoadedSettings& loaded) {
                                return serve(loaded, {}, [&](const WorldSource::Host& parts) {
                                    return open_playback(loaded, parts, *history.store, history.extent,
                                                         command.range);
                                });
                            }));
}

} // namespace

int run(const ReplayCommand& command) {
    if (command.action == Action::play) {
        return play(command);
    }
    // As diff(1) does, `replay diff` keeps 1 for runs that differ.
    const int trouble = command.action == Action::diff ? exit_usage : exit_failed;
    const SettingsResult host = read_settings(command.settings);
    if (!host) {
        report(host.error());
        return trouble;
    }
    bool parted = false;
    const Result<Report> done = then(open_history(*command.path, command.range), [&](const History& history) {
        switch (command.action) {
        case Action::verify:
            return verify(history, *host);
        case Action::export_range:
            return then(copy(history, history.first, *command.other), [&](uint64_t bytes) {
                return describe_copy(*command.other, history.first, history.last, bytes);
            });
        case Action::backup:
            return backup(history, ban_file_of(*command.path, host->settings), *command.other);
        case Action::diff:
            return then(open_history(*command.other, command.range),
                        [&](const History& other) { return diff(history, other, *host, parted); });
        default:
            return info(history);
        }
    });
    if (!done && command.json) {
        exit_status(print(to_json(std::span(&done.error(), 1))));
    }
    const int status =
        exit_status(then(done, [&](const Report& said) { return print(said.to_text(command.json)); }));
    return status != 0 ? trouble : parted ? exit_failed : 0;
}

} // namespace lpl
