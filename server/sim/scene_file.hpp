#pragma once

// The format is in docs/scenes.md. Nothing in the step calls this, so a program that only simulates needs no
// TOML parser.

#include "sim/scene.hpp"

namespace lpl {

inline constexpr int64_t scene_format = 1;
inline constexpr size_t max_scene_file_bytes = size_t{16} << 20;

/// Each error reads "FILE:LINE: what", and they come in the order of the file.
using SceneResult = std::expected<Scene, std::vector<Error>>;

/// `text` is what read_text_file() gives. Of the settings it uses the seed, the limit on entities and the
/// size of an avatar.
[[nodiscard]] SceneResult parse_scene(std::string_view text, std::string_view file_name,
                                      const SimulationSettings& settings);

} // namespace lpl
