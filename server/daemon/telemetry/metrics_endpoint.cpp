#include "daemon/telemetry/metrics_endpoint.hpp"

#include "core/host/signal_mask.hpp"
#include "core/net/socket_address.hpp"
#include "daemon/telemetry/health.hpp"
#include "daemon/telemetry/metrics.hpp"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

namespace lpl {

Result<std::unique_ptr<MetricsEndpoint>> MetricsEndpoint::open(const Address& address) {
    std::unique_ptr<MetricsEndpoint> endpoint(new MetricsEndpoint(address));
    SocketAddress name{};
    const socklen_t name_bytes = to_socket_address(address, address.family, name);
    const SignalsBlocked blocked;
    auto server = HttpServer::open(&name.any, name_bytes,
                                   [self = endpoint.get()](const HttpRequest& request) -> HttpServer::Answer {
                                       return self->answer(request);
                                   });
    if (!server) {
        return fail("cannot serve metrics on {}: {} (set metrics.listen to another address, or to \"off\")",
                    to_string(address), server.error());
    }
    endpoint->server_ = std::move(*server);
    endpoint->address_.port = endpoint->server_->port();
    return endpoint;
}

void MetricsEndpoint::serve(std::shared_ptr<const Metrics> source) {
    const std::lock_guard lock(mutex_);
    source_ = std::move(source);
}

HttpReply MetricsEndpoint::answer(const HttpRequest& request) {
    if (request.method != "GET" && request.method != "HEAD") {
        return {405, "only GET and HEAD are served\n"};
    }
    const std::shared_ptr<const Metrics> source = [this] {
        const std::lock_guard lock(mutex_);
        return source_;
    }();
    if (request.path == "/metrics") {
        return {
            200,
            prometheus::TextSerializer().Serialize(source ? source->Collect() : Metrics::while_starting()),
            "text/plain; version=0.0.4; charset=utf-8"};
    }
    if (request.path != "/healthz" && request.path != "/readyz") {
        return {404, "there are /metrics, /healthz and /readyz\n"};
    }
    const Health health = source ? health_of(source->latest(), stopwatch_ns()) : Health{};
    return {(request.path == "/healthz" ? health.alive : health.ready) ? 200U : 503U,
            fmt::format("{}\n", health.state)};
}

} // namespace lpl
