#pragma once

#include "network/traffic.hpp"

namespace lpl::bench {

/// A server and its peers on loopback, joined by one way of carrying datagrams. No call blocks. What fails
/// to be sent or read shows as a loss in the traffic's account.
class Exchange {
public:
    virtual ~Exchange() = default;

    virtual void peers_send(const Traffic& traffic) = 0;
    /// Reads until nothing is waiting.
    virtual void server_receive(Traffic& traffic) = 0;
    /// Only after every input has been heard, because the inputs say where the peers are.
    virtual void server_send(Traffic& traffic) = 0;
    virtual void peers_receive(Traffic& traffic) = 0;
};

} // namespace lpl::bench
