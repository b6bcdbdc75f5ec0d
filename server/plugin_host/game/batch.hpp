#pragma once

#include "plugin_host/game/call.hpp"
#include "plugin_host/game/scattered_rows.hpp"

namespace lpl {

/// Some rows of one chunk, as dense columns for one call of a system.
///
/// A run of rows is handed over where it lies. Scattered rows are copied out and back, so that a system never
/// tests whether a row is its own. So are the built-in columns that it writes, since the world must hear
/// which rows changed.
class Batch {
public:
    static constexpr uint32_t max_rows = 4096;

    /// With room for systems that use this many fields.
    explicit Batch(size_t slot_count);

    /// Runs the pass's system on `count` rows: those listed, or with no list those from `first`.
    void run(Pass& pass, unsigned worker, Chunk& chunk, uint32_t ticks, uint32_t first, const uint32_t* rows,
             uint32_t count);

    /// The field must be one that the system uses.
    [[nodiscard]] void* column(const Field& field, SystemPlan::Use use);

private:
    struct BoundField {
        const Field* field;
        SystemPlan::Use use;
    };

    [[nodiscard]] uint32_t row(uint32_t index) const {
        return rows_ != nullptr ? rows_[index] : first_ + index;
    }
    [[nodiscard]] std::byte* room(size_t slot) {
        return reinterpret_cast<std::byte*>(&space_[slot * max_rows]);
    }
    /// Turns each provisional id in an entity column into a command that sets the id.
    void defer_provisional_ids(const lpl_call& call, const Field& field, uint64_t* values) const;
    void defer_fixture_rotations(const lpl_call& call, const Field& field, std::byte* values) const;
    void copy_out(ColumnPlace place, std::byte* to) const;
    void copy_back(const Field& field, const std::byte* from, unsigned worker);
    [[nodiscard]] uint64_t digest(const Field& field, const std::byte* values) const;

    Pass* pass_ = nullptr;
    Chunk* chunk_ = nullptr;
    uint32_t first_ = 0;
    const uint32_t* rows_ = nullptr;
    uint32_t count_ = 0;
    /// Only while `rows_` is set.
    ScatteredRows scattered_{max_rows};
    /// A column for each slot, and one for the ids.
    Scratch<uint64_t> space_;
    /// By slot. Null until the system asks.
    std::vector<std::byte*> columns_;
    std::vector<BoundField> bound_fields_;
};

} // namespace lpl
