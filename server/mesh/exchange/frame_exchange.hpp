#pragma once

#include "mesh/exchange/frame_merge.hpp"
#include "mesh/node/content_rollout.hpp"

namespace lpl {

/// The frames of a round: writes this node's, reads all members', and merges them for the step.
///
/// A frame goes with a supplement, which is made anew in each round. That has what the state may lack after a
/// failure or a hold: connections, the tiers' radii, and edited content.
class FrameExchange {
public:
    /// The references must outlive it.
    FrameExchange(Sessions& sessions, const Simulation& simulation, ContentRollout& content)
        : sessions_(sessions), simulation_(simulation), content_(content) {}

    /// The node has loaded a state, which may lack connections that the sessions have.
    void reset() { is_state_fresh_ = true; }
    /// No step has taken a frame of this node's since reset().
    [[nodiscard]] bool is_state_fresh() const { return is_state_fresh_; }

    /// The bytes last until the next call.
    [[nodiscard]] ByteView write(const Frame& own, bool leads);
    /// Call it for each of the `members`, this node included. False if the bytes are malformed.
    [[nodiscard]] bool read(size_t rank, size_t members, ByteView bytes);
    /// Makes merged() of what has been read. `own_rank` is PartitionMap::no_rank if this node offered
    /// nothing.
    void merge(size_t own_rank, std::span<const Status> statuses);
    /// The step is certain: tells the sessions what the merged frame means for them, and takes from `own`
    /// what was offered.
    void commit(Frame& own, Tick client_tick);

    [[nodiscard]] Frame& merged() { return merged_; }
    /// Where the node's own spawns start in merged().
    [[nodiscard]] size_t first_own_spawn() const { return merge_.first_own_spawn(); }

private:
    struct Login {
        PlayerId player;
        uint64_t number;
    };

    Sessions& sessions_;
    const Simulation& simulation_;
    ContentRollout& content_;
    bool is_state_fresh_ = false;
    Bytes written_;
    uint64_t rounds_ = 0;
    Scratch<Login> logins_;
    /// The players whose connections the latest supplement named.
    std::vector<PlayerId> introduced_;
    std::optional<TierRadii> offered_radii_;
    /// By rank.
    std::vector<Offer> offers_;
    FrameMerge merge_;
    Frame merged_;
};

} // namespace lpl
