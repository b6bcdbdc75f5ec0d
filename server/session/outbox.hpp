#pragma once

#include "core/transport.hpp"

#include <array>

namespace lpl {

/// Where a peer is, and which of our addresses it knows us by.
struct Path {
    Address peer{};
    Address local{};
};

/// Gathers datagrams, so that they leave in batches.
class Outbox {
public:
    explicit Outbox(Transport& transport) : transport_(transport) {}

    /// Copies the bytes. A full outbox is sent first.
    void add(const Path& path, std::span<const uint8_t> bytes);
    void flush();

private:
    static constexpr size_t capacity = 64;

    Transport& transport_;
    size_t count_ = 0;
    std::array<Datagram, capacity> datagrams_{};
    std::array<std::array<uint8_t, max_datagram_bytes>, capacity> buffers_{};
};

} // namespace lpl
