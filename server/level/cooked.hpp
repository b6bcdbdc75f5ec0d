#pragma once

#include "level/level.hpp"
#include "proto/geometry/cooked_level.h"

namespace lpl {

/// It points into the level.
[[nodiscard]] lpl_cooked_header cooked_header(const Level& level);

} // namespace lpl
