#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <thread>

namespace lpl {

class Metrics;

// These do nothing unless systemd has started the daemon with Type=notify. They may wait for it, so they are
// not for a tick.
/// Each call gives the start another ten minutes.
void tell_service_starting(std::string_view status);
/// Extends the time that systemd allows for the stop. Its watchdog must still be fed meanwhile.
void tell_service_draining(uint32_t seconds);

/// Says that the daemon is ready once the loop has turned, and keeps its status line. It feeds the watchdog
/// only if a turn has finished since it last did, and is a thread of its own so that no tick waits for
/// systemd.
class ServiceWatch {
public:
    explicit ServiceWatch(std::shared_ptr<const Metrics> metrics);

    /// For after the last tick. The watchdog is given as long as saving may take.
    void end();

private:
    std::jthread thread_;
};

} // namespace lpl
