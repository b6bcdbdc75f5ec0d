#pragma once

#include "core/net/address.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace lpl {

using TokenKey = std::array<uint8_t, 32>;

/// The key that the docs publish. Anyone can mint tokens for a server that uses it.
[[nodiscard]] TokenKey development_key();

enum class SendResult : uint8_t { queued, not_connected, too_large, full };

/// When clients are asked for two ticks' inputs in each datagram.
enum class InputPairing : uint8_t { automatic, always, never };

/// As spelled in `net.pair_inputs`.
inline constexpr std::array<std::string_view, 3> input_pairing_names = {"auto", "always", "never"};

/// All may change while the sessions run, but for `slots` and `threads`.
struct SessionSettings {
    static constexpr uint32_t max_sessions_limit = 32'768;
    static constexpr uint32_t most_automatic_threads = 8;

    TokenKey key = development_key();
    /// A key that is being replaced, whose tokens are still good until that time on the sessions' clock.
    TokenKey old_key{};
    uint64_t old_key_until_ns = 0;
    uint64_t protocol_id = 0;
    /// A token must list one of these. When empty, it must list the address that its packet arrived at.
    std::vector<Address> advertise;
    uint32_t max_sessions = 1024;
    /// Clients that have been accepted and have yet to send a packet under the new keys. At most
    /// max_sessions_limit.
    uint32_t max_handshakes = 1024;
    /// For both together, where they may be raised later. 0 is just their sum.
    uint32_t slots = 0;
    /// Separate budgets, so that packets with spoofed sources cannot starve those who answered a challenge.
    uint32_t unproven_handshakes_per_second = 10'000;
    uint32_t proven_handshakes_per_second = 5'000;
    /// The rest wait in the transport, so a flood cannot stretch a tick without bound.
    uint32_t max_datagrams_per_tick = 8192;
    /// What one client is sent at most, in UDP payload.
    uint32_t bandwidth_bytes_per_second = 64 * 1024;
    /// What the game takes from one player, of each sort of message. See UploadBudget.
    uint32_t upload_bytes_per_second = 16 * 1024;
    /// Reliable messages in one client's channel.
    uint32_t max_queued_bytes = 1024 * 1024;
    /// Those that wait for room there, for all clients together. See SendBacklog.
    size_t max_backlog_bytes = size_t{64} << 20;
    /// For this long after messages have left, small ones wait for a datagram that goes anyway.
    uint32_t gather_messages_ms = 50;
    InputPairing input_pairing = InputPairing::automatic;
    /// Among how many workers the sessions are shared. 0 is all of them, up to most_automatic_threads.
    uint32_t threads = 0;
    /// The work for fewer takes less time than waking a worker.
    uint32_t fewest_shared_sessions = 128;

    [[nodiscard]] uint32_t threads_for(uint32_t workers) const {
        return threads != 0 ? threads : std::min(workers, most_automatic_threads);
    }
};

} // namespace lpl
