#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <thread>

namespace lpl {

class Metrics;

// These do nothing unless systemd has started the daemon with Type=notify. They may wait for it, so they are
// not for a tick.
void tell_service_starting(std::string_view status);
/// It is given that long on top of its usual time to stop.
void tell_service_stopping(uint32_t drain_seconds);

/// Says that the daemon is ready once the loop has turned, and keeps its status line. It feeds the watchdog
/// only if a turn has finished since it last did, and is a thread of its own so that no tick waits for
/// systemd.
class ServiceWatch {
public:
    explicit ServiceWatch(std::shared_ptr<const Metrics> metrics);

private:
    std::jthread thread_;
};

} // namespace lpl
