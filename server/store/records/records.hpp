#pragma once

#include "sim/game/storage_keys.hpp"
#include "store/records/blob.hpp"

#include <optional>

namespace lpl {

struct Frame;
struct Page;
class Schema;

/// All that the step depends on besides the state and the frame.
struct Rules {
    struct Plugin {
        std::string name;
        /// A checksum of its file.
        uint64_t build = 0;
        /// Whether the plugin has components, timers or tables.
        bool has_state = false;

        friend bool operator==(const Plugin&, const Plugin&) = default;
    };

    uint32_t simulation_version = 0;
    uint32_t tick_rate = 0;
    /// The program's release, for messages.
    std::string release{};
    /// Each is KEY=VALUE, as for --set.
    std::vector<std::string> settings{};
    /// The game's columns with their types, and its kinds of timer and its tables.
    std::vector<std::string> schema{};
    /// The game's plugins, in the order of their setups.
    std::vector<Plugin> plugins{};
    /// What the records call the parts of `schema`, and the plugins.
    StorageKeys keys{};

    /// Whether one simulation serves for both, if the plugins' builds do the same.
    [[nodiscard]] bool same_step(const Rules& other) const;
    /// A checksum of all that same_step() compares.
    [[nodiscard]] uint64_t digest() const;

    friend bool operator==(const Rules&, const Rules&) = default;
};

/// The record that completes a checkpoint, and says what its pieces must add up to.
struct Checkpoint {
    Tick tick = 0;
    /// The tick of the latest checkpoint that wrote every chunk and section. Older pieces are no part of this
    /// checkpoint.
    Tick full_tick = 0;
    uint64_t hash = 0;
    /// The digest of the rules under which the state had that hash.
    uint64_t rules_digest = 0;
    /// The number of its chunks and sections, and the sum of their seals, so that none can go missing.
    uint64_t pieces = 0;
    uint64_t seals = 0;
    /// How many entities are in its chunks, and how many in pages.
    uint64_t entities = 0;
    uint64_t paged_entities = 0;
    uint64_t unix_seconds = 0;
};

[[nodiscard]] Record to_record(Tick tick, const Rules& rules);
[[nodiscard]] Record to_record(const Checkpoint& checkpoint);
/// With no bundle, the record says that the tile's page is gone from `page.tick` on.
[[nodiscard]] Record to_record(const Page& page, const Schema& schema);

[[nodiscard]] Result<Bytes> read_content(Store& store, const RecordId& id);
[[nodiscard]] Result<Rules> read_rules(Store& store, Tick tick);
[[nodiscard]] Result<Checkpoint> read_checkpoint(Store& store, Tick tick);

/// The frames of consecutive ticks.
struct JournalPart {
    Tick first = 0;
    uint64_t count = 0;
    Bytes content{};

    [[nodiscard]] Tick end() const { return first + count; }
    [[nodiscard]] RecordId id() const { return {RecordKind::journal, end() - 1, first}; }

    void add(Tick tick, const Frame& frame, std::optional<uint64_t> hash);
    /// `more` must start where this ends, unless this is empty.
    void add(const JournalPart& more);
    void clear() {
        count = 0;
        content.clear();
    }
    /// Each tick's bytes. The content must have come from read_journal() or add().
    [[nodiscard]] std::vector<ByteView> entries() const;
    void cut_after(Tick last);
    /// Its first ticks, up to the one that passes this size.
    [[nodiscard]] JournalPart front(size_t bytes) const;
    void remove_front(const JournalPart& part);
};

[[nodiscard]] Result<JournalPart> read_journal(Store& store, const RecordId& id);

} // namespace lpl
