#pragma once

#include "core/containers/bitset.hpp"
#include "core/containers/index_table.hpp"
#include "core/containers/reservation.hpp"
#include "core/ids.hpp"

namespace lpl {

/// Maps persistent ids to slots, and slots to rows. Only a flush changes it. Slots are reused, and have no
/// generation: whoever keeps a slot keeps the id too, and ids are never reused.
class Registry {
public:
    struct Record {
        EntityId id;
        /// `no_index` between a spawn and its arrival in a chunk.
        uint32_t chunk;
        uint32_t row;
    };

    explicit Registry(uint32_t limit) : slots_(limit), limit_(limit) {}
    [[nodiscard]] Result<> reserve();

    [[nodiscard]] uint32_t size() const { return slots_.size(); }
    [[nodiscard]] bool full() const { return slots_.full(); }
    /// All slots in use are below this.
    [[nodiscard]] uint32_t slot_bound() const { return slots_.high_water(); }

    /// `no_index` if no entity has the id.
    [[nodiscard]] uint32_t slot_of(EntityId id) const {
        return by_id_.find(static_cast<uint64_t>(id), KeyOf{this});
    }
    /// `slot` may be any number, even one past slot_bound().
    [[nodiscard]] bool in_use(uint32_t slot) const { return slots_.in_use(slot); }

    [[nodiscard]] const Record& operator[](uint32_t slot) const { return records_[slot]; }
    [[nodiscard]] Record& operator[](uint32_t slot) { return records_[slot]; }

    /// A ghost is a copy of an entity that another node of a mesh owns. A new entity is not a ghost.
    [[nodiscard]] bool is_ghost(uint32_t slot) const { return ghost_count_ != 0 && ghosts_.contains(slot); }
    [[nodiscard]] uint32_t ghost_count() const { return ghost_count_; }
    [[nodiscard]] const Bitset& ghosts() const { return ghosts_; }
    void set_ghost(uint32_t slot, bool ghost);

    /// The id must be new, and the registry not full.
    uint32_t add(EntityId id);
    void remove(uint32_t slot);

    [[nodiscard]] size_t memory_bytes() const;

private:
    struct KeyOf {
        const Registry* registry;
        uint64_t operator()(uint32_t slot) const {
            return static_cast<uint64_t>(registry->records_[slot].id);
        }
    };

    IndexAllocator slots_;
    uint32_t limit_;
    ReservedArray<Record> records_;
    IndexTable by_id_;
    Bitset ghosts_;
    uint32_t ghost_count_ = 0;
};

} // namespace lpl
