#include "store/writing/chunk_copy.hpp"

#include "core/check.hpp"

#include <cstring>

namespace lpl {
namespace {

// The last three are left out for a chunk that has no forces.
constexpr ColumnPlace moving_columns[] = {
    column::slot,        column::position[0], column::position[1], column::position[2], column::velocity[0],
    column::velocity[1], column::velocity[2], column::motion,      column::drive_x,     column::drive_z,
    column::force[0],    column::force[1],    column::force[2]};

static_assert(std::ranges::all_of(moving_columns,
                                  [](ColumnPlace place) { return place.bytes == sizeof(uint32_t); }));

Rows without_dead_rows(Rows rows, const Schema& schema) {
    const std::span ids(rows.chunk()[column::id], rows.size());
    if (std::ranges::find(ids, EntityId::none) == ids.end()) {
        return rows;
    }
    Rows kept;
    kept.reset(schema, rows.chunk().coord(), rows.chunk().origin());
    kept.reserve(rows.size(), rows.chunk().groups(schema));
    for (uint32_t first = 0, end = 0; first < rows.size(); first = end + 1) {
        end = static_cast<uint32_t>(std::find(ids.begin() + first, ids.end(), EntityId::none) - ids.begin());
        kept.append(rows.chunk(), first, end);
    }
    return kept;
}

} // namespace

void ChunkCopy::take_motion(const Chunk& chunk) {
    const size_t columns =
        std::size(moving_columns) - (chunk.has(ColumnGroup::force) ? 0 : column::force.size());
    moving_rows_ = chunk.begin(Partition::dormant);
    motion_.clear();
    uint32_t* const values = motion_.resize(columns * moving_rows_);
    for (size_t index = 0; index < columns && moving_rows_ != 0; ++index) {
        std::memcpy(values + index * moving_rows_, chunk.raw(moving_columns[index]),
                    moving_rows_ * sizeof *values);
    }
}

Rows ChunkCopy::finish(const Schema& schema, std::vector<uint32_t>& row_of_slot) && {
    Rows whole = without_dead_rows(std::move(rows), schema);
    if (motion_.empty()) {
        return whole;
    }
    const std::span slots(whole.chunk()[column::slot], whole.size());
    row_of_slot.resize(std::max<size_t>(row_of_slot.size(), std::ranges::max(slots) + size_t{1}));
    for (uint32_t row = 0; row < slots.size(); ++row) {
        row_of_slot[slots[row]] = row;
    }
    for (uint32_t& slot : std::span(motion_.data(), moving_rows_)) {
        const uint32_t row = row_of_slot.at(slot);
        LPL_CHECK(row < slots.size() && slots[row] == slot);
        slot = row;
    }
    for (size_t index = 1; index < motion_.size() / moving_rows_; ++index) {
        // Rows that were copied before the chunk had forces have had none since, or they would be newer.
        if (const ColumnPlace place = moving_columns[index]; whole.chunk().has(place.group)) {
            uint32_t* const values = whole.chunk()[Column<uint32_t>{place}];
            for (size_t moving = 0; moving < moving_rows_; ++moving) {
                values[motion_[moving]] = motion_[index * moving_rows_ + moving];
            }
        }
    }
    return whole;
}

} // namespace lpl
