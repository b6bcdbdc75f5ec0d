#include "session/sessions.hpp"

#include "core/check.hpp"
#include "jobs/worker_pool.hpp"

#include <sodium.h>

#include <algorithm>

namespace lpl {
namespace {

Session* find(const std::unordered_map<PlayerId, Session*>& sessions, PlayerId player) {
    const auto found = sessions.find(player);
    return found == sessions.end() ? nullptr : found->second;
}

} // namespace

TokenKey development_key() {
    return std::to_array(lpl_development_key);
}

Result<std::unique_ptr<Sessions>> Sessions::create(const SessionSettings& settings, uint32_t tick_rate,
                                                   const Clock& clock, Transport& transport,
                                                   WorkerPool* pool) {
    constexpr uint32_t limit = SessionSettings::max_sessions_limit;
    if (std::min(settings.max_sessions, settings.max_handshakes) < 1 ||
        std::max(settings.max_sessions, settings.max_handshakes) > limit) {
        return fail("the limits on sessions ({}) and handshakes ({}) must each be from 1 to {}",
                    settings.max_sessions, settings.max_handshakes, limit);
    }
    if (settings.unproven_handshakes_per_second == 0 || settings.proven_handshakes_per_second == 0 ||
        settings.max_datagrams_per_tick == 0 || settings.bandwidth_bytes_per_second == 0 ||
        settings.upload_bytes_per_second == 0) {
        return fail(
            "the budgets for handshakes, datagrams and bytes must be at least 1, or nobody could join");
    }
    if (tick_rate < LPL_SLOWEST_TICK_RATE || tick_rate > LPL_FASTEST_TICK_RATE) {
        return fail("the tick rate ({}) must be from {} to {}", tick_rate, int{LPL_SLOWEST_TICK_RATE},
                    int{LPL_FASTEST_TICK_RATE});
    }
    if (settings.threads > max_lanes) {
        return fail("the sessions' threads ({}) must be at most {}", settings.threads, max_lanes);
    }
    if (sodium_init() < 0) {
        return fail("libsodium cannot start: the host gives no random numbers");
    }
    return std::unique_ptr<Sessions>(new Sessions(settings, tick_rate, clock, transport, pool));
}

Sessions::Sessions(const SessionSettings& settings, uint32_t tick_rate, const Clock& clock,
                   Transport& transport, WorkerPool* pool)
    : settings_(settings), configuration_{tick_rate, settings.bandwidth_bytes_per_second}, clock_(clock),
      transport_(transport), pool_(pool), outbox_(transport),
      gate_(settings_, clock, transport.local_address(), outbox_, counters_),
      table_(std::max(settings.slots, settings.max_sessions + settings.max_handshakes)),
      presence_(settings.max_sessions), slot_states_(table_.capacity()) {
    if (pool != nullptr && pool->worker_count() > 1) {
        lanes_.resize(transport.lane_count() > 1 ? transport.lane_count()
                                                 : size_t{settings.threads_for(pool->worker_count())});
    }
    handshakes_.reserve(settings.max_handshakes);
    established_.reserve(settings.max_sessions);
    ended_.reserve(settings.max_sessions);
}

void Sessions::reconfigure(const SessionSettings& settings) {
    settings_ = settings;
    configuration_.bandwidth_bytes_per_second = settings.bandwidth_bytes_per_second;
    gate_.follow_settings();
    for (const ByPlayer* sessions : {&handshakes_, &established_}) {
        for (const auto& [player, session] : *sessions) {
            session->set_bandwidth(settings.bandwidth_bytes_per_second);
        }
    }
}

void Sessions::set_level(const lpl_level_summary& level) {
    level_ = level;
    for (const auto& [player, session] : established_) {
        session->set_level(level);
    }
}

bool Sessions::ban(PlayerId player, uint64_t until_unix_seconds) {
    if (banned_until_.size() >= max_bans && !banned_until_.contains(player)) {
        // Only one goes, since the clock may be ahead.
        const auto first_to_end = std::ranges::min_element(
            banned_until_, {}, [](const auto& ban) { return std::pair(ban.second, ban.first); });
        if (first_to_end->second > clock_.unix_seconds()) {
            return false;
        }
        banned_until_.erase(first_to_end);
    }
    banned_until_[player] = until_unix_seconds;
    expel(player, LPL_CLOSE_BANNED);
    return true;
}

void Sessions::announce(PlayerId player, Tick tick) {
    if (Session* session = find(established_, player)) {
        (void)session->announce(tick);
    }
}

void Sessions::send_last_messages(Session& session) {
    if (lpl_channel_has_backlog(&session.channel())) {
        session.send(turn(), 0);
    }
}

void Sessions::take_ended(FunctionRef<void(PlayerId, uint16_t)> ended) {
    for (const auto& [player, close_reason] : ended_) {
        ended(player, close_reason);
    }
    ended_.clear();
}

void Sessions::expel(PlayerId player, uint16_t close_reason) {
    if (Session* waiting = find(handshakes_, player)) {
        remove(*waiting);
    }
    kick(player, close_reason);
}

void Sessions::kick(PlayerId player, uint16_t close_reason) {
    if (const Session* session = find(established_, player)) {
        note_leave(*session, close_reason);
        refuse(player, close_reason);
    }
}

void Sessions::refuse(PlayerId player, uint16_t close_reason) {
    if (Session* session = find(established_, player)) {
        send_last_messages(*session);
        session->send_close(outbox_, close_reason);
        remove(*session);
    }
}

void Sessions::shut_down() {
    stopping_ = true;
    for (uint32_t slot = 0; slot < table_.slot_end(); ++slot) {
        if (Session* session = table_.at(slot)) {
            if (table_.is_published(*session)) {
                send_last_messages(*session);
                note_leave(*session, LPL_CLOSE_SERVER_STOPPING);
            }
            session->send_close(outbox_, LPL_CLOSE_SERVER_STOPPING);
            remove(*session);
        }
    }
    outbox_.flush();
}

const Session* Sessions::session_of(PlayerId player) const {
    return find(established_, player);
}

void Sessions::for_each_session(FunctionRef<void(const Session&)> visit) const {
    for (const auto& [player, session] : established_) {
        visit(*session);
    }
}

SessionCounters Sessions::counters() const {
    SessionCounters counters = counters_;
    for (const Lane& lane : lanes_) {
        counters.add_session_totals(lane.counters);
    }
    counters.sessions = static_cast<uint32_t>(established_.size());
    counters.handshakes = static_cast<uint32_t>(handshakes_.size());
    counters.backlog_bytes = backlog_.bytes();
    return counters;
}

size_t Sessions::session_memory_bytes() const {
    size_t bytes = 0;
    for (const auto& [player, session] : established_) {
        bytes += session->memory_bytes();
    }
    return bytes;
}

void Sessions::dispatch(const Datagram& datagram) {
    lpl_header header;
    if (!lpl_header_read(datagram.bytes.data(), datagram.bytes.size(), &header)) {
        counters_.count(DropReason::malformed);
        return;
    }
    const bool hello = header.type == LPL_PACKET_REQUEST || header.type == LPL_PACKET_RESPONSE;
    if (header.version != LPL_WIRE_VERSION) {
        gate_.refuse_version(datagram);
    } else if (header.key_epoch != 0 || (!hello && header.type != LPL_PACKET_DATA)) {
        counters_.count(DropReason::malformed);
    } else if (!hello) {
        deliver(datagram, header.connection_id);
    } else if (const std::optional<ConnectionRequest> request = gate_.examine(datagram)) {
        admit(*request);
    }
}

bool Sessions::is_banned(PlayerId player) const {
    const auto ban = banned_until_.find(player);
    return ban != banned_until_.end() && clock_.unix_seconds() < ban->second;
}

uint64_t Sessions::newest_login(PlayerId player) const {
    const Session* playing = find(established_, player);
    return std::max(playing != nullptr ? playing->login() : 0, known_logins_.find(player, clock_.now_ns()));
}

bool Sessions::turn_away(const ConnectionRequest& request) {
    const PlayerId player = request.player();
    const auto deny = [&](DropReason reason, uint16_t close_reason) {
        counters_.count(reason);
        gate_.deny(request, close_reason);
        return true;
    };
    if (is_banned(player)) {
        return deny(DropReason::banned, LPL_CLOSE_BANNED);
    }
    if (request.login != 0 && request.login < newest_login(player)) {
        return deny(DropReason::superseded, LPL_CLOSE_REPLACED);
    }
    const bool is_new = !established_.contains(player);
    if (stopping_ || !has_world_ || (admission_mode_ == AdmissionMode::draining && is_new)) {
        return deny(DropReason::draining, LPL_CLOSE_SERVER_STOPPING);
    }
    // With nobody playing there is nobody to protect.
    if (admission_mode_ == AdmissionMode::overloaded && is_new &&
        established_.size() > counters_.spectators) {
        return deny(DropReason::overloaded, LPL_CLOSE_OVERLOADED);
    }
    return !has_room_for(player) && deny(DropReason::server_full, LPL_CLOSE_SERVER_FULL);
}

void Sessions::admit(const ConnectionRequest& request) {
    const PlayerId player = request.player();
    const Session* playing = find(established_, player);
    Session* waiting = find(handshakes_, player);
    if (waiting != nullptr && waiting->client_random() == request.client_random &&
        waiting->path().peer == request.path.peer) {
        // Our accept was lost or is still on its way. A different one would leave the client with wrong keys.
        gate_.reply(request, waiting->accept());
        return;
    }
    // Anyone who has seen a request can have it challenged again, but cannot sign the new cookie. So a
    // response that is no newer than what the player has already is a replay.
    const auto is_newer_than = [&](const Session* session) {
        return session == nullptr || request.challenge_stamp_ns > session->challenge_stamp_ns();
    };
    if (!is_newer_than(playing) || !is_newer_than(waiting) ||
        (playing != nullptr && playing->client_random() == request.client_random)) {
        counters_.count(DropReason::replayed);
        return;
    }
    if (turn_away(request)) {
        return;
    }
    // The newer login may yet come to nothing, so the client is left to try again.
    if (request.login != 0 && waiting != nullptr && request.login < waiting->login()) {
        counters_.count(DropReason::superseded);
        return;
    }
    // The client goes on trying, and gets in within a second.
    if (!may_connect(player)) {
        counters_.count(DropReason::proven_rate_limit);
        ++counters_.over_budget;
        return;
    }
    const bool spectator = request.token.spectator;
    if (const uint16_t reason = admission_ ? admission_(player, spectator, request.token.user_data) : 0) {
        counters_.count(DropReason::refused_by_game);
        gate_.deny(request, reason);
        return;
    }
    if (waiting != nullptr) {
        remove(*waiting);
    }
    // The time of day orders logins across a restart, which no counter would.
    ConnectionRequest granted = request;
    if (request.login == 0) {
        granted.login = std::max({clock_.unix_seconds(), newest_login(player) + 1, uint64_t{1}});
    }
    Session* session = handshakes_.size() < settings_.max_handshakes
                           ? table_.insert(granted, configuration_, now_ns_)
                           : nullptr;
    if (session == nullptr) {
        // This passes within a round trip, so the client is left to try again.
        counters_.count(DropReason::handshakes_full);
        return;
    }
    LPL_ASSERT(!handshakes_.contains(player));
    handshakes_.emplace(player, session);
    gate_.reply(request, session->accept());
}

void Sessions::deliver(const Datagram& datagram, uint32_t connection_id) {
    Session* session = table_.at(Session::slot_of(connection_id));
    if (session == nullptr || session->connection_id() != connection_id) {
        if (const auto gone = redirects_.find(connection_id); gone != redirects_.end()) {
            gone->second.hear(now_ns_);
        } else {
            counters_.count(DropReason::unknown_connection);
        }
        return;
    }
    const bool was_expected = session->is_expected();
    const auto received = session->receive(datagram, turn());
    const bool established = table_.is_published(*session);
    if (!received) {
        counters_.count(received.error());
    } else if (received->close_reason != 0) {
        if (established) {
            note_leave(*session, received->close_reason);
        }
        remove(*session);
    } else if (!established) {
        establish(*session);
    } else if (was_expected) {
        resumed_slots_.push_back(session->slot());
    }
}

void Sessions::establish(Session& session) {
    const PlayerId player = session.player();
    // Several clients may have been accepted for the last place.
    const std::vector<uint8_t>& welcome = welcomes_.at(session.is_spectator() ? 1 : 0);
    if (!has_room_for(player) || (!welcome.empty() && !session.queue_welcome(welcome))) {
        counters_.count(DropReason::server_full);
        session.send_close(outbox_, LPL_CLOSE_SERVER_FULL);
        remove(session);
        return;
    }
    Session* older = find(established_, player);
    // The world does not notice when one of a player's connections replaces another.
    const bool stays_in = older != nullptr && !older->is_spectator() && !session.is_spectator();
    if (older != nullptr) {
        ++counters_.replacements;
        older->send_close(outbox_, LPL_CLOSE_REPLACED);
        if (stays_in) {
            note_end(*older, LPL_CLOSE_REPLACED);
        } else {
            note_leave(*older, LPL_CLOSE_REPLACED);
        }
        remove(*older);
    }
    resume_budget(session);
    if (!stays_in) {
        note_join(session);
    }
    LPL_ASSERT(find(handshakes_, player) == &session && !established_.contains(player));
    // The older connection's messages must not reach the new one.
    LPL_ASSERT(!backlog_.has(player));
    established_.insert(handshakes_.extract(player));
    publish(session);
}

void Sessions::publish(Session& session) {
    if (level_) {
        session.set_level(*level_);
    }
    counters_.spectators += session.is_spectator() ? 1 : 0;
    table_.publish(session);
}

void Sessions::note_join(const Session& session) {
    if (!session.is_spectator()) {
        presence_.join(session.player());
        ++counters_.joins;
    }
}

void Sessions::note_leave(const Session& session, uint16_t close_reason) {
    note_end(session, close_reason);
    if (!session.is_spectator()) {
        presence_.leave(session.player(), close_reason);
        ++counters_.leaves;
    }
}

void Sessions::note_end(const Session& session, uint16_t close_reason) {
    if (session.is_announced()) {
        ended_.emplace_back(session.player(), close_reason);
    }
}

void Sessions::remove(Session& session) {
    LPL_ASSERT(find(table_.is_published(session) ? established_ : handshakes_, session.player()) == &session);
    if (table_.is_published(session)) {
        keep_parting_messages(session);
        keep_budget(session);
        backlog_.forget(session.player());
        counters_.spectators -= session.is_spectator() ? 1 : 0;
    }
    (table_.is_published(session) ? established_ : handshakes_).erase(session.player());
    table_.remove(session);
}

bool Sessions::has_room_for(PlayerId player) const {
    return established_.size() < settings_.max_sessions || established_.contains(player);
}

} // namespace lpl
