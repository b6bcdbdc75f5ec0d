// Built with exceptions: Exposer reports a failure to listen by throwing.
#include "daemon/metrics_endpoint.hpp"

#include <prometheus/exposer.h>

#include <cerrno>
#include <cstring>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

namespace lpl {
namespace {

/// Exposer's exception does not say why it could not listen, so ask the kernel again.
std::string why_not(const Address& address) {
    sockaddr_in ipv4{.sin_family = AF_INET, .sin_port = htons(address.port), .sin_addr = {}, .sin_zero = {}};
    sockaddr_in6 ipv6{};
    ipv6.sin6_family = AF_INET6;
    ipv6.sin6_port = ipv4.sin_port;
    std::memcpy(&ipv4.sin_addr, address.ip, sizeof ipv4.sin_addr);
    std::memcpy(&ipv6.sin6_addr, address.ip, sizeof ipv6.sin6_addr);

    const bool is_ipv6 = address.family == LPL_FAMILY_IPV6;
    const int probe = socket(is_ipv6 ? AF_INET6 : AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (probe < 0) {
        return std::strerror(errno);
    }
    const int bound = is_ipv6 ? bind(probe, reinterpret_cast<const sockaddr*>(&ipv6), sizeof ipv6)
                              : bind(probe, reinterpret_cast<const sockaddr*>(&ipv4), sizeof ipv4);
    std::string reason = bound == 0 ? "the HTTP server did not start" : std::strerror(errno);
    close(probe);
    return reason;
}

} // namespace

Result<MetricsEndpoint> MetricsEndpoint::open(const Address& address,
                                              const std::shared_ptr<prometheus::Collectable>& source) {
    try {
        // The timeout frees the thread of a scraper that connects and then says nothing.
        auto exposer = std::make_unique<prometheus::Exposer>(std::vector<std::string>{
            "listening_ports", to_string(address), "num_threads", "4", "request_timeout_ms", "2000"});
        exposer->RegisterCollectable(source);
        Address bound = address;
        bound.port = static_cast<uint16_t>(exposer->GetListeningPorts().at(0));
        return MetricsEndpoint(std::move(exposer), bound);
    } catch (const std::exception&) {
        return fail("cannot serve metrics on {}: {} (set metrics.listen to another address, or to \"off\")",
                    to_string(address), why_not(address));
    }
}

MetricsEndpoint::MetricsEndpoint(std::unique_ptr<prometheus::Exposer> exposer, const Address& address)
    : exposer_(std::move(exposer)), address_(address) {}
MetricsEndpoint::MetricsEndpoint(MetricsEndpoint&&) noexcept = default;
MetricsEndpoint::~MetricsEndpoint() = default;

} // namespace lpl
