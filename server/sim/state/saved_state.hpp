#pragma once

#include "core/bytes.hpp"
#include "level/level.hpp"
#include "world/chunks/rows.hpp"

#include <map>

namespace lpl {

/// Rises whenever some state and frame give another next state than before. A journal is replayed only by the
/// version that wrote it.
inline constexpr uint32_t simulation_version = 2;

/// No world gets this old, and its ids would reach the provisional ids of spawns.
inline constexpr Tick tick_limit = Tick{1} << 38;

/// The state is its entities and these sections, each of which is saved whole. Stores hold the numbers.
/// state/table.cpp declares the sections, and one that no other file mentions needs no name here.
enum class Section : uint16_t {
    scenery,
    relations,
    players,
    events,
    rewind,
    tiers,
    timers,
    tables,
    pages,
    starts,
    level,
    scene,
    /// The first of `offline_player_sections`.
    offline_players = 256,
};

inline constexpr size_t offline_player_sections = 256;
inline constexpr size_t section_bound =
    static_cast<size_t>(Section::offline_players) + offline_player_sections;

struct SectionView {
    Section section;
    ByteView bytes;
};

/// All of a simulation's state after a tick, but for what lies in pages.
struct SavedState {
    Tick tick = 0;
    std::vector<Rows> rows;
    /// A section that is missing counts as empty.
    std::map<Section, Bytes> sections;
    /// The level whose hash Section::level holds.
    std::shared_ptr<const Level> level = Level::flat();
};

/// The hash of the level that a state with these sections has.
[[nodiscard]] inline uint64_t level_named_by(const std::map<Section, Bytes>& sections) {
    const auto found = sections.find(Section::level);
    return found != sections.end() ? ByteReader(found->second).get<uint64_t>() : 0;
}

} // namespace lpl
