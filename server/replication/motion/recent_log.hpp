#pragma once

#include "core/containers/index_table.hpp"
#include "core/ids.hpp"

namespace lpl {

/// The latest `capacity` entries, by their member `id`. A new one takes the place of the oldest.
template <class Entry>
class RecentLog {
public:
    static constexpr uint32_t capacity = 8192;

    RecentLog() {
        entries_.reserve(capacity);
        index_.reserve(capacity, key_of());
    }

    /// Null if there is none.
    [[nodiscard]] const Entry* find(EntityId id) const {
        const uint32_t found = index_.find(static_cast<uint64_t>(id), key_of());
        return found != no_index ? &entries_[found] : nullptr;
    }
    [[nodiscard]] Entry* find(EntityId id) { return const_cast<Entry*>(std::as_const(*this).find(id)); }

    Entry& find_or_add(EntityId id) {
        if (Entry* const found = find(id)) {
            return *found;
        }
        const uint32_t place = std::exchange(next_, (next_ + 1) % capacity);
        if (place == entries_.size()) {
            entries_.emplace_back();
        } else {
            index_.erase(static_cast<uint64_t>(entries_[place].id), key_of());
            entries_[place] = {};
        }
        entries_[place].id = id;
        index_.insert(place, key_of());
        return entries_[place];
    }

private:
    struct KeyOf {
        const std::vector<Entry>& entries;

        uint64_t operator()(uint32_t index) const { return static_cast<uint64_t>(entries[index].id); }
    };

    [[nodiscard]] KeyOf key_of() const { return {entries_}; }

    std::vector<Entry> entries_;
    IndexTable index_;
    uint32_t next_ = 0;
};

} // namespace lpl
