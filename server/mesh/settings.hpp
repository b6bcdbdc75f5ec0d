#pragma once

#include "core/net/address.hpp"

#include <array>
#include <string>
#include <vector>

namespace lpl {

using MeshKey = std::array<uint8_t, 32>;

struct EtcdSettings {
    /// Each starts with http:// or https://.
    std::vector<std::string> endpoints{};
    std::string ca_file{};
    std::string cert_file{};
    std::string key_file{};
    std::string user{};
    std::string password_file{};
    std::string password{};
};

struct PostgresSettings {
    /// A connection string, as libpq takes it.
    std::string connection{};
    std::string password_file{};
    std::string password{};
    /// False for a reader that must leave the database as it is.
    bool makes_tables = true;
};

/// The settings under `mesh`, with the secrets that their files hold.
struct MeshSettings {
    /// Each node takes a 128th of a tick's entity ids, and one 128th is for what all nodes spawn alike.
    static constexpr uint32_t most_nodes = 127;
    static constexpr uint32_t most_border_chunks = 4;

    std::string node{};
    std::string world = "world";
    Address listen = *parse_address("127.0.0.1:7877");
    /// Where the other nodes reach this one. With no family, they use `listen`.
    Address advertise{};
    std::string key_file{};
    MeshKey key{};
    EtcdSettings etcd{};
    PostgresSettings postgres{};
    uint32_t start_nodes = 1;
    uint32_t border_m = 16;
    uint32_t lease_seconds = 2;
    uint32_t checkpoint_ms = 400;
    double imbalance = 0.25;

    [[nodiscard]] bool enabled() const { return !etcd.endpoints.empty(); }
};

} // namespace lpl
