#pragma once

#include "network/exchange.hpp"

#include <memory>

namespace lpl::bench {

/// An ENet server with `peers` connected ENet clients, each with a socket of its own. Defined only where
/// LPL_HAVE_ENET is true.
[[nodiscard]] Result<std::unique_ptr<Exchange>>
make_enet_exchange(uint32_t peers, size_t receive_buffer_bytes, size_t send_buffer_bytes);

} // namespace lpl::bench
