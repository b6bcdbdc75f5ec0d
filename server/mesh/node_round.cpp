// One round: a letter to each other member, a wait for theirs, and all that follows from them. Every member
// draws the same conclusions from the same letters, so none need ask another.

#include "mesh/node.hpp"

#include "mesh/shard_state.hpp"
#include "sim/frame_codec.hpp"
#include "sim/simulation.hpp"

namespace lpl {
namespace {

// Then the server gets a turn, to keep its clients and answer its operator.
constexpr uint64_t letter_patience_ns = 50 * ns_per_ms;
// A node holds this long before its lease ends, which leaves time to save the tick that it holds at.
constexpr uint64_t lease_margin_ns = 500 * ns_per_ms;
constexpr uint32_t ranks_per_seat = (WorldSettings::most_entities + 1) / (MeshSettings::most_nodes + 1);

// The rest is for what the node cannot refuse: ghosts, hand-overs, and avatars, which all must make alike.
uint32_t spawn_limit(const Simulation& simulation) {
    return simulation.settings().world.max_entities - simulation.settings().world.max_entities / 8;
}

uint64_t measure_work(const Simulation& simulation, const ServerCounters& server) {
    const uint64_t sum_ns = server.last_receive_ns + server.last_exchange_ns + server.last_send_ns;
    uint64_t first_ns = UINT64_MAX;
    uint64_t end_ns = 0;
    for (const SystemTiming& system : simulation.timings()) {
        first_ns = std::min(first_ns, system.last_start_ns);
        end_ns = std::max(end_ns, system.last_start_ns + system.last_ns);
    }
    return sum_ns + end_ns - std::min(first_ns, end_ns);
}

bool any_has(std::span<const Status> statuses, Status::Flag flag) {
    return std::ranges::any_of(statuses, [&](const Status& status) { return status.has(flag); });
}

bool all_have(std::span<const Status> statuses, Status::Flag flag) {
    return std::ranges::all_of(statuses, [&](const Status& status) { return status.has(flag); });
}

} // namespace

bool Node::is_report_due() const {
    return !next_plan_ &&
           (!plan_.placed ||
            round_.number % (simulation_.settings().world.tick_rate_hz / Balancer::reports_per_second) == 0);
}

bool Node::must_hold() const {
    if (!lease_lasts(lease_margin_ns) || held_effects_.is_full()) {
        return true;
    }
    // One that has lost the store and etcd, or that alone has lost the store, will be left behind in the end.
    // All would then go back to the latest checkpoint.
    const bool lags = parts_.keeper.is_failing() && parts_.keeper.saved() != saving_.begun_serial &&
                      std::ranges::count(statuses_, saving_.begun_serial, &Status::saved_serial) != 0;
    const bool is_cut_off = !lease_lasts(settings_.lease_seconds * ns_per_second - 3 * Registrar::period_ns);
    const uint64_t unsaved_ms =
        1000 * (simulation_.tick() - saving_.durable_tick) / simulation_.settings().world.tick_rate_hz;
    return (lags || is_cut_off) && unsaved_ms > 2 * uint64_t{settings_.checkpoint_ms};
}

Status Node::own_status(bool paused) {
    Sessions& sessions = parts_.server.sessions();
    const Registry& registry = simulation_.world().registry();
    const bool draining = stop_ns_ || sessions.door() == Sessions::Door::draining;
    draining_rounds_ = draining ? draining_rounds_ + 1 : 0;
    const auto flag = [](bool set, Status::Flag bit) { return set ? uint32_t{bit} : 0; };
    return {.tick = simulation_.tick(),
            .tick_offset = tick_offset_,
            .hash = hash_due_ ? hash_shard(simulation_) : 0,
            .saved_serial = parts_.keeper.saved(),
            .tick_ns = tick_ns_,
            // A session may be on its way here until the others have heard that there is no room.
            .flags = flag((paused && !stop_ns_) || must_hold(), Status::holds) |
                     flag(draining, Status::draining) | flag(stop_ns_.has_value(), Status::stopping) |
                     flag(draining_rounds_ > 3 && sessions.is_empty(), Status::vacant) |
                     flag(registry.size() >= spawn_limit(simulation_), Status::crowded) |
                     flag(wants_census_, Status::wants_hash) | flag(hash_due_, Status::has_hash),
            .entities = registry.size() - registry.ghost_count(),
            .ghosts = registry.ghost_count(),
            .sessions = sessions.counters().sessions,
            .room = !draining && saving_.durable_tick >= joined_tick_ ? sessions.room() : 0,
            .chunks = readings_.chunks,
            .capacity =
                spawn_limit(simulation_) - std::min(spawn_limit(simulation_), registry.ghost_count())};
}

void Node::write_frame_and_cameras(const Frame& own, const Plan& plan) {
    std::vector<PlayerId> spectators;
    std::vector<WideVec3> cameras;
    Frame greetings;
    greeted_.clear();
    parts_.server.sessions().for_each_session([&](const Session& session) {
        const PlayerId player = session.player();
        if (session.is_spectator()) {
            spectators.push_back(player);
            // A camera may be anywhere, and the ghosts around it must not fill the node.
            if (simulation_.world().entity_count() < spawn_limit(simulation_)) {
                cameras.push_back(session.camera());
            }
        } else if (const EntityId avatar = simulation_.avatar_of(player);
                   simulation_.world().find(avatar) &&
                   plan.members[seat_of_avatar(simulation_, plan, player)].id != self_) {
            cameras.push_back(simulation_.world().find(avatar).position());
        }
        if (!session.is_announced() ||
            (roll_call_ && !std::ranges::binary_search(simulation_.players().connected(), player))) {
            greetings.add_connection(player, session.is_spectator(), session.user_data());
            greeted_.push_back(player);
        }
    });
    // The state may have the radii of a time when load was shed.
    if (const Tiers* tiers = simulation_.tiers(); roll_call_ && tiers != nullptr && shard_.leads()) {
        greetings.tier_radii = simulation_.settings().tiers.radii;
    }
    if (parts_.level_change && parts_.level_change->hash != simulation_.world().level().hash()) {
        greetings.level_change = parts_.level_change;
    }
    if (parts_.scene && plan_.seat_of(self_) == 0) {
        if (!scene_diff_) {
            scene_diff_ = diff_scene(*parts_.scene, simulation_);
        }
        greetings.scene_edit = scene_diff_->edit;
    }
    offered_radii_ = own.tier_radii;
    ByteWriter out(texts_.frame);
    write_frame(out, own);
    out.list(spectators);
    write_frame(out, greetings);
    ByteWriter(texts_.cameras).list(cameras);
}

void Node::offer(const Frame& own, bool paused) {
    const Plan& coming = coming_plan();
    const size_t seat = plan_.seat_of(self_);
    const bool has_stepped = simulation_.tick() != statuses_[seat].tick && !roll_call_;
    round_began_ns_ = parts_.clock.now_ns();
    if (has_stepped) {
        const uint64_t work_ns =
            parts_.work_ns ? parts_.work_ns() : measure_work(simulation_, parts_.server.counters());
        tick_ns_ = tick_ns_ - tick_ns_ / 16 + work_ns / 16;
    }
    texts_ = {{}, {}, shard_.take_commands(), shard_.take_saved_avatars(), std::exchange(unsent_effects_, {}),
              {}, {}};
    if (is_report_due()) {
        ByteWriter(texts_.load).list(measure_slices(simulation_, plan_, seat, readings_.chunks));
    }
    Status status = own_status(paused);
    Saving saving = saving_;
    if (seat == 0 && !lead_) {
        lead_.emplace(settings_, simulation_.settings().world.tick_rate_hz, parts_.clock, parts_.registrar,
                      parts_.keeper);
    }
    if (seat == 0 && !next_plan_) {
        const bool urgent = !has_stepped || held_effects_.has_reliable(0, UINT64_MAX);
        if (const Plan* next =
                lead_->direct({plan_, *roster_, statuses_, simulation_.tick(), urgent}, saving)) {
            ByteWriter out(texts_.next_plan);
            write_plan(out, *next);
        }
    }
    status.begun_serial = saving.begun_serial;
    status.committed_serial = saving.committed_serial;
    status.durable_tick = saving.durable_tick;
    write_frame_and_cameras(own, coming);
    own_letter_ = {status,          texts_.frame,   texts_.cameras,  texts_.orders,
                   texts_.absences, texts_.effects, texts_.next_plan};
    own_letter_.load = texts_.load;
    if (has_stepped && !next_plan_) {
        hops_.choose(plan_, seat, statuses_, status.has(Status::draining));
    }

    borders_.resize(coming.members.size());
    std::vector<std::vector<WideVec3>> cameras(coming.members.size());
    for (size_t index = 0; index < borders_.size(); ++index) {
        borders_[index].clear();
        cameras[index] = std::exchange(cameras_[coming.members[index].id], {});
    }
    cameras_.clear();
    if (coming.placed) {
        border_writer_.write(coming, coming.seat_of(self_), cameras, borders_);
        readings_.handed_out += border_writer_.handed_over().size();
    }
    const auto send = [&](const Member& to) {
        const Bytes hops = hops_.write(to.id);
        const Bytes welcome = seat == 0 && !plan_.has(to.id) ? write_welcome() : Bytes();
        Letter letter = own_letter_;
        letter.border = coming.has(to.id) ? borders_[coming.seat_of(to.id)] : ByteView();
        letter.hops = hops;
        letter.load = plan_.seat_of(to.id) == 0 ? letter.load : ByteView();
        letter.welcome = welcome;
        post_.send(to, round_, letter);
    };
    for (const Member& member : plan_.members) {
        if (member.id != self_) {
            send(member);
        }
    }
    for (const Member& member : coming.members) {
        if (!plan_.has(member.id)) {
            send(member);
        }
    }
}

bool Node::await_letters() {
    const auto are_in = [&] {
        letters_.clear();
        for (const Member& member : plan_.members) {
            letters_.push_back(member.id == self_ ? &own_letter_ : post_.find(member.id, round_));
        }
        return std::ranges::find(letters_, nullptr) == letters_.end();
    };
    const uint64_t start_ns = parts_.clock.now_ns();
    while (!(are_in() && post_.is_flushed()) && post_.collect(start_ns + letter_patience_ns)) {
    }
    waited_ns_ = parts_.clock.now_ns() - start_ns;
    readings_.waited_ns += waited_ns_;
    // It may have been frozen since it said that its lease would last.
    return are_in() && (lease_lasts(0) || std::ranges::any_of(letters_, [](const Letter* letter) {
                            return letter->status.has(Status::holds);
                        }));
}

void Node::take_statuses() {
    statuses_.resize(letters_.size());
    std::ranges::transform(letters_, statuses_.begin(), &Letter::status);
    Census census{simulation_.tick()};
    for (const Status& status : statuses_) {
        tick_offset_ = std::max(tick_offset_, status.tick_offset);
        census.hash += status.hash;
        census.entities += status.entities;
    }
    if (all_have(statuses_, Status::has_hash)) {
        census_ = census;
        wants_census_ = false;
    }
    hash_due_ = any_has(statuses_, Status::wants_hash) || all_have(statuses_, Status::stopping);
}

Result<> Node::read_letters() {
    const Plan& coming = coming_plan();
    const bool stays = coming.has(self_);
    const auto malformed = [&](size_t seat) {
        return fail("the letter from node '{}' for tick {} is malformed", plan_.members[seat].name,
                    simulation_.tick());
    };
    offers_.resize(letters_.size());
    for (size_t seat = 0; seat < letters_.size(); ++seat) {
        const Letter& letter = *letters_[seat];
        const NodeId from = plan_.members[seat].id;
        ByteReader in(letter.frame);
        Frame& frame = offers_[seat].frame;
        Frame greetings;
        read_frame(in, frame, nullptr);
        in.list(offers_[seat].spectators);
        read_frame(in, greetings, nullptr);
        for (const NewConnection& connection : greetings.connections) {
            frame.add_connection(connection.player, connection.spectator, greetings.bytes_of(connection));
        }
        frame.tier_radii = frame.tier_radii ? frame.tier_radii : greetings.tier_radii;
        frame.scene_edit = greetings.scene_edit;
        frame.level_change = nullptr;
        if (const auto& change = greetings.level_change;
            change && in.require(parts_.level_change && parts_.level_change->hash == change->hash)) {
            frame.level_change = LevelChange::to(parts_.level_change->level, change->spawn_areas);
        }

        ByteReader cameras(letter.cameras);
        cameras.list(cameras_[from]);
        std::erase_if(cameras_[from], [](WideVec3 at) { return !position_fault({at.x, 0, at.z}).empty(); });
        ByteReader effects(letter.effects);
        while (!effects.at_end()) {
            auto effect = effects.get<Effect>();
            effect.value = static_cast<int64_t>(simulation_.tick() + tick_offset_);
            const ByteView bytes = effects.bytes();
            if (effects.require(effect.kind <= Effect::Kind::kick)) {
                (effect.lane() == Effect::Lane::reliable ? held_effects_ : prompt_effects_)
                    .add(simulation_.tick(), effect, bytes);
            }
        }
        if (!in.finished() || !cameras.finished() || !effects.ok() ||
            letter.status.tick != simulation_.tick() || !hops_.read(from, letter.hops) ||
            (stays && coming.placed && from != self_ && !border_reader_.read(from, letter.border))) {
            return malformed(seat);
        }
    }
    if (!stays) {
        return {};
    }
    if (coming.placed) {
        const Result<uint32_t> taken = border_reader_.apply(border_writer_.handed_over());
        if (!taken) {
            return std::unexpected(taken.error());
        }
        readings_.handed_in += *taken;
    }
    for (size_t seat = 0; seat < letters_.size(); ++seat) {
        if (!shard_.take_mail(letters_[seat]->orders, letters_[seat]->absences)) {
            return malformed(seat);
        }
    }
    return {};
}

void Node::take_up_next_plan() {
    const Plan before = std::exchange(plan_, std::move(*next_plan_));
    next_plan_.reset();
    std::vector<Status> statuses(plan_.members.size(), {.tick = simulation_.tick()});
    for (size_t seat = 0; seat < statuses.size(); ++seat) {
        if (const size_t earlier = before.seat_of(plan_.members[seat].id); earlier != Plan::no_seat) {
            statuses[seat] = statuses_[earlier];
        } else if (plan_.members[seat].id != self_) {
            parts_.log.info(
                fmt::format("node '{}' joins at tick {}", plan_.members[seat].name, simulation_.tick()));
        }
    }
    statuses_ = std::move(statuses);
    for (const Member& member : before.members) {
        if (!plan_.has(member.id)) {
            parts_.log.info(fmt::format("node '{}' leaves at tick {}", member.name, simulation_.tick()));
        }
    }
}

void Node::prepare_step(Frame& own) {
    Sessions& sessions = parts_.server.sessions();
    for (const PlayerId player : merged_.deleted_players) {
        sessions.refuse(player, LPL_CLOSE_KICKED);
    }
    for (const PlayerId player : merge_.replaced()) {
        sessions.refuse(player, LPL_CLOSE_REPLACED);
    }
    for (const PlayerId player : std::exchange(greeted_, {})) {
        sessions.announce(player, simulation_.tick() + tick_offset_ + 1);
    }
    const std::optional<TierRadii> radii = own.tier_radii != offered_radii_ ? own.tier_radii : std::nullopt;
    own.clear();
    own.tier_radii = radii;
    roll_call_ = false;
}

// Every node makes each new fixture, and keeps it until the next round shows that it has no need of it.
void Node::admit_scene_edit() {
    const uint32_t additions = merged_.scene_edit->additions();
    if (additions != 0 && std::ranges::any_of(statuses_, [&](const Status& status) {
            return uint64_t{status.entities} + additions > status.capacity;
        })) {
        parts_.log.warning(
            fmt::format("the edited scene is not taken, since a node has no room for its {} new "
                        "bodies (raise world.max_entities, and start all nodes again)",
                        additions));
        merged_.scene_edit.reset();
    } else if (scene_diff_) {
        std::ranges::for_each(scene_diff_->notes, parts_.log.info);
    }
    scene_diff_ = SceneDiff();
}

Result<bool> Node::complete(Frame& own) {
    const size_t offered_seat = plan_.seat_of(self_);
    take_statuses();
    if (const Result<> read = read_letters(); !read) {
        return std::unexpected(read.error());
    }
    const bool all_stop = all_have(statuses_, Status::stopping);
    const bool steps = coming_plan().placed && !all_stop && !any_has(statuses_, Status::holds);
    const bool has_census = all_have(statuses_, Status::has_hash);
    const bool crowded = any_has(statuses_, Status::crowded);

    const Status lead = statuses_.front();
    if (lead.begun_serial != saving_.begun_serial && offered_seat != Plan::no_seat) {
        parts_.keeper.save(lead.begun_serial, offered_seat);
    }
    saving_ = {lead.begun_serial, lead.committed_serial, lead.durable_tick};
    // A checkpoint has the new level, so no epoch can go back to the old.
    if (parts_.level_change && saving_.durable_tick > joined_tick_ &&
        simulation_.world().level().hash() == parts_.level_change->hash) {
        stored_level_ = parts_.level_change->level;
    }
    if (parts_.scene && saving_.durable_tick > joined_tick_) {
        if (!diff_scene(*parts_.scene, simulation_).notes.empty()) {
            parts_.log.warning(
                "the world does not have the static boxes, triggers, spawn areas or anchors of this "
                "node's scene (stop all nodes, and start each with the same file)");
        }
        parts_.scene.reset();
    }
    if (offered_seat == 0 && is_report_due()) {
        std::vector<NodeLoad> loads(letters_.size());
        for (size_t seat = 0; seat < loads.size(); ++seat) {
            loads[seat].status = statuses_[seat];
            ByteReader(letters_[seat]->load).list(loads[seat].slices);
        }
        lead_->amend(plan_, *roster_, loads, post_);
    }
    if (next_plan_) {
        take_up_next_plan();
    } else if (ByteReader in(letters_.front()->next_plan); !in.at_end()) {
        next_plan_ = read_plan(in);
        if (!next_plan_) {
            return fail("the lead's next plan is malformed");
        }
    }
    const size_t seat = plan_.seat_of(self_);
    ++round_.number;
    post_.forget_before(round_);
    if (seat == Plan::no_seat || (all_stop && has_census && saving_.durable_tick == simulation_.tick())) {
        ended_ = Result<>();
        return false;
    }
    shard_.set_leads(seat == 0);
    if (!steps) {
        return false;
    }
    simulation_.world().set_ranks(
        {static_cast<uint32_t>(seat + 1) * ranks_per_seat, ranks_per_seat - 1, spawn_limit(simulation_)},
        {0, crowded ? 0 : ranks_per_seat - 1});
    merged_.clear();
    merge_.run(offers_, simulation_.players(), offered_seat, merged_);
    if (merged_.scene_edit) {
        admit_scene_edit();
    }
    if (offered_seat != Plan::no_seat) {
        prepare_step(own);
    }
    return true;
}

} // namespace lpl
