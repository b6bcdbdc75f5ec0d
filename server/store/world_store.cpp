#include "store/world_store.hpp"

#include "core/check.hpp"
#include "store/folder.hpp"
#include "store/records/blob.hpp"
#include "store/recovery/rebuild.hpp"
#include "store/sqlite/scan.hpp"
#include "store/sqlite/sqlite_store.hpp"

namespace lpl {
namespace {

// Each repair keeps a copy of the store, so a disk that is dying must not be filled with them.
constexpr uint32_t most_repairs = 4;
constexpr uint32_t most_failures_between_repairs = 1024;
constexpr size_t most_lost_records_logged = 20;

// What SQLite would not report: it drops a log from its first damaged frame on, and reads a page only at
// need.
Result<std::optional<Error>> find_hidden_damage(const std::string& file, bool thorough) {
    return then(SqlitePages::open(file), [&](const SqlitePages& pages) -> std::optional<Error> {
        if (pages.log_is_damaged()) {
            return Error{fmt::format("'{}-wal' is damaged before its end", file)};
        }
        if (!thorough) {
            return std::nullopt;
        }
        const SqliteScan scan(pages);
        return scan.index_is_whole() && scan.table_is_whole()
                   ? std::nullopt
                   : std::optional(Error{fmt::format("'{}' has damaged pages", file)});
    });
}

} // namespace

Result<std::unique_ptr<WorldStore>> WorldStore::open(const WorldFolder& folder, bool accept_loss,
                                                     const StoreLog& log) {
    std::unique_ptr<WorldStore> store(new WorldStore(folder.file(), accept_loss, log));
    const auto repair_if = [&](const std::optional<Error>& damage) {
        return damage ? store->repair(*damage) : Result<>();
    };
    Result<> done =
        then(then(find_hidden_damage(folder.file(), false), repair_if), [&] { return store->connect(); });
    // Only now, so that a file of a newer format or of another program has been refused.
    if (done && accept_loss) {
        store->inner_.reset();
        done =
            then(then(find_hidden_damage(folder.file(), true), repair_if), [&] { return store->connect(); });
    }
    return then(done, [&] { return std::move(store); });
}

Result<> WorldStore::connect() {
    if (inner_) {
        return {};
    }
    bool is_damaged = false;
    const auto try_once = [&] {
        return then(finish_replacement(file_), [&] {
            return then(open_sqlite(file_, Access::write, log_, store_format, &is_damaged),
                        [&](std::unique_ptr<Store> opened) { inner_ = std::move(opened); });
        });
    };
    const Result<> opened = try_once();
    return opened || !is_damaged ? opened : then(repair(opened.error()), try_once);
}

template <class Call>
auto WorldStore::with_repair(Call call) {
    auto result = then(connect(), call);
    if (!result && inner_ && inner_->damaged()) {
        result = then(then(repair(result.error()), [&] { return connect(); }), call);
    }
    return result;
}

Result<> WorldStore::write(std::span<const Record> records, std::span<const RecordId> erased) {
    return with_repair([&] { return inner_->write(records, erased); });
}

Result<std::vector<Listed>> WorldStore::list(const Listing& which) {
    return with_repair([&] { return inner_->list(which); });
}

Result<Bytes> WorldStore::read(const RecordId& id) {
    return with_repair([&] { return inner_->read(id); });
}

Result<uint64_t> WorldStore::size_bytes() {
    return with_repair([&] { return inner_->size_bytes(); });
}

Result<> WorldStore::repair(const Error& cause) {
    inner_.reset();
    if (failures_until_repair_ != 0) {
        --failures_until_repair_;
    } else {
        if (!repair_error_) {
            log_.warning(fmt::format("{}; rebuilding the store from what can be read", cause.message));
        }
        const Result<> replaced = replace_with_rebuilt();
        repair_error_ = replaced ? std::nullopt : std::optional(replaced.error());
        failures_between_repairs_ =
            replaced ? 1 : std::min(2 * failures_between_repairs_, most_failures_between_repairs);
        failures_until_repair_ = replaced ? 0 : failures_between_repairs_;
    }
    return repair_error_ ? fail("{}, and it cannot be rebuilt: {}", cause.message, repair_error_->message)
                         : Result<>();
}

Result<> WorldStore::replace_with_rebuilt() {
    // Closing the descriptor that reads the pages would drop an open connection's locks.
    LPL_CHECK(inner_ == nullptr);
    if (repairs_ == most_repairs) {
        return fail("it has been rebuilt {} times since the start (move the world to a sound disk)",
                    repairs_);
    }
    const std::string kept = folder_for_original(file_);
    const Result<Rebuilt> rebuilt = then(SqlitePages::open(file_), [&](const SqlitePages& pages) {
        return rebuild_store(pages, replacement_of(file_), accept_loss_);
    });
    if (!rebuilt) {
        return std::unexpected(rebuilt.error());
    }
    ++repairs_;
    original_is_kept_ = true;
    const std::span<const RecordId> lost = rebuilt->lost;
    log_.warning(fmt::format("rebuilt the store with {} records; {} could not be read{}. The damaged file is "
                             "kept in '{}' until you remove it",
                             rebuilt->records, lost.size(),
                             rebuilt->all_accounted_for ? "" : ", and others may be gone", kept));
    for (const RecordId& id : lost.first(std::min(lost.size(), most_lost_records_logged))) {
        log_.info(fmt::format("{} could not be read", describe(id)));
    }
    return finish_replacement(file_);
}

Result<> WorldStore::keep_original() {
    if (original_is_kept_) {
        return {};
    }
    inner_.reset();
    const std::string kept = folder_for_original(file_);
    if (const Result<> copied = copy_original(file_, kept); !copied) {
        return fail("{}; nothing is given up without a copy of the world as it is (free some space)",
                    copied.error().message);
    }
    original_is_kept_ = true;
    log_.warning(fmt::format("the world as it was is kept in '{}' until you remove it", kept));
    return connect();
}

} // namespace lpl
