#pragma once

#include "core/check.hpp"
#include "core/maths/box_solid.hpp"
#include "world/chunks/schema.hpp"
#include "world/chunks/traits.hpp"

#include <cstddef>

namespace lpl {

/// Which square column of the world a chunk is. Each part is within +-2^20.
struct ChunkCoord {
    int32_t x = 0;
    int32_t z = 0;

    friend constexpr bool operator==(ChunkCoord, ChunkCoord) = default;
};

constexpr WideVec3 origin_of(ChunkCoord coord, int chunk_shift) {
    const int64_t side = int64_t{1} << chunk_shift;
    return {coord.x * side, 0, coord.z * side};
}

/// Interleaves the bits of x and z, so that chunks that are near each other have keys that mostly are.
constexpr uint64_t morton_key(ChunkCoord coord) {
    const auto spread = [](int32_t part) {
        uint64_t bits = static_cast<uint32_t>(part) + (1U << 20);
        bits = (bits | bits << 16) & 0x0000ffff0000ffff;
        bits = (bits | bits << 8) & 0x00ff00ff00ff00ff;
        bits = (bits | bits << 4) & 0x0f0f0f0f0f0f0f0f;
        bits = (bits | bits << 2) & 0x3333333333333333;
        return (bits | bits << 1) & 0x5555555555555555;
    };
    return spread(coord.x) | spread(coord.z) << 1;
}

/// A chunk's rows are sorted into these runs, so a system walks only the rows that it has work for.
enum class Partition : uint8_t {
    active,     ///< Dynamic and awake: the solver's.
    kinematic,  ///< Kinematic and moving.
    background, ///< Dynamic and awake, in the background tier.
    dormant,    ///< Static, asleep, attached or hibernated.
};

inline constexpr size_t partition_count = 4;

/// The entities whose centres lie in one square column of the world, as one array for each column.
///
/// Arrays start on a cache line and are padded to a whole number of 16 rows. Rows move only in a flush.
/// Of a double-buffered column, the two buffers differ only in the active and kinematic rows.
class Chunk {
public:
    static constexpr uint32_t row_granule = 16;

    [[nodiscard]] ChunkCoord coord() const { return coord_; }
    /// The chunk's place in the pool: small, and reused once the chunk is gone.
    [[nodiscard]] uint32_t index() const { return index_; }
    /// The corner that positions count from. Its y is 0.
    [[nodiscard]] WideVec3 origin() const { return {origin_x_, 0, origin_z_}; }
    /// Rises whenever the chunk may have changed, and never repeats, even for a new chunk in its place.
    [[nodiscard]] uint64_t version() const { return version_; }

    [[nodiscard]] uint32_t size() const { return ends_.back(); }
    [[nodiscard]] uint32_t begin(Partition part) const {
        return part == Partition::active ? 0 : ends_[static_cast<size_t>(part) - 1];
    }
    [[nodiscard]] uint32_t end(Partition part) const { return ends_[static_cast<size_t>(part)]; }

    [[nodiscard]] bool has(ColumnGroup group) const { return blocks_[static_cast<size_t>(group)] != nullptr; }
    /// A bit for each column group that the chunk has.
    [[nodiscard]] uint64_t groups(const Schema& schema) const {
        uint64_t bits = 0;
        for (size_t group = 0; group < schema.group_count(); ++group) {
            bits |= uint64_t{blocks_[group] != nullptr} << group;
        }
        return bits;
    }
    static constexpr uint64_t bit_of(ColumnGroup group) { return uint64_t{1} << static_cast<int>(group); }

    /// Caches that every row has the group's component, so that a system need not test each row. A new row
    /// clears the note. Several workers may set it at the same time.
    [[nodiscard]] bool is_filled(ColumnGroup group) const {
        return (__atomic_load_n(&filled_groups_, __ATOMIC_RELAXED) & bit_of(group)) != 0;
    }
    void set_filled(ColumnGroup group) {
        __atomic_fetch_or(&filled_groups_, bit_of(group), __ATOMIC_RELAXED);
    }
    void clear_filled(ColumnGroup group) { filled_groups_ &= ~bit_of(group); }

    /// The current values. The chunk must have the column's group.
    template <class T>
    [[nodiscard]] const T* operator[](Column<T> column) const {
        return reinterpret_cast<const T*>(bytes(column, front_));
    }
    template <class T>
    [[nodiscard]] T* operator[](Column<T> column) {
        return reinterpret_cast<T*>(bytes(column, front_));
    }
    /// The buffer that the next swap makes current.
    template <class T>
    [[nodiscard]] T* next(Column<T> column) {
        return reinterpret_cast<T*>(bytes(column, front_ ^ 1U));
    }

    /// The current values, for code that is driven by the schema.
    [[nodiscard]] const std::byte* raw(ColumnPlace place) const { return bytes(place, front_); }
    [[nodiscard]] std::byte* raw(ColumnPlace place) { return bytes(place, front_); }

    /// What the ids in the blob columns refer to. It may be null while they are all 0.
    [[nodiscard]] const BlobPool* blobs() const { return blobs_; }
    [[nodiscard]] ByteView blob(BlobId id) const { return id != 0 ? blobs_->get(id) : ByteView(); }

    [[nodiscard]] Vec3 vector(const VectorColumn& axes, uint32_t row) const {
        return {{(*this)[axes[0]][row]}, {(*this)[axes[1]][row]}, {(*this)[axes[2]][row]}};
    }
    void set_vector(const VectorColumn& axes, uint32_t row, Vec3 value) {
        (*this)[axes[0]][row] = value.x.raw;
        (*this)[axes[1]][row] = value.y.raw;
        (*this)[axes[2]][row] = value.z.raw;
    }

    [[nodiscard]] WideVec3 position(uint32_t row) const {
        return origin() + widen(vector(column::position, row));
    }
    [[nodiscard]] Box box(uint32_t row) const {
        return Box::around(position(row), vector(column::half_size, row));
    }

private:
    friend class ChunkPool;
    friend class Rows;

    [[nodiscard]] std::byte* bytes(ColumnPlace place, uint32_t buffer) const {
        const size_t offset = place.offset + (place.double_buffered ? buffer * place.bytes : 0);
        return blocks_[static_cast<size_t>(place.group)] + offset * capacity_;
    }

    ChunkCoord coord_;
    uint32_t index_ = 0;
    uint32_t capacity_ = 0;
    int64_t origin_x_ = 0;
    int64_t origin_z_ = 0;
    std::array<uint32_t, partition_count> ends_{};
    uint32_t front_ = 0;
    uint64_t version_ = 0;
    uint64_t filled_groups_ = 0;
    std::array<std::byte*, max_column_groups> blocks_{};
    const BlobPool* blobs_ = nullptr;
};

/// Where an entity is stored. Rows move in a flush, so it is valid only until the next.
template <class ChunkType>
struct RowIn {
    ChunkType* chunk = nullptr;
    uint32_t row = 0;

    explicit operator bool() const { return chunk != nullptr; }
    operator RowIn<const Chunk>() const
        requires(!std::is_const_v<ChunkType>)
    {
        return {chunk, row};
    }

    template <class T>
    auto& operator[](Column<T> column) const {
        LPL_ASSERT(row < chunk->size() && chunk->has(column.group));
        return (*chunk)[column][row];
    }
    /// Also for a column whose group the chunk may lack.
    template <class T>
    [[nodiscard]] T value(Column<T> column) const {
        return chunk->has(column.group) ? (*this)[column] : T{};
    }

    /// The value of a blob column, whose group the chunk may lack.
    [[nodiscard]] ByteView blob(ColumnPlace place) const { return chunk->blob(value(Column<BlobId>{place})); }

    [[nodiscard]] WideVec3 position() const { return chunk->position(row); }
    [[nodiscard]] Vec3 velocity() const { return chunk->vector(column::velocity, row); }
    [[nodiscard]] Vec3 half_size() const { return chunk->vector(column::half_size, row); }
    /// The body's box, without its rotation.
    [[nodiscard]] Box box() const { return chunk->box(row); }

    /// Whether the body collides as a rotated box. A dynamic body's rotation is only for show.
    [[nodiscard]] bool is_rotated() const {
        return ((*this)[column::traits] & trait::fixture) != 0 && (*this)[column::rotation].turns();
    }
    /// The shape with which the body collides, around the origin.
    [[nodiscard]] lpl_solid solid() const {
        return box_solid(half_size(), is_rotated() ? (*this)[column::rotation] : PackedQuat{});
    }
    /// The bounds of solid(), in world coordinates.
    [[nodiscard]] Box bounds() const {
        if (!is_rotated()) [[likely]] {
            return box();
        }
        const lpl_solid shape = solid();
        return Box::around(position(), {{shape.max[0]}, {shape.max[1]}, {shape.max[2]}});
    }
};

using EntityView = RowIn<const Chunk>;
using EntityRow = RowIn<Chunk>;

} // namespace lpl
