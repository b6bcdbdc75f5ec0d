#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace lpl {

enum class LogLevel : uint8_t { debug, info, warning, error };
inline constexpr std::array<std::string_view, 4> log_level_names = {"debug", "info", "warning", "error"};

struct LogSettings {
    LogLevel level = LogLevel::info;
    std::string file; ///< Empty for standard error.
};

} // namespace lpl
