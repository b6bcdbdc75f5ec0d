#pragma once

#include "daemon/config/settings_reader.hpp"
#include "daemon/telemetry/log.hpp"
#include "sim/scene_edits/diff.hpp"
#include "sim/scene_edits/level_change.hpp"

namespace lpl {

/// What `world.scene` offers to a saved world. A world follows only a file, so both are null for a built-in
/// scene and for a file that cannot be used.
struct OfferedScene {
    std::shared_ptr<const LevelChange> level{};
    std::shared_ptr<SceneOffer> scene{};
};

/// `loaded` must have the world's storage keys. Unlike take_scene(), this leaves the scene in `loaded`.
[[nodiscard]] OfferedScene read_offered_scene(const LoadedSettings& loaded, Log& log);

/// What a start would log about the scene, for a new world or a saved one.
[[nodiscard]] std::vector<std::string> scene_warnings(const LoadedSettings& loaded);

/// Logs what becomes of the saved level, and gives `offered` if that differs from it.
[[nodiscard]] std::shared_ptr<const LevelChange> choose_level(const Level& saved,
                                                              std::shared_ptr<const LevelChange> offered,
                                                              const LoadedSettings& loaded, Log& log);

} // namespace lpl
