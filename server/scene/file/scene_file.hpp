#pragma once

// The format is in docs/scenes.md. Nothing in the step calls this, so a program that only simulates needs no
// TOML parser, and no library for models.

#include "level/import/importer.hpp"
#include "scene/scene.hpp"
#include "sim/settings.hpp"

namespace lpl {

inline constexpr int64_t scene_format = 2;
inline constexpr size_t max_scene_file_bytes = size_t{16} << 20;

/// Each error reads "FILE:LINE: what", and they come in the order of the file.
using SceneResult = std::expected<Scene, std::vector<Error>>;

/// What reading a scene learns about its level.
struct LevelReport {
    LevelCounts counts;
    /// What loads, but is unlikely to be meant. Each starts with its file.
    std::vector<std::string> hints;
};

struct SceneOptions {
    import::ImportProgress progress{};
    /// Filled in unless it is null.
    LevelReport* report = nullptr;
    /// For a caller that will not run the scene. A game's components are passed over, and a model alone may
    /// have no triangles.
    bool level_only = false;
};

/// `text` is what read_text_file() gives, and the files that it names are relative to `file_name`. Of the
/// settings it uses the seed, the limit on entities and the size of an avatar.
[[nodiscard]] SceneResult parse_scene(std::string_view text, std::string_view file_name,
                                      const SimulationSettings& settings, const SceneOptions& options = {});

/// Reads a scene file, a model or a cooked level. The outer error is for a file that is of no use as a whole.
[[nodiscard]] Result<SceneResult> read_scene(const std::string& path, const SimulationSettings& settings,
                                             const SceneOptions& options = {});

} // namespace lpl
