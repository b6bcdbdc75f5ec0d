#include "mesh/node/lockstep.hpp"

#include "core/check.hpp"
#include "mesh/node/state_transfer.hpp"
#include "mesh/shard_state.hpp"
#include "sim/simulation.hpp"

#include <algorithm>

namespace lpl {

Lockstep::Lockstep(const MeshSettings& settings, const ReplicationSettings& replication,
                   const NodeParts& parts, Shard& shard, PeerTransport& peer_transport, GroupView& view,
                   const FailureDetector& detector, ContentRollout& content)
    : settings_(settings), parts_(parts), simulation_(parts.simulation), shard_(shard),
      peer_transport_(peer_transport), view_(view), detector_(detector), content_(content),
      frames_(parts.sessions, simulation_, content),
      borders_(simulation_, parts.sessions, settings.border_m, replication),
      effects_(simulation_.settings().game.max_effect_bytes),
      handoffs_(parts.sessions, parts.replicator, simulation_) {}

void Lockstep::end_epoch() {
    leader_.reset();
    handoffs_.restart(view_.partition_map);
}

void Lockstep::start_from_checkpoint(const Manifest& manifest) {
    round_ = {view_.partition_map.fence.epoch, 1};
    checkpoint_progress_ = {manifest.serial, manifest.serial, manifest.tick};
    effects_.reset(manifest.tick);
    start_at(manifest.tick);
}

void Lockstep::start_from_welcome(Round round, Tick tick) {
    round_ = round;
    round_began_ns_ = parts_.clock.now_ns();
    effects_.reset(0);
    start_at(tick);
}

void Lockstep::start_at(Tick tick) {
    // Clients' ticks must not go back with the world's, so they go on from past all that this node's clients
    // have been told.
    const Tick shown = parts_.sessions.is_empty() ? 0 : client_tick() + 2;
    tick_offset_ = shown - std::min(shown, tick);
    joined_tick_ = tick;
    frames_.reset();
    borders_.reset();
    census_.reset();
}

Tick Lockstep::client_tick() const {
    return simulation_.tick() + tick_offset_;
}

uint32_t Lockstep::spawn_limit() const {
    return spawn_limit_of(simulation_.settings().world.max_entities);
}

// Whether the members tell the leader in this round where their load lies.
bool Lockstep::is_report_due() const {
    return !view_.next_partition_map &&
           (!view_.partition_map.placed ||
            round_.number % (simulation_.settings().world.tick_rate_hz / Balancer::reports_per_second) == 0);
}

void Lockstep::send(const Frame& own, bool paused, bool stopping) {
    const size_t rank = view_.rank();
    LPL_CHECK(rank < view_.statuses.size());
    LPL_ASSERT(round_.epoch == view_.partition_map.fence.epoch);
    // A round allows at most one step.
    LPL_ASSERT(frames_.is_state_fresh() || simulation_.tick() - view_.statuses[rank].tick <= 1);
    LPL_ASSERT(checkpoint_progress_.durable_tick <= simulation_.tick());
    const bool has_stepped = simulation_.tick() != view_.statuses[rank].tick && !frames_.is_state_fresh();
    round_began_ns_ = parts_.clock.now_ns();
    if (has_stepped) {
        load_.smoothed_work_ns =
            load_.smoothed_work_ns - load_.smoothed_work_ns / 16 + parts_.services.work_ns() / 16;
    }
    own_bytes_ = {shard_.take_commands(), shard_.take_saved_avatars(), {}, {}};
    if (is_report_due()) {
        ByteWriter(own_bytes_.load)
            .list(measure_slices(simulation_, view_.partition_map, rank, load_.chunks));
    }
    Status status = own_status(paused, stopping);
    const CheckpointProgress checkpoint_progress =
        view_.leads() ? run_leader_round(has_stepped) : checkpoint_progress_;
    status.begun_serial = checkpoint_progress.begun_serial;
    status.committed_serial = checkpoint_progress.committed_serial;
    status.durable_tick = checkpoint_progress.durable_tick;
    own_message_ = {.status = status,
                    .frame = frames_.write(own, view_.leads()),
                    .cameras = borders_.write_cameras(view_),
                    .commands = own_bytes_.commands,
                    .saved_avatars = own_bytes_.saved_avatars,
                    .effects = effects_.write(),
                    .next_partition_map = own_bytes_.next_partition_map,
                    .load = own_bytes_.load};

    // After the frame is written, so that a player whose session moves is in it all the same.
    if (has_stepped && !view_.next_partition_map) {
        handoffs_.choose(view_.partition_map, rank, view_.statuses, status.has(Status::draining));
    }
    borders_.write(view_);
    for (const Member& member : view_.partition_map.members) {
        if (member.id != view_.self) {
            send_to(member);
        }
    }
    for (const Member& member : view_.coming_partition_map().members) {
        if (!view_.partition_map.has(member.id)) {
            send_to(member);
        }
    }
}

bool Lockstep::must_hold() const {
    // A node holds this long before its lease ends, which leaves time to save the tick that it holds at.
    constexpr uint64_t lease_margin_ns = 500 * ns_per_ms;
    if (!detector_.lease_lasts(lease_margin_ns) || effects_.unsaved().is_full()) {
        return true;
    }
    // A node that has lost the store and etcd, or that alone has lost the store, will be left behind in the
    // end. All would then go back to the latest checkpoint, so it keeps them from getting far past that.
    const CheckpointWriter& checkpoint_writer = parts_.services.checkpoint_writer;
    const bool lags =
        checkpoint_writer.is_failing() && checkpoint_writer.saved() != checkpoint_progress_.begun_serial &&
        std::ranges::count(view_.statuses, checkpoint_progress_.begun_serial, &Status::saved_serial) != 0;
    const bool is_cut_off =
        !detector_.lease_lasts(settings_.lease_seconds * ns_per_second - 3 * MembershipClient::period_ns);
    const uint64_t unsaved_ms = 1000 * (simulation_.tick() - checkpoint_progress_.durable_tick) /
                                simulation_.settings().world.tick_rate_hz;
    return (lags || is_cut_off) && unsaved_ms > 2 * uint64_t{settings_.checkpoint_ms};
}

Status Lockstep::own_status(bool paused, bool stopping) {
    const Sessions& sessions = parts_.sessions;
    const Registry& registry = simulation_.world().registry();
    const bool draining = stopping || sessions.admission_mode() == Sessions::AdmissionMode::draining;
    load_.draining_rounds = draining ? load_.draining_rounds + 1 : 0;
    const auto flag = [](bool set, Status::Flag bit) { return set ? uint32_t{bit} : 0; };
    return {.tick = simulation_.tick(),
            .tick_offset = tick_offset_,
            .hash = census_.is_hash_due() ? hash_shard(simulation_) : 0,
            .saved_serial = parts_.services.checkpoint_writer.saved(),
            .tick_ns = load_.smoothed_work_ns,
            // A session may be on its way here until the others have heard that there is no room.
            .flags = flag((paused && !stopping) || must_hold(), Status::holds) |
                     flag(draining, Status::draining) | flag(stopping, Status::stopping) |
                     flag(load_.draining_rounds > 3 && sessions.is_empty(), Status::vacant) |
                     flag(registry.size() >= spawn_limit(), Status::crowded) |
                     flag(census_.is_wanted(), Status::wants_hash) |
                     flag(census_.is_hash_due(), Status::has_hash),
            .entities = registry.size() - registry.ghost_count(),
            .ghosts = registry.ghost_count(),
            .sessions = sessions.counters().sessions,
            // A new member offers no room until its first tick is durable. It has the reliable messages only
            // of the ticks after it joined, and until then a session may need earlier ones.
            .room = !draining && checkpoint_progress_.durable_tick >= joined_tick_ ? sessions.room() : 0,
            .chunks = load_.chunks,
            .capacity = spawn_limit() - std::min(spawn_limit(), registry.ghost_count())};
}

CheckpointProgress Lockstep::run_leader_round(bool has_stepped) {
    if (!leader_) {
        leader_.emplace(settings_, simulation_.settings().world.tick_rate_hz, parts_.clock,
                        parts_.services.membership_client, parts_.services.checkpoint_writer);
    }
    CheckpointProgress checkpoint_progress = checkpoint_progress_;
    if (!view_.next_partition_map) {
        const bool urgent = !has_stepped || effects_.unsaved().has_reliable(0, UINT64_MAX);
        if (const PartitionMap* next = leader_->direct(
                {view_.partition_map, detector_.membership(), view_.statuses, simulation_.tick(), urgent},
                checkpoint_progress)) {
            ByteWriter out(own_bytes_.next_partition_map);
            write_partition_map(out, *next);
        }
    }
    return checkpoint_progress;
}

void Lockstep::send_to(const Member& to) {
    const PartitionMap& coming = view_.coming_partition_map();
    const Bytes handoffs = handoffs_.write(to.id);
    const Bytes welcome = view_.leads() && !view_.partition_map.has(to.id)
                              ? write_mesh_welcome(view_.partition_map, coming, simulation_)
                              : Bytes();
    TickMessage message = own_message_;
    message.border = coming.has(to.id) ? borders_.part_for(coming.rank_of(to.id)) : ByteView();
    message.handoffs = handoffs;
    message.load = view_.partition_map.rank_of(to.id) == 0 ? message.load : ByteView();
    message.welcome = welcome;
    peer_transport_.send(to, round_, message);
}

bool Lockstep::await_peers() {
    // After this wait the server gets a turn, to keep its clients and answer its operator.
    constexpr uint64_t timeout_ns = 50 * ns_per_ms;
    const auto are_in = [&] {
        messages_.clear();
        for (const Member& member : view_.partition_map.members) {
            messages_.push_back(member.id == view_.self ? &own_message_
                                                        : peer_transport_.find(member.id, round_));
        }
        return std::ranges::find(messages_, nullptr) == messages_.end();
    };
    const uint64_t deadline_ns = parts_.clock.now_ns() + timeout_ns;
    while (!(are_in() && peer_transport_.is_flushed()) && peer_transport_.collect(deadline_ns)) {
    }
    // The process may have been frozen since it said that its lease would last, and must not step without
    // one.
    return are_in() &&
           (detector_.lease_lasts(0) || std::ranges::any_of(messages_, [](const TickMessage* message) {
                return message->status.has(Status::holds);
            }));
}

Result<Lockstep::Outcome> Lockstep::complete(Frame& own) {
    LPL_CHECK(!messages_.empty() && messages_.size() == view_.partition_map.members.size());
    read_statuses();
    if (const Result<> read = read_messages(); !read) {
        return std::unexpected(read.error());
    }
    // These concern the members that took part in the round, and so are read before the partition map
    // changes.
    const size_t offered_rank = view_.rank();
    const bool all_stop = view_.all_have(Status::stopping);
    const bool steps = view_.coming_partition_map().placed && !all_stop && !view_.any_has(Status::holds);
    const bool has_census = view_.all_have(Status::has_hash);
    const bool crowded = view_.any_has(Status::crowded);

    follow_checkpoints();
    if (const Result<> followed = follow_partition_map(); !followed) {
        return std::unexpected(followed.error());
    }
    ++round_.number;
    peer_transport_.forget_before(round_);
    if (view_.rank() == PartitionMap::no_rank ||
        (all_stop && has_census && checkpoint_progress_.durable_tick == simulation_.tick())) {
        return Outcome::leave;
    }
    shard_.set_leads(view_.leads());
    if (!steps) {
        return Outcome::hold;
    }
    // Every member is about to step the same tick, and every chunk has an owner.
    LPL_ASSERT(view_.partition_map.placed && view_.statuses.size() == view_.partition_map.members.size());
    LPL_ASSERT(std::ranges::all_of(view_.statuses,
                                   [&](const Status& status) { return status.tick == simulation_.tick(); }));
    assign_spawn_ranks(crowded);
    frames_.merge(offered_rank, view_.statuses);
    if (offered_rank != PartitionMap::no_rank) {
        frames_.commit(own, client_tick() + 1);
    }
    return Outcome::step;
}

void Lockstep::read_statuses() {
    view_.statuses.resize(messages_.size());
    std::ranges::transform(messages_, view_.statuses.begin(), &TickMessage::status);
    for (const Status& status : view_.statuses) {
        tick_offset_ = std::max(tick_offset_, status.tick_offset);
    }
    census_.read(view_, simulation_.tick());
}

Result<> Lockstep::read_messages() {
    const Tick tick = simulation_.tick();
    const auto malformed = [&](size_t rank) {
        return fail("the tick message from node '{}' for tick {} is malformed",
                    view_.partition_map.members[rank].name, tick);
    };
    for (size_t rank = 0; rank < messages_.size(); ++rank) {
        const TickMessage& message = *messages_[rank];
        const NodeId from = view_.partition_map.members[rank].id;
        if (message.status.tick != tick || !frames_.read(rank, messages_.size(), message.frame) ||
            !effects_.read(message.effects, tick, client_tick()) || !handoffs_.read(from, message.handoffs) ||
            !borders_.read(view_, from, message)) {
            return malformed(rank);
        }
    }
    const PartitionMap& coming = view_.coming_partition_map();
    if (!coming.has(view_.self)) {
        return {};
    }
    if (Result<> applied = coming.placed ? borders_.apply() : Result<>(); !applied) {
        return applied;
    }
    // After the hand-overs, since a forwarded command goes to whoever owns its entity now.
    for (size_t rank = 0; rank < messages_.size(); ++rank) {
        if (!shard_.receive_forwarded(messages_[rank]->commands, messages_[rank]->saved_avatars)) {
            return malformed(rank);
        }
    }
    return {};
}

void Lockstep::follow_checkpoints() {
    const Status& leader = view_.statuses.front();
    if (leader.begun_serial != checkpoint_progress_.begun_serial && view_.rank() != PartitionMap::no_rank) {
        parts_.services.checkpoint_writer.save(leader.begun_serial, view_.rank());
    }
    checkpoint_progress_ = {leader.begun_serial, leader.committed_serial, leader.durable_tick};
    if (checkpoint_progress_.durable_tick > joined_tick_) {
        content_.note_durable();
    }
}

// A partition map is amended by the leader, announced in one round, and in force at the end of the next.
Result<> Lockstep::follow_partition_map() {
    if (view_.leads() && is_report_due()) {
        LPL_CHECK(leader_.has_value());
        std::vector<NodeLoad> loads(messages_.size());
        for (size_t rank = 0; rank < loads.size(); ++rank) {
            loads[rank].status = view_.statuses[rank];
            ByteReader(messages_[rank]->load).list(loads[rank].slices);
        }
        leader_->amend(view_.partition_map, detector_.membership(), loads, peer_transport_);
    }
    if (view_.next_partition_map) {
        view_.install_next_partition_map(simulation_.tick(), parts_.services.log);
    } else if (ByteReader in(messages_.front()->next_partition_map); !in.at_end()) {
        view_.next_partition_map = read_partition_map(in);
        if (!view_.next_partition_map) {
            return fail("the leader's next partition map is malformed");
        }
    }
    return {};
}

// An entity's id is its tick and its place among that tick's spawns. Each node spawns within a range of
// places of its own, so ids never clash. The first range is for the avatars, which all nodes spawn alike.
void Lockstep::assign_spawn_ranks(bool crowded) {
    constexpr uint32_t ranks_per_node = (WorldSettings::most_entities + 1) / (MeshSettings::most_nodes + 1);
    LPL_CHECK(view_.rank() < MeshSettings::most_nodes);
    simulation_.world().set_ranks(
        {static_cast<uint32_t>(view_.rank() + 1) * ranks_per_node, ranks_per_node - 1, spawn_limit()},
        {0, crowded ? 0 : ranks_per_node - 1});
}

void Lockstep::release(bool in_epoch, EffectExchange::Sink sink) {
    effects_.collect(simulation_.effects(), simulation_.tick(), tick_offset_, sink);
    effects_.release_unreliable(sink);
    // A session that was between two nodes at a failure is on neither until the epoch's first round is over.
    if (in_epoch && round_.number > 1) {
        effects_.release_reliable(checkpoint_progress_.durable_tick,
                                  [&](Tick tick, const Effect& effect, ByteView bytes) {
                                      handoffs_.note_delivered(tick);
                                      sink(tick, effect, bytes);
                                  });
    }
}

void Lockstep::add_metric_values(MeshMetricValues& metric_values) const {
    metric_values.chunks = load_.chunks;
    metric_values.durable_tick = checkpoint_progress_.durable_tick;
    metric_values.handed_in = borders_.handed_in();
    metric_values.handed_out = borders_.handed_out();
}

} // namespace lpl
