#include "world/chunks/rows.hpp"

#include "core/check.hpp"
#include "core/containers/index_table.hpp"

#include <cstring>

namespace lpl {

void copy_values(ColumnPlace place, const Chunk& from, uint32_t first, uint32_t count, std::byte* to) {
    if (from.has(place.group)) {
        std::memcpy(to, from.raw(place) + size_t{first} * place.bytes, size_t{count} * place.bytes);
    } else {
        std::memset(to, 0, size_t{count} * place.bytes);
    }
}

void adopt_blobs(const Schema& schema, Chunk& chunk, uint32_t first, uint32_t end, const BlobPool& from,
                 BlobPool& to) {
    schema.for_each_blob_column(chunk.groups(schema), [&](Column<BlobId> place) {
        for (BlobId& id : std::span(chunk[place] + first, end - first)) {
            id = id != 0 ? to.adopt(from, id) : 0;
        }
    });
}

BlobPool& Rows::blobs() {
    if (!blobs_) {
        blobs_ = std::make_unique<BlobPool>();
        chunk_.blobs_ = blobs_.get();
    }
    return *blobs_;
}

void Rows::adopt_from(const Chunk& from, uint32_t first, uint32_t end) {
    if ((groups_ & schema_->blob_groups()) != 0 && from.blobs() != nullptr && from.blobs() != blobs_.get()) {
        adopt_blobs(*schema_, chunk_, first, end, *from.blobs(), blobs());
    }
}

void Rows::reset(const Schema& schema, ChunkCoord coord, WideVec3 origin) {
    schema_ = &schema;
    groups_ = 0;
    chunk_ = {};
    chunk_.coord_ = coord;
    chunk_.origin_x_ = origin.x;
    chunk_.origin_z_ = origin.z;
    chunk_.blobs_ = blobs_.get();
    if (blobs_) {
        blobs_->clear();
    }
}

void Rows::lay_out(uint32_t capacity, uint64_t groups) {
    const auto bytes_of = [&](size_t group) {
        return (groups >> group & 1) * capacity * schema_->row_bytes(static_cast<ColumnGroup>(group));
    };
    size_t bytes = 0;
    for (size_t group = 0; group < schema_->group_count(); ++group) {
        bytes += bytes_of(group);
    }
    memory_.clear();
    std::byte* next = memory_.resize(bytes);
    for (size_t group = 0; group < schema_->group_count(); ++group) {
        chunk_.blocks_[group] = bytes_of(group) != 0 ? std::exchange(next, next + bytes_of(group)) : nullptr;
    }
    chunk_.capacity_ = capacity;
    groups_ = groups;
}

void Rows::reserve(uint32_t rows, uint64_t groups) {
    if (rows <= chunk_.capacity_ && (groups & ~groups_) == 0) {
        return;
    }
    const Chunk old = chunk_;
    const uint32_t count = size();
    const Scratch<std::byte> old_memory = count != 0 ? std::move(memory_) : Scratch<std::byte>();
    const uint32_t wanted = rows <= old.capacity_ ? old.capacity_ - 1 : rows + count / 2;
    lay_out((wanted / Chunk::row_granule + 1) * Chunk::row_granule, groups | groups_);
    if (count != 0) {
        truncate(0);
        append(old, 0, count);
    }
}

void Rows::overwrite(uint32_t row, EntityView from) {
    LPL_ASSERT(row < size() && from.chunk->origin() == chunk_.origin());
    LPL_ASSERT(from.chunk != &chunk_);
    reserve(size(), from.chunk->groups(*schema_));
    schema_->for_each_blob_column(blobs_ ? groups_ : 0,
                                  [&](Column<BlobId> place) { blobs_->release(chunk_[place][row]); });
    schema_->for_each_column(groups_, [&](const ColumnSpec& spec) {
        copy_values(spec.place, *from.chunk, from.row, 1,
                    chunk_.raw(spec.place) + size_t{row} * spec.place.bytes);
    });
    adopt_from(*from.chunk, row, row + 1);
}

void Rows::append(const Chunk& from, uint32_t first, uint32_t end) {
    LPL_ASSERT(first <= end);
    // append_blank() reads its zeros from a chunk that has no columns.
    LPL_ASSERT(!from.has(ColumnGroup::dense) || (end <= from.size() && from.origin() == chunk_.origin()));
    const uint32_t at = size();
    reserve(at + end - first, from.groups(*schema_));
    schema_->for_each_column(first != end ? groups_ : 0, [&](const ColumnSpec& spec) {
        copy_values(spec.place, from, first, end - first,
                    chunk_.raw(spec.place) + size_t{at} * spec.place.bytes);
    });
    truncate(at + end - first);
    adopt_from(from, at, size());
}

uint32_t Rows::append_blank(uint32_t count, uint64_t groups) {
    const uint32_t at = size();
    reserve(at + count, groups | Chunk::bit_of(ColumnGroup::dense));
    append(Chunk(), 0, count);
    std::fill_n(chunk_[column::slot] + at, count, no_index);
    return at;
}

} // namespace lpl
