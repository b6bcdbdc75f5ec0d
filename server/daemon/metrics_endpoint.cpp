#include "daemon/metrics_endpoint.hpp"

#include "core/descriptor.hpp"
#include "core/signal_mask.hpp"
#include "core/socket_address.hpp"
#include "daemon/health.hpp"
#include "daemon/metrics.hpp"

#include <civetweb.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <thread>

namespace lpl {
namespace {

/// Calls bind() or connect() on a throwaway TCP socket, and returns the errno or 0.
int probe(int (*call)(int, const sockaddr*, socklen_t), const Address& address) {
    SocketAddress target{};
    const socklen_t size = to_socket_address(address, LPL_FAMILY_IPV4, target);
    const Descriptor throwaway(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    return throwaway && call(throwaway.get(), &target.any, size) == 0 ? 0 : errno;
}

int respond(mg_connection* connection, int status, std::string_view body, std::string_view more_type = "") {
    const std::string text =
        fmt::format("HTTP/1.1 {} {}\r\nContent-Type: text/plain;{} charset=utf-8\r\nContent-Length: "
                    "{}\r\nConnection: close\r\n\r\n{}",
                    status, mg_get_response_code_text(connection, status), more_type, body.size(),
                    std::string_view(mg_get_request_info(connection)->request_method) == "HEAD" ? "" : body);
    mg_write(connection, text.data(), text.size());
    return status;
}

} // namespace

Result<std::unique_ptr<MetricsEndpoint>> MetricsEndpoint::open(const Address& address) {
    std::unique_ptr<MetricsEndpoint> endpoint(new MetricsEndpoint(address));
    mg_callbacks callbacks{};
    // Every request ends here, so the library serves no file.
    callbacks.begin_request = [](mg_connection* connection) {
        return static_cast<MetricsEndpoint*>(mg_get_request_info(connection)->user_data)->answer(connection);
    };
    const std::string where = to_string(address);
    // The timeout frees the thread of a scraper that connects and then says nothing.
    const char* options[] = {"listening_ports",    where.c_str(), "num_threads", "4",
                             "request_timeout_ms", "2000",        nullptr};
    const SignalsBlocked blocked;
    endpoint->server_ = mg_start(&callbacks, endpoint.get(), options);
    if (mg_server_port port{};
        endpoint->server_ != nullptr && mg_get_server_ports(endpoint->server_, 1, &port) == 1) {
        endpoint->address_.port = static_cast<uint16_t>(port.port);
        return endpoint;
    }
    // It does not say why, so ask the kernel again.
    const int error = probe(bind, address);
    return fail("cannot serve metrics on {}: {} (set metrics.listen to another address, or to \"off\")",
                where, error != 0 ? std::strerror(error) : "the HTTP server did not start");
}

void MetricsEndpoint::serve(std::shared_ptr<const Metrics> source) {
    const std::lock_guard lock(mutex_);
    source_ = std::move(source);
}

int MetricsEndpoint::answer(mg_connection* connection) {
    const mg_request_info& request = *mg_get_request_info(connection);
    const std::string_view method = request.request_method;
    const std::string_view path = request.local_uri != nullptr ? request.local_uri : "";
    if (method != "GET" && method != "HEAD") {
        return respond(connection, 405, "only GET and HEAD are served\n");
    }
    const std::shared_ptr<const Metrics> source = [this] {
        const std::lock_guard lock(mutex_);
        return source_;
    }();
    if (path == "/metrics") {
        return respond(
            connection, 200,
            prometheus::TextSerializer().Serialize(source ? source->Collect() : Metrics::while_starting()),
            " version=0.0.4;");
    }
    if (path != "/healthz" && path != "/readyz") {
        return respond(connection, 404, "there are /metrics, /healthz and /readyz\n");
    }
    const Health health = source ? health_of(source->latest(), stopwatch_ns()) : Health{};
    return respond(connection, (path == "/healthz" ? health.alive : health.ready) ? 200 : 503,
                   fmt::format("{}\n", health.state));
}

MetricsEndpoint::~MetricsEndpoint() {
    if (server_ == nullptr) {
        return;
    }
    // The server's thread sees that it should stop only when its two-second poll returns. A connection ends
    // the poll, so that a restart does not keep players waiting.
    std::atomic<bool> stopped = false;
    const std::jthread stopper([&] {
        mg_stop(server_);
        stopped = true;
    });
    for (usleep(10'000); !stopped; usleep(10'000)) {
        probe(connect, address_);
    }
}

} // namespace lpl
