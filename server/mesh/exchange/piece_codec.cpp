#include "mesh/exchange/piece_codec.hpp"

#include "core/check.hpp"
#include "world/chunks/column_word.hpp"

#include <algorithm>

namespace lpl {
namespace {

// Each value is the sender's id as a number, and unless that is 0 its bytes, or none if the reader has them.
void write_blob_column(ByteWriter& out, const Chunk& chunk, std::span<const uint32_t> rows,
                       Column<BlobId> place, BlobHistory* history) {
    for (const uint32_t row : rows) {
        const BlobId id = chunk[place][row];
        out.number(id);
        if (id == 0) {
            continue;
        }
        const ByteView bytes = chunk.blob(id);
        const std::optional<BlobHistory::Held> known = history != nullptr ? history->find(id) : std::nullopt;
        // An id that was freed can come back with other bytes.
        const ByteView before = known ? known->pool->get(known->id) : ByteView();
        const bool is_known = before.data() == bytes.data() || std::ranges::equal(before, bytes);
        out.list(is_known ? ByteView() : bytes);
        if (history != nullptr) {
            history->note(id, *chunk.blobs(), id);
        }
    }
}

void read_blob_column(ByteReader& in, const ColumnSpec& spec, Rows& rows, BlobHistory* history) {
    for (BlobId& id : std::span(rows.chunk()[Column<BlobId>{spec.place}], rows.size())) {
        const BlobId senders_id = in.number();
        if (senders_id == 0) {
            continue;
        }
        const ByteView bytes = in.bytes();
        const std::optional<BlobHistory::Held> known =
            bytes.empty() && history != nullptr ? history->find(senders_id) : std::nullopt;
        // Only the length of a known blob is checked, which costs a round nothing for each byte.
        Sharing limits = spec.sharing;
        limits.type = known ? ValueType::bytes : limits.type;
        if (!in.require((known || !bytes.empty()) &&
                        can_hold(limits, known ? known->pool->get(known->id) : bytes))) {
            return;
        }
        id = known ? rows.blobs().adopt(*known->pool, known->id) : rows.blobs().intern(bytes);
        if (history != nullptr) {
            history->note(senders_id, rows.blobs(), id);
        }
    }
}

} // namespace

// A column in which all rows agree, as most do, is one value.
void write_piece(ByteWriter& out, const Chunk& chunk, std::span<const uint32_t> rows, const Schema& schema,
                 BlobHistory* history) {
    if (history != nullptr) {
        history->begin_round();
    }
    LPL_ASSERT(!rows.empty() && std::ranges::max(rows) < chunk.size());
    const uint64_t groups = chunk.groups(schema);
    out.number(rows.size());
    out.number(groups);
    schema.for_each_column(groups, [&](const ColumnSpec& spec) {
        if (!spec.hashed) {
            return;
        }
        if (spec.is_blob) {
            return write_blob_column(out, chunk, rows, {spec.place}, history);
        }
        with_word(spec.place.bytes, [&]<class Word>(Word) {
            const Word* const values = chunk[Column<Word>{spec.place}];
            const Word first = values[rows.front()];
            const bool uniform =
                std::ranges::all_of(rows, [&](uint32_t row) { return values[row] == first; });
            out.put(uniform, first);
            uint8_t* to = uniform ? nullptr : out.extend((rows.size() - 1) * sizeof first);
            for (const uint32_t row : rows.subspan(uniform ? rows.size() : 1)) {
                std::memcpy(std::exchange(to, to + sizeof first), values + row, sizeof first);
            }
        });
    });
}

void read_piece(ByteReader& in, const Schema& schema, Rows& rows, BlobHistory* history) {
    if (history != nullptr) {
        history->begin_round();
    }
    LPL_ASSERT(rows.size() == 0);
    // Ids are never uniform, so there are bytes for each row.
    const size_t count = in.count(sizeof(EntityId));
    const uint64_t groups = in.number(UINT64_MAX >> (max_column_groups - schema.group_count()));
    if (!in.require(count != 0 && (groups & Chunk::bit_of(ColumnGroup::dense)) != 0)) {
        return;
    }
    rows.append_blank(static_cast<uint32_t>(count), groups);
    schema.for_each_column(groups, [&](const ColumnSpec& spec) {
        if (!spec.hashed) {
            return;
        }
        if (spec.is_blob) {
            return read_blob_column(in, spec, rows, history);
        }
        with_word(spec.place.bytes, [&]<class Word>(Word) {
            Word* const values = rows.chunk()[Column<Word>{spec.place}];
            if (in.flag()) {
                std::fill_n(values, count, in.get<Word>());
            } else if (const ByteView bytes = in.take(count * sizeof(Word)); in.ok()) {
                std::memcpy(values, bytes.data(), bytes.size());
            }
        });
    });
}

} // namespace lpl
