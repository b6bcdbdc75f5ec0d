#pragma once

#include "daemon/run/process/signals.hpp"
#include "store/store.hpp"

namespace lpl {

/// Shows on standard error how far long work is. Work that is done within a second shows nothing.
class FractionLine {
public:
    FractionLine();
    FractionLine(const FractionLine&) = delete;
    FractionLine& operator=(const FractionLine&) = delete;
    ~FractionLine();

    /// Whether it is time for another line.
    [[nodiscard]] bool is_due() const;
    void show(std::string_view line);

    /// For work that is told in shares from 0 to 1, and has nothing to tidy up.
    [[nodiscard]] std::function<void(std::string_view work, double fraction)> progress();

private:
    bool on_terminal_;
    bool shown_ = false;
    uint64_t next_line_ns_;
};

/// The same for work that is counted, which it ends on SIGINT or SIGTERM so that it can tidy up. Make it
/// before any thread starts.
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
