#include "store/sqlite/sqlite_store.hpp"

#include "store/records/blob.hpp"

#include <sqlite3.h>

#include <filesystem>
#include <fstream>
#include <unistd.h>

namespace lpl {
namespace {

constexpr int64_t application_id = 0x4c504c57; // "LPLW"
constexpr int busy_timeout_ms = 5000;

using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

// With nothing to write to, SQLite can read a file in WAL mode only if told that nobody else will.
std::string to_uri(const std::string& path, Access access) {
    std::error_code ignored;
    const std::filesystem::path whole = std::filesystem::absolute(path, ignored);
    std::string uri = "file://";
    for (const char letter : whole.string()) {
        uri += letter == '%' || letter == '?' || letter == '#' ? fmt::format("%{:02x}", letter)
                                                               : std::string(1, letter);
    }
    const bool frozen = access == Access::read && ::access(whole.parent_path().c_str(), W_OK) != 0 &&
                        !std::filesystem::exists(path + "-wal", ignored);
    return frozen ? uri + "?immutable=1" : uri;
}

class SqliteStore final : public Store {
public:
    SqliteStore(std::string path, uint32_t new_format)
        : path_(std::move(path)), format_(new_format), written_format_(new_format) {}

    Result<> open(Access access, const StoreLog& log) {
        sqlite3* opened = nullptr;
        const int status = sqlite3_open_v2(
            to_uri(path_, access).c_str(), &opened,
            (access == Access::read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE) | SQLITE_OPEN_URI,
            nullptr);
        database_.reset(opened);
        if (status != SQLITE_OK) {
            return error("open");
        }
        sqlite3_busy_timeout(opened, busy_timeout_ms);
        sqlite3_limit(opened, SQLITE_LIMIT_LENGTH, max_record_bytes);
        // The file may come from anyone, and must not bring code of its own.
        sqlite3_db_config(opened, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
        for (const int feature :
             {SQLITE_DBCONFIG_TRUSTED_SCHEMA, SQLITE_DBCONFIG_ENABLE_VIEW, SQLITE_DBCONFIG_ENABLE_TRIGGER}) {
            sqlite3_db_config(opened, feature, 0, nullptr);
        }
        if (access == Access::create) {
            return run(fmt::format("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF;"
                                   "PRAGMA application_id = {}; PRAGMA user_version = {};"
                                   "CREATE TABLE records (kind INTEGER NOT NULL, tick INTEGER NOT NULL,"
                                   " key INTEGER NOT NULL, blob BLOB NOT NULL, UNIQUE (kind, tick, key))",
                                   application_id, format_),
                       "create");
        }
        const Result<> checked = then(
            run(access == Access::read ? "PRAGMA cell_size_check = ON; BEGIN" : "PRAGMA cell_size_check = ON",
                "open"),
            [&] { return check_format(); });
        if (!checked || access == Access::read) {
            return checked;
        }
        return then(
            run("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 67108864",
                "open"),
            [&] { report_torn_write(log); });
    }

    Result<> write(std::span<const Record> records, std::span<const RecordId> erased) override {
        Result<> done = run("BEGIN IMMEDIATE", "write");
        // The format rises here and not in open(): after a refused start, the release that wrote the store
        // must still accept it.
        if (done && format_ < written_format_) {
            done = run(fmt::format("PRAGMA user_version = {}", written_format_), "write");
        }
        const Statement erase = prepare("DELETE FROM records WHERE kind = ? AND tick = ? AND key = ?");
        const Statement insert =
            prepare("INSERT OR REPLACE INTO records (kind, tick, key, blob) VALUES (?, ?, ?, ?)");
        const auto finish = [&](const Statement& statement) {
            done = sqlite3_step(statement.get()) == SQLITE_DONE ? Result<>() : error("write");
            sqlite3_reset(statement.get());
        };
        if (done && (!erase || !insert)) {
            done = error("write");
        }
        for (size_t index = 0; done && index < erased.size(); ++index) {
            bind(erase, erased[index]);
            finish(erase);
        }
        for (size_t index = 0; done && index < records.size(); ++index) {
            const auto& [id, blob] = records[index];
            bind(insert, id);
            // A null pointer would be SQL's NULL.
            const void* bytes = blob.empty() ? static_cast<const void*>("") : blob.data();
            if (sqlite3_bind_blob64(insert.get(), 4, bytes, blob.size(), SQLITE_STATIC) != SQLITE_OK) {
                done = fail("cannot write '{}': {} is too large", path_, describe(id));
            } else {
                finish(insert);
            }
        }
        done = then(done, [&] { return run("COMMIT", "write"); });
        if (sqlite3_get_autocommit(database_.get()) == 0) {
            (void)run("ROLLBACK", "write");
        }
        format_ = done ? written_format_ : format_;
        return done;
    }

    Result<std::vector<Listed>> list(const Listing& which) override {
        const Statement select = prepare(
            fmt::format("SELECT tick, key, length(blob) FROM records WHERE kind = ? AND tick BETWEEN ? AND ?"
                        " ORDER BY tick {} LIMIT ?",
                        which.newest_first ? "DESC" : "ASC"));
        if (!select) {
            return error("read");
        }
        bind(select, {which.kind, which.first, std::min<Tick>(which.last, INT64_MAX)});
        sqlite3_bind_int64(select.get(), 4, which.limit);
        std::vector<Listed> listed;
        int status = SQLITE_OK;
        while ((status = sqlite3_step(select.get())) == SQLITE_ROW) {
            const auto number = [&](int column) {
                return static_cast<uint64_t>(sqlite3_column_int64(select.get(), column));
            };
            // A damaged index can give rows in any order, and callers count on theirs.
            const Tick tick = number(0);
            if (tick < which.first || tick > which.last ||
                (!listed.empty() &&
                 (which.newest_first ? tick > listed.back().id.tick : tick < listed.back().id.tick))) {
                damaged_ = true;
                return fail("cannot read '{}': its index is damaged", path_);
            }
            listed.push_back({{which.kind, tick, number(1)}, number(2)});
        }
        return status == SQLITE_DONE ? Result<std::vector<Listed>>(std::move(listed)) : error("read");
    }

    Result<Bytes> read(const RecordId& id) override {
        const Statement select = prepare("SELECT blob FROM records WHERE kind = ? AND tick = ? AND key = ?");
        if (!select) {
            return error("read");
        }
        bind(select, id);
        if (const int status = sqlite3_step(select.get()); status != SQLITE_ROW) {
            return status == SQLITE_DONE ? fail("{} is missing", describe(id))
                                         : error("read " + describe(id) + " in");
        }
        const auto* first = static_cast<const uint8_t*>(sqlite3_column_blob(select.get(), 0));
        return Bytes(first, first + (first != nullptr ? sqlite3_column_bytes(select.get(), 0) : 0));
    }

    Result<uint64_t> size_bytes() override {
        const Result<int64_t> pages = pragma("page_count");
        const Result<int64_t> free = pragma("freelist_count");
        const Result<int64_t> page_bytes = pragma("page_size");
        if (!pages || !free || !page_bytes) {
            return error("read");
        }
        return static_cast<uint64_t>((*pages - *free) * *page_bytes);
    }

    [[nodiscard]] uint32_t format() const override { return format_; }
    [[nodiscard]] bool damaged() const override { return damaged_; }

private:
    [[nodiscard]] std::unexpected<Error> error(std::string_view verb) {
        const int cause = sqlite3_system_errno(database_.get());
        const int status = sqlite3_errcode(database_.get());
        const int detail = sqlite3_extended_errcode(database_.get());
        damaged_ |= status == SQLITE_CORRUPT || status == SQLITE_NOTADB || detail == SQLITE_IOERR_READ ||
                    detail == SQLITE_IOERR_CORRUPTFS;
        const bool is_the_systems = cause != 0 && (status == SQLITE_IOERR || status == SQLITE_CANTOPEN);
        return fail("cannot {} '{}': {}", verb, path_,
                    is_the_systems ? std::generic_category().message(cause)
                                   : sqlite3_errmsg(database_.get()));
    }

    Result<> run(const std::string& sql, std::string_view verb) {
        return sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK
                   ? Result<>()
                   : error(verb);
    }

    Statement prepare(const std::string& sql) {
        sqlite3_stmt* statement = nullptr;
        sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &statement, nullptr);
        return {statement, sqlite3_finalize};
    }

    static void bind(const Statement& statement, const RecordId& id) {
        sqlite3_bind_int(statement.get(), 1, static_cast<int>(id.kind));
        sqlite3_bind_int64(statement.get(), 2, static_cast<int64_t>(id.tick));
        sqlite3_bind_int64(statement.get(), 3, static_cast<int64_t>(id.key));
    }

    Result<int64_t> pragma(const std::string& name) {
        const Statement statement = prepare("PRAGMA " + name);
        if (!statement || sqlite3_step(statement.get()) != SQLITE_ROW) {
            return error("open");
        }
        return sqlite3_column_int64(statement.get(), 0);
    }

    Result<> check_format() {
        const Result<int64_t> id = pragma("application_id");
        const Result<int64_t> format = then(id, [&](int64_t) { return pragma("user_version"); });
        if (!format) {
            return std::unexpected(format.error());
        }
        if (*id != application_id || *format < 1) {
            return fail("'{}' is neither a world nor a recording of lplserverd", path_);
        }
        if (*format > store_format) {
            return fail("'{}' has format {}, and this version reads up to {} (upgrade lplserverd)", path_,
                        *format, store_format);
        }
        format_ = static_cast<uint32_t>(*format);
        written_format_ = store_format;
        return {};
    }

    // SQLite drops an unfinished write at the end of its log without a word. Such frames still bear the log's
    // salt, which those left from its earlier rounds do not.
    void report_torn_write(const StoreLog& log) {
        constexpr int64_t log_header_bytes = 32;
        constexpr int64_t frame_header_bytes = 24;
        int frames = 0;
        const Result<int64_t> page_bytes = pragma("page_size");
        if (!page_bytes || !list({RecordKind::start}) ||
            sqlite3_wal_checkpoint_v2(database_.get(), "main", SQLITE_CHECKPOINT_PASSIVE, &frames, nullptr) !=
                SQLITE_OK) {
            return;
        }
        std::ifstream file(path_ + "-wal", std::ios::binary);
        const auto salt_at = [&](int64_t offset) {
            std::string salt(8, '\0');
            file.seekg(offset).read(salt.data(), std::ssize(salt));
            return salt;
        };
        if (salt_at(16) == salt_at(log_header_bytes + frames * (frame_header_bytes + *page_bytes) + 8) &&
            file) {
            log.warning(fmt::format("dropped a torn write at the end of the journal in '{}'", path_));
        }
    }

    std::string path_;
    uint32_t format_;
    uint32_t written_format_;
    bool damaged_ = false;
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_{nullptr, sqlite3_close};
};

} // namespace

Result<std::unique_ptr<Store>> open_sqlite(const std::string& path, Access access, const StoreLog& log,
                                           uint32_t new_format, bool* damaged) {
    auto store = std::make_unique<SqliteStore>(path, new_format);
    const Result<> opened = store->open(access, log);
    if (damaged != nullptr) {
        *damaged = !opened && store->damaged();
    }
    return then(opened, [&] { return std::unique_ptr<Store>(std::move(store)); });
}

} // namespace lpl
