#pragma once

#include "session/virtual_client.hpp"

#include <set>
#include <string>

namespace lpl::testing {

/// What one side made of a connection, a line for each thing.
using Account = std::set<std::string>;

/// One connection, as a release's client and server held it.
struct WireRecording {
    struct Packet {
        uint32_t tick = 0;
        Address from{};
        Address to{};
        Bytes bytes;
    };

    [[nodiscard]] static WireRecording read(const std::string& path);
    void write(const std::string& path) const;

    Bytes token;
    std::vector<Packet> packets;
    Account client;
    Account server;
};

[[nodiscard]] std::string hex_of(std::span<const uint8_t> bytes);

} // namespace lpl::testing
