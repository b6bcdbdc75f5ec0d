#pragma once

// A level is stored once, under its hash, in parts. Part 0 says how many there are. It is written last and
// erased first, so a level that has it is whole.

#include "level/level.hpp"
#include "store/records/blob.hpp"

#include <deque>

namespace lpl {

/// The level's records, in the order in which they must be written. The flat level has none.
[[nodiscard]] std::deque<Record> to_records(const Level& level);
/// Says that the world has the level from this tick on. It goes before the level, and keeps it in the store.
[[nodiscard]] inline Record level_use(Tick tick, uint64_t hash) {
    return {{RecordKind::level_use, tick, hash}};
}

/// Whether the store has the level. No part of the level is read.
[[nodiscard]] Result<bool> has_level(Store& store, uint64_t hash);
/// Whether each part is there and intact. It decodes none.
[[nodiscard]] Result<> check_level(Store& store, uint64_t hash);
/// Writes the level, unless the store has it.
[[nodiscard]] Result<> write_level(Store& store, const Level& level);
/// Writes the level again if the store's copy is damaged.
[[nodiscard]] Result<> mend_level(Store& store, const Level& level, const StoreLog& log);

/// Gives `known`, and reads nothing, if that level has the hash.
[[nodiscard]] Result<std::shared_ptr<const Level>>
read_level(Store& store, uint64_t hash, const std::shared_ptr<const Level>& known = Level::flat());

/// The uses that hold in any tick from `first` to `last`.
[[nodiscard]] Result<std::vector<Listed>> list_level_uses(Store& store, Tick first, Tick last);

} // namespace lpl
