#pragma once

#include "core/check.hpp"
#include "core/containers/reservation.hpp"
#include "proto/messages/welcome.h"
#include "world/chunks/chunk.hpp"

namespace lpl {

/// One copy, for all clients, of the shared columns of each entity that someone has seen, with a version that
/// rises when one of them changes. A client's view holds only that version, so it needs no copy of its own.
///
/// Columns are compared once the world has recorded a change to the entity. Those that a game's systems write
/// are also compared each time, so that they need not say what they wrote.
class FieldStore {
public:
    /// In changed_since(): the slot holds another entity.
    static constexpr uint64_t new_entity = uint64_t{1} << 63;

    /// Where the shared columns of one chunk lie.
    class Source {
        friend class FieldStore;
        const Chunk* chunk_;
        /// By field. Null where the chunk lacks the column's group.
        std::array<const std::byte*, LPL_MAX_FIELDS> columns_;
        /// A bit for each field that is compared each time.
        uint64_t watched_;
    };

    [[nodiscard]] static Result<FieldStore> create(const Schema& schema, uint32_t slot_limit);

    [[nodiscard]] uint32_t field_count() const { return static_cast<uint32_t>(fields_.size()); }
    /// A bit for each field that only an entity's owner gets.
    [[nodiscard]] uint64_t owner_fields() const { return owner_fields_; }
    void describe(lpl_welcome& welcome) const;

    [[nodiscard]] Source source(const Chunk& chunk) const;
    void prefetch(uint32_t slot) const { __builtin_prefetch(&states_[slot]); }
    void note_changed(uint32_t slot) { states_[slot].compared = false; }
    /// Brings the copy of one entity up to date, and returns its version. Threads may do different slots at
    /// once.
    [[nodiscard]] uint32_t refresh(const Source& source, uint32_t row, uint32_t slot) {
        if (!states_[slot].compared || (source.watched_ != 0 && watched_differ(source, row, slot)))
            [[unlikely]] {
            take_changes(source, row, slot);
        }
        // The world must have reported that the slot holds another entity.
        LPL_ASSERT(head(slot).id == (*source.chunk_)[column::id][row]);
        return version(slot);
    }

    // The slot must have been refreshed since the world last changed.
    [[nodiscard]] uint32_t version(uint32_t slot) const { return states_[slot].version; }
    [[nodiscard]] EntityId id(uint32_t slot) const { return head(slot).id; }
    /// A bit for each field that has changed since that version. Versions wrap.
    [[nodiscard]] uint64_t changed_since(uint32_t slot, uint32_t version) const;
    /// As it is on the wire.
    [[nodiscard]] uint64_t code(uint32_t slot, uint32_t field) const;

private:
    /// The start of a record. The columns' bytes follow.
    struct Head {
        EntityId id;
        uint32_t fine_position;
        bool has_exact_rotation;
    };

    /// Apart from the records, since for most entities in most ticks nothing else is read.
    struct State {
        uint32_t version;
        bool compared;
    };

    struct Field {
        ColumnSpec spec;
        uint32_t offset = 0;
    };

    [[nodiscard]] std::byte* record(uint32_t slot) const {
        return records_.data() + size_t{slot} * record_bytes_;
    }
    [[nodiscard]] Head& head(uint32_t slot) const { return *reinterpret_cast<Head*>(record(slot)); }
    /// The version of each field's last change, and then that of the last new entity.
    [[nodiscard]] uint32_t* changed_in(uint32_t slot) const {
        return reinterpret_cast<uint32_t*>(changed_in_.data()) + size_t{slot} * (fields_.size() + 1);
    }
    [[nodiscard]] bool watched_differ(const Source& source, uint32_t row, uint32_t slot) const;
    void take_changes(const Source& source, uint32_t row, uint32_t slot);

    std::vector<Field> fields_;
    uint64_t owner_fields_ = 0;
    size_t record_bytes_ = 0;
    ReservedArray<State> states_;
    Reservation records_;
    Reservation changed_in_;
};

} // namespace lpl
