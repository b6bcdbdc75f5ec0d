#include "sim/paging/paging.hpp"

#include "core/check.hpp"
#include "world/query/placement.hpp"
#include "world/query/search.hpp"
#include "world/serial/entity_bundle.hpp"

namespace lpl {
namespace {

// Entities with these traits stay in memory: they act or show far from their centres, or are a player's.
constexpr uint32_t staying_traits =
    trait::kinematic | trait::character | trait::always_visible | trait::large;

// A child further than this outside its root's tile may be in someone's sight.
constexpr int64_t child_range = metres(16);

// A body rests on what is this near to its underside.
constexpr int32_t footing_depth = 2 * skin;

// Pages lie beyond the active radius, and so beyond the usual view, but not beyond every view distance. A
// hibernated body is not sent at any distance.
bool is_seen_from_afar(EntityView entity) {
    return entity.value(column::view_distance) != 0 && (entity[column::traits] & trait::hibernated) == 0;
}

Box sheet_under(EntityView body) {
    Box sheet = body.box();
    sheet.max.y = sheet.min.y;
    sheet.min.y -= footing_depth;
    return sheet;
}

// A platform runs everywhere, and would leave without a rider that is paged out. Whatever lies on the rider
// falls when it returns.
bool lies_on_platform(const World& world, EntityView body) {
    bool found = false;
    const Box sheet = sheet_under(body);
    world.resting().for_each_near(RestingIndex::Kind::other, sheet, [&](uint32_t slot) {
        const EntityView other = world.at(slot);
        found |= (other[column::traits] & (trait::kinematic | trait::trigger)) == trait::kinematic &&
                 other.bounds().meets(sheet);
    });
    return found;
}

// Nothing could wake a sleeper in a page when its support was taken away.
bool has_lost_support(const World& world, const Pages& pages, EntityView body) {
    if ((body[column::motion] & motion::asleep) == 0 || (body[column::traits] & trait::weightless) != 0 ||
        is_obstructed(world, body.position() - WideVec3{0, footing_depth, 0}, body.half_size(),
                      body[column::layers])) {
        return false;
    }
    const Box sheet = sheet_under(body);
    // Its support may be in a neighbour's page.
    const Box near = sheet.grown(PagedTiles::overhang);
    bool found = false;
    for (const int64_t x : {near.min.x, near.max.x}) {
        for (const int64_t z : {near.min.z, near.max.z}) {
            found |= pages.find(TierMap::tile_at({x, 0, z})) != nullptr;
        }
    }
    if (!found) {
        for_each_body_meeting(world, sheet, {.ignore = body[column::id]},
                              [&](EntityId, const Box& other, PackedQuat rotation) {
                                  found |= rotation.turns() || other.max.y <= sheet.max.y + footing_depth;
                              });
    }
    return !found;
}

bool may_leave(const World& world, EntityView root, TierMap::TileCoord tile, bool with_statics) {
    const uint32_t traits = root[column::traits];
    if ((traits & trait::attached) != 0 || TierMap::tile_at(root.position()) != tile) {
        return false;
    }
    if ((traits & trait::fixed) == 0) {
        return (traits & trait::hibernated) != 0 && !lies_on_platform(world, root);
    }
    const Box sealed = tile.box().grown(PagedTiles::overhang);
    return with_statics && sealed.joined(root.bounds()) == sealed;
}

} // namespace

// Lists the entity and its descendants, and says whether all of them may leave.
bool Paging::list_family(EntityView entity, const Box& bounds, std::vector<EntityId>& ids) const {
    const EntityId id = entity[column::id];
    const Relations& relations = world_.relations();
    if ((entity[column::traits] & staying_traits) != 0 || is_seen_from_afar(entity) ||
        !bounds.meets({entity.position(), entity.position()}) || touching_.contains(entity[column::slot]) ||
        !relations.name_of(id).empty() || state_.timers.any_for(id)) {
        return false;
    }
    ids.push_back(id);
    if ((entity[column::traits] & trait::parent) == 0) {
        return true;
    }
    for (EntityId child = relations.first_child(id); child != EntityId::none;
         child = relations.next_sibling(child)) {
        if (!list_family(world_.find(child), bounds, ids)) {
            return false;
        }
    }
    return true;
}

std::vector<EntityId> Paging::pageable(TierMap::TileCoord tile, bool with_statics) {
    touching_.clear();
    state_.events.list_touching(world_, touching_);
    ChunksUnderCells chunks;
    chunks.add(world_, tile, ~TierMap::Cells{0});
    std::vector<EntityId> ids;
    for (const Chunk* chunk : chunks.all()) {
        for (uint32_t row = chunk->begin(Partition::dormant); row < chunk->size(); ++row) {
            const EntityView entity{chunk, row};
            const size_t before = ids.size();
            if (may_leave(world_, entity, tile, with_statics) &&
                !list_family(entity, tile.box().grown(child_range), ids)) {
                ids.resize(before);
            }
        }
    }
    return ids;
}

uint64_t Paging::static_count() const {
    return uint64_t{world_.resting().static_count()} + world_.rotated().size();
}

// Static boxes that have stayed can leave only if their tile's page comes back first, which takes the room
// that is short.
bool Paging::statics_must_leave(TierMap::TileCoord tile) const {
    const Pages::Entry* const page = state_.pages.find(tile);
    const uint32_t most = state_.settings.world.max_entities;
    const bool have_stayed = page != nullptr && page->statics_stayed != 0;
    return static_count() > (have_stayed ? Pages::crowded_at(most) : Pages::room_for_statics(most));
}

void Paging::page_out_scene(uint32_t max_entities, FunctionRef<void(const Page&)> save_page) {
    std::map<uint64_t, TierMap::TileCoord> tiles;
    world_.for_each_chunk([&](const Chunk& chunk) {
        for (uint32_t row = 0; row < chunk.size(); ++row) {
            const TierMap::TileCoord tile = TierMap::tile_at(chunk.position(row));
            tiles.emplace(tile.key(), tile);
        }
    });
    std::erase_if(tiles,
                  [&](const auto& tile) { return !state_.tiers || state_.tiers->reaches(tile.second); });
    uint64_t staying = world_.entity_count();
    for (const auto& [key, tile] : tiles) {
        staying -= pageable(tile, false).size();
    }
    for (const auto& [key, tile] : tiles) {
        const bool with_statics = staying > Pages::room_for_statics(max_entities);
        staying -= with_statics ? pageable(tile, true).size() - pageable(tile, false).size() : 0;
        if (const std::optional<Page> page = page_out(tile, with_statics)) {
            save_page(*page);
        }
    }
}

std::optional<Page> Paging::page_out(TierMap::TileCoord tile, bool with_statics) {
    if (!state_.tiers || !tile.valid() || state_.pages.find(tile) != nullptr || state_.tiers->reaches(tile)) {
        return std::nullopt;
    }
    const std::vector<EntityId> ids = pageable(tile, with_statics);
    if (ids.empty()) {
        return std::nullopt;
    }
    const bool is_sealed = with_statics && std::ranges::any_of(ids, [&](EntityId id) {
                               return (world_.find(id)[column::traits] & trait::fixed) != 0;
                           });
    Page page{tile, state_.tick, std::make_shared<EntityBundle>(world_.copy_out(ids))};
    world_.take_out(ids);
    // Each entity is now in the page, and only there.
    LPL_CHECK(page.bundle->size() == ids.size());
    LPL_ASSERT(std::ranges::none_of(ids, [&](EntityId id) { return !!world_.find(id); }));
    state_.pages.note_out(page, page.bundle->size(), page.bundle->hash(world_.schema()), !is_sealed);
    world_.paged_tiles().set_sealed({tile.x, tile.z}, is_sealed);
    return page;
}

void Paging::page_in(const Page& page) {
    const Pages::Entry* entry = state_.pages.find(page.tile);
    if (entry == nullptr || entry->tick != page.tick) {
        return;
    }
    if (page.bundle) {
        if (!world_.put_back(*page.bundle, state_.tick)) {
            return;
        }
        placement_.note_return(*page.bundle, page.tick);
        placement_.note_return_to_scene(*page.bundle, page.tick);
    }
    state_.pages.note_in(page);
    world_.paged_tiles().set_sealed({page.tile.x, page.tile.z}, false);
    state_.pages.moves().in.push_back({page.tile, page.tick});
    if (!page.bundle || state_.settings.physics.gravity == 0_fx) {
        return;
    }
    bool has_woken = false;
    for (const Rows& rows : page.bundle->rows) {
        for (uint32_t row = 0; row < rows.size(); ++row) {
            if (const EntityView body{&rows.chunk(), row}; has_lost_support(world_, state_.pages, body)) {
                world_.wake(world_.pool().current_worker(), world_.registry().slot_of(body[column::id]));
                has_woken = true;
            }
        }
    }
    if (has_woken) {
        world_.flush(state_.tick);
    }
}

void Paging::apply(const Frame& frame) {
    state_.pages.forget_moves();
    for (const Page& page : frame.page_ins) {
        page_in(page);
    }
    for (const TierMap::TileCoord tile : frame.page_outs) {
        // A store names a page by its tile and a tick, in which it has either come or gone.
        if (std::ranges::find(state_.pages.moves().in, tile, &Page::tile) == state_.pages.moves().in.end()) {
            if (std::optional<Page> page = page_out(tile, statics_must_leave(tile))) {
                state_.pages.moves().out.push_back(std::move(*page));
            }
        }
    }
}

} // namespace lpl
