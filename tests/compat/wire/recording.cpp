#include "compat/wire/recording.hpp"

#include "core/check.hpp"

#include <fmt/format.h>
#include <sodium.h>

#include <fstream>
#include <sstream>

namespace lpl::testing {
namespace {

Bytes bytes_of_hex(const std::string& hex) {
    Bytes bytes(hex.size() / 2);
    const int status =
        sodium_hex2bin(bytes.data(), bytes.size(), hex.data(), hex.size(), nullptr, nullptr, nullptr);
    LPL_CHECK(status == 0);
    return bytes;
}

} // namespace

std::string hex_of(std::span<const uint8_t> bytes) {
    return fmt::format("{:02x}", fmt::join(bytes, ""));
}

WireRecording WireRecording::read(const std::string& path) {
    WireRecording recording;
    std::ifstream file(path);
    for (std::string kind, rest; std::getline(file >> kind >> std::ws, rest);) {
        if (kind == "token") {
            recording.token = bytes_of_hex(rest);
        } else if (kind == "packet") {
            uint32_t tick = 0;
            std::string from, to, hex;
            std::istringstream(rest) >> tick >> from >> to >> hex;
            recording.packets.push_back({tick, address(from), address(to), bytes_of_hex(hex)});
        } else {
            LPL_CHECK(kind == "client" || kind == "server");
            (kind == "client" ? recording.client : recording.server).insert(rest);
        }
    }
    LPL_CHECK(!recording.packets.empty() && !recording.client.empty() && !recording.server.empty());
    return recording;
}

void WireRecording::write(const std::string& path) const {
    std::ofstream file(path);
    file << fmt::format("client {}\nserver {}\ntoken {}\n", fmt::join(client, "\nclient "),
                        fmt::join(server, "\nserver "), hex_of(token));
    for (const auto& [tick, from, to, bytes] : packets) {
        file << fmt::format("packet {} {} {} {}\n", tick, to_string(from), to_string(to), hex_of(bytes));
    }
    LPL_CHECK(file.flush().good());
}

} // namespace lpl::testing
