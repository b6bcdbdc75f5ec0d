#pragma once

#include "sim/state/saved_state.hpp"
#include "store/writing/chunk_copy.hpp"
#include "world/chunk_watch.hpp"

#include <deque>

namespace lpl {

class Simulation;

/// What has changed in a simulation's state from one checkpoint to the next.
struct Cut {
    Tick tick = 0;
    /// Whether the cut has all of the state, changed or not.
    bool full = false;
    uint64_t sections_hash = 0;
    uint64_t entities = 0;
    uint64_t paged_entities = 0;
    std::deque<ChunkCopy> chunks;
    std::map<Section, Bytes> sections;
};

/// Copies the state for a checkpoint so that no tick pays for much more than its own work.
///
/// Chunks are copied a few in each tick, and a row that is edited or changes its chunk is copied again. That
/// leaves for the cut itself the motion of the awake rows, and the chunks that a game's systems write to.
class Capture {
public:
    [[nodiscard]] static Result<std::unique_ptr<Capture>> create(Simulation& simulation);

    /// One cut in this many is full, starting with the first. The others share what has not changed, so
    /// damage to that would otherwise leave no checkpoint to fall back to.
    static constexpr uint32_t full_period = 8;

    void begin();
    /// Copies about this many rows, and says whether it is time to cut. Call it between any two ticks.
    bool gather(uint64_t rows);
    /// Completes the copy as of this tick. It may be called again after the tick has been resimulated.
    void cut();
    [[nodiscard]] Cut take();

    /// About how many rows there were to copy at begin().
    [[nodiscard]] uint64_t rows_at_begin() const { return rows_at_begin_; }

private:
    enum class Progress : uint8_t {
        waiting,
        followed, ///< Its rows are kept up to date.
        whole,    ///< All of it is copied at the cut.
    };

    struct Entry {
        /// The Morton key.
        EntityId id;
        ChunkCoord coord{};
        uint32_t index = 0;
        Progress progress = Progress::waiting;
    };

    struct Place {
        uint32_t index;
        uint32_t row;
    };

    explicit Capture(Simulation& simulation);
    Entry& entry_for(ChunkCoord coord);
    void follow();
    void follow(uint32_t slot);
    void copy_rows(const Entry& entry, const Chunk& chunk, uint32_t first, uint32_t end);
    /// Returns how many bytes that was.
    size_t copy_section(Section section, std::optional<uint64_t> stamp);

    Simulation& simulation_;
    ChunkWatch watch_;
    Cut cut_;
    /// In the order of `cut_.chunks`.
    IdMap<Entry> entries_;
    uint64_t begun_ = 0;
    size_t gathered_ = 0;
    size_t entries_at_begin_ = 0;
    uint64_t rows_at_begin_ = 0;
    /// By slot, where the entity's copy is. An entry counts only if that row of the copy has the slot.
    ReservedArray<Place> places_;
    /// The stamp of the latest copy of each section.
    std::array<std::optional<uint64_t>, section_bound> stamps_{};
};

} // namespace lpl
