#pragma once

#include "core/address.hpp"

#include <memory>
#include <mutex>

struct mg_connection;
struct mg_context;

namespace lpl {

class Metrics;

/// Serves GET /metrics, /healthz and /readyz from threads of its own, on IPv4 only: Debian builds the HTTP
/// server without IPv6.
class MetricsEndpoint {
public:
    [[nodiscard]] static Result<std::unique_ptr<MetricsEndpoint>> open(const Address& address);
    MetricsEndpoint(const MetricsEndpoint&) = delete;
    MetricsEndpoint& operator=(const MetricsEndpoint&) = delete;
    ~MetricsEndpoint();

    /// Until then the daemon is starting.
    void serve(std::shared_ptr<const Metrics> source);
    /// With the real port, where port 0 was asked for.
    [[nodiscard]] const Address& address() const { return address_; }

private:
    explicit MetricsEndpoint(const Address& address) : address_(address) {}

    /// Returns the HTTP status.
    int answer(mg_connection* connection);

    Address address_;
    mg_context* server_ = nullptr;
    std::mutex mutex_;
    std::shared_ptr<const Metrics> source_;
};

} // namespace lpl
