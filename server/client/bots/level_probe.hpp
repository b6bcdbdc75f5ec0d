#pragma once

// What a bot can find out about the level from the tiles that its client holds.

#include "lpl/client.h"

#include <array>

namespace lpl {

/// In metres.
using Place = std::array<double, 3>;

/// Whether the line from one place to the other crosses a triangle. It must be under 1,000 m long.
[[nodiscard]] bool crosses_level(const lpl_client* client, const Place& from, const Place& to);

/// Whether a body dropped at `place` would land: on the ground plane, or within 100 m on a triangle or on a
/// static or kinematic box.
[[nodiscard]] bool has_floor_under(const lpl_client* client, const Place& place);

} // namespace lpl
