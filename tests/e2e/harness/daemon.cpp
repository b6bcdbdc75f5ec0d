#include "e2e/harness/daemon.hpp"

#include "core/net/address.hpp"
#include "e2e/harness/loopback_socket.hpp"

#include <catch2/catch.hpp>

#include <cmath>
#include <csignal>
#include <sstream>

namespace lpl::test {

Arguments serve_arguments(const Arguments& settings, const Arguments& flags) {
    Arguments all = {"net.listen=127.0.0.1:0", "metrics.listen=127.0.0.1:0", "world.bodies=0",
                     "sim.threads=2",
                     // A sanitizer or an emulator is overload enough.
                     "overload.enabled=false"};
    all.insert(all.end(), settings.begin(), settings.end());
    Arguments arguments = lplserverd(flags);
    for (const std::string& setting : all) {
        arguments.insert(arguments.end(), {"--set", setting});
    }
    return arguments;
}

std::string word_after(std::string_view text, std::string_view lead) {
    const size_t found = text.find(lead);
    const std::string_view rest = found == std::string_view::npos ? "" : text.substr(found + lead.size());
    const size_t end = rest.find_first_of(" ,\n");
    return end == std::string_view::npos ? "" : std::string(rest.substr(0, end));
}

Daemon::Daemon(const Arguments& settings, const Arguments& flags)
    : process_(serve_arguments(settings, flags)) {
    const bool settled = eventually([&] {
        const bool running = process_.running();
        address_ = word_after(log(), "listening on ");
        return !address_.empty() || !running;
    });
    INFO(log());
    REQUIRE((settled && !address_.empty()));
}

Daemon::~Daemon() {
    process_.signal(SIGTERM);
    const int status = process_.wait();
    INFO(log());
    CHECK(status == 0);
}

uint16_t Daemon::port() const {
    return parse_address(address_).value().port;
}

uint16_t Daemon::metrics_port() const {
    const std::string url = word_after(log(), "metrics at http://");
    return parse_address(url.substr(0, url.find('/'))).value().port;
}

std::string Daemon::scrape() const {
    return http_get(metrics_port(), "/metrics");
}

double Daemon::metric(std::string_view name) const {
    std::optional<double> sum;
    std::istringstream lines(scrape());
    for (std::string line; std::getline(lines, line);) {
        if (line.starts_with(name) && (line[name.size()] == ' ' || line[name.size()] == '{')) {
            sum = sum.value_or(0) + std::stod(line.substr(line.rfind(' ')));
        }
    }
    return sum.value_or(NAN);
}

} // namespace lpl::test
