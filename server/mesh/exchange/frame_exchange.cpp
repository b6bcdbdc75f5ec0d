#include "mesh/exchange/frame_exchange.hpp"

#include "core/check.hpp"
#include "session/sessions.hpp"
#include "sim/frame_codec.hpp"
#include "sim/simulation.hpp"

#include <algorithm>

namespace lpl {
namespace {

// A session's login is reported when it begins, and then once in this many rounds, for nodes that join later.
constexpr uint64_t rounds_per_login_report = 64;
static_assert(rounds_per_login_report * ns_per_second / LPL_SLOWEST_TICK_RATE < KnownLogins::lifetime_ns);

} // namespace

ByteView FrameExchange::write(const Frame& own, bool leads) {
    LPL_ASSERT(std::ranges::is_sorted(simulation_.players().connected()));
    std::vector<PlayerId> spectators;
    Frame supplement;
    introduced_.clear();
    logins_.clear();
    ++rounds_;
    sessions_.for_each_session([&](const Session& session) {
        const PlayerId player = session.player();
        if (session.is_spectator()) {
            spectators.push_back(player);
        }
        if (!session.is_announced() ||
            (static_cast<uint64_t>(player) + rounds_) % rounds_per_login_report == 0) {
            logins_.push_back({player, session.login()});
        }
        if (!session.is_announced() ||
            (is_state_fresh_ && !std::ranges::binary_search(simulation_.players().connected(), player))) {
            supplement.add_connection(player, session.is_spectator(), session.user_data());
            introduced_.push_back(player);
        }
    });
    // The state may have the radii of a time when load was shed.
    if (is_state_fresh_ && simulation_.tiers() != nullptr && leads) {
        supplement.tier_radii = simulation_.settings().tiers.radii;
    }
    content_.offer(supplement, leads);
    offered_radii_ = own.tier_radii;

    written_.clear();
    ByteWriter out(written_);
    write_frame(out, own);
    out.list(spectators);
    write_frame(out, supplement);
    out.list(logins_);
    return written_;
}

bool FrameExchange::read(size_t rank, size_t members, ByteView bytes) {
    LPL_CHECK(rank < members);
    offers_.resize(members);
    Frame& frame = offers_[rank].frame;
    Frame supplement;
    ByteReader in(bytes);
    read_frame(in, frame, nullptr);
    in.list(offers_[rank].spectators);
    read_frame(in, supplement, nullptr);
    in.list(logins_);
    for (const auto [player, number] : logins_) {
        sessions_.note_login(player, number);
    }
    for (const NewConnection& connection : supplement.connections) {
        frame.add_connection(connection.player, connection.spectator, supplement.bytes_of(connection));
    }
    frame.tier_radii = frame.tier_radii ? frame.tier_radii : supplement.tier_radii;
    frame.scene_edit = supplement.scene_edit;
    frame.level_change = nullptr;
    if (supplement.level_change) {
        frame.level_change = content_.resolve(*supplement.level_change);
        in.require(frame.level_change != nullptr);
    }
    return in.finished();
}

void FrameExchange::merge(size_t own_rank, std::span<const Status> statuses) {
    merged_.clear();
    merge_.run(offers_, simulation_.players(), own_rank, merged_);
    content_.admit_scene_edit(merged_, statuses);
}

void FrameExchange::commit(Frame& own, Tick client_tick) {
    for (const PlayerId player : merged_.deleted_players) {
        sessions_.refuse(player, LPL_CLOSE_KICKED);
    }
    for (const PlayerId player : merge_.replaced()) {
        sessions_.refuse(player, LPL_CLOSE_REPLACED);
    }
    for (const PlayerId player : introduced_) {
        sessions_.announce(player, client_tick);
    }
    introduced_.clear();
    // Load may have been shed while the node waited, and those radii have yet to be offered.
    const std::optional<TierRadii> radii = own.tier_radii != offered_radii_ ? own.tier_radii : std::nullopt;
    own.clear();
    own.tier_radii = radii;
    is_state_fresh_ = false;
}

} // namespace lpl
