// How a session moves to another server of the same world. Its channel goes along as it is, so the client's
// end of it notices no more than a few lost packets.

#include "core/check.hpp"
#include "proto/bytes.h"
#include "session/sessions.hpp"

#include <sodium.h>

namespace lpl {
namespace {

constexpr std::array queues = {&lpl_channel::outgoing, &lpl_channel::incoming, &lpl_channel::unreliable_in};

void pack_channel(const lpl_channel& channel, ByteWriter& out) {
    for (const auto member : queues) {
        const lpl_byte_queue& queue = channel.*member;
        out.list(ByteView(queue.size != 0 ? lpl_byte_queue_front(&queue) : nullptr, queue.size));
    }
    out.put(channel.oldest_number, channel.next_number, channel.expected_number);
    for (uint16_t number = channel.oldest_number; number != channel.next_number; ++number) {
        out.put(channel.sent[number % LPL_CHANNEL_WINDOW].size);
    }
    for (const uint8_t* held : channel.held) {
        out.list(ByteView(held, held != nullptr ? sizeof(uint16_t) + lpl_load_u16(held) : 0));
    }
}

// Fragments that were on their way count as sent long ago, and so go again at once.
void unpack_channel(ByteReader& in, lpl_channel& channel) {
    for (const auto member : queues) {
        const ByteView bytes = in.bytes();
        if (!bytes.empty() && in.require(bytes.size() < INT32_MAX / 2)) {
            uint8_t* room = lpl_byte_queue_extend(&(channel.*member), static_cast<uint32_t>(bytes.size()));
            std::copy_n(bytes.begin(), in.require(room != nullptr) ? bytes.size() : 0, room);
        }
    }
    channel.oldest_number = in.get<uint16_t>();
    channel.next_number = in.get<uint16_t>();
    channel.expected_number = in.get<uint16_t>();
    in.require(static_cast<uint16_t>(channel.next_number - channel.oldest_number) <= LPL_CHANNEL_WINDOW);
    for (uint16_t number = channel.oldest_number; number != channel.next_number && in.ok(); ++number) {
        const uint16_t size = channel.sent[number % LPL_CHANNEL_WINDOW].size = in.get<uint16_t>();
        channel.cut_bytes += size;
        in.require(size <= LPL_CHANNEL_FRAGMENT_BYTES && channel.cut_bytes <= channel.outgoing.size);
    }
    for (unsigned place = 0; place < LPL_CHANNEL_WINDOW; ++place) {
        const ByteView held = in.bytes();
        if (held.empty() || !in.require(held.size() > sizeof(uint16_t) &&
                                        held.size() == sizeof(uint16_t) + lpl_load_u16(held.data()))) {
            continue;
        }
        channel.held[place] = static_cast<uint8_t*>(std::malloc(held.size()));
        std::copy_n(held.begin(), in.require(channel.held[place] != nullptr) ? held.size() : 0,
                    channel.held[place]);
        channel.held_bits |= uint64_t{1} << (place - channel.expected_number) % LPL_CHANNEL_WINDOW;
    }
    channel.ack_due = true;
}

} // namespace

Redirect Session::pack(std::span<const EntityId> view, Tick delivered, ByteWriter& out) const {
    // The game must know of the connection already, since the next server does not announce it.
    LPL_ASSERT(is_announced());
    out.put(player_, path_.peer, client_random_, timeout_seconds_, user_data_, spectator_, login());
    out.put(std::max(announced_tick_, delivered + 1), camera_, meter_.round_trip_us, meter_.deviation_us);
    out.put(budget_.reliable.refill_ns(now_ns_), budget_.unreliable.refill_ns(now_ns_),
            budget_.connections.refill_ns(now_ns_));
    out.put(awaited_tick_);
    out.list(view);
    inputs_.pack(out);
    pack_channel(channel_, out);
    return {path_, connection_id(), keys_, sent_sequence_.load(std::memory_order_relaxed), now_ns_};
}

ConnectionRequest Session::unpack_request(ByteReader& in) {
    ConnectionRequest request{};
    lpl_netcode_private& token = request.token;
    token.client_id = in.get<uint64_t>();
    request.path.peer = in.get<Address>();
    request.client_random = in.get<ClientRandom>();
    token.configuration.timeout_seconds = in.get<int32_t>();
    std::ranges::copy(in.take(sizeof token.user_data), token.user_data);
    token.spectator = in.flag();
    request.login = in.get<uint64_t>();
    randombytes_buf(token.configuration.client_to_server_key,
                    sizeof token.configuration.client_to_server_key);
    randombytes_buf(token.configuration.server_to_client_key,
                    sizeof token.configuration.server_to_client_key);
    return request;
}

void Session::unpack(ByteReader& in) {
    expected_ = true;
    announced_tick_ = in.get<Tick>();
    camera_ = in.get<WideVec3>();
    meter_.round_trip_us = in.get<uint32_t>();
    meter_.deviation_us = in.get<uint32_t>();
    meter_.has_round_trip = meter_.round_trip_us != 0;
    const auto read_refill = [&](auto& allowance) {
        constexpr uint64_t longest_ns = 3600 * ns_per_second;
        allowance.set_refill(now_ns_, std::min(in.get<uint64_t>(), longest_ns));
    };
    read_refill(budget_.reliable);
    read_refill(budget_.unreliable);
    read_refill(budget_.connections);
    awaited_tick_ = in.get<Tick>();
    in.list(inherited_view_);
    inputs_.unpack(in);
    unpack_channel(in, channel_);
}

uint32_t Sessions::send_off(PlayerId player, std::span<const EntityId> view, Tick delivered, Bytes& packed) {
    Session& session = *established_.at(player);
    // Unreliable messages do not go along, so they are sent now.
    send_last_messages(session);
    LPL_CHECK(!backlog_.has(session.player()));
    keep_budget(session);
    ByteWriter out(packed);
    const uint32_t connection_id = session.connection_id();
    redirects_.insert_or_assign(connection_id, session.pack(view, delivered, out));
    counters_.spectators -= session.is_spectator() ? 1 : 0;
    established_.erase(session.player());
    table_.remove(session);
    ++counters_.handoffs_out;
    return connection_id;
}

std::expected<lpl_redirect, uint16_t> Sessions::take_in(ByteView packed) {
    ByteReader in(packed);
    const ConnectionRequest request = Session::unpack_request(in);
    const std::vector<Address>& advertised = settings_.advertise;
    const auto reachable = std::ranges::find(advertised, request.path.peer.family, &Address::family);
    const Address address = reachable != advertised.end() ? *reachable
                            : advertised.empty()          ? transport_.local_address()
                                                          : advertised.front();
    if (const Session* known = session_of(request.player())) {
        if (known->client_random() != request.client_random) {
            return std::unexpected(LPL_CLOSE_REPLACED);
        }
        return known->redirect_to(address);
    }
    if (is_banned(request.player())) {
        return std::unexpected(LPL_CLOSE_BANNED);
    }
    Session* session = table_.insert(request, configuration_, clock_.now_ns());
    if (session == nullptr) {
        return std::unexpected(LPL_CLOSE_SERVER_FULL);
    }
    session->unpack(in);
    if (!in.finished()) {
        table_.remove(*session);
        return std::unexpected(LPL_CLOSE_PROTOCOL_ERROR);
    }
    established_.emplace(session->player(), session);
    publish(*session);
    ++counters_.handoffs_in;
    return session->redirect_to(address);
}

void Sessions::redirect(uint32_t connection_id, const std::expected<lpl_redirect, uint16_t>& answer) {
    if (const auto found = redirects_.find(connection_id); found != redirects_.end() && answer) {
        found->second.set_target(*answer, clock_.now_ns());
    } else if (found != redirects_.end()) {
        found->second.close(outbox_, answer.error());
        redirects_.erase(found);
    }
}

bool Sessions::is_empty() const {
    return established_.empty() &&
           std::ranges::all_of(redirects_, [&](const auto& entry) { return entry.second.is_quiet(now_ns_); });
}

} // namespace lpl
