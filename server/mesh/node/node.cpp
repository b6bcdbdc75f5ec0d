#include "mesh/node/node.hpp"

#include "core/check.hpp"
#include "mesh/node/state_transfer.hpp"
#include "sim/simulation.hpp"

#include <fmt/ranges.h>

namespace lpl {
namespace {

std::string names_in(const PartitionMap& partition_map) {
    std::vector<std::string_view> names(partition_map.members.size());
    std::ranges::transform(partition_map.members, names.begin(), &Member::name);
    return fmt::format("{}", fmt::join(names, ", "));
}

} // namespace

Node::Node(MeshSettings settings, const ReplicationSettings& replication, Configuration configuration,
           NodeParts parts)
    : settings_(std::move(settings)), parts_(std::move(parts)),
      peer_transport_(parts_.services.links, parts_.clock),
      shard_(parts_.simulation,
             [this](ChunkCoord coord) {
                 return view_.partition_map.members[view_.partition_map.owner_of(coord)].id == view_.self;
             }),
      detector_(settings_, std::move(configuration), parts_.clock, parts_.services.membership_client,
                peer_transport_, view_),
      content_(parts_.simulation, std::move(parts_.services.level_change), std::move(parts_.services.scene),
               parts_.services.log),
      lockstep_(settings_, replication, parts_, shard_, peer_transport_, view_, detector_, content_) {
    LPL_CHECK(parts_.services.work_ns != nullptr);
    parts_.sessions.set_has_world(false);
}

Frame* Node::exchange(Frame& own, bool paused) {
    waited_ns_ = 0;
    round_state_ = round_state_ == RoundState::waiting ? RoundState::waiting : RoundState::held;
    if (ended_) {
        return nullptr;
    }
    LPL_ASSERT((phase_ == Phase::outside) == view_.partition_map.members.empty());
    LPL_ASSERT(round_state_ != RoundState::waiting || phase_ == Phase::member);
    peer_transport_.collect(0);
    parts_.services.checkpoint_writer.poll(parts_.clock.now_ns());
    follow_membership();
    if (phase_ == Phase::loading) {
        if (std::optional<Result<LoadedShards>> loaded = parts_.services.checkpoint_writer.take_loaded()) {
            end_on_error(*loaded
                             ? load_checkpoint(std::move(**loaded))
                             : fail("the world in the store cannot be loaded: {}", loaded->error().message));
        }
        return nullptr;
    }
    if (const std::optional<PartitionMap>& current = detector_.membership().partition_map;
        phase_ == Phase::outside && current && !ended_) {
        if (const auto found = peer_transport_.find_welcome(current->fence.epoch)) {
            end_on_error(join_epoch(found->first, found->second->welcome));
        }
    }
    return phase_ == Phase::member && !ended_ ? run_round(own, paused) : nullptr;
}

Frame* Node::run_round(Frame& own, bool paused) {
    // A node that has just been welcomed is only in the next map, and one that is leaving only in the
    // current.
    LPL_ASSERT(view_.partition_map.has(view_.self) || view_.coming_partition_map().has(view_.self));
    if (std::exchange(round_state_, RoundState::waiting) != RoundState::waiting) {
        lockstep_.send(own, paused, stop_ns_.has_value());
    }
    const uint64_t start_ns = parts_.clock.now_ns();
    const bool are_all_in = lockstep_.await_peers();
    waited_ns_ = parts_.clock.now_ns() - start_ns;
    total_waited_ns_ += waited_ns_;
    if (!are_all_in) {
        return nullptr;
    }
    round_state_ = RoundState::held;
    const Result<Lockstep::Outcome> outcome = lockstep_.complete(own);
    if (!outcome) {
        ended_ = std::unexpected(outcome.error());
    } else if (*outcome == Lockstep::Outcome::leave) {
        ended_ = Result<>();
    } else if (*outcome == Lockstep::Outcome::step) {
        round_state_ = RoundState::moving;
        return &lockstep_.merged_frame();
    }
    return nullptr;
}

void Node::follow_membership() {
    detector_.poll();
    const MembershipView& membership = detector_.membership();
    if (membership.self != view_.self) {
        // A node that has lost its lease comes back as another.
        go_outside();
        view_.self = membership.self;
        peer_transport_.set_self(membership.self);
    }
    if (membership.partition_map && membership.partition_map->fence != view_.partition_map.fence) {
        if (membership.partition_map->has(view_.self) && !membership.partition_map->placed) {
            begin_epoch(*membership.partition_map);
        } else if (membership.partition_map->fence.lineage != view_.partition_map.fence.lineage ||
                   membership.partition_map->fence.epoch > view_.partition_map.fence.epoch) {
            go_outside();
        }
    }
    if (phase_ == Phase::outside) {
        if (const std::optional<Error> refusal = detector_.refusal(); refusal || stop_ns_) {
            ended_ = refusal ? Result<>(std::unexpect, *refusal) : Result<>();
            return;
        }
    }
    detector_.propose_if_needed(current_wait());
    detector_.send_heartbeats(phase_ == Phase::outside);
    release_stranded_clients();
}

std::optional<FailureDetector::Wait> Node::current_wait() const {
    // A node sends heartbeats between its ticks, and at the start of an epoch one tick may take in or give
    // away the whole world.
    constexpr uint64_t loading_ns_per_entity = 10'000;
    if (round_state_ != RoundState::waiting) {
        return std::nullopt;
    }
    const bool is_starting = parts_.simulation.tick() < lockstep_.joined_tick() + 3;
    return FailureDetector::Wait{lockstep_.round_began_ns(),
                                 is_starting ? loaded_entities_ * loading_ns_per_entity : 0};
}

void Node::go_outside() {
    if (std::exchange(phase_, Phase::outside) == Phase::outside) {
        return;
    }
    parts_.services.log.warning(
        fmt::format("the mesh has gone on without this node, which was at tick {}; it asks to join again",
                    parts_.simulation.tick()));
    round_state_ = RoundState::held;
    view_.reset({});
    lockstep_.end_epoch();
    parts_.services.checkpoint_writer.end();
}

void Node::begin_epoch(const PartitionMap& first) {
    parts_.services.log.info(fmt::format("epoch {} begins, with {}", first.fence.epoch, names_in(first)));
    phase_ = Phase::loading;
    round_state_ = RoundState::held;
    view_.reset(first);
    lockstep_.end_epoch();
    parts_.services.checkpoint_writer.begin(first, view_.rank());
}

Result<> Node::load_checkpoint(LoadedShards loaded) {
    const Tick tick = loaded.manifest.tick;
    // The world has gone on without this node, whose clients have missed the messages of those ticks.
    if (tick > parts_.simulation.tick() && has_had_world_) {
        close_sessions();
    }
    loaded_entities_ = loaded.manifest.entities;
    ++checkpoint_loads_;
    lockstep_.start_from_checkpoint(loaded.manifest);
    const Result<> done = then(load_common(tick, std::move(loaded.common)),
                               [&] { return load_own_entities(parts_.simulation, loaded); });
    return then(done, [&] {
        LPL_ASSERT(parts_.simulation.tick() == tick &&
                   parts_.simulation.world().registry().ghost_count() == 0);
        shard_.set_leads(view_.leads());
        parts_.services.log.info(fmt::format("loaded {} entities of tick {}", loaded.bundle.size(), tick));
    });
}

Result<> Node::join_epoch(Round round, ByteView bytes) {
    std::optional<MeshWelcome> welcome = read_mesh_welcome(bytes, view_.self);
    if (!welcome) {
        return fail("the mesh's welcome is malformed");
    }
    // The game has seen this node's players leave, and they may be playing elsewhere by now.
    close_sessions();
    view_.reset(std::move(welcome->partition_map));
    view_.next_partition_map = std::move(welcome->next_partition_map);
    round_state_ = RoundState::waiting;
    lockstep_.start_from_welcome(round, welcome->tick);
    parts_.services.checkpoint_writer.begin(view_.partition_map, PartitionMap::no_rank);
    parts_.services.log.info(fmt::format("joining epoch {} at tick {}, with {}", round.epoch, welcome->tick,
                                         names_in(view_.partition_map)));
    return load_common(welcome->tick, std::move(welcome->common));
}

Result<> Node::load_common(Tick tick, std::map<Section, Bytes> common) {
    Result<std::shared_ptr<const Level>> level = content_.begin_load(level_named_by(common));
    if (!level) {
        return std::unexpected(level.error());
    }
    phase_ = Phase::member;
    has_had_world_ = true;
    return shard_.load_common(tick, std::move(common), std::move(*level));
}

void Node::release_stranded_clients() {
    // Longer than a new epoch takes, after which clients are better off on another node.
    constexpr uint64_t stranded_timeout_ns = 6 * ns_per_second;
    // A node that stops hands its sessions over, which a paused world never does.
    constexpr uint64_t handoff_timeout_ns = 10 * ns_per_second;
    const uint64_t now_ns = parts_.clock.now_ns();
    const bool stranded =
        phase_ == Phase::outside || (round_state_ == RoundState::waiting && !detector_.lease_lasts(0));
    parts_.sessions.set_has_world(!stranded);
    stranded_ns_ = stranded ? std::optional(stranded_ns_.value_or(now_ns)) : std::nullopt;
    if (now_ns - stranded_ns_.value_or(now_ns) >= stranded_timeout_ns ||
        now_ns - stop_ns_.value_or(now_ns) >= handoff_timeout_ns) {
        close_sessions();
    }
}

void Node::close_sessions() {
    std::vector<PlayerId> players;
    parts_.sessions.for_each_session([&](const Session& session) { players.push_back(session.player()); });
    for (const PlayerId player : players) {
        parts_.sessions.kick(player, LPL_CLOSE_SERVER_STOPPING);
    }
}

void Node::end_on_error(const Result<>& result) {
    if (!result) {
        ended_ = result;
    }
}

void Node::stop() {
    stop_ns_ = stop_ns_.value_or(parts_.clock.now_ns());
}

MeshMetricValues Node::metric_values() const {
    MeshMetricValues now;
    lockstep_.add_metric_values(now);
    now.state = phase_ == Phase::outside             ? NodeState::outside
                : phase_ == Phase::loading           ? NodeState::loading
                : round_state_ == RoundState::moving ? NodeState::running
                : round_state_ == RoundState::held   ? NodeState::held
                                                     : NodeState::waiting;
    const Registry& registry = parts_.simulation.world().registry();
    const bool is_member = phase_ == Phase::member;
    now.leads = view_.leads();
    now.store_failing = parts_.services.checkpoint_writer.is_failing();
    now.nodes = static_cast<uint32_t>(view_.partition_map.members.size());
    now.chunks = is_member ? now.chunks : 0;
    now.entities = is_member ? registry.size() - registry.ghost_count() : 0;
    now.ghosts = is_member ? registry.ghost_count() : 0;
    now.epoch = view_.partition_map.fence.epoch;
    now.loads = checkpoint_loads_;
    now.sent_bytes = peer_transport_.sent_bytes();
    now.received_bytes = peer_transport_.received_bytes();
    now.waited_ns = total_waited_ns_;
    return now;
}

} // namespace lpl
