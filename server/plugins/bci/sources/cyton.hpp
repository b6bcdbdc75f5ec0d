#pragma once

#include "bci/samples.hpp"

#include <optional>

namespace lpl::bci {

/// Finds an OpenBCI Cyton's packets in its bytes.
///
/// A packet has no checksum, and its two marks occur in its data too. One made-up sample is a spike that
/// spoils a second of signal, so a packet is believed only once the next has come in its place, 4 ms later.
class CytonDecoder {
public:
    static constexpr size_t packet_bytes = 33;
    static constexpr Format format{8, 250};
    /// 4.5 V over the gain of 24 that the board starts with, and 23 bits.
    static constexpr double microvolts_per_count = 4.5e6 / 24 / ((1 << 23) - 1);

    void add(std::span<const uint8_t> bytes, Samples& samples);

private:
    std::vector<uint8_t> waiting_;
    std::optional<uint8_t> counter_;
};

} // namespace lpl::bci
