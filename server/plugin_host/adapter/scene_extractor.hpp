#pragma once

#include "plugin_host/adapter/picture.hpp"
#include "plugin_host/adapter/picture_level.hpp"
#include "plugin_host/setup/declarations.hpp"
#include "sim/players/players.hpp"
#include "world/sight.hpp"

namespace lpl {

/// Copies a sphere of the world into a picture, with every field of the game's. The level is shared.
class SceneExtractor {
public:
    /// The references must outlive it, and the declarations its pictures too.
    SceneExtractor(const World& world, const Players& players, const Declarations& declarations,
                   uint32_t max_entities);

    /// Where there are too many entities, the nearest are kept. `contents` has the `LPL_CONTENT_` flags.
    /// What is hidden from the player of `avatar` is left out. With no avatar, nothing is.
    void extract(Picture& picture, WideVec3 centre, int64_t radius, EntityId avatar, uint32_t contents);
    /// Nothing unless `avatar` is a player's.
    [[nodiscard]] std::optional<Viewer> viewer_of(EntityId avatar) const;

private:
    struct Column {
        ColumnPlace place;
        lpl_type type;
    };

    struct Found {
        uint64_t distance_squared;
        EntityId id;
        EntityView entity;
    };

    struct NearChunk {
        uint64_t distance_squared;
        const Chunk* chunk;
    };

    /// Lists the chunks that reach into `sight`, the nearest to `centre` first.
    void list_chunks(WideVec3 centre, const Box& sight);
    /// Gives the squared distance of the farthest that is kept, if there were enough to drop any.
    uint64_t keep_nearest();
    void find(WideVec3 centre, int64_t radius, uint32_t hidden_traits, const std::optional<Viewer>& viewer);

    const World& world_;
    const Players& players_;
    uint32_t max_entities_;
    std::vector<lpl_field> fields_;
    std::vector<Column> columns_;
    std::shared_ptr<const PictureLevel> level_;
    Scratch<NearChunk> chunks_;
    Scratch<Found> found_;
};

} // namespace lpl
