#pragma once

#include "core/bytes.hpp"
#include "sim/game/sorted_keys.hpp"
#include "world/chunks/id_map.hpp"

#include <optional>
#include <string>
#include <vector>

namespace lpl {

enum class Update : uint8_t { add, min, max, set, erase };

/// A game's world-wide state: named maps from integers to integers.
class Tables {
public:
    /// A table is an index into `names`, which are storage keys. The limit is on the entries of all together.
    Tables(std::span<const std::string> names, uint32_t limit);

    /// Whether the update adds no entry past the limit. Whoever takes updates from a game asks this.
    [[nodiscard]] bool has_room_for(uint32_t table, uint64_t key, Update how) const {
        return size_ < limit_ || how == Update::erase || find(table, key).has_value();
    }
    void count_refused(uint64_t count) { refused_ += count; }

    /// A missing entry is made with the value, also past the limit.
    void update(uint32_t table, uint64_t key, Update how, int64_t value);
    /// As update(), but undo_to() can take the update back.
    void update_provisionally(uint32_t table, uint64_t key, Update how, int64_t value);
    /// How many provisional updates there are.
    [[nodiscard]] size_t undo_mark() const { return undo_.size(); }
    void undo_to(size_t mark);

    [[nodiscard]] std::optional<int64_t> find(uint32_t table, uint64_t key) const;
    /// Visits the keys from `first` up, for as long as `visit` returns true.
    void walk(uint32_t table, uint64_t first, FunctionRef<bool(uint64_t)> visit) const {
        tables_[table].keys.walk(first, visit);
    }
    /// In rising order.
    [[nodiscard]] std::vector<uint64_t> keys(uint32_t table) const;

    void save(ByteWriter& out) const;
    /// Matches tables by storage key, and drops a table that is no longer declared. The limit refuses nothing
    /// here.
    void restore(ByteReader& in);

    [[nodiscard]] uint32_t size() const { return size_; }
    [[nodiscard]] uint64_t refused() const { return refused_; }
    [[nodiscard]] uint64_t hash() const { return hash_; }
    [[nodiscard]] size_t memory_bytes() const;

private:
    struct Entry {
        /// The entry's key, as the type that IdMap needs.
        EntityId id;
        int64_t value = 0;
    };

    struct Table {
        std::string name;
        uint64_t salt;
        IdMap<Entry> entries{};
        SortedKeys keys{};
    };

    struct Undo {
        uint32_t table;
        bool existed;
        uint64_t key;
        int64_t value;
    };

    void apply(uint32_t table, uint64_t key, Update how, int64_t value);

    std::vector<Table> tables_;
    Scratch<Undo> undo_;
    uint32_t limit_;
    uint32_t size_ = 0;
    uint64_t refused_ = 0;
    uint64_t hash_ = 0;
};

} // namespace lpl
