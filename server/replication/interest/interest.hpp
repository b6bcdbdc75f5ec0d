#pragma once

#include "replication/interest/near_bodies.hpp"
#include "replication/interest/row_search.hpp"
#include "replication/settings.hpp"
#include "replication/tracker.hpp"
#include "world/sight.hpp"

#include <optional>

namespace lpl {

/// An entity that a client is to see.
struct Candidate {
    uint32_t slot;
    /// Its handle if the client sees it already, and otherwise `no_handle`.
    uint16_t handle;
    /// How fast a change that has to wait gains priority.
    uint16_t weight;
    /// See keyframe.h.
    uint8_t detail;
    /// It lies outside the chunks that its client has checked, so the client must look for changes itself.
    bool is_polled;
    bool is_avatar;

    static constexpr uint16_t no_handle = UINT16_MAX;
};

/// A client's place and rights in one round.
struct Viewpoint {
    const Viewer& viewer;
    WideVec3 centre;
    /// `no_index` for a spectator.
    uint32_t avatar_slot;
};

/// Chooses the entities that a client sees. One serves all the clients of a worker.
class Interest {
public:
    /// Bodies that can touch the avatar are sent past every other limit, up to this many.
    static constexpr uint32_t max_touching = 256;
    /// The solver does not move bodies with any of these traits.
    static constexpr uint32_t never_neighbours =
        trait::fixture | trait::attached | trait::background | trait::hibernated;

    /// By budget.
    struct Room {
        /// How many more entities it holds.
        std::array<uint32_t, 3> places{};
        /// Once it is full: the key of order that a newcomer has to beat.
        std::array<uint64_t, 3> last_key{};
    };

    Interest(const ReplicationSettings& settings, const Tracker& tracker)
        : settings_(settings), tracker_(tracker), world_(tracker.world()) {}

    /// The most that choose() gives.
    [[nodiscard]] static uint32_t most_entities(const ReplicationSettings& settings) {
        return settings.max_visible + settings.max_static + settings.max_always_visible + max_touching + 1;
    }
    /// Holds the centre of every small body that is within the client's radius or near its avatar.
    [[nodiscard]] Box bounds(const Viewpoint& viewpoint) const;

    /// `seen` has the slots of what the client sees now, by handle, and `no_index` for the other handles. The
    /// result starts with the avatar, and lasts until the next call.
    [[nodiscard]] std::span<const Candidate> choose(const Viewpoint& viewpoint,
                                                    std::span<const uint32_t> seen);
    /// Whether the last choose() had to leave anything out.
    [[nodiscard]] bool was_crowded() const { return crowded_; }
    /// What the last choose() left of the budgets.
    [[nodiscard]] const Room& room() const { return room_; }

    /// As choose(), but for only these slots, which are all different and may be free. Those that are to be
    /// in view take from `room`. Gives nothing if one would have to push another out, which only choose() can
    /// do.
    [[nodiscard]] std::optional<std::span<const Candidate>> reconsider(const Viewpoint& viewpoint,
                                                                       std::span<const uint32_t> seen,
                                                                       std::span<const uint32_t> slots,
                                                                       Room& room);

    /// Adds those that the last choose() or reconsider() met.
    void add_near_bodies(NearBodies& out);

private:
    /// Each has a limit of its own.
    enum class Budget : uint8_t { bodies, statics, always_visible };

    /// What is needed to choose among candidates, beside each.
    struct Rank {
        EntityView entity;
        /// Squared metres, less the advantages of a high priority and of being in view.
        float distance_squared;
        Budget budget;
    };

    /// What decides how an entity that is to be seen is ranked and sent.
    struct Standing {
        float distance_squared;
        float priority;
        uint16_t handle;
        Budget budget;
        bool is_in_rows;
    };

    /// A chunk, and the end of its run in `rows_`.
    struct Scan {
        const Chunk* chunk;
        size_t end;
    };

    struct Near {
        EntityView entity;
        float distance_squared;
    };

    /// One client's distances in metres.
    struct Ranges {
        float radius;
        float margin;
        /// Turns a distance into the one by which detail is chosen.
        float zoom;
        float touch;
        /// The square of the radius with its margin, and one over that.
        float outer_squared;
        float per_outer_squared;
    };

    [[nodiscard]] Ranges ranges_of(const Viewpoint& viewpoint) const;
    [[nodiscard]] uint16_t handle_of(uint32_t slot) const {
        const uint16_t handle = handles_[slot];
        return handle < seen_.size() && seen_[handle] == slot ? handle : Candidate::no_handle;
    }
    void begin(const Viewpoint& viewpoint, std::span<const uint32_t> seen);
    void search(const Viewpoint& viewpoint);
    void scan(const Viewpoint& viewpoint, const Chunk& chunk, float radius_m);
    [[nodiscard]] float crowd_limit_squared() const;
    void consider_rows(const Viewpoint& viewpoint, const Chunk& chunk, std::span<const RowInRange> rows,
                       float limit_squared);
    void search_large(const Viewpoint& viewpoint, const Box& box);
    void consider(const Viewpoint& viewpoint, EntityView entity, float distance_squared, bool is_in_rows);
    void add(const Viewpoint& viewpoint, EntityView entity, const Standing& standing);
    [[nodiscard]] uint64_t key_of(const Viewpoint& viewpoint, uint32_t index) const;
    void keep_within(const Viewpoint& viewpoint, Budget budget, uint32_t limit, uint32_t& touching_left);

    ReplicationSettings settings_;
    const Tracker& tracker_;
    const World& world_;

    // For one call of choose().
    Ranges ranges_{};
    std::span<const uint32_t> seen_;
    bool crowded_ = false;
    std::array<uint32_t, 3> counts_{};
    Scratch<Candidate> candidates_;
    Scratch<Rank> ranks_;
    Scratch<Near> near_bodies_;
    Room room_{};
    Scratch<Scan> scans_;
    Scratch<RowInRange> rows_;
    Scratch<uint32_t> large_slots_;
    Scratch<uint64_t> order_;
    /// Handles by slot. It is never cleared, since an entry is checked against `seen_` before it is believed.
    std::vector<uint16_t> handles_;
};

} // namespace lpl
