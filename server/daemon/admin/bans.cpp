#include "daemon/admin/bans.hpp"

#include "core/check.hpp"
#include "core/host/clock.hpp"
#include "core/parsing/text_file.hpp"
#include "daemon/config/secret_file.hpp"
#include "daemon/config/setting_type.hpp"
#include "daemon/output/json_output.hpp"
#include "session/sessions.hpp"

#include <fmt/chrono.h>

#include <filesystem>

namespace lpl {
namespace {

// The last second of the year 9999.
constexpr uint64_t latest_unix_seconds = 253'402'300'799;

Result<> read_entry(const TomlValue& entry, const std::string& path, BanList& list) {
    std::optional<PlayerId> player;
    Ban ban;
    for (const TomlValue& field : entry.children) {
        const auto wrong = [&](std::string_view what) {
            return fail("{}:{}: '{}' {}", path, field.line, field.key, what);
        };
        if (field.key == "reason") {
            if (field.kind != TomlValue::Kind::string || field.string.size() > 3 * Ban::max_reason_bytes) {
                return wrong("must be a short string");
            }
            ban.reason = field.string;
            continue;
        }
        if (field.key != "player" && field.key != "until") {
            return wrong("is unknown (a ban has player, until and reason)");
        }
        const bool is_player = field.key == "player";
        const Result<SettingValue> number =
            read_value(integer_type(0, is_player ? UINT64_MAX : latest_unix_seconds), field);
        if (!number) {
            return wrong(number.error().message);
        }
        if (is_player) {
            player = PlayerId{std::get<uint64_t>(*number)};
        } else {
            ban.until_unix_seconds = std::get<uint64_t>(*number);
        }
    }
    if (!player) {
        return fail("{}:{}: this ban names no player", path, entry.line);
    }
    if (!list.emplace(*player, ban).second) {
        return fail("{}:{}: player {} is banned twice", path, entry.line, Report::id_text(*player));
    }
    return list.size() <= Sessions::max_bans ? Result<>()
                                             : fail("{}: it has over {} bans", path, Sessions::max_bans);
}

} // namespace

std::string Ban::until_text() const {
    return until_unix_seconds > latest_unix_seconds
               ? "forever"
               : fmt::format("{:%FT%TZ}", fmt::gmtime(static_cast<time_t>(until_unix_seconds)));
}

Result<BanList> read_bans(const std::string& path) {
    BanList list;
    if (std::error_code error; path.empty() || (!std::filesystem::exists(path, error) && !error)) {
        return list;
    }
    const Result<TomlValue> root = then(read_text_file(path, max_ban_file_bytes),
                                        [&](const std::string& text) { return parse_toml(text, path); });
    if (!root) {
        return std::unexpected(root.error());
    }
    for (const TomlValue& array : root->children) {
        if (array.key != "ban" || array.kind != TomlValue::Kind::array) {
            return fail("{}:{}: only [[ban]] tables belong here", path, array.line);
        }
        for (const TomlValue& entry : array.children) {
            if (const Result<> read = read_entry(entry, path, list); !read) {
                return std::unexpected(read.error());
            }
        }
    }
    return list;
}

Result<> write_bans(const std::string& path, const BanList& list) {
    std::string text =
        "# Written by 'lplserverd ctl ban', and read at the start. 'until' is in Unix seconds.\n";
    for (const auto& [player, ban] : list) {
        text += fmt::format("\n[[ban]]\nplayer = \"{}\"\n", Report::id_text(player));
        text +=
            ban.until_unix_seconds == Ban::forever ? "" : fmt::format("until = {}\n", ban.until_unix_seconds);
        text += ban.reason.empty() ? "" : fmt::format("reason = {}\n", to_toml(valid_utf8(ban.reason)));
    }
    return replace_secret_file(path, text);
}

Bans::Bans(std::string path, BanList list, const Clock& clock)
    : path_(std::move(path)), list_(std::move(list)), clock_(clock), started_ns_(clock.now_ns()),
      started_unix_seconds_(clock.unix_seconds()) {}

Bans::Now Bans::read_clock() {
    constexpr uint64_t day_seconds = 86'400;
    const uint64_t wall = clock_.unix_seconds();
    const uint64_t running_seconds = (clock_.now_ns() - started_ns_) / ns_per_second;
    started_unix_seconds_ = std::min(started_unix_seconds_, wall - std::min(wall, running_seconds));
    return {wall,
            running_seconds >= day_seconds ? std::min(wall, started_unix_seconds_ + running_seconds) : 0};
}

void Bans::forget_expired(const Now& now) {
    std::erase_if(
        list_, [&](const auto& entry) { return entry.second.until_unix_seconds <= now.sure_unix_seconds; });
}

Result<> Bans::save() const {
    const Result<> saved = path_.empty() ? Result<>() : write_bans(path_, list_);
    return saved ? saved
                 : fail("{}; the change is in force, but a restart would undo it", saved.error().message);
}

Pending<Result<Report>> Bans::add(PlayerId player, const Ban& ban) {
    return task_queue_.run([this, player, ban, now = read_clock()] {
        forget_expired(now);
        // Sessions::ban() has made room in the same way, and would have refused this ban if no other had
        // ended. So the ban that is erased here is over.
        if (list_.size() >= Sessions::max_bans && !list_.contains(player)) {
            list_.erase(std::ranges::min_element(
                list_, {}, [](const auto& entry) { return entry.second.until_unix_seconds; }));
        }
        list_[player] = ban;
        // A longer list could not be read back at the next start.
        LPL_ASSERT(list_.size() <= Sessions::max_bans);
        return then(save(), [&] {
            return Report()
                .add_id("banned", player)
                .add("until", ban.until_text())
                .add("survives_restart", !path_.empty());
        });
    });
}

Pending<Result<Report>> Bans::remove(PlayerId player) {
    return task_queue_.run([this, player, now = read_clock()]() -> Result<Report> {
        forget_expired(now);
        const auto lifted = list_.extract(player);
        return then(lifted ? save() : Result<>(), [&]() -> Result<Report> {
            if (!lifted || lifted.mapped().until_unix_seconds <= now.unix_seconds) {
                return fail("player {} is not banned (see 'ctl bans')", Report::id_text(player));
            }
            return Report().add_id("unbanned", player);
        });
    });
}

Pending<Result<Report>> Bans::list() {
    return task_queue_.run([this, now = read_clock()]() -> Result<Report> {
        Report::Table table{"bans", {"player", "until", "reason"}};
        for (const auto& [player, ban] : list_) {
            if (ban.until_unix_seconds > now.unix_seconds) {
                table.rows.push_back({Report::id_text(player), ban.until_text(), ban.reason});
            }
        }
        // The report is behind a shared pointer, so that the tick's thread need not copy a long list.
        return Report::later([report = std::make_shared<Report>(Report().add(std::move(table)))](bool json) {
            return report->to_text(json);
        });
    });
}

} // namespace lpl
