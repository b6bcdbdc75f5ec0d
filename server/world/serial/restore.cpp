// Entities that leave and enter the world as they are, with no command and no effect on the others.

#include "core/check.hpp"
#include "world/flush.hpp"
#include "world/serial/entity_bundle.hpp"

namespace lpl {

bool World::restore(std::span<const ChunkCoord> emptied, std::span<const Rows* const> rows) {
    flush_->forget_ids();
    return flush_->restore(emptied, rows);
}

void World::take_out(std::span<const EntityId> ids) {
    notify_observers(&FlushObserver::before_flush);
    flush_->take_out(ids);
    chunks_.trim();
    notify_observers(&FlushObserver::after_flush);
}

EntityBundle World::copy_out(std::span<const EntityId> ids) const {
    std::vector<EntityId> sorted(ids.begin(), ids.end());
    std::ranges::sort(sorted);
    EntityBundle bundle;
    std::vector<EntityView> entities;
    entities.reserve(ids.size());
    for (const EntityId id : sorted) {
        entities.push_back(find(id));
        LPL_ASSERT(entities.back().chunk != nullptr);
        if (const Attachment* link = relations_.attachment_of(id);
            link != nullptr && std::ranges::binary_search(sorted, link->parent)) {
            bundle.relations.attach(id, *link);
        }
        if (const std::string_view name = relations_.name_of(id); !name.empty()) {
            bundle.relations.rename(id, *Name::from(name));
        }
    }
    std::ranges::sort(entities, {},
                      [](EntityView entity) { return std::pair(entity.chunk->index(), entity.row); });
    for (size_t first = 0, end = 0; first < entities.size(); first = end) {
        const Chunk& chunk = *entities[first].chunk;
        if (bundle.rows.empty() || bundle.rows.back().chunk().coord() != chunk.coord()) {
            bundle.rows.emplace_back().reset(schema_, chunk.coord(), chunk.origin());
        }
        while (end < entities.size() && entities[end].chunk == &chunk &&
               entities[end].row == entities[first].row + (end - first)) {
            ++end;
        }
        bundle.rows.back().append(chunk, entities[first].row, entities[end - 1].row + 1);
    }
    for (Rows& rows : bundle.rows) {
        for (uint32_t row = 0; row < rows.size(); ++row) {
            const EntityRow entity{&rows.chunk(), row};
            if (uint32_t& traits = entity[column::traits];
                (traits & (trait::attached | trait::parent)) != 0) {
                traits = (traits & ~(trait::attached | trait::parent)) |
                         link_traits(bundle.relations, entity[column::id]);
            }
        }
    }
    return bundle;
}

bool World::put_back(const EntityBundle& bundle, Tick tick) {
    if (bundle.size() > settings_.max_entities - entity_count()) {
        return false;
    }
    std::vector<const Rows*> all;
    std::vector<EntityId> added;
    added.reserve(bundle.size());
    for (const Rows& rows : bundle.rows) {
        if (std::ranges::any_of(std::span(rows.chunk()[column::id], rows.size()),
                                [&](EntityId id) { return id >= id_for(tick, 0) || find(id); })) {
            return false;
        }
        all.push_back(&rows);
        std::ranges::copy(std::span(rows.chunk()[column::id], rows.size()), std::back_inserter(added));
    }
    LPL_CHECK(flush_->restore({}, all));
    relations_.add(bundle.relations);
    notify_observers(&FlushObserver::after_insert, std::span<const EntityId>(added));
    return true;
}

// A copy from this process most likely names the right slot, which saves the look-up.
uint32_t Flush::slot_of(const Chunk& copy, uint32_t row) const {
    const Registry& registry = world_.registry_;
    const uint32_t slot = copy[column::slot][row];
    const EntityId id = copy[column::id][row];
    return slot < registry.slot_bound() && registry[slot].id == id ? slot : registry.slot_of(id);
}

bool Flush::restore(std::span<const ChunkCoord> emptied, std::span<const Rows* const> rows) {
    prepare();
    for (size_t index = 0; index < rows.size() && !emptied.empty(); ++index) {
        for (uint32_t row = 0; row < rows[index]->size(); ++row) {
            if (const uint32_t slot = slot_of(rows[index]->chunk(), row); slot != no_index) {
                placed_slots_.insert(slot);
            }
        }
    }
    for (const ChunkCoord coord : emptied) {
        if (Chunk* chunk = world_.find_chunk(coord)) {
            empty(*chunk);
        }
    }
    placed_slots_.clear();
    const bool fits = std::ranges::all_of(
        rows, [&](const Rows* some) { return some->size() == 0 || put_in(some->chunk()); });
    disturbed_.clear();
    LPL_ASSERT(!fits || changed_chunks_agree_with_registry());
    LPL_ASSERT(!fits || has_one_row_per_entity());
    review_chunks();
    return fits;
}

// The entities in `placed_slots_` keep their slots, and have no row for now.
void Flush::empty(Chunk& chunk) {
    for (const uint32_t slot : std::span(chunk[column::slot], chunk.size())) {
        world_.unlist(slot);
        if (placed_slots_.contains(slot)) {
            world_.registry_[slot].chunk = no_index;
        } else {
            world_.note_changed_slot(slot);
            world_.registry_.remove(slot);
        }
    }
    ChunkPool::remove_all(chunk);
    changed_chunks_.insert(chunk.index());
}

bool Flush::put_in(const Chunk& copy) {
    Registry& registry = world_.registry_;
    if (registry.full() && slot_of(copy, 0) == no_index) {
        return false;
    }
    Chunk& chunk = world_.chunks_[chunk_for(copy.origin())];
    changed_chunks_.insert(chunk.index());
    world_.note_rewritten_chunk(chunk.index());
    const uint32_t first = chunk.size();
    world_.chunks_.append(chunk, copy);
    // A row changes places only with earlier ones, so each is still where it was put when its turn comes.
    for (uint32_t row = first; row < chunk.size(); ++row) {
        const EntityRow entity{&chunk, row};
        uint32_t slot = slot_of(copy, row - first);
        if (slot == no_index ? registry.full() : registry[slot].chunk != no_index) {
            return false;
        }
        slot = slot == no_index ? registry.add(entity[column::id]) : slot;
        entity[column::slot] = slot;
        registry[slot].chunk = chunk.index();
        registry[slot].row = row;
        if ((entity[column::traits] & trait::character) != 0) {
            world_.add_group(chunk, ColumnGroup::displacement);
        }
        world_.note_changed_slot(slot);
        reindex(slot);
        world_.chunks_.move_to(chunk, row, partition_for(entity));
    }
    return true;
}

void Flush::unrelate(EntityView entity) {
    if ((entity[column::traits] & trait::attached) != 0) {
        world_.relations_.detach(entity[column::id]);
    }
    world_.relations_.rename(entity[column::id], {});
}

void Flush::drop(EntityView entity) {
    const uint32_t slot = entity[column::slot];
    world_.note_changed_slot(slot);
    departures_.push_back({entity.chunk->index(), entity.row});
    world_.unlist(slot);
    world_.registry_.remove(slot);
}

void Flush::take_out(std::span<const EntityId> ids) {
    prepare();
    for (const EntityId id : ids) {
        const EntityRow entity = row_of(id);
        unrelate(entity);
        drop(entity);
    }
    move_rows();
    // Only whole families leave, so no child is left linked to a parent that is gone.
    LPL_ASSERT(
        std::ranges::all_of(ids, [&](EntityId id) { return link_traits(world_.relations_, id) == 0; }));
    LPL_ASSERT(changed_chunks_agree_with_registry());
    LPL_ASSERT(has_one_row_per_entity());
    review_chunks();
}

} // namespace lpl
