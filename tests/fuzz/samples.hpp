#pragma once

// Well-formed messages, from the real writers, for seeds to start from.

#include "fuzz.hpp"
#include "proto/messages/welcome.h"

namespace lpl::fuzz {

inline constexpr uint32_t sample_field_count = LPL_BUILT_IN_FIELDS + 4;
inline constexpr const char* sample_server = "127.0.0.1:7777";

/// It lists text, an array, and the tables "scores" of numbers and "titles" of bytes.
[[nodiscard]] Bytes sample_welcome(bool spectator);
/// A whole section. The avatar has handle 0 and id 1, with a crate, a wall and a step after it.
[[nodiscard]] Bytes sample_snapshot(uint64_t tick, bool spawns);
/// Whole value, table and part sections, in an order that a client takes after the spawns above.
[[nodiscard]] std::vector<Bytes> sample_data_sections();
/// One whole section of each other type, with the close last.
[[nodiscard]] std::vector<Bytes> sample_sections();
/// The body of a fragment that holds one whole message.
[[nodiscard]] Bytes sample_fragment(uint16_t number, uint8_t kind, View message);
[[nodiscard]] Bytes encode_tile(const lpl_tile& tile);
/// The encoding of the tile (0, 0), with a floor at y = 0 and a wall, or with hills, or with both.
[[nodiscard]] Bytes sample_tile(bool with_mesh, bool with_terrain);
/// It has one such tile.
[[nodiscard]] Bytes sample_cooked_level();
[[nodiscard]] lpl_netcode_private sample_grant(uint64_t player);

} // namespace lpl::fuzz
