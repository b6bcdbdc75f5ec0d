#pragma once

#include "replication/interest/near_bodies.hpp"
#include "replication/interest/row_search.hpp"
#include "replication/settings.hpp"
#include "replication/tracker.hpp"
#include "world/sight.hpp"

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
    /// Of the last choose().
    void list_near_bodies(NearBodies& out);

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
    };

    [[nodiscard]] Ranges ranges_of(const Viewpoint& viewpoint) const;
    void search(const Viewpoint& viewpoint);
    void search_rows(const Viewpoint& viewpoint, const Chunk& chunk, float radius_m);
    void search_large(const Viewpoint& viewpoint, const Box& box);
    void consider(const Viewpoint& viewpoint, EntityView entity, float distance_squared, bool is_in_rows);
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
    RowsInRange near_;
    Scratch<uint32_t> large_slots_;
    Scratch<uint64_t> order_;
    /// Handles by slot. It is never cleared, since an entry is checked against `seen_` before it is believed.
    std::vector<uint16_t> handles_;
};

} // namespace lpl
