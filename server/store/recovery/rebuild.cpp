#include "store/recovery/rebuild.hpp"

#include "store/folder.hpp"
#include "store/records/batch_writer.hpp"
#include "store/records/blob.hpp"
#include "store/sqlite/scan.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>

namespace lpl {
namespace {

// Without the file's header, the rules tell: the simulation version 1 wrote the format 1.
uint32_t format_of(const SqlitePages& pages, const SqliteScan& scan) {
    constexpr size_t user_version_offset = 60;
    if (const uint32_t declared = big_endian_at(pages.read(1), user_version_offset);
        declared >= 1 && declared <= store_format) {
        return declared;
    }
    uint32_t newest_version = 0;
    scan.for_each_row([&](const SqliteScan::Row& row) {
        if (row.record.id.kind == RecordKind::rules) {
            const Bytes content = unseal(row.record.id, row.record.blob).value_or(Bytes());
            newest_version = std::max(newest_version, ByteReader(content).get<uint32_t>());
        }
    });
    return newest_version == 1 ? 1 : store_format;
}

/// Copies the sound records of a scan into a new store, and marks those that are known to be lost.
class Rebuilder {
public:
    Rebuilder(const SqlitePages& pages, const SqliteScan& scan, Store& to)
        : scan_(scan), trusts_index_(scan.index_is_whole() && !pages.log_is_damaged()), writer_(to) {}

    Result<Rebuilt> run() {
        const bool table_is_whole = scan_.for_each_row([&](SqliteScan::Row row) { take(std::move(row)); });
        if (sealed_rows_.empty()) {
            return fail("no record in it can be read (restore a backup)");
        }
        for (const auto& [id, row_number] : scan_.index()) {
            // With a sealed row of another id, it is the index that is wrong.
            if (!sealed_rows_.contains(row_number)) {
                named_.insert(id);
            }
        }
        done_.all_accounted_for = table_is_whole || scan_.index_is_whole();
        if (!done_.all_accounted_for) {
            name_what_every_world_has();
        }
        for (const RecordId& id : named_) {
            if (id.kind == RecordKind::start || id.kind == RecordKind::level_use) {
                writer_.add({id}); // The id is all that there is to these.
            } else if (!copied_.contains(id) && !was_merged(id)) {
                writer_.add({id, Bytes(lost_record_bytes)});
                done_.lost.push_back(id);
            }
        }
        done_.records = copied_.size();
        return then(writer_.finish(), [&] { return std::move(done_); });
    }

private:
    void take(SqliteScan::Row row) {
        const RecordId id = row.record.id;
        const bool is_sealed = !row.is_cut_short && check_seal(id, row.record.blob).has_value();
        const auto entry = std::ranges::lower_bound(scan_.index(), id, {}, &SqliteScan::IndexEntry::id);
        const bool is_indexed =
            entry != scan_.index().end() && entry->id == id && entry->row_number == row.number;
        // Only a seal vouches for an id, and only the table or the index for the record not having been
        // erased.
        if (copied_.contains(id) || (trusts_index_ && !is_indexed && (row.is_orphan || !is_sealed))) {
            return;
        }
        if (!is_sealed && (row.is_cut_short || !row.record.blob.empty())) {
            named_.insert(id);
            return;
        }
        if (is_sealed) {
            sealed_rows_.insert(row.number);
        }
        copied_.insert(id);
        writer_.add(std::move(row.record));
    }

    // An outdated page of the index may still name the short records that a longer one has replaced.
    [[nodiscard]] bool was_merged(const RecordId& id) const {
        const auto next = copied_.lower_bound({RecordKind::journal, id.tick});
        return id.kind == RecordKind::journal && next != copied_.end() && next->kind == id.kind &&
               next->key <= id.key;
    }

    // Recovery can make up for the rules and the checkpoint if they are damaged, but not if there is no trace
    // of them.
    void name_what_every_world_has() {
        const auto has = [&](RecordKind kind) {
            return std::ranges::count(copied_, kind, &RecordId::kind) != 0 ||
                   std::ranges::count(named_, kind, &RecordId::kind) != 0;
        };
        if (!has(RecordKind::rules)) {
            named_.insert({RecordKind::rules});
        }
        if (!has(RecordKind::checkpoint)) {
            Tick latest = 0;
            for (const RecordId& id : copied_) {
                const bool is_piece = id.kind == RecordKind::chunk || id.kind == RecordKind::section;
                latest = std::max(latest, is_piece ? id.tick : 0);
            }
            named_.insert({RecordKind::checkpoint, latest});
        }
    }

    const SqliteScan& scan_;
    bool trusts_index_;
    BatchWriter writer_;
    std::set<RecordId> copied_;
    /// Ids that a row or the index mentions, but whose blobs were not found there.
    std::set<RecordId> named_;
    std::unordered_set<uint64_t> sealed_rows_;
    Rebuilt done_;
};

} // namespace

Result<Rebuilt> rebuild_store(const SqlitePages& pages, const std::string& path, bool accept_loss) {
    const SqliteScan scan(pages);
    Result<Rebuilt> rebuilt;
    const auto fill = [&](Store& to) -> Result<> {
        rebuilt = Rebuilder(pages, scan, to).run();
        if (rebuilt && !rebuilt->all_accounted_for && !accept_loss) {
            return fail("it is damaged in several places, and there is no telling which records are gone "
                        "(restore a backup, {})",
                        or_salvage);
        }
        return then(rebuilt, [](const Rebuilt&) {});
    };
    return then(create_store(path, fill, format_of(pages, scan)), [&] { return std::move(rebuilt); });
}

} // namespace lpl
