#pragma once

#include "mesh/exchange/border_exchange.hpp"
#include "mesh/exchange/effect_exchange.hpp"
#include "mesh/exchange/frame_exchange.hpp"
#include "mesh/exchange/session_handoffs.hpp"
#include "mesh/leader/leader.hpp"
#include "mesh/metric_values.hpp"
#include "mesh/node/census.hpp"
#include "mesh/node/failure_detector.hpp"
#include "mesh/shard.hpp"

namespace lpl {

/// Runs the rounds of an epoch. In each, a member sends one tick message to every other, waits for theirs,
/// and acts on them. Every member draws the same conclusions from the same messages, so none need ask
/// another.
class Lockstep {
public:
    enum class Outcome : uint8_t {
        step, ///< With merged_frame().
        hold, ///< Some member allows no step.
        leave ///< This node has handed everything over, or all have saved the world and stop.
    };

    /// The references must outlive it.
    Lockstep(const MeshSettings& settings, const ReplicationSettings& replication, const NodeParts& parts,
             Shard& shard, PeerTransport& peer_transport, GroupView& view, const FailureDetector& detector,
             ContentRollout& content);

    /// The view has a new partition map, or none, and the rounds under the old one are over.
    void end_epoch();
    // Call one of these just before the simulation loads a state.
    void start_from_checkpoint(const Manifest& manifest);
    /// The node goes on with await_peers(). It sends nothing in this round, since it owned nothing before.
    void start_from_welcome(Round round, Tick tick);

    // A round is these three.

    void send(const Frame& own, bool paused, bool stopping);
    /// Waits a short while. False if a message is still missing; call it again in the next tick.
    [[nodiscard]] bool await_peers();
    /// Where there is to be a step, it takes from `own` what is in the merged frame.
    [[nodiscard]] Result<Outcome> complete(Frame& own);

    [[nodiscard]] Frame& merged_frame() { return frames_.merged(); }
    [[nodiscard]] size_t first_own_spawn() const { return frames_.first_own_spawn(); }
    /// After each tick. Reliable effects wait while the node is not `in_epoch`.
    void release(bool in_epoch, EffectExchange::Sink sink);
    [[nodiscard]] const Effects& unsaved_effects() const { return effects_.unsaved(); }

    /// The simulation's tick as clients count it. Theirs must not go back when the world does.
    [[nodiscard]] Tick client_tick() const;
    /// The tick of the state that the node last loaded.
    [[nodiscard]] Tick joined_tick() const { return joined_tick_; }
    [[nodiscard]] uint64_t round_began_ns() const { return round_began_ns_; }
    [[nodiscard]] CensusTaker& census() { return census_; }
    [[nodiscard]] const CensusTaker& census() const { return census_; }
    void add_metric_values(MeshMetricValues& metric_values) const;

private:
    void start_at(Tick tick);
    [[nodiscard]] uint32_t spawn_limit() const;
    [[nodiscard]] bool is_report_due() const;
    [[nodiscard]] bool must_hold() const;
    [[nodiscard]] Status own_status(bool paused, bool stopping);
    /// Gives the checkpoints' progress as this round is to announce it.
    [[nodiscard]] CheckpointProgress run_leader_round(bool has_stepped);
    void send_to(const Member& to);

    void read_statuses();
    [[nodiscard]] Result<> read_messages();
    void follow_checkpoints();
    [[nodiscard]] Result<> follow_partition_map();
    void assign_spawn_ranks(bool crowded);

    const MeshSettings& settings_;
    const NodeParts& parts_;
    Simulation& simulation_;
    Shard& shard_;
    PeerTransport& peer_transport_;
    GroupView& view_;
    const FailureDetector& detector_;
    ContentRollout& content_;

    // Each of these writes and reads its own part of a tick message.
    FrameExchange frames_;
    BorderExchange borders_;
    EffectExchange effects_;
    SessionHandoffs handoffs_;
    CensusTaker census_;
    /// Only on the leader.
    std::optional<Leader> leader_;

    Round round_;
    uint64_t round_began_ns_ = 0;
    CheckpointProgress checkpoint_progress_;
    Tick tick_offset_ = 0;
    Tick joined_tick_ = 0;

    /// What the node says of itself that must be remembered from round to round.
    struct {
        uint32_t draining_rounds = 0;
        uint32_t chunks = 0;
        uint64_t smoothed_work_ns = 0;
    } load_;
    /// The parts of `own_message_` whose bytes no exchange keeps.
    struct OwnBytes {
        Bytes commands, saved_avatars, next_partition_map, load;
    } own_bytes_;
    TickMessage own_message_;
    /// This round's tick messages, by rank. They last until the next PeerTransport::collect().
    std::vector<const TickMessage*> messages_;
};

} // namespace lpl
