#pragma once

#include "mesh/partition_map.hpp"
#include "mesh/peers/links.hpp"
#include "mesh/peers/tick_message.hpp"

#include <deque>

namespace lpl {

/// One exchange of tick messages among all members. A step follows unless some member sets Status::holds.
struct Round {
    uint64_t epoch = 0;
    uint64_t number = 0;

    friend constexpr auto operator<=>(Round, Round) = default;
};

/// Sends tick messages, keeps those that have come until their round, and knows who has been heard from. A
/// node with no tick message to send sends heartbeats, which tell a slow node from one that cannot be
/// reached.
class PeerTransport {
public:
    PeerTransport(Links& links, const Clock& clock) : links_(links), clock_(clock) {}

    /// Call it when the node has a new lease. What was sent to or by its earlier id is dropped.
    void set_self(NodeId self);
    /// Keeps links to just these peers, and sends the heartbeats that are due. A node is `ready` to join once
    /// it and all members hear each other.
    void send_heartbeats(std::span<const Member> peers, bool ready);
    void send(const Member& to, Round round, const TickMessage& tick_message);
    /// Takes in what has come, waiting for that until the deadline. False if that came first.
    bool collect(uint64_t deadline_ns);
    [[nodiscard]] bool is_flushed() const { return links_.is_flushed(); }

    /// Null if the message has not come. It lasts until the next collect().
    [[nodiscard]] const TickMessage* find(NodeId from, Round round) const;
    /// A tick message of this epoch or a later one that has a welcome, and its round.
    [[nodiscard]] std::optional<std::pair<Round, const TickMessage*>> find_welcome(uint64_t epoch) const;
    void forget_before(Round round);

    /// When the peer was last heard, or 0 if never.
    [[nodiscard]] uint64_t heard_ns(NodeId from) const;
    /// Both go by the peer's latest heartbeat, and are false unless the peer has just been heard.
    [[nodiscard]] bool hears_us(NodeId from) const;
    [[nodiscard]] bool is_ready(NodeId from) const;
    [[nodiscard]] uint64_t sent_bytes() const { return sent_bytes_; }
    [[nodiscard]] uint64_t received_bytes() const { return received_bytes_; }

private:
    /// A received tick message, with the bytes that it points into.
    struct Kept {
        Round round;
        Bytes bytes;
        TickMessage tick_message;
    };
    struct Peer {
        std::deque<Kept> tick_messages;
        uint64_t heard_ns = 0;
        uint64_t sent_ns = 0;
        bool hears_us = false;
        bool ready = false;
    };

    void take(Bytes message);
    [[nodiscard]] const Peer* fresh(NodeId id) const;

    Links& links_;
    const Clock& clock_;
    NodeId self_ = NodeId::none;
    std::map<NodeId, Peer> peers_;
    uint64_t sent_bytes_ = 0;
    uint64_t received_bytes_ = 0;
};

} // namespace lpl
