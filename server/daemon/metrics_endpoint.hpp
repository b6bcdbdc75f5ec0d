#pragma once

#include "core/address.hpp"

#include <memory>

namespace prometheus {
class Collectable;
class Exposer;
} // namespace prometheus

namespace lpl {

/// Serves GET /metrics from threads of its own, on IPv4 only: Debian builds the HTTP server under
/// prometheus-cpp without IPv6.
class MetricsEndpoint {
public:
    [[nodiscard]] static Result<MetricsEndpoint> open(const Address& address);
    MetricsEndpoint(MetricsEndpoint&&) noexcept;
    ~MetricsEndpoint();

    /// Until then a scrape is empty.
    void serve(const std::shared_ptr<prometheus::Collectable>& source);
    /// With the real port, where port 0 was asked for.
    [[nodiscard]] const Address& address() const { return address_; }

private:
    MetricsEndpoint(std::unique_ptr<prometheus::Exposer> exposer, const Address& address);

    std::unique_ptr<prometheus::Exposer> exposer_;
    Address address_;
};

} // namespace lpl
