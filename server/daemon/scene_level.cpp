#include "daemon/scene_level.hpp"

#include "daemon/preflight.hpp"
#include "sim/level_history.hpp"

namespace lpl {
namespace {

bool is_built_in_scene(const std::string& name) {
    return std::ranges::find(scene_names, name) != scene_names.end();
}

std::shared_ptr<const LevelChange> level_in(const Scene& scene) {
    return scene.level->hash() != 0 ? LevelChange::to(scene.level, scene.spawn_areas) : nullptr;
}

} // namespace

std::shared_ptr<const LevelChange> read_scene_level(const LoadedSettings& loaded, Log& log) {
    const std::string& name = loaded.settings.simulation.scene.name;
    if (is_built_in_scene(name)) {
        return nullptr;
    }
    if (loaded.scene) {
        return level_in(*loaded.scene);
    }
    // As for a new world, and with room for bodies that will not be made.
    LoadedSettings anew = loaded;
    anew.settings.storage.folder.clear();
    anew.settings.simulation.world.max_entities = WorldSettings::most_entities;
    const SettingsResult read = load_scene(std::move(anew));
    if (!read) {
        log.warning("the saved world keeps its level, since its scene cannot be read: {}",
                    read.error().front().message);
        return nullptr;
    }
    return read->scene ? level_in(*read->scene) : nullptr;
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
