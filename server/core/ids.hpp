#pragma once

#include <cstdint>

namespace lpl {

using Tick = uint64_t;

/// Names an entity for good: it is never reused, and is the same on any thread or host count.
enum class EntityId : uint64_t { none = 0 };

/// The client id of a player's connect token. The step knows this, never a session.
enum class PlayerId : uint64_t {};

} // namespace lpl
