#pragma once

#include "client/faulty_link.hpp"
#include "core/error.hpp"
#include "lpl/client.h"
#include "lpl/token.h"

#include <array>
#include <functional>
#include <memory>

namespace lpl {

using ConnectToken = std::array<uint8_t, LPL_TOKEN_BYTES>;

using FreshToken = std::function<Result<ConnectToken>()>;

/// An SDK client on a socket of its own, behind a link that can have faults.
class Connection {
public:
    Connection(const LinkFaults& faults, uint64_t seed)
        : socket_(lpl_udp_create(), lpl_udp_destroy), has_socket_(socket_ != nullptr),
          link_({lpl_udp_send, lpl_udp_receive, socket_.get()}, faults, seed) {}
    /// On the caller's socket, which must outlive it.
    Connection(Link lent_socket, const LinkFaults& faults, uint64_t seed)
        : link_(lent_socket, faults, seed) {}

    /// Call it once, before any other method. With `fresh_token` the client reconnects to a server that has
    /// restarted.
    [[nodiscard]] Result<> connect(const ConnectToken& token, uint64_t now_ns, FreshToken fresh_token = {});
    lpl_state update(uint64_t now_ns);

    [[nodiscard]] lpl_client* client() const { return client_.get(); }
    [[nodiscard]] lpl_stats stats() const;

private:
    FreshToken fresh_token_;
    // The client is declared last, so that its disconnect packet still has a link and a socket to leave by.
    std::unique_ptr<lpl_udp, void (*)(lpl_udp*)> socket_{nullptr, lpl_udp_destroy};
    bool has_socket_ = true;
    FaultyLink link_;
    std::unique_ptr<lpl_client, void (*)(lpl_client*)> client_{nullptr, lpl_client_destroy};
};

} // namespace lpl
