#pragma once

#include "daemon/log.hpp"
#include "daemon/settings_reader.hpp"
#include "sim/level_change.hpp"

namespace lpl {

/// The level that `world.scene` offers to a saved world. A world loses its level only to another that a file
/// describes, so this is null for a built-in scene, a file that cannot be used, and one with no level. The
/// settings keep their scene.
[[nodiscard]] std::shared_ptr<const LevelChange> read_scene_level(const LoadedSettings& loaded, Log& log);

/// What a start would log about the scene, for a new world or a saved one.
[[nodiscard]] std::vector<std::string> scene_warnings(const LoadedSettings& loaded);

/// Logs what becomes of the saved level, and gives `offered` if that differs from it.
[[nodiscard]] std::shared_ptr<const LevelChange> choose_level(const Level& saved,
                                                              std::shared_ptr<const LevelChange> offered,
                                                              const LoadedSettings& loaded, Log& log);

} // namespace lpl
