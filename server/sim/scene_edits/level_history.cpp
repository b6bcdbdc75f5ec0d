#include "sim/scene_edits/level_history.hpp"

#include "core/check.hpp"
#include "core/maths/random.hpp"

#include <algorithm>

namespace lpl {
namespace {

// Calls visit(x, z, the tile that was there or null).
template <class Visit>
void for_each_changed_tile(const Level& before, const Level& after, Visit visit) {
    for (const lpl_tile* old : before.tiles()) {
        if (const lpl_tile* now = after.find_tile(old->x, old->z); now == nullptr || now->hash != old->hash) {
            visit(old->x, old->z, old);
        }
    }
    for (const lpl_tile* now : after.tiles()) {
        if (before.find_tile(now->x, now->z) == nullptr) {
            visit(now->x, now->z, nullptr);
        }
    }
}

int64_t terrain_bottom_of(const lpl_tile* tile) {
    if (tile == nullptr || tile->patch_count == 0) {
        return LPL_LEVEL_BOTTOM;
    }
    return std::ranges::min(std::span(lpl_tile_patches(tile), tile->patch_count), {}, &lpl_patch::min_y)
        .min_y;
}

} // namespace

size_t count_changed_tiles(const Level& before, const Level& after) {
    size_t count = 0;
    for_each_changed_tile(before, after, [&](int32_t, int32_t, const lpl_tile*) { ++count; });
    return count;
}

void LevelHistory::note_change(const Level& before, const Level& after, Tick tick) {
    // Tick 0 stands for never.
    LPL_ASSERT(tick != 0);
    for_each_changed_tile(before, after, [&](int32_t x, int32_t z, const lpl_tile* old) {
        entries_.push_back({x, z, tick, terrain_bottom_of(old)});
    });
    // The newest of each tile comes first, and so stays.
    std::ranges::sort(entries_, {}, [](const Entry& entry) { return std::pair(entry.key(), ~entry.tick); });
    entries_.erase(std::ranges::unique(entries_, {}, &Entry::key).begin(), entries_.end());
    ground_tick_ = before.floor() != after.floor() ? tick : ground_tick_;
    latest_tick_ = tick;
    summarise();
}

const LevelHistory::Entry* LevelHistory::find(int64_t x, int64_t z) const {
    const std::pair key(static_cast<int32_t>(z), static_cast<int32_t>(x));
    const auto found = std::ranges::lower_bound(entries_, key, {}, &Entry::key);
    return found != entries_.end() && found->key() == key ? &*found : nullptr;
}

bool LevelHistory::changed_since(Tick tick, const Box& box) const {
    if (!changed_since(tick)) {
        return false;
    }
    for (int64_t z = box.min.z >> LPL_TILE_SHIFT; z <= box.max.z >> LPL_TILE_SHIFT; ++z) {
        for (int64_t x = box.min.x >> LPL_TILE_SHIFT; x <= box.max.x >> LPL_TILE_SHIFT; ++x) {
            if (const Entry* entry = find(x, z); entry != nullptr && entry->tick >= tick) {
                return true;
            }
        }
    }
    return ground_tick_ != 0 && ground_tick_ >= tick;
}

bool LevelHistory::was_underground(WideVec3 place) const {
    const Entry* entry = find(place.x >> LPL_TILE_SHIFT, place.z >> LPL_TILE_SHIFT);
    return entry == nullptr || place.y < entry->terrain_bottom;
}

void LevelHistory::summarise() {
    hash_ = mix64(mix64(latest_tick_) + ground_tick_);
    for (const Entry& entry : entries_) {
        const uint64_t place =
            uint64_t{static_cast<uint32_t>(entry.x)} << 32 | static_cast<uint32_t>(entry.z);
        hash_ += mix64(mix64(mix64(place) + entry.tick) + static_cast<uint64_t>(entry.terrain_bottom));
    }
}

void LevelHistory::save(ByteWriter& out) const {
    if (latest_tick_ != 0) {
        out.put(latest_tick_, ground_tick_);
        out.list(entries_);
    }
}

void LevelHistory::restore(ByteReader& in) {
    *this = {};
    if (in.at_end()) {
        return;
    }
    latest_tick_ = in.get<Tick>();
    ground_tick_ = in.get<Tick>();
    in.list(entries_);
    in.require(latest_tick_ != 0 &&
               std::ranges::adjacent_find(entries_, std::greater_equal{}, &Entry::key) == entries_.end());
    summarise();
}

} // namespace lpl
