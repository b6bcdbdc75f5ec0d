#pragma once

#include "core/maths/random.hpp"
#include "transport/xdp/frame.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

namespace lpl::xdp {

/// How each peer's latest datagram came, which is the way that a reply goes. That takes no routing table and
/// no ARP. It is only a cache: what it lacks is sent through the socket.
class ReturnPaths {
public:
    struct alignas(64) Path {
        Address peer{};
        std::array<uint8_t, 16> local_ip{};
        LinkHeader link;
    };

    static constexpr size_t capacity = 131'072;

    /// `secret` keeps outsiders from working out which forged sources would push a player out.
    explicit ReturnPaths(uint64_t secret) : secret_(secret) {}

    void prefetch(const Address& peer) { __builtin_prefetch(set_of(peer).data()); }

    void learn(const Datagram& datagram, const LinkHeader& way_back) {
        const Address& peer = datagram.peer;
        const std::span set = set_of(peer);
        Path* path = find(set, peer);
        if (path == nullptr) {
            // The newest comes first and the oldest goes. One that is still talking is back with its next
            // packet.
            std::shift_right(set.begin(), set.end(), 1);
            path = set.data();
            path->peer = peer;
        }
        std::ranges::copy(datagram.local.ip, path->local_ip.begin());
        path->link = way_back;
    }

    void forget(const Address& peer) {
        if (Path* path = find(set_of(peer), peer)) {
            *path = {};
        }
    }

    /// Null if it is not known. `peer` must have a family.
    [[nodiscard]] const Path* find(const Address& peer) { return find(set_of(peer), peer); }

private:
    static constexpr size_t ways = 4;
    using Set = std::span<Path, ways>;

    [[nodiscard]] Set set_of(const Address& peer) {
        std::array<uint64_t, 2> ip{};
        std::memcpy(ip.data(), peer.ip, sizeof ip);
        const uint64_t hash = mix64(mix64(mix64(ip[0] ^ secret_) ^ ip[1]) ^ peer.port);
        return Set(&paths_[hash % (capacity / ways) * ways], ways);
    }

    [[nodiscard]] static Path* find(Set set, const Address& peer) {
        const auto found = std::ranges::find_if(
            set, [&](const Path& path) { return std::memcmp(&path.peer, &peer, sizeof peer) == 0; });
        return found == set.end() ? nullptr : &*found;
    }

    uint64_t secret_;
    std::vector<Path> paths_ = std::vector<Path>(capacity);
};

} // namespace lpl::xdp
