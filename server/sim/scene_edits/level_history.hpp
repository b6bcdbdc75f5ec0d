#pragma once

#include "core/ids.hpp"
#include "level/level.hpp"

namespace lpl {

/// When each tile of the level last changed. A body that was out of the world meanwhile, in a page or with an
/// offline player, is looked at on its return only if the level changed where it is.
class LevelHistory {
public:
    void note_change(const Level& before, const Level& after, Tick tick);

    /// Whether the ground plane or any tile changed in that tick or later.
    [[nodiscard]] bool changed_since(Tick tick) const { return latest_tick_ != 0 && latest_tick_ >= tick; }
    /// The same for the ground plane and the tiles under a box.
    [[nodiscard]] bool changed_since(Tick tick, const Box& box) const;
    /// Whether the place was under all the terrain of its tile before that tile's latest change.
    [[nodiscard]] bool was_underground(WideVec3 place) const;

    void save(ByteWriter& out) const;
    /// No bytes mean that the level has never changed.
    void restore(ByteReader& in);
    /// It is 0 until the first change.
    [[nodiscard]] uint64_t hash() const { return hash_; }

private:
    struct Entry {
        int32_t x;
        int32_t z;
        Tick tick;
        /// The lowest point of the terrain that the tile had, or LPL_LEVEL_BOTTOM if it had none.
        int64_t terrain_bottom;

        [[nodiscard]] std::pair<int32_t, int32_t> key() const { return {z, x}; }
    };

    [[nodiscard]] const Entry* find(int64_t x, int64_t z) const;
    void summarise();

    /// By z, and then by x.
    std::vector<Entry> entries_;
    /// The latest ticks in which the ground plane changed, and in which anything did. 0 means never.
    Tick ground_tick_ = 0;
    Tick latest_tick_ = 0;
    uint64_t hash_ = 0;
};

/// The tiles that only one of the two levels has, or that they have with different content.
[[nodiscard]] size_t count_changed_tiles(const Level& before, const Level& after);

} // namespace lpl
