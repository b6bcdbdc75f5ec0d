#pragma once

#include "sim/lag_compensation/movers.hpp"
#include "world/query/query.hpp"

namespace lpl {

/// Lag compensation: rays into the world as it was a moment ago. docs/lag-compensation.md has the rules.
class Rewind final : public FlushObserver {
public:
    static constexpr uint32_t max_lag_ms = 500;

    /// The world must outlive it.
    [[nodiscard]] static Result<Rewind> create(World& world, uint32_t max_rewindable);

    void before_flush(const World& world) override { history_.before_flush(world); }
    void after_flush(const World& world) override { history_.after_flush(world); }
    void before_mirror(const World& world) override { history_.before_mirror(world); }
    void after_mirror(const World& world, std::span<const EntityId> added) override {
        history_.after_mirror(world, added);
    }
    void after_insert(const World& world, std::span<const EntityId> added) override {
        history_.adopt(world, added);
    }

    /// Adds the end of this tick to the history.
    void record();
    /// Writes a history that has no depth, no tracks and no samples.
    static void save_empty(ByteWriter& out) {
        out.number(0);
        out.number(0);
        out.number(0);
    }
    void save(ByteWriter& out) const {
        history_.save(out);
        movers_.save(out);
    }
    void restore(ByteReader& in, Tick tick) {
        history_.restore(in, *world_, tick);
        movers_.restore(in, tick);
        reindex();
    }

    /// Casts a ray into the world as it was `lag` 1/LPL_LAG_STEPS ticks before `tick`, which is the tick last
    /// recorded or the next. It passes through `shooter`, as well as through what the filter ignores.
    [[nodiscard]] std::optional<Hit> ray(Tick tick, uint32_t lag, EntityId shooter, WideVec3 from, Vec3 by,
                                         const QueryFilter& filter) const;

    [[nodiscard]] const RewindHistory& history() const { return history_; }
    /// A sum over the entities for which `counts` is true.
    [[nodiscard]] uint64_t hash(FunctionRef<bool(EntityId)> counts = [](EntityId) { return true; }) const {
        return history_.hash(counts) + movers_.hash(counts);
    }
    /// How many entities have a history, and how often one got no room for it.
    [[nodiscard]] uint32_t size() const { return history_.size() + unmarked_movers_; }
    [[nodiscard]] uint64_t refused() const { return history_.refused() + movers_.refused(); }
    [[nodiscard]] size_t memory_bytes() const {
        return total_memory_bytes(history_, movers_, trails_, index_, mover_index_);
    }

private:
    Rewind(const World& world, RewindHistory history, MoverHistory movers);
    void reindex();

    const World* world_;
    RewindHistory history_;
    MoverHistory movers_;
    uint32_t unmarked_movers_ = 0;
    Scratch<Trail> trails_;
    RewindIndex index_;
    RewindIndex mover_index_;
};

} // namespace lpl
