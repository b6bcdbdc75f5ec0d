#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace lpl {

/// What an overloaded daemon gives up, in order. Each step includes those before it.
enum class Shedding : uint8_t { nothing, joins, background, snapshots };

[[nodiscard]] constexpr std::string_view to_string(Shedding shedding) {
    return std::array{"nothing", "joins", "background", "snapshots"}[static_cast<size_t>(shedding)];
}

} // namespace lpl
