#pragma once

#include "proto/messages/motion_events.h"
#include "world/world.hpp"

namespace lpl {

/// Brings `base` up to date with what the entity is attached to, or rides on. On an axis that is not pinned,
/// its offset is that of the last call. Returns for how many ticks the result holds if the entity keeps to
/// its keyframes.
[[nodiscard]] uint32_t follow_base(const World& world, EntityView entity, bool has_jumped, lpl_base& base);

} // namespace lpl
