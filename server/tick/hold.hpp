#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

namespace lpl {

/// Why the world makes no tick until the store has caught up: what has no more room to wait in.
enum class Hold : uint8_t { none, reliable_messages, journal };

inline constexpr std::array<std::string_view, 3> hold_names{"none", "reliable_messages", "journal"};

[[nodiscard]] constexpr std::string_view to_string(Hold hold) {
    return hold_names[std::to_underlying(hold)];
}

} // namespace lpl
