#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace lpl {

/// A dynamic body that may become one of an avatar's neighbours before its client's interest is next chosen.
struct NearBody {
    static constexpr int32_t step_q16 = 1024;

    uint32_t slot;
    /// In steps, rounded up.
    std::array<uint16_t, 3> half_size;
    bool is_walker;
};

/// The nearest of those.
struct NearBodies {
    static constexpr uint32_t capacity = 24;

    uint32_t count = 0;
    std::array<NearBody, capacity> bodies{};

    [[nodiscard]] std::span<const NearBody> all() const { return std::span(bodies).first(count); }
};

} // namespace lpl
