#pragma once

// How a store takes part in the ticks. The store sets the hooks and tick/timeline.hpp calls them, so neither
// knows the other.

#include "sim/frame.hpp"
#include "sim/paging/pages.hpp"
#include "sim/players/player_lookup.hpp"

#include <functional>

namespace lpl {

/// What there is to keep of a tick.
struct TickRecord {
    Tick tick = 0;
    const Frame* frame = nullptr;
    PageMoves pages;
    /// The hash of the state after the tick, if StorageHooks::stepped has set it.
    std::optional<uint64_t> hash;
    /// See OfflinePlayers::moves().
    std::vector<OfflinePlayer> players{};
};

/// Where a store takes part. The first four are all set, or none.
struct StorageHooks {
    std::function<void(Frame& frame)> add_to_frame;
    /// After each step, also a resimulated one.
    std::function<void(TickRecord& record)> stepped;
    /// Once for each tick, in order.
    std::function<void(const TickRecord& record)> finalised;
    /// After each tick, and also while paused. It gives the last tick that is durable.
    std::function<Tick(Tick final_tick, bool paused)> between_ticks;
    /// Someone with no avatar looks at this place, which may be anywhere. This hook and those below may be
    /// empty.
    std::function<void(WideVec3 place)> watch{};
    /// Whether the ticks that wait to be written leave no room for another.
    std::function<bool()> is_full{};
    /// See Timeline::look_up().
    std::function<PlayerLookup(PlayerId player)> look_up{};
    /// Before a stop: waits until the final ticks are durable, but not for long.
    std::function<void()> flush{};
};

} // namespace lpl
