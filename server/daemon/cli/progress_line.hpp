#pragma once

#include "daemon/output/fraction_line.hpp"
#include "daemon/run/process/signals.hpp"
#include "store/store.hpp"

namespace lpl {

/// Shows on standard error how far counted work is. On SIGINT or SIGTERM the callback fails, so that the work
/// can stop and tidy up. Make it before any thread starts.
class ProgressLine {
public:
    explicit ProgressLine(std::string_view work) : work_(work) {}

    [[nodiscard]] Progress progress() {
        return [this](uint64_t done, uint64_t total) { return show(done, total); };
    }

private:
    [[nodiscard]] Result<> show(uint64_t done, uint64_t total);

    std::string_view work_;
    StopSignals signals_;
    FractionLine line_;
    uint64_t next_look_ns_ = 0;
};

} // namespace lpl
