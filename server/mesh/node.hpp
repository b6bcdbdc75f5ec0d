#pragma once

#include "mesh/border_reader.hpp"
#include "mesh/border_writer.hpp"
#include "mesh/frame_merge.hpp"
#include "mesh/hops.hpp"
#include "mesh/lead.hpp"
#include "mesh/readings.hpp"
#include "mesh/shard.hpp"
#include "sim/effects.hpp"
#include "sim/level_change.hpp"
#include "sim/scene_diff.hpp"

namespace lpl {

/// What two nodes must agree in, but for their key. `level_change` is as in Node::Parts.
[[nodiscard]] Terms terms_of(const MeshSettings& settings, const ServerSettings& server,
                             const Simulation& simulation, const Rules& rules,
                             const LevelChange* level_change);

/// One daemon's part in a mesh. node.cpp follows etcd in and out of epochs, and node_round.cpp has one round.
class Node final : public Lockstep {
public:
    /// All must outlive it. The simulation starts with no entity, and with the level of the store's latest
    /// checkpoint.
    struct Parts {
        const Clock& clock;
        Simulation& simulation;
        Server& server;
        Links& links;
        Registrar& registrar;
        Keeper& keeper;
        StoreLog log{};
        /// What the latest tick took. By default that is measured.
        std::function<uint64_t()> work_ns{};
        /// The level that the world is to take in place of the store's, or null.
        std::shared_ptr<const LevelChange> level_change{};
        /// The scene that the world is to follow if this node leads it when it starts, or null.
        std::shared_ptr<const SceneOffer> scene{};
    };

    /// Of the whole world after one tick.
    struct Census {
        Tick tick = 0;
        uint64_t hash = 0;
        uint64_t entities = 0;
    };

    Node(MeshSettings settings, const ServerSettings& server, Terms terms, Parts parts);

    [[nodiscard]] State state() const override { return state_; }
    [[nodiscard]] Frame* exchange(Frame& own, bool paused) override;
    [[nodiscard]] uint64_t waited_ns() const override { return waited_ns_; }
    [[nodiscard]] size_t first_own_spawn() const override { return merge_.first_own_spawn(); }
    [[nodiscard]] Tick tick_offset() const override { return tick_offset_; }
    void release(Sink sink) override;
    [[nodiscard]] const Effects& shared_effects() const override { return held_effects_; }

    /// Has it hand all over and leave, or, if all nodes stop, save the world with them. The server must tick
    /// on.
    void stop();
    /// Set once it has, or has failed.
    [[nodiscard]] const std::optional<Result<>>& ended() const { return ended_; }

    /// census() is empty from now until a later round has made one.
    void ask_census();
    [[nodiscard]] const std::optional<Census>& census() const { return census_; }
    /// It has no members while the node is outside.
    [[nodiscard]] const Plan& plan() const { return plan_; }
    /// By seat.
    [[nodiscard]] std::span<const Status> statuses() const { return statuses_; }
    [[nodiscard]] MeshReadings readings() const;

private:
    enum class Phase : uint8_t { outside, loading, member };

    // node.cpp
    void follow_roster();
    void keep_in_touch();
    void go_outside();
    void begin_epoch(const Plan& plan);
    [[nodiscard]] Result<> take_state(Tick tick, std::map<Section, Bytes> common);
    [[nodiscard]] Result<> take_shares(LoadedShares loaded);
    [[nodiscard]] Result<> take_welcome(Round round, ByteView welcome);
    [[nodiscard]] Bytes write_welcome() const;
    [[nodiscard]] std::vector<NodeId> list_silent() const;
    void close_sessions();
    [[nodiscard]] bool lease_lasts(uint64_t duration_ns) const;

    // node_round.cpp
    void offer(const Frame& own, bool paused);
    [[nodiscard]] bool must_hold() const;
    [[nodiscard]] Status own_status(bool paused);
    void write_frame_and_cameras(const Frame& own, const Plan& plan);
    [[nodiscard]] bool await_letters();
    /// Says whether there is to be a step.
    [[nodiscard]] Result<bool> complete(Frame& own);
    [[nodiscard]] Result<> read_letters();
    void take_statuses();
    void take_up_next_plan();
    void admit_scene_edit();
    void prepare_step(Frame& own);
    [[nodiscard]] bool is_report_due() const;
    [[nodiscard]] const Plan& coming_plan() const { return next_plan_ ? *next_plan_ : plan_; }

    MeshSettings settings_;
    Terms terms_;
    Parts parts_;
    Simulation& simulation_;
    Shard shard_;
    Post post_;
    BorderWriter border_writer_;
    BorderReader border_reader_;
    Hops hops_;
    FrameMerge merge_;
    std::optional<Lead> lead_;
    /// What `parts_.scene` changes in the state that the node was last given, once that has been asked.
    std::optional<SceneDiff> scene_diff_;
    /// A state that it is given has this level, or else that of `parts_.level_change`. So no level passes
    /// between nodes, and none is read while the others wait.
    std::shared_ptr<const Level> stored_level_;

    std::shared_ptr<const Roster> roster_;
    NodeId self_ = NodeId::none;
    Phase phase_ = Phase::outside;
    State state_ = State::held;
    /// Since when it has had no world to show its clients, for reasons that other nodes may not have.
    std::optional<uint64_t> stranded_ns_;
    uint64_t next_proposal_ns_ = 0;
    std::optional<uint64_t> stop_ns_;
    std::optional<Result<>> ended_;

    /// Its members send the letters of this round. Those of the next plan, if one has been announced, get
    /// them too, and own the chunks from this round on.
    Plan plan_;
    std::optional<Plan> next_plan_;
    Round round_;
    uint64_t round_began_ns_ = 0;
    uint64_t waited_ns_ = 0;
    Saving saving_;
    Tick tick_offset_ = 0;
    /// It has the held messages of the ticks after this.
    Tick joined_tick_ = 0;
    uint64_t loaded_entities_ = 0;
    /// The state may lack connections that the sessions have.
    bool roll_call_ = false;
    uint32_t draining_rounds_ = 0;
    uint64_t tick_ns_ = 0;
    bool wants_census_ = false;
    bool hash_due_ = false;
    std::optional<Census> census_;

    /// What its own letter points into.
    struct Texts {
        Bytes frame, cameras, orders, absences, effects, next_plan, load;
    } texts_;
    Letter own_letter_;
    std::vector<PlayerId> greeted_;
    std::optional<TierRadii> offered_radii_;
    std::vector<Bytes> borders_;
    /// By seat in `plan_`.
    std::vector<const Letter*> letters_;
    std::vector<Offer> offers_;
    std::vector<Status> statuses_;
    std::map<NodeId, std::vector<WideVec3>> cameras_;
    Frame merged_;

    /// Of the latest step, for all nodes.
    Bytes unsent_effects_;
    /// All nodes' unreliable messages, and their reliable ones and kicks, which wait until their tick is
    /// durable.
    /// The `value` of each is its tick as clients count it.
    Effects prompt_effects_;
    Effects held_effects_;
    MeshReadings readings_;
};

} // namespace lpl
