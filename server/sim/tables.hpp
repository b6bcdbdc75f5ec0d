#pragma once

#include "core/bytes.hpp"
#include "world/id_map.hpp"

#include <optional>
#include <string>
#include <vector>

namespace lpl {

enum class Update : uint8_t { add, min, max, set, erase };

/// A game's world-wide state: named maps from integers to integers.
class Tables {
public:
    /// A table is an index into `names`. The limit is on the entries of all together.
    Tables(std::span<const std::string> names, uint32_t limit);

    /// A missing entry is made with the value. At the limit that is refused, and counted.
    void update(uint32_t table, uint64_t key, Update how, int64_t value);
    /// Call after updates, before keys().
    void settle();

    [[nodiscard]] std::optional<int64_t> find(uint32_t table, uint64_t key) const;
    /// In rising order.
    [[nodiscard]] std::span<const uint64_t> keys(uint32_t table) const { return tables_[table].keys; }

    void save(ByteWriter& out) const;
    /// By name. A table that there no longer is, is dropped. The limit refuses nothing here.
    void restore(ByteReader& in);

    [[nodiscard]] uint32_t size() const { return size_; }
    [[nodiscard]] uint64_t refused() const { return refused_; }
    [[nodiscard]] uint64_t hash() const { return hash_; }
    [[nodiscard]] size_t memory_bytes() const;

private:
    struct Entry {
        /// The key.
        EntityId id;
        int64_t value = 0;
    };

    struct Table {
        std::string name;
        uint64_t salt;
        IdMap<Entry> entries{};
        Scratch<uint64_t> keys{};
        /// Since the last settle().
        Scratch<uint64_t> added{};
        Scratch<uint64_t> erased{};
    };

    std::vector<Table> tables_;
    Scratch<uint64_t> merged_;
    uint32_t limit_;
    uint32_t size_ = 0;
    uint64_t refused_ = 0;
    uint64_t hash_ = 0;
};

} // namespace lpl
