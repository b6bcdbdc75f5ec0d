#include "sim/tables.hpp"

#include "core/random.hpp"
#include "world/hash.hpp"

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
    Table& own = tables_[table];
    const auto hash_of = [&](int64_t held) {
        return mix64(mix64(own.salt + key) + static_cast<uint64_t>(held));
    };
    if (Entry* entry = own.entries.find(EntityId{key})) {
        hash_ -= hash_of(entry->value);
        if (how == Update::erase) {
            own.entries.erase(EntityId{key});
            own.erased.push_back(key);
            --size_;
        } else {
            entry->value = combine(how, entry->value, value);
            hash_ += hash_of(entry->value);
        }
    } else if (how != Update::erase && size_ >= limit_) {
        ++refused_;
    } else if (how != Update::erase) {
        own.entries[EntityId{key}].value = value;
        own.added.push_back(key);
        hash_ += hash_of(value);
        ++size_;
    }
}

void Tables::settle() {
    for (Table& table : tables_) {
        if (table.added.empty() && table.erased.empty()) {
            continue;
        }
        std::ranges::sort(table.added);
        uint64_t* const first = merged_.resize(table.keys.size() + table.added.size());
        uint64_t* const last = std::ranges::merge(table.keys, table.added, first).out;
        // A key that came and went several times is in both lists as often, and these count repeats.
        std::ranges::sort(table.erased);
        std::set_difference(first, last, table.erased.begin(), table.erased.end(),
                            table.keys.resize(table.entries.all().size()));
        table.added.clear();
        table.erased.clear();
    }
}

std::optional<int64_t> Tables::find(uint32_t table, uint64_t key) const {
    const Entry* entry = tables_[table].entries.find(EntityId{key});
    return entry != nullptr ? std::optional(entry->value) : std::nullopt;
}

void Tables::save(ByteWriter& out) const {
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
    const uint32_t limit = std::exchange(limit_, UINT32_MAX);
    for (size_t tables_left = in.count(2); tables_left != 0; --tables_left) {
        const auto table = std::ranges::find(tables_, in.text(), &Table::name);
        for (size_t left = in.count(sizeof(Entry)); left != 0; --left) {
            if (const auto [key, value] = in.get<Entry>(); table != tables_.end()) {
                update(static_cast<uint32_t>(table - tables_.begin()), static_cast<uint64_t>(key),
                       Update::set, value);
            }
        }
    }
    limit_ = limit;
    settle();
}

size_t Tables::memory_bytes() const {
    size_t bytes = merged_.memory_bytes();
    for (const Table& table : tables_) {
        bytes += total_memory_bytes(table.entries, table.keys, table.added, table.erased);
    }
    return bytes;
}

} // namespace lpl
