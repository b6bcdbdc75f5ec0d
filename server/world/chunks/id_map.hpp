#pragma once

#include "core/containers/index_table.hpp"
#include "core/containers/scratch.hpp"
#include "core/ids.hpp"

namespace lpl {

/// A dense array of records that few entities have, found by their member `id`. Their order means nothing.
template <class Record>
class IdMap {
public:
    [[nodiscard]] std::span<const Record> all() const { return records_; }

    [[nodiscard]] const Record* find(EntityId id) const {
        const uint32_t index = by_id_.find(static_cast<uint64_t>(id), key_of());
        return index == no_index ? nullptr : &records_[index];
    }
    [[nodiscard]] Record* find(EntityId id) { return const_cast<Record*>(std::as_const(*this).find(id)); }

    /// Adds a default record if there is none. Adding, like erase(), may move the other records.
    Record& operator[](EntityId id) {
        if (Record* known = find(id)) {
            return *known;
        }
        records_.push_back({.id = id});
        by_id_.insert(static_cast<uint32_t>(records_.size() - 1), key_of());
        return records_.back();
    }

    /// The record must exist.
    void erase(EntityId id) {
        const uint32_t index = by_id_.find(static_cast<uint64_t>(id), key_of());
        by_id_.erase(static_cast<uint64_t>(id), key_of());
        if (index + 1 != records_.size()) {
            by_id_.erase(static_cast<uint64_t>(records_.back().id), key_of());
            records_[index] = records_.back();
            by_id_.insert(index, key_of());
        }
        records_.resize(records_.size() - 1);
    }

    void clear() {
        records_.clear();
        by_id_.clear();
    }

    [[nodiscard]] size_t memory_bytes() const { return total_memory_bytes(records_, by_id_); }

private:
    [[nodiscard]] auto key_of() const {
        return [this](uint32_t index) { return static_cast<uint64_t>(records_[index].id); };
    }

    Scratch<Record> records_;
    IndexTable by_id_;
};

} // namespace lpl
