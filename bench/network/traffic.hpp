#pragma once

#include "core/error.hpp"

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace lpl::bench {

/// The datagrams that a server and its peers exchange, and the account of which arrived. Each carries its
/// tick and its peer, so that a duplicate or a stray cannot stand in for one that was lost.
class Traffic {
public:
    static constexpr size_t input_bytes = 64;
    static constexpr size_t reply_bytes = 600;
    /// Inputs at 60 Hz, snapshots at 20 Hz.
    static constexpr uint32_t reply_stride = 3;

    explicit Traffic(uint32_t peers) : heard_(peers), answered_(peers), replies_(peers) {}

    void begin_tick(uint64_t tick);
    [[nodiscard]] uint32_t peers() const { return static_cast<uint32_t>(heard_.size()); }

    [[nodiscard]] std::array<uint8_t, input_bytes> input(uint32_t peer) const;
    /// Returns the sender, or peers() if this is not an input that is still awaited.
    uint32_t hear_input(std::span<const uint8_t> bytes);
    [[nodiscard]] uint32_t missing_inputs() const { return missing_inputs_; }

    /// This tick's replies go to this peer and to every reply_stride-th after it.
    [[nodiscard]] uint32_t first_answered() const { return tick_ % reply_stride; }
    /// Valid until the next tick.
    [[nodiscard]] std::span<const uint8_t> reply(uint32_t peer);
    void hear_reply(uint32_t peer, std::span<const uint8_t> bytes);
    [[nodiscard]] uint32_t missing_replies() const { return missing_replies_; }

    /// Fails unless each of the tick's datagrams arrived once, and nothing else did.
    [[nodiscard]] Result<> check() const;
    /// Of all that has arrived, in any order.
    [[nodiscard]] uint64_t hash() const { return hash_; }

private:
    struct Stamp {
        uint32_t tick;
        uint32_t peer;
    };

    /// Returns the stamp's peer, or peers().
    uint32_t accept(std::span<const uint8_t> bytes, size_t size, std::vector<uint8_t>& seen);

    uint32_t tick_ = 0;
    std::vector<uint8_t> heard_;
    std::vector<uint8_t> answered_;
    std::vector<std::array<uint8_t, reply_bytes>> replies_;
    uint32_t missing_inputs_ = 0;
    uint32_t missing_replies_ = 0;
    uint32_t strays_ = 0;
    uint64_t hash_ = 0;
};

} // namespace lpl::bench
