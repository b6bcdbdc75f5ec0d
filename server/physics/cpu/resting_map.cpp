#include "physics/cpu/resting_map.hpp"

#include "core/check.hpp"
#include "world/chunks/listed_box.hpp"

namespace lpl {
namespace {

constexpr size_t least_awake_for_each = 16;
constexpr size_t buckets_for_each_awake = 4;

// The bits from `first` to `last`.
uint32_t span_of(int64_t first, int64_t last) {
    return (UINT32_MAX >> (31 - last)) & (UINT32_MAX << first);
}

} // namespace

void RestingMap::build(World& world) {
    size_t awake = 0;
    for (const Chunk* chunk : world.awake_chunks()) {
        awake += chunk->end(Partition::active);
    }
    const RestingIndex& resting = world.resting();
    const size_t marked = resting.size() - resting.static_count();
    usable_ = marked != 0 && awake >= least_awake_for_each * marked && awake >= resting.size() &&
              awake >= resting.bucket_count() / buckets_for_each_awake;
    if (!usable_) {
        return;
    }
    cell_shift_ = world.chunk_shift() - side_bits;
    grids_.resize(world.chunk_index_bound());
    for (const Chunk* chunk : world.awake_chunks()) {
        grids_[chunk->index()] = {};
    }
    resting.for_each([&](uint32_t slot) {
        if (resting.is_static(slot)) {
            return;
        }
        const Box box = listed_box(world.at(slot), world.tick_length());
        const ChunkCoord low = world.chunk_at(box.min);
        const ChunkCoord high = world.chunk_at(box.max);
        if (int64_t{high.x - low.x + 1} * (high.z - low.z + 1) > std::ssize(world.awake_chunks()) + 4) {
            for (const Chunk* chunk : world.awake_chunks()) {
                mark(*chunk, box);
            }
            return;
        }
        for (int32_t z = low.z; z <= high.z; ++z) {
            for (int32_t x = low.x; x <= high.x; ++x) {
                if (const Chunk* chunk = world.find_chunk({x, z});
                    chunk != nullptr && chunk->end(Partition::active) != 0) {
                    mark(*chunk, box);
                }
            }
        }
    });
}

void RestingMap::mark(const Chunk& chunk, const Box& box) {
    const WideVec3 min = box.min - chunk.origin();
    const WideVec3 max = box.max - chunk.origin();
    const int64_t first_x = std::max<int64_t>(min.x >> cell_shift_, 0);
    const int64_t last_x = std::min<int64_t>(max.x >> cell_shift_, side - 1);
    const int64_t last_z = std::min<int64_t>(max.z >> cell_shift_, side - 1);
    for (int64_t z = std::max<int64_t>(min.z >> cell_shift_, 0); z <= last_z && first_x <= last_x; ++z) {
        grids_[chunk.index()][static_cast<size_t>(z)] |= span_of(first_x, last_x);
    }
}

void RestingMap::sift(const Chunk& chunk, const BoxColumns& boxes, uint32_t count,
                      Scratch<uint32_t>& rows) const {
    LPL_ASSERT(usable_);
    const Grid grid = grids_[chunk.index()];
    const int shift = cell_shift_;
    const int32_t* const min_x = boxes.min(axis_x);
    const int32_t* const max_x = boxes.max(axis_x);
    const int32_t* const min_z = boxes.min(axis_z);
    const int32_t* const max_z = boxes.max(axis_z);
    uint32_t* const listed = rows.resize(count);
    size_t size = 0;
    for (uint32_t row = 0; row < count; ++row) {
        const int32_t x0 = min_x[row] >> shift;
        const int32_t x1 = max_x[row] >> shift;
        const int32_t z0 = min_z[row] >> shift;
        const int32_t z1 = max_z[row] >> shift;
        // A box that reaches out of the chunk, or over more than two rows of cells, is listed anyway.
        const auto unsure = static_cast<uint32_t>((x0 | x1 | z0 | z1) >> side_bits | (z1 - z0) >> 1);
        const uint32_t marked =
            (grid[z0 & (side - 1)] | grid[z1 & (side - 1)]) & span_of(x0 & (side - 1), x1 & (side - 1));
        listed[size] = row;
        size += (unsure | marked) != 0 ? 1 : 0;
    }
    rows.resize(size);
}

} // namespace lpl
