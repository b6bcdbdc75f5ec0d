#pragma once

#include "proto/packet.h"
#include "session/gate.hpp"
#include "session/input_queue.hpp"

#include <atomic>
#include <expected>

namespace lpl {

/// A sealed datagram, and the sequence by which the client will acknowledge it.
struct SealedPacket {
    Datagram datagram;
    uint64_t sequence;
};

/// One connection, from its accept to its end. It belongs to the tick thread, but for what is marked.
class Session {
public:
    /// What an authentic packet held.
    struct Received {
        uint16_t close_reason = 0; ///< Not 0 if the client is leaving.
    };

    Session(const Applicant& applicant, uint32_t slot, uint64_t serial, uint32_t tick_rate, uint64_t now_ns);
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;
    ~Session();

    /// A connection id holds its slot, so finding a packet's session takes no hashing.
    [[nodiscard]] static uint32_t slot_of(uint32_t connection_id) { return connection_id & slot_mask; }

    // These never change, and any thread may read them.
    [[nodiscard]] PlayerId player() const { return player_; }
    [[nodiscard]] uint32_t slot() const { return slot_of(accept_.connection_id); }
    [[nodiscard]] uint32_t connection_id() const { return accept_.connection_id; }
    /// From 1, and never the same for two sessions of one server.
    [[nodiscard]] uint64_t serial() const { return serial_; }
    /// Larger for a later attempt. A response that is sent again after a close brings the same one.
    [[nodiscard]] uint64_t challenge_stamp_ns() const { return challenge_stamp_ns_; }
    [[nodiscard]] const ClientRandom& client_random() const { return client_random_; }
    [[nodiscard]] const Path& path() const { return path_; }
    [[nodiscard]] const lpl_reply& accept() const { return accept_; }
    [[nodiscard]] std::span<const uint8_t> user_data() const { return user_data_; }

    /// Encrypts the payload that lies LPL_WIRE_HEADER_BYTES into `packet`. Any thread may call it at any
    /// time.
    [[nodiscard]] SealedPacket seal(std::span<uint8_t> packet, size_t payload_bytes) const;

    // These change only inside Sessions::receive(), and any thread may read them outside it.
    /// Which of our packets the client has.
    [[nodiscard]] const lpl_window& acknowledged() const { return acknowledged_; }
    [[nodiscard]] uint32_t applied_input_sequence() const { return inputs_.applied_sequence(); }

    /// A packet that is dropped leaves the inputs, the acknowledgements and the timeout as they were.
    [[nodiscard]] std::expected<Received, DropReason> receive(const Datagram& datagram, uint64_t now_ns);
    [[nodiscard]] lpl_player_input take_input() { return inputs_.take(); }

    [[nodiscard]] uint64_t silence_ns(uint64_t now_ns) const { return now_ns - last_received_ns_; }
    [[nodiscard]] bool timed_out(uint64_t now_ns) const;

    /// Sends an empty packet if nothing has been sealed yet, or not for a while.
    void keep_alive(Outbox& outbox, uint64_t now_ns);
    void send_close(Outbox& outbox, uint16_t close_reason) const;

private:
    static constexpr uint32_t slot_mask = 0xffff;

    uint64_t serial_;
    PlayerId player_;
    Path path_;
    ClientRandom client_random_;
    uint64_t challenge_stamp_ns_;
    int32_t timeout_seconds_;
    lpl_reply accept_{};
    lpl_connection_keys keys_{};
    std::array<uint8_t, LPL_NETCODE_USER_DATA_BYTES> user_data_{};

    // Atomic, so that no two threads can ever seal under one nonce.
    mutable std::atomic<uint64_t> sent_sequence_ = 0;
    uint64_t noticed_sequence_ = 0;
    uint64_t last_sent_ns_ = 0;

    lpl_window received_{};
    lpl_window acknowledged_{};
    uint64_t last_received_ns_;
    InputQueue inputs_;
};

} // namespace lpl
