#include "sim/paging/pages.hpp"

#include "core/check.hpp"

namespace lpl {
namespace {

uint64_t stamp_of(const Pages::Entry& entry) {
    return mix64(mix64(mix64(entry.tile.key()) + entry.tick * 2 + entry.statics_stayed) + entry.hash);
}

} // namespace

void Pages::add(const Entry& entry) {
    entries_[entry.id] = entry;
    entity_count_ += entry.entities;
    hash_ += entry.hash;
    stamp_ += stamp_of(entry);
}

void Pages::note_out(const Page& page, uint32_t entities, uint64_t hash, bool statics_stayed) {
    LPL_CHECK(find(page.tile) == nullptr);
    add({EntityId{page.tile.key()}, page.tile, page.tick, entities, statics_stayed ? 1U : 0U, hash});
}

void Pages::note_in(const Page& page) {
    const Entry entry = *find(page.tile);
    LPL_ASSERT(entry.tick == page.tick && entry.entities <= entity_count_);
    entries_.erase(entry.id);
    entity_count_ -= entry.entities;
    hash_ -= entry.hash;
    stamp_ -= stamp_of(entry);
}

void Pages::seal_tiles(PagedTiles& tiles) const {
    tiles.unseal_all();
    for (const Entry& page : all()) {
        if (page.statics_stayed == 0) {
            tiles.set_sealed({page.tile.x, page.tile.z}, true);
        }
    }
}

void Pages::restore(ByteReader& in) {
    entries_.clear();
    entity_count_ = hash_ = stamp_ = 0;
    for (size_t left = in.count(sizeof(Entry)); left != 0; --left) {
        if (const auto entry = in.get<Entry>();
            in.require(entry.tile.valid() && entry.statics_stayed <= 1 &&
                       entry.id == EntityId{entry.tile.key()} && find(entry.tile) == nullptr)) {
            add(entry);
        }
    }
}

} // namespace lpl
