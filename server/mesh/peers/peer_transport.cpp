#include "mesh/peers/peer_transport.hpp"

#include <algorithm>

namespace lpl {
namespace {

constexpr uint64_t knock_ns = 100 * ns_per_ms;
constexpr uint64_t fresh_ns = 5 * knock_ns;
// Two rounds of one epoch, and the first of the next.
constexpr size_t kept_letters = 4;

} // namespace

void Post::set_self(NodeId self) {
    self_ = self;
    peers_.clear();
}

void Post::keep_in_touch(std::span<const Member> peers, bool ready) {
    const uint64_t now_ns = clock_.now_ns();
    std::vector<Address> addresses(peers.size());
    std::ranges::transform(peers, addresses.begin(), &Member::address);
    links_.keep_only(addresses);
    std::erase_if(peers_, [&](const auto& entry) {
        return fresh(entry.first) == nullptr &&
               std::ranges::find(peers, entry.first, &Member::id) == peers.end();
    });
    for (const Member& member : peers) {
        if (Peer& peer = peers_[member.id]; now_ns - peer.sent_ns >= knock_ns) {
            peer.sent_ns = now_ns;
            Bytes knock;
            ByteWriter(knock).put(self_, member.id, Round{}, fresh(member.id) != nullptr, ready);
            links_.send(member.address, std::move(knock), false);
        }
    }
}

void Post::send(const Member& to, Round round, const Letter& letter) {
    Bytes bytes;
    bytes.reserve(letter.border.size() + letter.frame.size() + 1024);
    ByteWriter out(bytes);
    out.put(self_, to.id, round);
    write_letter(out, letter);
    peers_[to.id].sent_ns = clock_.now_ns();
    sent_bytes_ += bytes.size();
    links_.send(to.address, std::move(bytes), true);
}

bool Post::collect(uint64_t deadline_ns) {
    return links_.poll(deadline_ns, [this](Bytes message) { take(std::move(message)); });
}

void Post::take(Bytes message) {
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
    // Moving the bytes leaves them where they are.
    const std::optional<Letter> letter = read_letter(in.take(in.left()));
    if (letter && (peer.letters.empty() || peer.letters.back().round < round)) {
        received_bytes_ += message.size();
        peer.ready = false;
        peer.letters.push_back({round, std::move(message), *letter});
    }
    if (peer.letters.size() > kept_letters) {
        peer.letters.pop_front();
    }
}

const Letter* Post::find(NodeId from, Round round) const {
    const auto peer = peers_.find(from);
    if (peer == peers_.end()) {
        return nullptr;
    }
    const auto kept = std::ranges::find(peer->second.letters, round, &Kept::round);
    return kept != peer->second.letters.end() ? &kept->letter : nullptr;
}

std::optional<std::pair<Round, const Letter*>> Post::find_welcome(uint64_t epoch) const {
    for (const auto& [id, peer] : peers_) {
        for (const Kept& kept : peer.letters) {
            if (kept.round.epoch >= epoch && !kept.letter.welcome.empty()) {
                return std::pair(kept.round, &kept.letter);
            }
        }
    }
    return std::nullopt;
}

void Post::forget_before(Round round) {
    for (auto& [id, peer] : peers_) {
        while (!peer.letters.empty() && peer.letters.front().round < round) {
            peer.letters.pop_front();
        }
    }
}

const Post::Peer* Post::fresh(NodeId id) const {
    const uint64_t since_ns = heard_ns(id);
    return since_ns != 0 && clock_.now_ns() - since_ns < fresh_ns ? &peers_.at(id) : nullptr;
}

uint64_t Post::heard_ns(NodeId from) const {
    const auto peer = peers_.find(from);
    return peer != peers_.end() ? peer->second.heard_ns : 0;
}

bool Post::hears_us(NodeId from) const {
    const Peer* peer = fresh(from);
    return peer != nullptr && peer->hears_us;
}

bool Post::is_ready(NodeId from) const {
    const Peer* peer = fresh(from);
    return peer != nullptr && peer->ready;
}

} // namespace lpl
