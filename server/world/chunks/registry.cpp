#include "world/chunks/registry.hpp"

#include "core/check.hpp"

namespace lpl {

Result<> Registry::reserve() {
    return records_.reserve(limit_);
}

uint32_t Registry::add(EntityId id) {
    const uint32_t slot = slots_.acquire();
    records_[slot] = {id, no_index, 0};
    by_id_.insert(slot, KeyOf{this});
    ghosts_.reserve(slot + 1);
    return slot;
}

void Registry::set_ghost(uint32_t slot, bool ghost) {
    LPL_ASSERT(in_use(slot));
    if (ghost) {
        ghost_count_ += ghosts_.insert(slot) ? 1 : 0;
    } else if (is_ghost(slot)) {
        ghosts_.erase(slot);
        --ghost_count_;
    }
}

void Registry::remove(uint32_t slot) {
    set_ghost(slot, false);
    by_id_.erase(static_cast<uint64_t>(records_[slot].id), KeyOf{this});
    records_[slot] = {EntityId::none, no_index, 0};
    LPL_ASSERT(ghost_count_ < size());
    slots_.release(slot);
}

size_t Registry::memory_bytes() const {
    return slot_bound() * sizeof(Record) + slots_.memory_bytes() + by_id_.memory_bytes() +
           ghosts_.memory_bytes();
}

} // namespace lpl
