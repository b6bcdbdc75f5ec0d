#pragma once

#include "daemon/telemetry/log.hpp"
#include "plugin_host/call_tracking.hpp"

namespace lpl {

/// A line that goes straight to standard error and to `log.file`, for when the process may end before the
/// log's thread has had its turn. It takes no lock and allocates nothing, so a signal handler may use it.
class DirectLine {
public:
    /// Call it once, before any line and any thread.
    static void set_up();
    /// Lines also go to this file from now on, if it is not empty.
    static void copy_to(const std::string& file);
    /// Standard error, and the file or -1.
    [[nodiscard]] static std::array<int, 2> descriptors();

    /// What finds no room is cut off.
    DirectLine& operator<<(std::string_view text);
    DirectLine& operator<<(uint64_t number) { return add_number(number, 10, 1); }
    /// Such as "plugin 'ctf' in 'ctf.on_leave', in tick 7, for player 3, entity 9".
    DirectLine& operator<<(const RunningCall& call);
    DirectLine& add_number(uint64_t number, int base, size_t least_digits);

    /// Writes the line in the log's format. It waits only a moment for a reader that is stuck.
    void write(LogLevel level) const;

private:
    std::array<char, 1024> text_{};
    size_t size_ = 0;
};

} // namespace lpl
