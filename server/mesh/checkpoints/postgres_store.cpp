// Each call is one statement, and so one transaction. A node that freezes between two can therefore hold no
// lock that would keep the others from fencing it off.

#include "core/host/clock.hpp"
#include "mesh/checkpoints/shared_store.hpp"
#include "store/records/blob.hpp"

#include <algorithm>
#include <atomic>
#include <libpq-fe.h>
#include <poll.h>
#include <set>

namespace lpl {
namespace {

constexpr uint64_t connect_ns = 3 * ns_per_second;
constexpr uint64_t silence_ns = 10 * ns_per_second;
constexpr uint32_t bytea_oid = 17;
constexpr uint32_t int8_oid = 20;

// The lock is for nodes that start together, since IF NOT EXISTS does not make that safe.
constexpr const char* make_tables = R"(DO $$ BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('lplserverd'), 0);
    IF to_regclass('lpl_records') IS NULL THEN
        CREATE TABLE lpl_worlds (name text PRIMARY KEY, format bigint NOT NULL, lineage bigint NOT NULL,
                                 epoch bigint NOT NULL);
        CREATE TABLE lpl_records (world text, kind bigint, tick bigint, key bigint, blob bytea NOT NULL,
                                  PRIMARY KEY (world, kind, tick, key));
        ALTER TABLE lpl_records ALTER blob SET STORAGE EXTERNAL;
    END IF;
END $$)";

constexpr const char* read_world = "SELECT format, lineage, epoch FROM lpl_worlds WHERE name = $1";

// Each node that has claimed the world holds its advisory lock, shared, for as long as it is connected.
constexpr const char* hold_world = "SELECT pg_advisory_lock_shared(hashtextextended($1, 0))";
constexpr const char* claim_world = R"(
    INSERT INTO lpl_worlds AS old VALUES ($1, $4, $2, $3)
    ON CONFLICT (name) DO UPDATE SET format = greatest(old.format, $4), lineage = $2, epoch = $3
    WHERE CASE WHEN old.lineage = $2 THEN old.epoch <= $3 ELSE pg_try_advisory_xact_lock(hashtextextended($1, 0)) END
    RETURNING pg_advisory_lock_shared(hashtextextended($1, 0)))";

constexpr const char* write_records = R"(
    WITH fence AS MATERIALIZED (SELECT FROM lpl_worlds WHERE name = $1 AND lineage = $2 AND epoch = $3 FOR SHARE),
    erased AS (
        DELETE FROM lpl_records old
        USING fence, unnest($4::bigint[], $5::bigint[], $6::bigint[]) AS gone (kind, tick, key)
        WHERE (old.world, old.kind, old.tick, old.key) = ($1, gone.kind, gone.tick, gone.key)),
    added AS (
        INSERT INTO lpl_records
        SELECT $1, new.* FROM fence, unnest($7::bigint[], $8::bigint[], $9::bigint[], $10::bytea[]) AS new
        ON CONFLICT (world, kind, tick, key) DO UPDATE SET blob = excluded.blob)
    SELECT count(*) FROM fence)";

/// Parameters in PostgreSQL's binary format, so that no text is ever part of a statement.
class Parameters {
public:
    explicit Parameters(std::string_view world) { values_.emplace_back(world.begin(), world.end()); }

    Parameters& add(uint64_t number) {
        ByteWriter(values_.emplace_back()).put(std::byteswap(number));
        return *this;
    }

    /// As three arrays.
    Parameters& add(std::span<const RecordId> ids) {
        for (int part = 0; part < 3; ++part) {
            ByteWriter out = begin_array(int8_oid, ids.size());
            for (const auto [kind, tick, key] : ids) {
                const std::array<uint64_t, 3> parts{std::to_underlying(kind), tick, key};
                out.put(word(sizeof key), std::byteswap(parts[static_cast<size_t>(part)]));
            }
        }
        return *this;
    }

    Parameters& add_blobs(std::span<const Record> records) {
        ByteWriter out = begin_array(bytea_oid, records.size());
        for (const Record& record : records) {
            out.put(word(record.blob.size()));
            out.raw(record.blob.data(), record.blob.size());
        }
        return *this;
    }

    bool send(PGconn* connection, const char* statement) const {
        std::vector<const char*> starts;
        std::vector<int> lengths;
        for (const Bytes& value : values_) {
            starts.push_back(reinterpret_cast<const char*>(value.data()));
            lengths.push_back(static_cast<int>(value.size()));
        }
        const std::vector<int> binary(values_.size(), 1);
        return PQsendQueryParams(connection, statement, static_cast<int>(values_.size()), nullptr,
                                 starts.data(), lengths.data(), binary.data(), 1) != 0;
    }

private:
    static uint32_t word(size_t value) { return std::byteswap(static_cast<uint32_t>(value)); }

    // One dimension, with no nulls, that counts from 1.
    ByteWriter begin_array(uint32_t type, size_t count) {
        ByteWriter out(values_.emplace_back());
        out.put(word(1), word(0), word(type), word(count), word(1));
        return out;
    }

    std::vector<Bytes> values_;
};

struct Answer {
    struct Clear {
        void operator()(PGresult* owned) const { PQclear(owned); }
    };

    [[nodiscard]] int rows() const { return PQntuples(result.get()); }
    [[nodiscard]] ByteView bytes(int row, int column) const {
        return {reinterpret_cast<const uint8_t*>(PQgetvalue(result.get(), row, column)),
                static_cast<size_t>(PQgetlength(result.get(), row, column))};
    }
    [[nodiscard]] uint64_t number(int row, int column) const {
        return std::byteswap(ByteReader(bytes(row, column)).get<uint64_t>());
    }

    std::unique_ptr<PGresult, Clear> result;
};

/// Keeps one world's records in PostgreSQL. Each write checks the fence within its own statement.
class PostgresStore final : public SharedStore {
public:
    PostgresStore(PostgresSettings settings, std::string world)
        : settings_(std::move(settings)), world_(std::move(world)) {}

    Result<> claim(Fence fence) override {
        release();
        const auto claimed =
            ask(claim_world, with_world().add(fence.lineage).add(fence.epoch).add(store_format));
        if (!claimed || claimed->rows() == 0) {
            return claimed ? explain(fence) : std::unexpected(claimed.error());
        }
        fence_ = fence;
        return {};
    }

    void release() override {
        if (std::exchange(fence_, std::nullopt)) {
            connection_.reset();
        }
    }

    void cancel() override { cancelled_ = true; }

    Result<> write(std::span<const Record> records, std::span<const RecordId> erased) override {
        if (!fence_) {
            return fail("this node has not claimed the world '{}'", world_);
        }
        std::vector<RecordId> added(records.size());
        std::ranges::transform(records, added.begin(), &Record::id);
        // One statement cannot touch a row twice.
        std::vector<RecordId> gone;
        const std::set<RecordId> replaced(added.begin(), added.end());
        std::ranges::copy_if(erased, std::back_inserter(gone),
                             [&](RecordId id) { return !replaced.contains(id); });
        return then(
            ask(write_records,
                with_world().add(fence_->lineage).add(fence_->epoch).add(gone).add(added).add_blobs(records)),
            [&](const Answer& answer) { return answer.number(0, 0) == 1 ? Result<>() : explain(*fence_); });
    }

    Result<std::vector<Listed>> list(const Listing& which) override {
        const std::string statement = fmt::format(
            "SELECT tick, key, octet_length(blob)::bigint FROM lpl_records WHERE world = $1 AND kind = $2 "
            "AND tick BETWEEN $3 AND $4 ORDER BY tick {0}, key {0} LIMIT $5",
            which.newest_first ? "DESC" : "ASC");
        return then(ask(statement.c_str(), with_world()
                                               .add(std::to_underlying(which.kind))
                                               .add(which.first)
                                               .add(std::min<Tick>(which.last, INT64_MAX))
                                               .add(which.limit)),
                    [&](const Answer& answer) {
                        std::vector<Listed> listed(static_cast<size_t>(answer.rows()));
                        for (int row = 0; row < answer.rows(); ++row) {
                            listed[static_cast<size_t>(row)] = {
                                {which.kind, answer.number(row, 0), answer.number(row, 1)},
                                answer.number(row, 2)};
                        }
                        return listed;
                    });
    }

    Result<Bytes> read(const RecordId& id) override {
        return then(
            ask("SELECT blob FROM lpl_records WHERE world = $1 AND kind = $2 AND tick = $3 AND key = $4",
                with_world().add(std::to_underlying(id.kind)).add(id.tick).add(id.key)),
            [&](const Answer& answer) -> Result<Bytes> {
                if (answer.rows() == 0) {
                    return fail("{} is missing", describe(id));
                }
                return Bytes(answer.bytes(0, 0).begin(), answer.bytes(0, 0).end());
            });
    }

    Result<uint64_t> size_bytes() override {
        return then(ask("SELECT coalesce(sum(octet_length(blob)), 0) FROM lpl_records WHERE world = $1",
                        with_world()),
                    [](const Answer& answer) { return answer.number(0, 0); });
    }

private:
    struct Finish {
        void operator()(PGconn* connection) const { PQfinish(connection); }
    };

    [[nodiscard]] Parameters with_world() const { return Parameters(world_); }

    Result<> explain(Fence fence) {
        return then(ask(read_world, with_world()), [&](const Answer& world) -> Result<> {
            if (world.rows() == 0 || world.number(0, 1) != fence.lineage) {
                return fail("nodes that use another etcd have the world '{}' in PostgreSQL", world_);
            }
            return fail(
                "the world '{}' in PostgreSQL is at epoch {}, and this node at {} (if etcd has been put back "
                "to an older state, delete its key lplserverd/{}/plan)",
                world_, world.number(0, 2), fence.epoch, world_);
        });
    }

    std::unexpected<Error> break_off() {
        std::string message = PQerrorMessage(connection_.get());
        message.erase(std::min(message.find('\n'), message.size()));
        connection_.reset();
        return fail("PostgreSQL: {}", message.empty() ? "it does not answer" : message);
    }

    bool wait(short events, uint64_t timeout_ns) const {
        pollfd socket{PQsocket(connection_.get()), events, 0};
        for (const uint64_t end_ns = stopwatch_ns() + timeout_ns; !cancelled_ && stopwatch_ns() < end_ns;) {
            if (poll(&socket, 1, 50) > 0) {
                return true;
            }
        }
        return false;
    }

    Result<> connect() {
        const std::array keys{"fallback_application_name", "tcp_user_timeout", "dbname", "password",
                              static_cast<const char*>(nullptr)};
        const std::array values{"lplserverd", "3000", settings_.connection.c_str(),
                                settings_.password.c_str(), static_cast<const char*>(nullptr)};
        connection_.reset(PQconnectStartParams(keys.data(), values.data(), 1));
        PGconn* const connection = connection_.get();
        for (auto state = PGRES_POLLING_WRITING; state != PGRES_POLLING_OK;
             state = PQconnectPoll(connection)) {
            if (PQstatus(connection) == CONNECTION_BAD ||
                !wait(state == PGRES_POLLING_WRITING ? POLLOUT : POLLIN, connect_ns)) {
                return break_off();
            }
        }
        PQsetNoticeProcessor(connection, [](void*, const char*) {}, nullptr);
        // So that the server, too, soon notices a node that is gone, and frees its lock.
        const std::string setup = std::string("SET tcp_keepalives_idle = 2; SET tcp_keepalives_interval = 1; "
                                              "SET tcp_keepalives_count = 3; ") +
                                  (settings_.makes_tables ? make_tables : "");
        Result<Answer> answer =
            finish(PQsetnonblocking(connection, 1) == 0 && PQsendQuery(connection, setup.c_str()) != 0);
        answer = answer ? ask(read_world, with_world()) : std::move(answer);
        if (answer && answer->rows() != 0 && answer->number(0, 0) > store_format) {
            connection_.reset();
            return fail(
                "the world '{}' in PostgreSQL has format {}, and this version knows only {} (upgrade it)",
                world_, answer->number(0, 0), store_format);
        }
        if (answer && fence_) {
            answer = ask(hold_world, with_world());
        }
        return answer ? Result<>() : std::unexpected(answer.error());
    }

    Result<Answer> ask(const char* statement, const Parameters& parameters) {
        return then(connection_ ? Result<>() : connect(),
                    [&] { return finish(parameters.send(connection_.get(), statement)); });
    }

    Result<Answer> finish(bool sent) {
        PGconn* const connection = connection_.get();
        Answer last;
        bool sound = true;
        while (sent) {
            const int unsent = PQflush(connection);
            if (unsent != 0 || PQisBusy(connection) != 0) {
                sent = unsent >= 0 && wait(unsent != 0 ? POLLIN | POLLOUT : POLLIN, silence_ns) &&
                       PQconsumeInput(connection) != 0;
            } else if (PGresult* result = PQgetResult(connection)) {
                last.result.reset(result);
                sound &=
                    PQresultStatus(result) == PGRES_TUPLES_OK || PQresultStatus(result) == PGRES_COMMAND_OK;
            } else if (sound) {
                return last;
            } else {
                break;
            }
        }
        return break_off();
    }

    PostgresSettings settings_;
    std::string world_;
    std::unique_ptr<PGconn, Finish> connection_;
    std::optional<Fence> fence_;
    std::atomic<bool> cancelled_ = false;
};

} // namespace

std::unique_ptr<SharedStore> open_postgres(const PostgresSettings& settings, std::string world) {
    return std::make_unique<PostgresStore>(settings, std::move(world));
}

std::string_view connection_fault(const std::string& connection) {
    const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(
        PQconninfoParse(connection.c_str(), nullptr), PQconninfoFree);
    if (!options) {
        return "is not a connection string of libpq (write one like \"host=db user=lpl dbname=lpl\")";
    }
    for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
        if (option->val != nullptr && std::string_view(option->keyword).ends_with("password")) {
            return "holds a password, which `check` and a reload would show (use "
                   "mesh.postgres_password_file)";
        }
    }
    return {};
}

} // namespace lpl
