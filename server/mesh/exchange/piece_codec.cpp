#include "mesh/exchange/piece_codec.hpp"

#include "core/check.hpp"
#include "world/chunks/column_word.hpp"

#include <algorithm>

namespace lpl {

// A column in which all rows agree, as most do, is one value.
void write_piece(ByteWriter& out, const Chunk& chunk, std::span<const uint32_t> rows, const Schema& schema) {
    LPL_ASSERT(!rows.empty() && std::ranges::max(rows) < chunk.size());
    const uint64_t groups = chunk.groups(schema);
    out.number(rows.size());
    out.number(groups);
    schema.for_each_column(groups, [&](const ColumnSpec& spec) {
        if (!spec.hashed) {
            return;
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

void read_piece(ByteReader& in, const Schema& schema, Rows& rows) {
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
