#pragma once

#include "store/sqlite/pages.hpp"
#include "store/store.hpp"

namespace lpl {

/// What a rebuilt store has in the place of a record that was lost. It fails its checksum, so each reader
/// treats the record as damaged, and none takes an older record for the latest.
inline constexpr size_t lost_record_bytes = 1;

struct Rebuilt {
    uint64_t records = 0;
    std::vector<RecordId> lost;
    /// False if records may be gone whose very ids are lost.
    bool all_accounted_for = true;
};

/// Creates a store with every record, of whatever kind, that can be read from the pages of a damaged one.
/// Unless loss is accepted, it fails where it cannot name all that is lost.
[[nodiscard]] Result<Rebuilt> rebuild_store(const SqlitePages& pages, const std::string& path,
                                            bool accept_loss);

} // namespace lpl
