#pragma once

// Well-formed messages, from the real writers, for seeds to start from.

#include "fuzz.hpp"
#include "proto/welcome.h"

namespace lpl::fuzz {

inline constexpr uint32_t sample_field_count = LPL_BUILT_IN_FIELDS + 2;
inline constexpr const char* sample_server = "127.0.0.1:7777";

[[nodiscard]] Bytes sample_welcome(bool spectator);
/// A whole section. The avatar has handle 0 and id 1, with a crate, a wall and a step after it.
[[nodiscard]] Bytes sample_snapshot(uint64_t tick, bool spawns);
/// One whole section of each type but the snapshot, with the close last.
[[nodiscard]] std::vector<Bytes> sample_sections();
/// The body of a fragment that holds one whole message.
[[nodiscard]] Bytes sample_fragment(uint16_t number, uint8_t kind, View message);
[[nodiscard]] lpl_netcode_private sample_grant(uint64_t player);

} // namespace lpl::fuzz
