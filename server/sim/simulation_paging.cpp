// Which entities leave memory with their tile, and how they come back. docs/storage.md has the rules.

#include "sim/simulation.hpp"

#include "world/parcel.hpp"

namespace lpl {
namespace {

// These act or show far from their centres, or are a player's.
constexpr uint32_t staying_traits =
    trait::kinematic | trait::character | trait::always_visible | trait::large;

// A child further than this outside its root's tile may be in someone's sight.
constexpr int64_t child_reach = metres(16);

} // namespace

// Lists the entity and all below it, and says whether they may leave.
bool Simulation::list_family(EntityView entity, const Box& bounds, std::vector<EntityId>& ids) const {
    const EntityId id = entity[column::id];
    const Relations& relations = world_->relations();
    if ((entity[column::traits] & staying_traits) != 0 ||
        !bounds.meets({entity.position(), entity.position()}) || touching_.contains(entity[column::slot]) ||
        !relations.name_of(id).empty() || timers_.any_for(id)) {
        return false;
    }
    ids.push_back(id);
    if ((entity[column::traits] & trait::parent) == 0) {
        return true;
    }
    for (EntityId child = relations.first_child(id); child != EntityId::none;
         child = relations.next_sibling(child)) {
        if (!list_family(world_->find(child), bounds, ids)) {
            return false;
        }
    }
    return true;
}

std::vector<EntityId> Simulation::pageable(TierMap::TileCoord tile) {
    touching_.clear();
    events_.list_touching(*world_, touching_);
    ChunksUnderCells chunks;
    chunks.add(*world_, tile, ~TierMap::Cells{0});
    std::vector<EntityId> ids;
    for (const Chunk* chunk : chunks.all()) {
        for (uint32_t row = chunk->begin(Partition::dormant); row < chunk->size(); ++row) {
            const EntityView entity{chunk, row};
            const uint32_t traits = entity[column::traits];
            const size_t before = ids.size();
            if ((traits & trait::attached) == 0 && (traits & (trait::fixed | trait::hibernated)) != 0 &&
                TierMap::tile_at(entity.position()) == tile &&
                !list_family(entity, tile.box().grown(child_reach), ids)) {
                ids.resize(before);
            }
        }
    }
    return ids;
}

std::optional<Page> Simulation::page_out(TierMap::TileCoord tile) {
    if (!tiers_ || !tile.valid() || pages_.find(tile) != nullptr || tiers_->reaches(tile)) {
        return std::nullopt;
    }
    const std::vector<EntityId> ids = pageable(tile);
    if (ids.empty()) {
        return std::nullopt;
    }
    Page page{tile, tick_, std::make_shared<Parcel>(world_->copy_out(ids))};
    rewind_.before_flush();
    world_->take_out(ids);
    rewind_.after_flush();
    pages_.note_out(page, page.parcel->size(), page.parcel->hash(world_->schema()));
    return page;
}

void Simulation::page_in(const Page& page) {
    const Pages::Entry* entry = pages_.find(page.tile);
    if (entry == nullptr || entry->tick != page.tick) {
        return;
    }
    if (page.parcel) {
        if (!world_->put_back(*page.parcel, tick_)) {
            return;
        }
        rewind_.adopt(*page.parcel);
        note_return(*page.parcel, page.tick);
        note_return_to_scene(*page.parcel, page.tick);
    }
    pages_.note_in(page);
    pages_.moves().in.push_back({page.tile, page.tick});
}

void Simulation::turn_pages() {
    pages_.forget_moves();
    for (const Page& page : frame_->page_ins) {
        page_in(page);
    }
    for (const TierMap::TileCoord tile : frame_->page_outs) {
        // A store names a page by its tile and a tick, in which it has either come or gone.
        if (std::ranges::find(pages_.moves().in, tile, &Page::tile) == pages_.moves().in.end()) {
            if (std::optional<Page> page = page_out(tile)) {
                pages_.moves().out.push_back(std::move(*page));
            }
        }
    }
}

} // namespace lpl
