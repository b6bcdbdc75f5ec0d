#pragma once

#include "core/error.hpp"
#include "daemon/config/log_settings.hpp"

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace lpl {

/// Hands lines to a writer thread through a bounded queue. When the reader is stuck the oldest lines are
/// dropped and counted, so no call here waits for it. Control characters in a line are escaped.
class Log {
public:
    static constexpr size_t queue_lines = 1024;

    [[nodiscard]] static Result<Log> open(const LogSettings& settings);
    Log(Log&&) noexcept;
    /// Writes what is queued, but gives up on a stuck reader after a second.
    ~Log();

    template <class... Args>
    void debug(fmt::format_string<const Args&...> format, const Args&... args) {
        write(LogLevel::debug, format, fmt::make_format_args(args...));
    }
    template <class... Args>
    void info(fmt::format_string<const Args&...> format, const Args&... args) {
        write(LogLevel::info, format, fmt::make_format_args(args...));
    }
    template <class... Args>
    void warning(fmt::format_string<const Args&...> format, const Args&... args) {
        write(LogLevel::warning, format, fmt::make_format_args(args...));
    }

    template <class... Args>
    void at(LogLevel level, fmt::format_string<const Args&...> format, const Args&... args) {
        write(level, format, fmt::make_format_args(args...));
    }

    void set_level(LogLevel level);

    /// Whether standard error is a terminal that can redraw a line.
    [[nodiscard]] bool has_terminal() const;
    /// On a terminal, replaces the line that stays below the log. Elsewhere it is one more line on
    /// standard error. The level does not filter it.
    void status(std::string_view text);

    [[nodiscard]] uint64_t dropped_lines() const;

private:
    struct State;
    explicit Log(std::unique_ptr<State> state);
    void write(LogLevel level, fmt::string_view format, fmt::format_args args);

    std::unique_ptr<State> state_;
};

} // namespace lpl
