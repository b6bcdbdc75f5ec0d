#pragma once

#include "level/level.hpp"
#include "proto/geometry/cooked_level.h"

namespace lpl {

/// The header's spawn points point into the level, which must outlive it.
[[nodiscard]] lpl_cooked_header cooked_header(const Level& level);

} // namespace lpl
