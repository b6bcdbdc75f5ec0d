#include "sim/game/tables.hpp"

#include "core/check.hpp"
#include "core/maths/random.hpp"
#include "world/hash.hpp"

#include <numeric>

namespace lpl {
namespace {

int64_t combine(Update how, int64_t before, int64_t value) {
    switch (how) {
    case Update::add:
        return static_cast<int64_t>(static_cast<uint64_t>(before) + static_cast<uint64_t>(value));
    case Update::min:
        return std::min(before, value);
    case Update::max:
        return std::max(before, value);
    default:
        return value;
    }
}

} // namespace

Tables::Tables(std::span<const std::string> names, uint32_t limit) : limit_(limit) {
    for (const std::string& name : names) {
        tables_.push_back({name, hash_text(name)});
    }
}

void Tables::update(uint32_t table, uint64_t key, Update how, int64_t value) {
    // A later undo_to() would overwrite this update.
    LPL_CHECK(undo_.empty());
    apply(table, key, how, value);
}

void Tables::update_provisionally(uint32_t table, uint64_t key, Update how, int64_t value) {
    const std::optional<int64_t> before = find(table, key);
    undo_.push_back({table, before.has_value(), key, before.value_or(0)});
    apply(table, key, how, value);
}

void Tables::undo_to(size_t mark) {
    LPL_ASSERT(mark <= undo_.size());
    for (; undo_.size() > mark; undo_.resize(undo_.size() - 1)) {
        const Undo last = undo_.back();
        apply(last.table, last.key, last.existed ? Update::set : Update::erase, last.value);
    }
}

void Tables::apply(uint32_t table, uint64_t key, Update how, int64_t value) {
    LPL_ASSERT(table < tables_.size());
    Table& own = tables_[table];
    const auto hash_of = [&](int64_t held) {
        return mix64(mix64(own.salt + key) + static_cast<uint64_t>(held));
    };
    if (Entry* entry = own.entries.find(EntityId{key})) {
        hash_ -= hash_of(entry->value);
        if (how == Update::erase) {
            own.entries.erase(EntityId{key});
            own.keys.erase(key);
            --size_;
        } else {
            entry->value = combine(how, entry->value, value);
            hash_ += hash_of(entry->value);
        }
    } else if (how != Update::erase) {
        own.entries[EntityId{key}].value = value;
        own.keys.insert(key);
        hash_ += hash_of(value);
        ++size_;
    }
}

std::vector<uint64_t> Tables::keys(uint32_t table) const {
    std::vector<uint64_t> all;
    walk(table, 0, [&](uint64_t key) {
        all.push_back(key);
        return true;
    });
    return all;
}

std::optional<int64_t> Tables::find(uint32_t table, uint64_t key) const {
    const Entry* entry = tables_[table].entries.find(EntityId{key});
    return entry != nullptr ? std::optional(entry->value) : std::nullopt;
}

void Tables::save(ByteWriter& out) const {
    LPL_CHECK(undo_.empty());
    LPL_ASSERT(size_ ==
               std::accumulate(tables_.begin(), tables_.end(), size_t{0}, [](size_t sum, const Table& table) {
                   return sum + table.entries.all().size();
               }));
    out.number(tables_.size());
    for (const Table& table : tables_) {
        out.list(table.name);
        out.list(table.entries.all());
    }
}

void Tables::restore(ByteReader& in) {
    for (Table& table : tables_) {
        table.entries.clear();
        table.keys.clear();
    }
    size_ = 0;
    hash_ = 0;
    for (size_t tables_left = in.count(2); tables_left != 0; --tables_left) {
        const auto table = std::ranges::find(tables_, in.text(), &Table::name);
        for (size_t left = in.count(sizeof(Entry)); left != 0; --left) {
            if (const auto [key, value] = in.get<Entry>(); table != tables_.end()) {
                update(static_cast<uint32_t>(table - tables_.begin()), static_cast<uint64_t>(key),
                       Update::set, value);
            }
        }
    }
}

size_t Tables::memory_bytes() const {
    size_t bytes = undo_.memory_bytes();
    for (const Table& table : tables_) {
        bytes += total_memory_bytes(table.entries, table.keys);
    }
    return bytes;
}

} // namespace lpl
