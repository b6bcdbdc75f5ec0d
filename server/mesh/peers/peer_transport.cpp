#include "mesh/peers/peer_transport.hpp"

#include "core/check.hpp"

#include <algorithm>

namespace lpl {
namespace {

constexpr uint64_t heartbeat_interval_ns = 100 * ns_per_ms;
constexpr uint64_t fresh_ns = 5 * heartbeat_interval_ns;
// Two rounds of one epoch, and the first of the next.
constexpr size_t kept_tick_messages = 4;

} // namespace

void PeerTransport::set_self(NodeId self) {
    self_ = self;
    peers_.clear();
}

void PeerTransport::send_heartbeats(std::span<const Member> peers, bool ready) {
    const uint64_t now_ns = clock_.now_ns();
    std::vector<Address> addresses(peers.size());
    std::ranges::transform(peers, addresses.begin(), &Member::address);
    links_.keep_only(addresses);
    std::erase_if(peers_, [&](const auto& entry) {
        return fresh(entry.first) == nullptr &&
               std::ranges::find(peers, entry.first, &Member::id) == peers.end();
    });
    for (const Member& member : peers) {
        if (Peer& peer = peers_[member.id]; now_ns - peer.sent_ns >= heartbeat_interval_ns) {
            peer.sent_ns = now_ns;
            Bytes heartbeat;
            ByteWriter(heartbeat).put(self_, member.id, Round{}, fresh(member.id) != nullptr, ready);
            links_.send(member.address, std::move(heartbeat), false);
        }
    }
}

void PeerTransport::send(const Member& to, Round round, const TickMessage& tick_message) {
    // An empty round marks a heartbeat.
    LPL_ASSERT(round != Round{});
    LPL_ASSERT(self_ != NodeId::none && to.id != self_);
    Bytes bytes;
    bytes.reserve(tick_message.border.size() + tick_message.frame.size() + 1024);
    ByteWriter out(bytes);
    out.put(self_, to.id, round);
    write_tick_message(out, tick_message);
    peers_[to.id].sent_ns = clock_.now_ns();
    sent_bytes_ += bytes.size();
    links_.send(to.address, std::move(bytes), true);
}

bool PeerTransport::collect(uint64_t deadline_ns) {
    return links_.poll(deadline_ns, [this](Bytes message) { take(std::move(message)); });
}

void PeerTransport::take(Bytes message) {
    ByteReader in(message);
    const auto from = in.get<NodeId>();
    const auto to = in.get<NodeId>();
    const auto round = in.get<Round>();
    if (!in.ok() || to != self_) {
        return;
    }
    Peer& peer = peers_[from];
    peer.heard_ns = clock_.now_ns();
    if (round == Round{}) {
        peer.hears_us = in.flag();
        peer.ready = in.flag();
        return;
    }
    // The tick message points into the bytes, which stay where they are when their vector is moved.
    const std::optional<TickMessage> tick_message = read_tick_message(in.take(in.left()));
    if (tick_message && (peer.tick_messages.empty() || peer.tick_messages.back().round < round)) {
        received_bytes_ += message.size();
        peer.ready = false;
        peer.tick_messages.push_back({round, std::move(message), *tick_message});
    }
    if (peer.tick_messages.size() > kept_tick_messages) {
        peer.tick_messages.pop_front();
    }
}

const TickMessage* PeerTransport::find(NodeId from, Round round) const {
    const auto peer = peers_.find(from);
    if (peer == peers_.end()) {
        return nullptr;
    }
    const auto kept = std::ranges::find(peer->second.tick_messages, round, &Kept::round);
    return kept != peer->second.tick_messages.end() ? &kept->tick_message : nullptr;
}

std::optional<std::pair<Round, const TickMessage*>> PeerTransport::find_welcome(uint64_t epoch) const {
    for (const auto& [id, peer] : peers_) {
        for (const Kept& kept : peer.tick_messages) {
            if (kept.round.epoch >= epoch && !kept.tick_message.welcome.empty()) {
                return std::pair(kept.round, &kept.tick_message);
            }
        }
    }
    return std::nullopt;
}

void PeerTransport::forget_before(Round round) {
    for (auto& [id, peer] : peers_) {
        while (!peer.tick_messages.empty() && peer.tick_messages.front().round < round) {
            peer.tick_messages.pop_front();
        }
    }
}

const PeerTransport::Peer* PeerTransport::fresh(NodeId id) const {
    const uint64_t since_ns = heard_ns(id);
    return since_ns != 0 && clock_.now_ns() - since_ns < fresh_ns ? &peers_.at(id) : nullptr;
}

uint64_t PeerTransport::heard_ns(NodeId from) const {
    const auto peer = peers_.find(from);
    return peer != peers_.end() ? peer->second.heard_ns : 0;
}

bool PeerTransport::hears_us(NodeId from) const {
    const Peer* peer = fresh(from);
    return peer != nullptr && peer->hears_us;
}

bool PeerTransport::is_ready(NodeId from) const {
    const Peer* peer = fresh(from);
    return peer != nullptr && peer->ready;
}

} // namespace lpl
