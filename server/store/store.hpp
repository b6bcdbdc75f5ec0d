#pragma once

#include "core/bytes.hpp"
#include "core/error.hpp"
#include "core/ids.hpp"

#include <functional>

namespace lpl {

/// The version of everything in docs/storage-format.md. A store with a higher one is refused.
inline constexpr uint32_t store_format = 2;

/// Stores hold these numbers.
enum class RecordKind : uint8_t {
    rules = 1,  ///< In force from the next tick on.
    checkpoint, ///< Written after its pieces, so that it is all or nothing.
    journal,    ///< Frames. The key is the first one's tick, and the tick the last one's.
    chunk,      ///< These three are pieces. Each holds until the next of its kind and key.
    section,
    page,
    start, ///< The first tick that a recording shows.
    shard, ///< These two are a mesh's: which pieces one node has, and which shards make a checkpoint.
    shards,
    level,       ///< The key is the level's hash, and the tick the number of a part of it.
    level_use,   ///< From this tick on, the world has the level whose hash is the key.
    player,      ///< An offline player. store/records/player_records.hpp has its tick and its key.
    player_move, ///< The player who is the key has a record of this tick.
};

struct RecordId {
    RecordKind kind{};
    Tick tick = 0;
    uint64_t key = 0;

    friend constexpr auto operator<=>(const RecordId&, const RecordId&) = default;
};

struct Record {
    RecordId id;
    /// From seal(). An empty one says that a piece is gone.
    Bytes blob{};
};

/// A record's id and the size of its blob, as Store::list() gives them.
struct Listed {
    RecordId id;
    uint64_t bytes = 0;
};

/// Which records Store::list() is to give: those of one kind, with ticks from `first` to `last`.
struct Listing {
    RecordKind kind{};
    Tick first = 0;
    Tick last = INT64_MAX;
    uint32_t limit = UINT32_MAX;
    bool newest_first = false;
};

/// Keeps records. It knows nothing of what they mean, so that a database need do no more than this. One
/// thread at a time may use it.
class Store {
public:
    virtual ~Store() = default;

    /// Erases and then adds or replaces: all of it or none, and on the disk when it returns.
    [[nodiscard]] virtual Result<> write(std::span<const Record> records,
                                         std::span<const RecordId> erased) = 0;
    /// In the order of their ticks.
    [[nodiscard]] virtual Result<std::vector<Listed>> list(const Listing& which) = 0;
    /// A record that is missing is an error.
    [[nodiscard]] virtual Result<Bytes> read(const RecordId& id) = 0;
    /// The space that the records take.
    [[nodiscard]] virtual Result<uint64_t> size_bytes() = 0;
    /// The format of an older store rises with the first write.
    [[nodiscard]] virtual uint32_t format() const { return store_format; }
    /// Whether calls have failed on damage to its structure, which trying again does not get past.
    [[nodiscard]] virtual bool damaged() const { return false; }
};

/// How a message about a damaged world ends.
inline constexpr std::string_view or_salvage =
    "or run 'lplserverd serve --accept-loss' once with the same settings: it recovers what is readable, and "
    "keeps a copy of the world as it is";

/// Lines for the operator. It is called from any thread.
struct StoreLog {
    std::function<void(const std::string&)> info = [](const std::string&) {};
    std::function<void(const std::string&)> warning = [](const std::string&) {};
};

/// Called often during long work. An error ends the work, and is passed on.
using Progress = std::function<Result<>(uint64_t done, uint64_t total)>;

[[nodiscard]] inline Result<> no_progress(uint64_t /*done*/, uint64_t /*total*/) {
    return {};
}

} // namespace lpl
