// The commands about who is connected, and who may be.

#include "daemon/ctl/admin.hpp"

#include "daemon/admin/bans.hpp"
#include "session/sessions.hpp"
#include "sim/simulation.hpp"

#include <fmt/format.h>

namespace lpl {
namespace {

using Parts = Admin::Parts;

/// What the tick's thread copies of a session.
struct ListedPlayer {
    PlayerId player;
    EntityId avatar;
    bool spectator;
    Address peer;
    uint64_t seconds;
    uint32_t round_trip_us;
    uint32_t recent_loss;
    uint32_t queued_bytes;
    std::array<char, 48> user_data;
};

Report to_report(std::vector<ListedPlayer>& all) {
    std::ranges::sort(all, {}, &ListedPlayer::player);
    Report::Table table{"sessions",
                        {"player", "role", "avatar", "address", "seconds", "round_trip_ms", "loss",
                         "queued_bytes", "user_data"}};
    for (const ListedPlayer& one : all) {
        table.rows.push_back(
            {Report::id_text(one.player), std::string(one.spectator ? "spectator" : "player"),
             Report::id_text(one.avatar), to_string(one.peer), one.seconds, one.round_trip_us / 1000.0,
             rounded(one.recent_loss / 65'536.0), uint64_t{one.queued_bytes},
             std::string(one.user_data.begin(), std::ranges::find(one.user_data, '\0'))});
    }
    return Report().add(std::move(table));
}

AdminAnswer sessions(const Parts& parts, AdminRequest& /*request*/) {
    std::vector<ListedPlayer> all;
    const uint64_t now_ns = parts.clock.now_ns();
    parts.server.sessions().for_each_session([&](const Session& session) {
        all.push_back({session.player(),
                       session.is_spectator() ? EntityId::none : parts.simulation.avatar_of(session.player()),
                       session.is_spectator(),
                       session.path().peer,
                       session.age_ns(now_ns) / ns_per_second,
                       session.meter().round_trip_us,
                       session.meter().loss.recent,
                       session.queued_bytes(),
                       {}});
        std::memcpy(all.back().user_data.data(), session.user_data().data(), all.back().user_data.size());
    });
    return Report::later(
        [listed = std::move(all)](bool json) mutable { return to_report(listed).to_text(json); });
}

Result<PlayerId> read_player(const AdminRequest& request) {
    return then(read_argument("PLAYER", request.words[1]), [](uint64_t id) { return PlayerId{id}; });
}

AdminAnswer kick(const Parts& parts, AdminRequest& request) {
    return then(read_player(request), [&](PlayerId player) -> Result<Report> {
        if (parts.server.sessions().session_of(player) == nullptr) {
            return fail("player {} is not connected (see 'ctl sessions')", Report::id_text(player));
        }
        parts.server.sessions().expel(player, LPL_CLOSE_KICKED);
        parts.log.info("kicked player {}", Report::id_text(player));
        return Report().add_id("kicked", player);
    });
}

Result<uint64_t> read_end(std::string_view text, uint64_t now_unix_seconds) {
    constexpr std::string_view units = "smhd";
    constexpr std::array<uint64_t, 4> unit_seconds{1, 60, 3600, 86'400};
    if (text == "forever") {
        return Ban::forever;
    }
    const size_t unit = text.empty() ? std::string_view::npos : units.find(text.back());
    const Result<uint64_t> count = read_argument("", text.substr(0, text.size() - 1), 1, 1'000'000);
    if (unit == std::string_view::npos || !count) {
        return fail("DURATION must be like 90s, 30m, 12h or 7d, or be 'forever', not '{}'", text);
    }
    return now_unix_seconds + *count * unit_seconds.at(unit);
}

AdminAnswer answer_when_done(AdminRequest& request, const Pending<Result<Report>>& pending) {
    request.later = [pending] { return pending.get() != nullptr ? *pending.get() : AdminAnswer(); };
    return std::nullopt;
}

AdminAnswer ban(const Parts& parts, AdminRequest& request) {
    const std::span words(request.words);
    const Result<PlayerId> player = read_player(request);
    const Result<uint64_t> end =
        read_end(words.size() > 2 ? words[2] : "forever", parts.clock.unix_seconds());
    if (!player || !end) {
        return std::unexpected(player ? end.error() : player.error());
    }
    const Ban wanted{*end,
                     fmt::format("{}", fmt::join(words.subspan(std::min<size_t>(words.size(), 3)), " "))};
    if (wanted.reason.size() > Ban::max_reason_bytes) {
        return fail("a reason is at most {} bytes", Ban::max_reason_bytes);
    }
    if (!parts.server.sessions().ban(*player, *end)) {
        return fail("at most {} players can be banned (lift some with 'ctl unban')", Sessions::max_bans);
    }
    parts.log.info("banned player {} until {}", Report::id_text(*player), wanted.until_text());
    return answer_when_done(request, parts.bans.add(*player, wanted));
}

AdminAnswer unban(const Parts& parts, AdminRequest& request) {
    const Result<PlayerId> player = read_player(request);
    if (!player) {
        return std::unexpected(player.error());
    }
    if (parts.server.sessions().unban(*player)) {
        parts.log.info("lifted the ban of player {}", Report::id_text(*player));
    }
    return answer_when_done(request, parts.bans.remove(*player));
}

AdminAnswer list_bans(const Parts& parts, AdminRequest& request) {
    return answer_when_done(request, parts.bans.list());
}

} // namespace

std::span<const Admin::Declaration> player_commands() {
    static constexpr Admin::Declaration declared[] = {
        {"sessions", "", "List who is connected", 0, 0, sessions},
        {"kick", "PLAYER", "End a player's connection", 1, 1, kick},
        {"ban", "PLAYER [DURATION [REASON]]", "Kick a player, and keep them out", 1, SIZE_MAX, ban},
        {"unban", "PLAYER", "Lift a ban", 1, 1, unban},
        {"bans", "", "List the bans", 0, 0, list_bans},
    };
    return declared;
}

} // namespace lpl
