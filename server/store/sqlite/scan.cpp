#include "store/sqlite/scan.hpp"

#include <algorithm>
#include <optional>

namespace lpl {
namespace {

// A store is created with its table and then that table's index, and no root ever moves.
constexpr uint32_t table_root_page = 2;
constexpr uint32_t index_root_page = 3;

constexpr uint8_t index_interior_type = 2;
constexpr uint8_t table_interior_type = 5;
constexpr uint8_t index_leaf_type = 10;
constexpr uint8_t table_leaf_type = 13;

bool is_interior_page(ByteView page) {
    return page[0] == index_interior_type || page[0] == table_interior_type;
}

uint64_t read_varint(ByteReader& in) {
    uint64_t value = 0;
    for (int count = 0; count < 8; ++count) {
        const auto byte = in.get<uint8_t>();
        value = value << 7 | (byte & 0x7fU);
        if (byte < 0x80) {
            return value;
        }
    }
    return value << 8 | in.get<uint8_t>();
}

/// The visitor reads one cell, and returns whether it was sound. The result is whether all cells were.
bool for_each_cell(ByteView page, FunctionRef<bool(ByteReader&)> visit) {
    const size_t first = is_interior_page(page) ? 12 : 8;
    const size_t end = first + size_t{2} * big_endian_at(page, 3, 2);
    bool sound = end <= page.size();
    for (size_t at = first; at < std::min(end, page.size()); at += 2) {
        const size_t offset = big_endian_at(page, at, 2);
        ByteReader cell(offset >= end && offset < page.size() ? page.subspan(offset) : ByteView());
        sound &= !cell.at_end() && visit(cell) && cell.ok();
    }
    return sound;
}

uint64_t read_integer_column(uint64_t type, ByteReader& values) {
    if (type == 8 || type == 9) {
        return type - 8;
    }
    const ByteView bytes =
        values.take(values.require(type >= 1 && type <= 6) ? (type <= 4 ? type : 2 * type - 4) : 0);
    const bool is_negative = !bytes.empty() && bytes.size() < 8 && bytes[0] >= 0x80;
    return big_endian(bytes) | (is_negative ? UINT64_MAX << (8 * bytes.size()) : 0);
}

/// The table and the index both start with a record's id. It gives the type of the fourth column.
uint64_t read_id_columns(ByteReader& in, RecordId& id) {
    const auto header_bytes = in.get<uint8_t>();
    ByteReader types(in.take(header_bytes - size_t{1}));
    const uint64_t kind = read_integer_column(read_varint(types), in);
    id.kind = static_cast<RecordKind>(kind);
    id.tick = read_integer_column(read_varint(types), in);
    id.key = read_integer_column(read_varint(types), in);
    const uint64_t last_type = read_varint(types);
    in.require(types.finished() && kind != 0 && kind <= UINT8_MAX);
    return last_type;
}

/// How much of a row lies in its leaf. The rest is in a chain of overflow pages.
size_t bytes_in_leaf(uint64_t row_bytes, size_t page_bytes) {
    const size_t most = page_bytes - 35;
    if (row_bytes <= most) {
        return row_bytes;
    }
    const size_t least = (page_bytes - 12) * 32 / 255 - 23;
    const size_t filling = least + (row_bytes - least) % (page_bytes - 4);
    return filling <= most ? filling : least;
}

std::optional<SqliteScan::Row> read_table_cell(ByteReader& cell, const SqlitePages& pages,
                                               uint64_t& reads_left) {
    SqliteScan::Row row;
    const uint64_t row_bytes = read_varint(cell);
    row.number = read_varint(cell);
    const size_t local_bytes = bytes_in_leaf(row_bytes, pages.page_bytes());
    ByteReader local(cell.take(local_bytes));
    const uint64_t type = read_id_columns(local, row.record.id);
    const uint64_t blob_bytes = row_bytes - local_bytes + local.left();
    if (!local.ok() || type != 12 + 2 * blob_bytes) {
        return std::nullopt;
    }
    Bytes& blob = row.record.blob;
    const ByteView start = local.take(local.left());
    blob.assign(start.begin(), start.end());
    auto next = static_cast<uint32_t>(blob.size() < blob_bytes ? big_endian(cell.take(4)) : 0);
    for (; next != 0 && blob.size() < blob_bytes && reads_left != 0; --reads_left) {
        const Bytes page = pages.read(next);
        const ByteView part = ByteView(page).subspan(4, std::min(page.size() - 4, blob_bytes - blob.size()));
        blob.insert(blob.end(), part.begin(), part.end());
        next = big_endian_at(page, 0);
    }
    row.is_cut_short = blob.size() != blob_bytes;
    return row;
}

} // namespace

SqliteScan::SqliteScan(const SqlitePages& pages) : pages_(pages), reached_(size_t{pages.count()} + 1) {
    index_is_whole_ =
        walk(index_root_page, index_interior_type, index_leaf_type, [&](uint32_t, ByteView page) {
            // An index has entries in its interior pages too.
            return for_each_cell(page, [&](ByteReader& cell) {
                cell.take(is_interior_page(page) ? 4 : 0);
                ByteReader in(cell.take(read_varint(cell)));
                IndexEntry entry;
                entry.row_number = read_integer_column(read_id_columns(in, entry.id), in);
                if (in.finished()) {
                    index_.push_back(entry);
                }
                return in.finished();
            });
        });
    std::ranges::sort(index_, {}, &IndexEntry::id);
    table_is_whole_ =
        walk(table_root_page, table_interior_type, table_leaf_type, [&](uint32_t number, ByteView page) {
            if (!is_interior_page(page)) {
                leaves_.push_back(number);
            }
            return true;
        });
    first_orphan_ = leaves_.size();
    if (!table_is_whole_ || pages.log_is_damaged()) {
        find_orphans();
    }
}

bool SqliteScan::walk(uint32_t root, uint8_t interior_type, uint8_t leaf_type,
                      FunctionRef<bool(uint32_t number, ByteView page)> visit) {
    bool whole = true;
    for (std::vector<uint32_t> waiting{root}; !waiting.empty();) {
        const uint32_t number = waiting.back();
        waiting.pop_back();
        const Bytes page = pages_.read(number);
        // A page that the file lacks is all zeros, and so of neither type.
        if ((page[0] != interior_type && page[0] != leaf_type) || reached_[number]) {
            whole = false;
            continue;
        }
        reached_[number] = true;
        whole &= visit(number, page);
        if (page[0] == interior_type) {
            const auto first = std::ssize(waiting);
            whole &= for_each_cell(page, [&](ByteReader& cell) {
                waiting.push_back(static_cast<uint32_t>(big_endian(cell.take(4))));
                return true;
            });
            waiting.push_back(big_endian_at(page, 8));
            std::reverse(waiting.begin() + first, waiting.end());
        }
    }
    return whole;
}

// An overflow page starts with the number of the next, whose first byte is a leaf's type only past 800 GiB.
void SqliteScan::find_orphans() {
    const auto is_new = [&](uint32_t number) {
        const bool fresh = number != 0 && number <= pages_.count() && !reached_[number];
        if (fresh) {
            reached_[number] = true;
        }
        return fresh;
    };
    // Free pages may still hold what they did.
    for (uint32_t trunk = big_endian_at(pages_.read(1), 32); is_new(trunk);) {
        const Bytes page = pages_.read(trunk);
        const size_t end = std::min(page.size(), 8 + size_t{4} * big_endian_at(page, 4));
        for (size_t at = 8; at < end; at += 4) {
            is_new(big_endian_at(page, at));
        }
        trunk = big_endian_at(page, 0);
    }
    for (uint32_t number = table_root_page; number <= pages_.count(); ++number) {
        if (is_new(number) && pages_.read(number)[0] == table_leaf_type) {
            leaves_.push_back(number);
        }
    }
}

bool SqliteScan::for_each_row(FunctionRef<void(Row&&)> visit) const {
    // Damaged chains may run in circles, or share their pages.
    uint64_t reads_left = uint64_t{4} * pages_.count();
    bool whole = table_is_whole_;
    for (size_t index = 0; index < leaves_.size(); ++index) {
        whole &= for_each_cell(pages_.read(leaves_[index]), [&](ByteReader& cell) {
            std::optional<Row> row = read_table_cell(cell, pages_, reads_left);
            if (!row) {
                return false;
            }
            row->is_orphan = index >= first_orphan_;
            visit(std::move(*row));
            return true;
        });
    }
    return whole;
}

} // namespace lpl
