#pragma once

#include "core/net/address.hpp"
#include "http/http_server.hpp"

#include <memory>
#include <mutex>

namespace lpl {

class Metrics;

/// Serves GET /metrics, /healthz and /readyz from a thread of its own.
class MetricsEndpoint {
public:
    [[nodiscard]] static Result<std::unique_ptr<MetricsEndpoint>> open(const Address& address);
    MetricsEndpoint(const MetricsEndpoint&) = delete;
    MetricsEndpoint& operator=(const MetricsEndpoint&) = delete;

    /// Until this is called, the endpoint reports that the daemon is starting.
    void serve(std::shared_ptr<const Metrics> source);
    /// With the real port, where port 0 was asked for.
    [[nodiscard]] const Address& address() const { return address_; }

private:
    explicit MetricsEndpoint(const Address& address) : address_(address) {}

    [[nodiscard]] HttpReply answer(const HttpRequest& request);

    Address address_;
    std::mutex mutex_;
    std::shared_ptr<const Metrics> source_;
    /// Last, so that it stops first.
    std::unique_ptr<HttpServer> server_;
};

} // namespace lpl
