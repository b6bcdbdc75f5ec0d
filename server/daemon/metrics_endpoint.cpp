// Built with exceptions: Exposer reports a failure to listen by throwing.
#include "daemon/metrics_endpoint.hpp"

#include <prometheus/exposer.h>

#include <cerrno>
#include <cstring>
#include <future>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

namespace lpl {
namespace {

/// Calls bind() or connect() on a throwaway TCP socket, and returns the errno or 0.
int probe(int (*call)(int, const sockaddr*, socklen_t), const Address& address) {
    sockaddr_in target{
        .sin_family = AF_INET, .sin_port = htons(address.port), .sin_addr = {}, .sin_zero = {}};
    std::memcpy(&target.sin_addr, address.ip, sizeof target.sin_addr);
    const int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (descriptor < 0) {
        return errno;
    }
    const int error =
        call(descriptor, reinterpret_cast<const sockaddr*>(&target), sizeof target) == 0 ? 0 : errno;
    close(descriptor);
    return error;
}

} // namespace

Result<MetricsEndpoint> MetricsEndpoint::open(const Address& address) {
    try {
        // The timeout frees the thread of a scraper that connects and then says nothing.
        auto exposer = std::make_unique<prometheus::Exposer>(std::vector<std::string>{
            "listening_ports", to_string(address), "num_threads", "4", "request_timeout_ms", "2000"});
        Address bound = address;
        bound.port = static_cast<uint16_t>(exposer->GetListeningPorts().at(0));
        return MetricsEndpoint(std::move(exposer), bound);
    } catch (const std::exception&) {
        // The exception does not say why, so ask the kernel again.
        const int error = probe(bind, address);
        return fail("cannot serve metrics on {}: {} (set metrics.listen to another address, or to \"off\")",
                    to_string(address), error != 0 ? std::strerror(error) : "the HTTP server did not start");
    }
}

void MetricsEndpoint::serve(const std::shared_ptr<prometheus::Collectable>& source) {
    exposer_->RegisterCollectable(source);
}

MetricsEndpoint::MetricsEndpoint(std::unique_ptr<prometheus::Exposer> exposer, const Address& address)
    : exposer_(std::move(exposer)), address_(address) {}
MetricsEndpoint::MetricsEndpoint(MetricsEndpoint&&) noexcept = default;

MetricsEndpoint::~MetricsEndpoint() {
    if (!exposer_) {
        return;
    }
    // The server's thread sees that it should stop only when its two-second poll returns. A connection ends
    // the poll, so that a restart does not keep players waiting.
    const auto stopped = std::async(std::launch::async, [this] { exposer_.reset(); });
    while (stopped.wait_for(std::chrono::milliseconds(10)) != std::future_status::ready) {
        probe(connect, address_);
    }
}

} // namespace lpl
