#pragma once

#include "link/private_link.hpp"
#include "transport/datagrams.hpp"

namespace lpl::test {

using bench::NetworkNamespace;
using bench::PrivateLink;

inline constexpr auto server_has = PrivateLink::server_has;
inline constexpr auto client_has = PrivateLink::client_has;

// Each of these fails the test where it cannot do its job.

[[nodiscard]] NetworkNamespace make_namespace();
[[nodiscard]] PrivateLink make_link(unsigned queues = 1);
std::string shell(const NetworkNamespace& place, const std::string& script);

[[nodiscard]] std::unique_ptr<Transport> open_in(const NetworkNamespace& place, TransportKind kind,
                                                 const Address& at, const TransportOptions& options = {});
/// A plain socket.
[[nodiscard]] std::unique_ptr<Transport> open_in(const NetworkNamespace& place, std::string_view ip,
                                                 uint16_t port = 0);

/// Offsets into a frame that has no VLAN tag.
inline constexpr size_t ip_offset = 14;
inline constexpr size_t udp_over_ipv4_offset = ip_offset + 20;

/// An Ethernet frame from the client's end to the server's, with a tag if `vlan` is not 0.
[[nodiscard]] Bytes frame(const Address& from, const Address& to, const Bytes& payload, uint8_t vlan = 0);
/// Puts frames on the link as they are.
void inject(const PrivateLink& link, const std::vector<Bytes>& frames);

} // namespace lpl::test
