#pragma once

#include "daemon/signals.hpp"
#include "store/store.hpp"

namespace lpl {

/// Shows on standard error how far long work is, and ends it on SIGINT or SIGTERM so that it can tidy up.
/// Work that is done within a second shows nothing. Make it before any thread starts.
class ProgressLine {
public:
    explicit ProgressLine(std::string_view work);
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;
    ~ProgressLine();

    [[nodiscard]] Progress progress() {
        return [this](uint64_t done, uint64_t total) { return show(done, total); };
    }

private:
    [[nodiscard]] Result<> show(uint64_t done, uint64_t total);

    std::string_view work_;
    StopSignals signals_;
    bool on_terminal_;
    bool shown_ = false;
    uint64_t next_look_ns_ = 0;
    uint64_t next_line_ns_;
};

} // namespace lpl
