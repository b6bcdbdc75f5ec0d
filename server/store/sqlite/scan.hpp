#pragma once

#include "core/function_ref.hpp"
#include "store/sqlite/pages.hpp"
#include "store/store.hpp"

namespace lpl {

/// Finds the records in the pages of a store, however damaged.
///
/// The file names each record twice: in the table, with its blob, and in the index. No page belongs to both,
/// so one damaged page leaves a whole list of the records that there should be.
class SqliteScan {
public:
    struct IndexEntry {
        RecordId id;
        uint64_t row_number = 0;
    };

    struct Row {
        Record record;
        uint64_t number = 0;
        /// Part of the blob could not be found.
        bool is_cut_short = false;
        /// The table does not lead to its page, so the row may have been erased.
        bool is_orphan = false;
    };

    /// The pages must outlive it.
    explicit SqliteScan(const SqlitePages& pages);

    /// In the order of the ids.
    [[nodiscard]] std::span<const IndexEntry> index() const { return index_; }
    [[nodiscard]] bool index_is_whole() const { return index_is_whole_; }
    [[nodiscard]] bool table_is_whole() const { return table_is_whole_; }

    /// Orphans come last. False if there are rows that cannot even be named.
    bool for_each_row(FunctionRef<void(Row&&)> visit) const;

private:
    /// Visits the pages under the root, and returns whether there were no others. It marks them in
    /// `reached_`.
    bool walk(uint32_t root, uint8_t interior_type, uint8_t leaf_type,
              FunctionRef<bool(uint32_t number, ByteView page)> visit);
    void find_orphans();

    const SqlitePages& pages_;
    std::vector<bool> reached_;
    std::vector<IndexEntry> index_;
    std::vector<uint32_t> leaves_;
    size_t first_orphan_ = 0;
    bool index_is_whole_ = false;
    bool table_is_whole_ = false;
};

} // namespace lpl
