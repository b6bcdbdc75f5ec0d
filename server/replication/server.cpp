#include "replication/server.hpp"

#include "core/check.hpp"
#include "replication/courier.hpp"
#include "replication/level_streamer.hpp"
#include "replication/replicator.hpp"
#include "sim/simulation.hpp"
#include "sim/timeline.hpp"

#include <set>

namespace lpl {
namespace {

// A join and a leave that a pause has held back cancel out, so the frame stays within max_sessions.
void add_to_frame(Frame& frame, const Arrivals& arrivals) {
    for (const Arrivals::Leave& leave : arrivals.leaves) {
        if (std::erase(frame.joins, leave.player) == 0) {
            frame.leaves.push_back(leave.player);
        }
    }
    for (const PlayerId player : arrivals.joins) {
        if (std::erase(frame.leaves, player) == 0) {
            frame.joins.push_back(player);
        }
    }
    frame.inputs.clear();
    for (const Arrivals::Input& input : arrivals.inputs) {
        frame.inputs.push_back({input.player, input.input});
    }
}

uint64_t time_ns(FunctionRef<void()> work) {
    const uint64_t start_ns = stopwatch_ns();
    work();
    return stopwatch_ns() - start_ns;
}

} // namespace

struct Server::Parts {
    Parts(const ServerSettings& settings, Clock& host_clock, Transport& host_transport, Simulation& stepped,
          FieldStore fields, std::unique_ptr<Sessions> made_sessions)
        : clock(host_clock), period_ns(ns_per_second / settings.tick_rate), transport(host_transport),
          simulation(stepped), sessions(std::move(made_sessions)),
          replicator(settings.replication, {settings.tick_rate, settings.session.bandwidth_bytes_per_second},
                     std::move(fields), stepped, *sessions),
          streamer(settings.replication, settings.tick_rate, stepped.world().shared_level(), *sessions),
          courier(*sessions, stepped, settings.replication.view_radius_m),
          timeline(stepped, settings.rollback, host_clock) {
        for (const bool spectator : {false, true}) {
            sessions->set_welcome(spectator, replicator.welcome(spectator));
        }
        frame.joins.reserve(settings.session.max_sessions);
        frame.leaves.reserve(settings.session.max_sessions);
        frame.connections.reserve(settings.session.max_sessions);
        frame.disconnections.reserve(settings.session.max_sessions);
        frame.inputs.reserve(settings.session.max_sessions);
        for (const Players::Player& player : stepped.players().all()) {
            frame.leaves.push_back(player.id);
        }
        for (const PlayerId player : stepped.players().connected()) {
            frame.disconnections.push_back({player, LPL_CLOSE_SERVER_STOPPING});
        }
        if (const Tiers* tiers = stepped.tiers();
            tiers != nullptr && tiers->radii() != stepped.settings().tiers.radii) {
            frame.tier_radii = stepped.settings().tiers.radii;
        }
        if (settings.rollback.enabled) {
            sessions->set_late_input_sink([this](PlayerId player, Tick tick, const lpl_player_input& input) {
                return timeline.amend(tick, {player, input});
            });
        }
    }

    [[nodiscard]] Tick tick_offset() const { return lockstep != nullptr ? lockstep->tick_offset() : 0; }

    void build_snapshots(Tick tick) {
        streamer.follow(simulation.world().shared_level());
        replicator.build(tick);
    }

    /// The level goes last, so that nothing waits behind it.
    void flush() {
        sessions->flush();
        streamer.send(clock.now_ns());
    }

    Clock& clock;
    uint64_t period_ns;
    Transport& transport;
    Simulation& simulation;
    std::unique_ptr<Sessions> sessions;
    Replicator replicator;
    LevelStreamer streamer;
    Courier courier;
    Timeline timeline;
    ServerHooks hooks;
    std::function<void(bool)> play;
    Tick shown_tick = 0;
    Lockstep* lockstep = nullptr;
    uint64_t received_ns = 0;
    Frame frame;
    /// Players who have a session, and whose joins wait for the store. They are sorted.
    std::vector<PlayerId> waiting_joins;
    /// Those who have waited or been refused in this tick. The game has not met them, and so gets none of the
    /// messages that their ended sessions leave behind.
    std::set<PlayerId> strangers;
    bool paused = false;
    ServerCounters counters;
};

Result<std::unique_ptr<Server>> Server::create(const ServerSettings& settings, Clock& clock,
                                               Transport& transport, Simulation& simulation) {
    if (const uint32_t stepped_at = simulation.settings().world.tick_rate_hz;
        settings.tick_rate != stepped_at) {
        return fail("the server's tick rate ({}) must be the simulation's ({})", settings.tick_rate,
                    stepped_at);
    }
    if (const Result<> checked = Replicator::check(settings.replication); !checked) {
        return std::unexpected(checked.error());
    }
    if (const RollbackSettings& rollback = settings.rollback;
        std::min(rollback.window_ticks, rollback.budget_ticks) == 0 ||
        std::max(rollback.window_ticks, rollback.budget_ticks) > RollbackSettings::most_ticks) {
        return fail("the window and the budget of rollback must each be from 1 to {} ticks",
                    RollbackSettings::most_ticks);
    }
    auto sessions = Sessions::create(settings.session, settings.tick_rate, clock, transport);
    if (!sessions) {
        return std::unexpected(sessions.error());
    }
    auto fields = FieldStore::create(simulation.world().schema(), simulation.world().settings().max_entities);
    if (!fields) {
        return std::unexpected(fields.error());
    }
    auto parts = std::make_unique<Parts>(settings, clock, transport, simulation, std::move(*fields),
                                         std::move(*sessions));
    const auto added = simulation.add_system({
        .name = "replication",
        .phase = Phase::post_swap,
        .reads = {"world", "players"},
        .writes = {"snapshots"},
        .run = [&own = *parts](SystemId) { own.build_snapshots(own.simulation.tick() + own.tick_offset()); },
    });
    if (!added) {
        return std::unexpected(added.error());
    }
    return std::unique_ptr<Server>(new Server(std::move(parts)));
}

Server::Server(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Server::~Server() = default;

void Server::set_hooks(ServerHooks hooks) {
    if (!parts_->play) {
        parts_->sessions->set_admission(std::move(hooks.admit));
    }
    parts_->hooks = std::move(hooks);
}

void Server::set_storage(StorageHooks hooks) {
    parts_->timeline.set_storage(std::move(hooks));
}

void Server::set_playback(std::function<void(bool paused)> play) {
    parts_->play = std::move(play);
    parts_->sessions->set_admission([](PlayerId, bool spectator, std::span<const uint8_t>) -> uint16_t {
        return spectator ? 0 : LPL_CLOSE_REFUSED;
    });
}

void Server::set_lockstep(Lockstep& lockstep) {
    parts_->lockstep = &lockstep;
}

const Lockstep* Server::lockstep() const {
    return parts_->lockstep;
}

std::optional<std::vector<EntityId>> Server::fresh_view(const Session& session) const {
    return parts_->replicator.fresh_view(session);
}

void Server::tick() {
    Parts& parts = *parts_;
    const uint64_t start_ns = parts.clock.now_ns();
    parts.counters.stepped = !parts.paused;
    if (parts.play) {
        play();
    } else if (parts.lockstep != nullptr) {
        tick_in_lockstep();
    } else {
        tick_alone();
    }
    if (parts.hooks.after_tick) {
        parts.counters.last_after_tick_ns = time_ns(parts.hooks.after_tick);
    }
    const uint64_t usual_ns =
        parts.clock.now_ns() - start_ns - (parts.counters.stepped ? parts.timeline.repeat_ns() : 0);
    parts.timeline.limit_rollback(parts.period_ns - std::min(usual_ns, parts.period_ns));
}

void Server::tick_alone() {
    Parts& parts = *parts_;
    ServerCounters& counters = parts.counters;
    counters.stepped = !parts.paused && counters.hold == Hold::none;
    counters.last_receive_ns = time_ns([&] { receive(parts.simulation.tick() + 1, counters.stepped); });
    if (counters.stepped) {
        const uint64_t rollbacks = parts.timeline.counters().rollbacks;
        parts.timeline.step(parts.frame);
        refuse_unplaced(parts.frame, parts.timeline.counters().rollbacks != rollbacks);
        watch_cameras();
    }
    // With no store, to make the ticks final is enough to make room.
    const bool is_full = parts.timeline.hold() != Hold::none;
    if (is_full) {
        parts.timeline.settle();
    }
    // Snapshots first, since this may be the tick in which a checkpoint is taken.
    counters.last_send_began_ns = stopwatch_ns();
    counters.last_send_ns = time_ns([&] { parts.replicator.send(parts.transport); });
    const Tick durable_tick = parts.timeline.between_ticks(!counters.stepped);
    counters.last_send_ns += time_ns([&] { release(parts.timeline.final_tick(), durable_tick); });
    counters.last_send_ended_ns = stopwatch_ns();
    note_hold(is_full ? parts.timeline.hold() : Hold::none, parts.simulation.effects());
    LPL_CHECK(counters.hold == Hold::none || parts.timeline.final_tick() == parts.simulation.tick());
}

void Server::note_hold(Hold hold, const Effects& waiting) {
    ServerCounters& counters = parts_->counters;
    if (std::exchange(counters.hold, hold) == Hold::none && hold != Hold::none) {
        ++counters.holds.at(std::to_underlying(hold));
    }
    counters.unsaved_message_bytes = waiting.reliable_bytes();
}

void Server::play() {
    Parts& parts = *parts_;
    (void)parts.sessions->receive(++parts.shown_tick);
    parts.sessions->take_ended([](PlayerId, uint16_t) {});
    parts.sessions->take_messages([](const Session&) {}, [](PlayerId, const lpl_channel_message&) {});
    parts.play(parts.paused);
    parts.build_snapshots(parts.shown_tick);
    parts.replicator.send(parts.transport);
    release(UINT64_MAX, UINT64_MAX);
}

void Server::tick_in_lockstep() {
    // Through a short wait the packets stay where they are, since reading them takes the next tick's inputs.
    constexpr uint64_t short_wait_ns = 100 * ns_per_ms;
    Parts& parts = *parts_;
    Lockstep& lockstep = *parts.lockstep;
    ServerCounters& counters = parts.counters;
    const Lockstep::State state = lockstep.state();
    const bool waiting = state == Lockstep::State::waiting;
    counters.last_receive_ns = time_ns([&] {
        if (!waiting || parts.clock.now_ns() - parts.received_ns >= short_wait_ns) {
            parts.received_ns = parts.clock.now_ns();
            receive(parts.simulation.tick() + lockstep.tick_offset() + (waiting ? 2 : 1),
                    state == Lockstep::State::moving);
        }
    });
    Frame* merged = nullptr;
    const uint64_t exchange_ns = time_ns([&] { merged = lockstep.exchange(parts.frame, parts.paused); });
    counters.last_wait_ns = lockstep.waited_ns();
    counters.last_exchange_ns = exchange_ns - std::min(exchange_ns, counters.last_wait_ns);
    counters.stepped = merged != nullptr;
    if (merged != nullptr) {
        parts.simulation.step(*merged);
        refuse_unplaced(*merged, false);
    }
    counters.last_send_began_ns = stopwatch_ns();
    parts.replicator.send(parts.transport);
    parts.courier.begin();
    lockstep.release([&](Tick tick, const Effect& effect, std::span<const uint8_t> bytes) {
        carry_out(tick, effect, bytes);
    });
    parts.flush();
    const Effects& unsent = lockstep.shared_effects();
    note_hold(unsent.is_full() ? Hold::reliable_messages : Hold::none, unsent);
    counters.last_send_ended_ns = stopwatch_ns();
    counters.last_send_ns = counters.last_send_ended_ns - counters.last_send_began_ns;
}

void Server::receive(Tick tick, bool with_messages) {
    Parts& parts = *parts_;
    Frame& frame = parts.frame;
    if (with_messages && parts.lockstep == nullptr) {
        // So that they leave in the tick that deletes them.
        for (const PlayerId player : frame.deleted_players) {
            parts.sessions->expel(player, LPL_CLOSE_KICKED);
        }
    }
    frame.joins.insert(frame.joins.end(), parts.waiting_joins.begin(), parts.waiting_joins.end());
    parts.strangers.insert(parts.waiting_joins.begin(), parts.waiting_joins.end());
    parts.waiting_joins.clear();
    const Arrivals& arrivals = parts.sessions->receive(tick);
    add_to_frame(frame, arrivals);
    for (const uint32_t slot : arrivals.followed) {
        parts.replicator.hurry(slot);
    }
    if (!with_messages) {
        return;
    }
    hold_back_joins();
    parts.sessions->take_ended([&](PlayerId player, uint16_t close_reason) {
        frame.disconnections.push_back({player, close_reason});
    });
    parts.sessions->take_messages(
        [&](const Session& session) {
            parts.strangers.erase(session.player());
            frame.add_connection(session.player(), session.is_spectator(), session.user_data());
        },
        [&](PlayerId player, const lpl_channel_message& message) {
            if (!parts.strangers.contains(player)) {
                frame.add_message(player, message.reliable, {message.bytes, message.size});
            }
        },
        parts.waiting_joins);
    parts.strangers.clear();
    // Every node would bring the same local player.
    if (parts.hooks.add_to_frame && parts.lockstep == nullptr) {
        parts.hooks.add_to_frame(frame);
    }
}

// Until the store has answered, the game hears nothing of the player: no join, connection, input or message.
void Server::hold_back_joins() {
    Parts& parts = *parts_;
    const size_t held = std::erase_if(parts.frame.joins, [&](PlayerId player) {
        const PlayerLookup stored = look_up(player);
        if (stored.state == PlayerLookup::State::waiting) {
            parts.waiting_joins.push_back(player);
        } else if (!stored.allows_join()) {
            parts.strangers.insert(player);
            parts.sessions->refuse(player, LPL_CLOSE_RECORD_UNREADABLE);
        }
        return !stored.allows_join();
    });
    if (held != 0) {
        std::ranges::sort(parts.waiting_joins);
        std::erase_if(parts.frame.inputs, [&](const PlayerInput& given) {
            return std::ranges::binary_search(parts.waiting_joins, given.player) ||
                   parts.sessions->session_of(given.player) == nullptr;
        });
    }
}

PlayerLookup Server::look_up(PlayerId player) {
    return parts_->timeline.look_up(player);
}

// When a tick is made again, a full world may refuse a join that it had taken.
void Server::refuse_unplaced(Frame& frame, bool after_rollback) {
    Parts& parts = *parts_;
    const auto check = [&](PlayerId player) {
        if (parts.simulation.avatar_of(player) == EntityId::none) {
            const auto unreadable = parts.simulation.offline_players().refusals();
            const bool is_full =
                std::ranges::find(unreadable, player, &OfflinePlayers::Refusal::player) == unreadable.end();
            parts.counters.refused_joins += is_full ? 1 : 0;
            parts.sessions->refuse(player, is_full ? LPL_CLOSE_WORLD_FULL : LPL_CLOSE_RECORD_UNREADABLE);
            // So that no rollback lets in after all one who has been turned away.
            if (parts.lockstep == nullptr) {
                parts.timeline.settle();
            }
        }
    };
    if (after_rollback) {
        std::ranges::for_each(frame.inputs, check, &PlayerInput::player);
    } else {
        std::ranges::for_each(frame.joins, check);
    }
    frame.clear();
}

// A few in each tick, and each several times a second.
void Server::watch_cameras() {
    constexpr uint32_t period_ticks = 8;
    const SessionTable& table = parts_->sessions->table();
    const SessionTable::Reader reader(table);
    for (uint32_t slot = parts_->simulation.tick() % period_ticks; slot < table.slot_end();
         slot += period_ticks) {
        if (const Session* session = reader.find(slot); session != nullptr && session->is_spectator()) {
            parts_->timeline.watch(session->camera());
        }
    }
}

void Server::carry_out(Tick tick, const Effect& effect, std::span<const uint8_t> bytes) {
    Parts& parts = *parts_;
    if (!parts.play) {
        parts.courier.deliver(tick, effect, bytes);
    } else if (effect.is_message() && effect.kind != Effect::Kind::message) {
        // A spectator of a recording is none of its players, whatever their id.
        parts.courier.deliver(parts.shown_tick, effect, bytes);
    }
    if (parts.hooks.release) {
        parts.hooks.release(effect, bytes);
    }
}

void Server::release(Tick final_tick, Tick durable_tick) {
    Parts& parts = *parts_;
    Effects& effects = parts.simulation.effects();
    parts.courier.begin();
    effects.release(final_tick, durable_tick, [&](const Effect& effect, std::span<const uint8_t> bytes) {
        carry_out(effects.releasing(), effect, bytes);
    });
    parts.flush();
}

void Server::settle(const std::function<void()>& wait) {
    Timeline& timeline = parts_->timeline;
    timeline.settle();
    wait();
    release(timeline.final_tick(), timeline.between_ticks(true));
    parts_->counters.unsaved_message_bytes = parts_->simulation.effects().reliable_bytes();
}

void Server::set_paused(bool paused) {
    parts_->paused = paused;
    if (paused && !parts_->play && parts_->lockstep == nullptr) {
        parts_->timeline.settle();
    }
}

bool Server::paused() const {
    return parts_->paused;
}

Sessions& Server::sessions() {
    return *parts_->sessions;
}

Frame* Server::next_frame() {
    return parts_->play ? nullptr : &parts_->frame;
}

void Server::thin_snapshots(bool thinned) {
    parts_->replicator.set_thinned(thinned);
}

std::vector<std::string> Server::field_names() const {
    return parts_->replicator.field_names();
}

size_t Server::session_memory_bytes() const {
    return parts_->sessions->session_memory_bytes() + parts_->replicator.session_memory_bytes();
}

void Server::shut_down() {
    parts_->sessions->shut_down();
}

ServerCounters Server::counters() const {
    ServerCounters counters = parts_->counters;
    counters.session = parts_->sessions->counters();
    counters.timeline = parts_->timeline.counters();
    counters.level = parts_->streamer.counters();
    counters.replication = parts_->replicator.counters();
    return counters;
}

} // namespace lpl
