// Brings the ghosts up to date. A node simulates its ghosts too, so most already are, and are only compared.

#include "core/check.hpp"
#include "world/chunks/column_word.hpp"
#include "world/chunks/rows.hpp"
#include "world/flush.hpp"

namespace lpl {

void World::set_ghost(uint32_t slot, bool ghost) {
    if (registry_.is_ghost(slot) != ghost) {
        registry_.set_ghost(slot, ghost);
        ++version_;
        note_changed_chunk(*at(slot).chunk);
    }
}

bool World::mirror(std::span<const ForeignRows> rows, std::span<const uint32_t> kept,
                   const Relations& relations) {
    notify_observers(&FlushObserver::before_mirror);
    if (!flush_->mirror(rows, kept, relations, mirrored_)) {
        return false;
    }
    const std::span<const EntityId> added = mirrored_;
    notify_observers(&FlushObserver::after_mirror, added);
    return true;
}

// Leaves each row's slot in the copy, and overwrites the entities that are in the right chunk.
bool Flush::match(Chunk& copy) {
    const Registry& registry = world_.registry_;
    Chunk* const chunk = world_.find_chunk(copy.coord());
    matches_.clear();
    for (uint32_t row = 0; row < copy.size(); ++row) {
        const uint32_t slot = copy[column::slot][row] = slot_of(copy, row);
        if (slot == no_index) {
            continue;
        }
        if (!registry.is_ghost(slot) || !placed_slots_.insert(slot)) {
            return false;
        }
        if (chunk != nullptr && registry[slot].chunk == chunk->index()) {
            matches_.push_back({row, registry[slot].row});
        }
    }
    if (chunk != nullptr && !matches_.empty()) {
        overwrite(copy, *chunk);
    }
    return true;
}

void Flush::overwrite(const Chunk& copy, Chunk& chunk) {
    const Schema& schema = world_.schema_;
    schema.for_each_column(copy.groups(schema) | chunk.groups(schema), [&](const ColumnSpec& spec) {
        if (!spec.hashed) {
            return;
        }
        world_.add_group(chunk, spec.place.group);
        const std::byte* const from = copy.has(spec.place.group) ? copy.raw(spec.place) : nullptr;
        std::byte* const to = chunk.raw(spec.place);
        with_word(spec.place.bytes, [&]<class Word>(Word) {
            for (const Match rows : matches_) {
                Word value = 0;
                if (from != nullptr) {
                    std::memcpy(&value, from + rows.from * sizeof value, sizeof value);
                }
                if constexpr (std::is_same_v<Word, BlobId>) {
                    value = spec.is_blob && value != 0 ? world_.blobs_.adopt(*copy.blobs(), value) : value;
                }
                if (std::memcmp(to + rows.to * sizeof value, &value, sizeof value) != 0) [[unlikely]] {
                    std::memcpy(to + rows.to * sizeof value, &value, sizeof value);
                    changed_slots_.insert(chunk[column::slot][rows.to]);
                    chunk.clear_filled(spec.place.group);
                }
            }
        });
    });
}

// Plans the arrival of the rows that match() did not overwrite.
bool Flush::bring_in(Chunk& copy, Scratch<EntityId>& added) {
    Registry& registry = world_.registry_;
    const uint32_t chunk = chunk_for(copy.origin());
    for (uint32_t row = 0; row < copy.size(); ++row) {
        uint32_t& slot = copy[column::slot][row];
        if (slot == no_index) {
            const EntityId id = copy[column::id][row];
            if (registry.full() || registry.slot_of(id) != no_index) {
                return false;
            }
            slot = registry.add(id);
            registry.set_ghost(slot, true);
            changed_slots_.reserve(slot + 1);
            added.push_back(id);
        } else if (registry[slot].chunk != chunk) {
            departures_.push_back({registry[slot].chunk, registry[slot].row});
        } else {
            continue;
        }
        changed_slots_.insert(slot);
        arrivals_.push_back({chunk, slot, {}, nullptr, {&copy, row}});
    }
    return true;
}

bool Flush::mirror(std::span<const ForeignRows> rows, std::span<const uint32_t> kept,
                   const Relations& relations, Scratch<EntityId>& added) {
    prepare();
    added.clear();
    const Registry& registry = world_.registry_;
    for (const uint32_t slot : kept) {
        placed_slots_.insert(slot);
    }
    if (world_.relations_.entry_count() != 0) {
        registry.ghosts().for_each([&](uint32_t slot) {
            if (!placed_slots_.contains(slot)) {
                unrelate(world_.at(slot));
            }
        });
    }
    if (!std::ranges::all_of(rows, [&](const ForeignRows& some) { return match(some.rows->chunk()); })) {
        return false;
    }
    registry.ghosts().for_each([&](uint32_t slot) {
        if (!placed_slots_.contains(slot)) {
            drop(world_.at(slot));
        }
    });
    placed_slots_.clear();
    if (!std::ranges::all_of(rows,
                             [&](const ForeignRows& some) { return bring_in(some.rows->chunk(), added); })) {
        return false;
    }
    move_rows();
    for (const auto [some, handed_over] : rows) {
        for (const uint32_t slot : std::span(some->chunk()[column::slot], handed_over ? some->size() : 0)) {
            world_.registry_.set_ghost(slot, false);
            changed_slots_.insert(slot);
        }
    }
    changed_slots_.for_each([&](uint32_t slot) { reindex(slot); });
    disturbed_.clear();
    settle_rows();
    LPL_ASSERT(changed_chunks_agree_with_registry());
    LPL_ASSERT(has_one_row_per_entity());
    review_chunks();
    world_.relations_.add(relations);
    return true;
}

} // namespace lpl
