#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace lpl {

enum class XdpMode : uint8_t { automatic, native, native_copy, generic };

/// As spelled in `net.xdp_mode`.
inline constexpr std::array<std::string_view, 4> xdp_mode_names = {"auto", "native", "native-copy",
                                                                   "generic"};

struct XdpOptions {
    /// Empty where XDP is not wanted.
    std::string interface{};
    XdpMode mode = XdpMode::automatic;
    /// For requests, and as many again for responses. 0 is no limit.
    uint32_t hellos_per_source_per_second = 1000;
    /// Whether the kernel drops what cannot be a client's packet. Without it any payload is carried.
    bool screen = true;

    bool operator==(const XdpOptions&) const = default;
};

struct TransportOptions {
    static constexpr uint32_t min_ring_slots = 64;
    static constexpr uint32_t max_ring_slots = 65'536;

    /// Datagrams wait in the kernel for the next tick, so this decides how large a burst or how long a
    /// stall passes without loss.
    size_t receive_buffer_bytes = size_t{4} << 20;
    /// A tick's output leaves faster than a network card takes it, and waits here.
    size_t send_buffer_bytes = size_t{4} << 20;
    /// What kmod and XDP have in place of both buffers: the datagrams in each ring, a power of two.
    uint32_t ring_slots = 4096;
    XdpOptions xdp{};
    /// With more than 1, io_uring and socket have a lane for each, and a sender thread for every two. At most
    /// max_lanes.
    uint32_t threads = 1;

    bool operator==(const TransportOptions&) const = default;
};

} // namespace lpl
