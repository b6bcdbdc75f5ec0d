#pragma once

#include "world/world.hpp"

namespace lpl {

/// Where a body should be so as not to lie inside a static box: where it is, if that is free, or else the
/// nearest free place that a bounded search finds. Failing that, it is again where it is.
///
/// Only static boxes count, so the answer does not depend on which other bodies were placed first.
[[nodiscard]] WideVec3 free_place_for(const World& world, EntityView body);

} // namespace lpl
