#include "mesh/node.hpp"

#include "mesh/membership.hpp"
#include "mesh/shard_state.hpp"
#include "sim/simulation.hpp"
#include "world/hash.hpp"

#include <fmt/ranges.h>

namespace lpl {
namespace {

// Beyond the view's margin, for what a tick or two may bring into it.
constexpr uint32_t spare_sight_m = 4;
// Longer than a new epoch takes, after which clients are better off on another node.
constexpr uint64_t stranded_patience_ns = 6 * ns_per_second;
// For hops, which a paused world does not make.
constexpr uint64_t stop_patience_ns = 10 * ns_per_second;
// A node knocks between its turns, and at the start of an epoch one turn may take in or give away the whole
// world.
constexpr uint64_t loading_ns_per_entity = 10'000;
constexpr uint64_t proposal_ns = 200 * ns_per_ms;

std::string names_in(const Plan& plan) {
    std::vector<std::string_view> names(plan.members.size());
    std::ranges::transform(plan.members, names.begin(), &Member::name);
    return fmt::format("{}", fmt::join(names, ", "));
}

} // namespace

Terms terms_of(const MeshSettings& settings, const ServerSettings& server, const Simulation& simulation,
               const Rules& rules, const LevelChange* level_change) {
    const ReplicationSettings& replication = server.replication;
    std::string schema = fmt::format("{}", fmt::join(rules.schema, "\n"));
    simulation.world().schema().for_each_column(UINT64_MAX, [&](const ColumnSpec& spec) {
        schema += fmt::format("\n{} {} {} {} {} {}", spec.name, std::to_underlying(spec.place.group),
                              spec.place.end(), std::to_underlying(spec.sharing.visibility),
                              std::to_underlying(spec.sharing.type), spec.sharing.dropped_bits);
    });
    for (const auto& [part, key] : rules.keys.of_name) {
        schema += fmt::format("\n{} {} {}", std::to_underlying(part.kind), part.name, key);
    }
    std::vector<std::string_view> games(rules.plugins.size());
    std::ranges::transform(rules.plugins, games.begin(), &Rules::Plugin::name);
    Terms terms{
        {"mesh protocol", std::to_string(mesh_protocol)},
        {"simulation version", std::to_string(rules.simulation_version)},
        {"game", games.empty() ? "none" : fmt::format("{}", fmt::join(games, " + "))},
        {"schema", fmt::format("{:016x}", hash_text(schema))},
        {"level", fmt::format("{:016x}", level_change != nullptr ? level_change->hash
                                                                 : simulation.world().level().hash())},
        {"mesh.border", std::to_string(settings.border_m)},
        {"world.chunk_size", std::to_string(simulation.settings().world.chunk_metres)},
        {"replication.view_radius", std::to_string(replication.view_radius_m)},
        {"replication.view_margin_percent", std::to_string(replication.view_margin_percent)},
        {"replication.snapshot_rate", std::to_string(replication.snapshot_rate)},
        {"replication.max_visible", std::to_string(replication.max_visible)}};
    // The radii reach the step through frames, and each node may have room for a different number of
    // entities.
    for (const std::string& setting : rules.settings) {
        const std::string name = setting.substr(0, setting.find('='));
        if (!(name.starts_with("tiers.") && name.ends_with("_radius")) && name != "world.max_entities") {
            terms[name] = setting.substr(std::min(name.size() + 1, setting.size()));
        }
    }
    return terms;
}

Node::Node(MeshSettings settings, const ServerSettings& server, Terms terms, Parts parts)
    : settings_(std::move(settings)), terms_(std::move(terms)), parts_(std::move(parts)),
      simulation_(parts_.simulation),
      shard_(simulation_,
             [this](ChunkCoord coord) { return plan_.members[plan_.owner_of(coord)].id == self_; }),
      post_(parts_.links, parts_.clock),
      border_writer_(simulation_, settings_.border_m,
                     server.replication.view_radius_m * (100 + server.replication.view_margin_percent) / 100 +
                         spare_sight_m),
      border_reader_(simulation_), hops_(parts_.server, simulation_),
      stored_level_(simulation_.world().shared_level()), roster_(parts_.registrar.roster()),
      prompt_effects_(simulation_.settings().game.max_effect_bytes),
      held_effects_(simulation_.settings().game.max_effect_bytes) {
    parts_.server.set_lockstep(*this);
    parts_.server.sessions().set_stranded(true);
}

Frame* Node::exchange(Frame& own, bool paused) {
    waited_ns_ = 0;
    state_ = state_ == State::waiting ? State::waiting : State::held;
    if (ended_) {
        return nullptr;
    }
    const auto succeeds = [&](const auto& result) {
        if (!result) {
            ended_ = std::unexpected(result.error());
        }
        return result.has_value();
    };
    post_.collect(0);
    parts_.keeper.poll(parts_.clock.now_ns());
    follow_roster();
    if (phase_ == Phase::loading) {
        if (std::optional<Result<LoadedShares>> loaded = parts_.keeper.take_loaded()) {
            succeeds(*loaded ? take_shares(std::move(**loaded))
                             : fail("the world in the store cannot be loaded: {}", loaded->error().message));
        }
        return nullptr;
    }
    if (phase_ == Phase::outside && roster_->plan && !ended_) {
        if (const auto found = post_.find_welcome(roster_->plan->fence.epoch)) {
            succeeds(take_welcome(found->first, found->second->welcome));
        }
    }
    if (phase_ != Phase::member || ended_) {
        return nullptr;
    }
    if (std::exchange(state_, State::waiting) != State::waiting) {
        offer(own, paused);
    }
    if (!await_letters()) {
        return nullptr;
    }
    const Result<bool> steps = complete(own);
    state_ = succeeds(steps) && *steps ? State::moving : State::held;
    return state_ == State::moving ? &merged_ : nullptr;
}

bool Node::lease_lasts(uint64_t duration_ns) const {
    return roster_->self == self_ && parts_.clock.now_ns() + duration_ns < roster_->lease_end_ns;
}

// etcd decides who is alive. But two living nodes may be cut off from each other, and then one has to go.
std::vector<NodeId> Node::list_silent() const {
    const uint64_t now_ns = parts_.clock.now_ns();
    const auto list = [&](uint64_t patience_ns) {
        std::vector<NodeId> silent;
        for (const Member& member : plan_.members) {
            if (member.id != self_ &&
                now_ns - std::max(post_.heard_ns(member.id), round_began_ns_) >= patience_ns) {
                silent.push_back(member.id);
            }
        }
        return silent;
    };
    if (state_ != State::waiting) {
        return {};
    }
    // A dead node's lease ends sooner. And whoever misses the fewest asks first, so the larger side goes on.
    const uint64_t patience_ns =
        settings_.lease_seconds * ns_per_second + 500 * ns_per_ms +
        (simulation_.tick() < joined_tick_ + 3 ? loaded_entities_ * loading_ns_per_entity : 0);
    const std::vector<NodeId> missed = list(patience_ns / 2);
    return list(patience_ns + missed.size() * 900 * ns_per_ms / plan_.members.size()).empty()
               ? std::vector<NodeId>()
               : missed;
}

void Node::follow_roster() {
    roster_ = parts_.registrar.roster();
    const Roster& roster = *roster_;
    const uint64_t now_ns = parts_.clock.now_ns();
    if (roster.self != self_) {
        go_outside();
        post_.set_self(self_ = roster.self);
        // Where all have lost their leases, the others are about to enrol too.
        next_proposal_ns_ = now_ns + 2 * Registrar::period_ns;
    }
    if (roster.plan && roster.plan->fence != plan_.fence) {
        if (roster.plan->has(self_) && !roster.plan->placed) {
            begin_epoch(*roster.plan);
        } else if (roster.plan->fence.lineage != plan_.fence.lineage ||
                   roster.plan->fence.epoch > plan_.fence.epoch) {
            go_outside();
        }
    }
    if (phase_ == Phase::outside) {
        const std::optional<Error> refusal = roster.refusal ? roster.refusal : refusal_of(roster, terms_);
        if (refusal || stop_ns_) {
            ended_ = refusal ? Result<>(std::unexpect, *refusal) : Result<>();
            return;
        }
    }
    if (lease_lasts(0) && now_ns >= next_proposal_ns_) {
        const std::vector<NodeId> silent = list_silent();
        if (std::optional<Plan> plan = next_epoch(roster, terms_, settings_.start_nodes, silent)) {
            next_proposal_ns_ = now_ns + proposal_ns;
            parts_.registrar.propose(std::move(*plan));
        }
    }
    keep_in_touch();

    const bool stranded = phase_ == Phase::outside || (state_ == State::waiting && !lease_lasts(0));
    parts_.server.sessions().set_stranded(stranded);
    stranded_ns_ = stranded ? std::optional(stranded_ns_.value_or(now_ns)) : std::nullopt;
    if (now_ns - stranded_ns_.value_or(now_ns) >= stranded_patience_ns ||
        now_ns - stop_ns_.value_or(now_ns) >= stop_patience_ns) {
        close_sessions();
    }
}

void Node::keep_in_touch() {
    std::vector<Member> peers;
    const auto add = [&](const Member& member) {
        if (member.id != self_ && std::ranges::find(peers, member.id, &Member::id) == peers.end()) {
            peers.push_back(member);
        }
    };
    std::ranges::for_each(roster_->living, add, &Enrolment::member);
    std::ranges::for_each(plan_.members, add);
    std::ranges::for_each(coming_plan().members, add);
    const bool ready = phase_ == Phase::outside && lease_lasts(0) && roster_->plan &&
                       std::ranges::all_of(roster_->plan->members,
                                           [&](const Member& member) { return post_.hears_us(member.id); });
    post_.keep_in_touch(peers, ready);
}

void Node::close_sessions() {
    std::vector<PlayerId> players;
    Sessions& sessions = parts_.server.sessions();
    sessions.for_each_session([&](const Session& session) { players.push_back(session.player()); });
    for (const PlayerId player : players) {
        sessions.kick(player, LPL_CLOSE_SERVER_STOPPING);
    }
}

void Node::go_outside() {
    if (std::exchange(phase_, Phase::outside) == Phase::outside) {
        return;
    }
    parts_.log.warning(
        fmt::format("the mesh has gone on without this node, which was at tick {}; it asks to join again",
                    simulation_.tick()));
    plan_ = {};
    next_plan_.reset();
    lead_.reset();
    statuses_.clear();
    state_ = State::held;
    hops_.restart(plan_);
    parts_.keeper.end();
}

void Node::begin_epoch(const Plan& plan) {
    parts_.log.info(fmt::format("epoch {} begins, with {}", plan.fence.epoch, names_in(plan)));
    plan_ = plan;
    next_plan_.reset();
    phase_ = Phase::loading;
    state_ = State::held;
    statuses_.assign(plan.members.size(), {});
    hops_.restart(plan);
    parts_.keeper.begin(plan, plan.seat_of(self_));
}

Result<> Node::take_state(Tick tick, std::map<Section, Bytes> common) {
    const uint64_t level_hash = level_named_by(common);
    const bool has_changed = parts_.level_change && parts_.level_change->hash == level_hash;
    if (!has_changed && stored_level_->hash() != level_hash) {
        return fail("the world has taken the level {:016x} since this node started (start it again)",
                    level_hash);
    }
    // Past all that its clients have been told.
    const Tick shown = parts_.server.sessions().is_empty() ? 0 : simulation_.tick() + tick_offset_ + 2;
    tick_offset_ = shown - std::min(shown, tick);
    phase_ = Phase::member;
    readings_.epoch = plan_.fence.epoch;
    roll_call_ = true;
    hash_due_ = false;
    scene_diff_.reset();
    lead_.reset();
    cameras_.clear();
    unsent_effects_.clear();
    border_writer_.reset();
    border_reader_.reset();
    return shard_.load_common(tick, std::move(common),
                              has_changed ? parts_.level_change->level : stored_level_);
}

Result<> Node::take_shares(LoadedShares loaded) {
    const Tick tick = loaded.manifest.tick;
    held_effects_.discard_after(tick);
    if (tick > simulation_.tick() && readings_.epoch != 0) {
        close_sessions();
    }
    round_ = {plan_.fence.epoch, 1};
    saving_ = {loaded.manifest.serial, loaded.manifest.serial, tick};
    joined_tick_ = tick;
    loaded_entities_ = loaded.manifest.entities;
    ++readings_.loads;
    return then(take_state(tick, std::move(loaded.common)), [&]() -> Result<> {
        std::vector<ForeignRows> rows(loaded.parcel.rows.size());
        std::ranges::transform(loaded.parcel.rows, rows.begin(),
                               [](Rows& some) { return ForeignRows{&some, true}; });
        bool sound = simulation_.world().mirror(rows, {}, loaded.parcel.relations);
        for (const Bytes& belongings : loaded.belongings) {
            ByteReader in(belongings);
            take_side_state(simulation_, in);
            sound &= in.finished();
        }
        if (!sound) {
            return fail(
                "this node's {} entities of tick {} are malformed, or more than world.max_entities ({})",
                loaded.parcel.size(), tick, simulation_.settings().world.max_entities);
        }
        shard_.set_leads(plan_.seat_of(self_) == 0);
        parts_.log.info(fmt::format("loaded {} entities of tick {}", loaded.parcel.size(), tick));
        return {};
    });
}

Bytes Node::write_welcome() const {
    Bytes bytes;
    ByteWriter out(bytes);
    write_plan(out, plan_);
    write_plan(out, *next_plan_);
    out.put(simulation_.tick());
    Bytes content;
    simulation_.for_each_section([&](Section section, std::optional<uint64_t>) {
        if (is_common(section)) {
            save_common(simulation_, section, content);
            out.put(section);
            out.list(content);
        }
    });
    return bytes;
}

// It sends no letter in the round of its welcome, since it owned nothing before.
Result<> Node::take_welcome(Round round, ByteView welcome) {
    ByteReader in(welcome);
    std::optional<Plan> plan = read_plan(in);
    next_plan_ = read_plan(in);
    const auto tick = in.get<Tick>();
    std::map<Section, Bytes> common;
    while (!in.at_end()) {
        in.list(common[in.get<Section>()]);
    }
    if (!in.ok() || !plan || !next_plan_ || plan->has(self_) || !next_plan_->has(self_)) {
        return fail("the mesh's welcome is malformed");
    }
    // The game has seen them go, and they may be playing elsewhere by now.
    close_sessions();
    held_effects_.discard_after(0);
    plan_ = std::move(*plan);
    round_ = round;
    round_began_ns_ = parts_.clock.now_ns();
    state_ = State::waiting;
    joined_tick_ = tick;
    statuses_.assign(plan_.members.size(), {});
    parts_.keeper.begin(plan_, Plan::no_seat);
    parts_.log.info(fmt::format("joining epoch {} at tick {}, with {}", round.epoch, tick, names_in(plan_)));
    return take_state(tick, std::move(common));
}

void Node::release(Sink sink) {
    Effects& own = simulation_.effects();
    own.release(simulation_.tick(), [&](const Effect& effect, ByteView bytes) {
        if (effect.is_message() || effect.kind == Effect::Kind::kick) {
            ByteWriter out(unsent_effects_);
            out.put(effect);
            out.list(bytes);
        } else {
            sink(own.releasing() + tick_offset_, effect, bytes);
        }
    });
    prompt_effects_.release(UINT64_MAX, [&](const Effect& effect, ByteView bytes) {
        sink(static_cast<Tick>(effect.value), effect, bytes);
    });
    // A session that was between two nodes at a failure is on neither until the epoch's first round is over.
    if (phase_ == Phase::member && round_.number > 1) {
        held_effects_.release(saving_.durable_tick, [&](const Effect& effect, ByteView bytes) {
            hops_.note_delivered(static_cast<Tick>(effect.value));
            sink(static_cast<Tick>(effect.value), effect, bytes);
        });
    }
}

void Node::stop() {
    stop_ns_ = stop_ns_.value_or(parts_.clock.now_ns());
}

void Node::ask_census() {
    wants_census_ = true;
    census_.reset();
}

MeshReadings Node::readings() const {
    MeshReadings now = readings_;
    now.state = phase_ == Phase::outside   ? NodeState::outside
                : phase_ == Phase::loading ? NodeState::loading
                : state_ == State::moving  ? NodeState::running
                : state_ == State::held    ? NodeState::held
                                           : NodeState::waiting;
    const Registry& registry = simulation_.world().registry();
    const bool is_member = phase_ == Phase::member;
    now.leads = plan_.seat_of(self_) == 0;
    now.store_failing = parts_.keeper.is_failing();
    now.nodes = static_cast<uint32_t>(plan_.members.size());
    now.chunks = is_member ? now.chunks : 0;
    now.entities = is_member ? registry.size() - registry.ghost_count() : 0;
    now.ghosts = is_member ? registry.ghost_count() : 0;
    now.epoch = plan_.fence.epoch;
    now.durable_tick = saving_.durable_tick;
    now.sent_bytes = post_.sent_bytes();
    now.received_bytes = post_.received_bytes();
    return now;
}

} // namespace lpl
