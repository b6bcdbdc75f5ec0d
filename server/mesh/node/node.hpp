#pragma once

#include "mesh/node/lockstep.hpp"

namespace lpl {

enum class RoundState : uint8_t {
    moving,  ///< The latest round ended in a step.
    held,    ///< It did not, or the node takes part in none.
    waiting, ///< The node has sent its frame, and waits for the others'.
};

/// One daemon's membership of a mesh. It follows etcd into and out of epochs, gets the node its state, and
/// has Lockstep run the rounds in between.
class Node {
public:
    Node(MeshSettings settings, const ReplicationSettings& replication, Configuration configuration,
         NodeParts parts);
    Node(const Node&) = delete;
    Node& operator=(const Node&) = delete;

    /// Call it once a tick. It begins or goes on with a round. If there is to be a step it gives all nodes'
    /// frames as one, and has then taken from `own` what is in that.
    [[nodiscard]] Frame* exchange(Frame& own, bool paused);
    /// After each exchange() and its step.
    void release(EffectExchange::Sink sink) { lockstep_.release(phase_ == Phase::member, sink); }

    [[nodiscard]] RoundState round_state() const { return round_state_; }
    /// How long the latest exchange() waited for the other nodes.
    [[nodiscard]] uint64_t waited_ns() const { return waited_ns_; }
    // See Lockstep for these three.
    [[nodiscard]] Tick client_tick() const { return lockstep_.client_tick(); }
    [[nodiscard]] size_t first_own_spawn() const { return lockstep_.first_own_spawn(); }
    /// The reliable effects that wait for a checkpoint. No node steps while their buffer is full.
    [[nodiscard]] const Effects& unsaved_effects() const { return lockstep_.unsaved_effects(); }

    /// Has the node hand all over and leave, or, if all nodes stop, save the world with them. The server must
    /// tick on.
    void stop();
    /// Set once the node has stopped, or has failed.
    [[nodiscard]] const std::optional<Result<>>& ended() const { return ended_; }

    /// census() is empty from now until a later round has made one.
    void ask_census() { lockstep_.census().ask(); }
    [[nodiscard]] const std::optional<WorldCensus>& census() const { return lockstep_.census().latest(); }
    /// The map has no members while the node is outside the mesh.
    [[nodiscard]] const PartitionMap& partition_map() const { return view_.partition_map; }
    /// By rank.
    [[nodiscard]] std::span<const Status> statuses() const { return view_.statuses; }
    [[nodiscard]] MeshMetricValues metric_values() const;

private:
    enum class Phase : uint8_t { outside, loading, member };

    void follow_membership();
    [[nodiscard]] std::optional<FailureDetector::Wait> current_wait() const;
    void go_outside();
    void begin_epoch(const PartitionMap& first);
    [[nodiscard]] Result<> load_checkpoint(LoadedShards loaded);
    [[nodiscard]] Result<> join_epoch(Round round, ByteView bytes);
    [[nodiscard]] Result<> load_common(Tick tick, std::map<Section, Bytes> common);
    [[nodiscard]] Frame* run_round(Frame& own, bool paused);
    void release_stranded_clients();
    void close_sessions();
    void end_on_error(const Result<>& result);

    MeshSettings settings_;
    NodeParts parts_;
    PeerTransport peer_transport_;
    GroupView view_;
    Shard shard_;
    FailureDetector detector_;
    ContentRollout content_;
    Lockstep lockstep_;

    Phase phase_ = Phase::outside;
    RoundState round_state_ = RoundState::held;
    bool has_had_world_ = false;
    /// Of the whole world, in the checkpoint that the node last loaded.
    uint64_t loaded_entities_ = 0;
    /// Since when the node has had no world to show its clients, for reasons that other nodes may not have.
    std::optional<uint64_t> stranded_ns_;
    std::optional<uint64_t> stop_ns_;
    std::optional<Result<>> ended_;

    uint64_t waited_ns_ = 0;
    uint64_t total_waited_ns_ = 0;
    uint64_t checkpoint_loads_ = 0;
};

} // namespace lpl
