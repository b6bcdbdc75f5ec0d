#include "daemon/run/sources/scene_level.hpp"

#include "daemon/run/preflight/preflight.hpp"
#include "sim/scene_edits/level_history.hpp"

namespace lpl {
namespace {

bool is_built_in_scene(const std::string& name) {
    return std::ranges::find(scene_names, name) != scene_names.end();
}

OfferedScene offer_of(const Scene& scene, const LoadedSettings& loaded) {
    return {LevelChange::to(scene.level, scene.spawn_areas),
            std::make_shared<SceneOffer>(SceneOffer::of(scene, loaded.settings.simulation))};
}

/// Reads the scene as for a new world. The limit on entities is lifted, since the bodies will not be made.
std::optional<Scene> read_scene_anew(const LoadedSettings& loaded, std::vector<std::string>& warnings) {
    LoadedSettings anew = loaded;
    anew.settings.storage.folder.clear();
    anew.settings.simulation.world.max_entities = WorldSettings::most_entities;
    SettingsResult read = load_scene(std::move(anew));
    if (!read) {
        warnings = {"the saved world stays as it is, since its scene cannot be read: " +
                    read.error().front().message};
        return std::nullopt;
    }
    warnings = std::move(read->scene_hints);
    return std::move(read->scene);
}

} // namespace

OfferedScene read_offered_scene(const LoadedSettings& loaded, Log& log) {
    if (is_built_in_scene(loaded.settings.simulation.scene.name)) {
        return {};
    }
    if (loaded.scene) {
        return offer_of(*loaded.scene, loaded);
    }
    std::vector<std::string> warnings;
    const std::optional<Scene> scene = read_scene_anew(loaded, warnings);
    for (const std::string& warning : warnings) {
        log.warning("{}", warning);
    }
    return scene ? offer_of(*scene, loaded) : OfferedScene();
}

std::vector<std::string> scene_warnings(const LoadedSettings& loaded) {
    std::vector<std::string> warnings = loaded.scene_hints;
    if (!loaded.scene && !is_built_in_scene(loaded.settings.simulation.scene.name)) {
        read_scene_anew(loaded, warnings);
    }
    return warnings;
}

std::shared_ptr<const LevelChange> choose_level(const Level& saved,
                                                std::shared_ptr<const LevelChange> offered,
                                                const LoadedSettings& loaded, Log& log) {
    const std::string& name = loaded.settings.simulation.scene.name;
    if (!offered && saved.hash() != 0) {
        log.info("scene {} gives no other level, so the world has its saved level {:016x}", name,
                 saved.hash());
    }
    if (!offered || offered->hash == saved.hash()) {
        return nullptr;
    }
    log.info("the world takes the level {:016x} of scene {} in place of {:016x}, with {} changed tiles",
             offered->hash, name, saved.hash(), count_changed_tiles(saved, *offered->level));
    return offered;
}

} // namespace lpl
