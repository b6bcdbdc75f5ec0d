#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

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

    /// A callback for work that reports a fraction from 0 to 1, and has nothing to tidy up at a signal.
    [[nodiscard]] std::function<void(std::string_view work, double fraction)> progress();

private:
    bool on_terminal_;
    bool shown_ = false;
    uint64_t next_line_ns_;
};

} // namespace lpl
