#include "replication/server.hpp"

#include "replication/courier.hpp"
#include "replication/replicator.hpp"
#include "sim/simulation.hpp"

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
    Parts(const ServerSettings& settings, Transport& host_transport, Simulation& stepped, FieldStore fields,
          std::unique_ptr<Sessions> made_sessions)
        : transport(host_transport), simulation(stepped), sessions(std::move(made_sessions)),
          replicator(settings.replication, {settings.tick_rate, settings.session.bandwidth_bytes_per_second},
                     std::move(fields), stepped, sessions->table()),
          courier(*sessions, stepped, settings.replication.view_radius_m) {
        for (const bool spectator : {false, true}) {
            sessions->set_welcome(spectator, replicator.welcome(spectator));
        }
        frame.joins.reserve(settings.session.max_sessions);
        frame.leaves.reserve(settings.session.max_sessions);
        frame.connections.reserve(settings.session.max_sessions);
        frame.disconnections.reserve(settings.session.max_sessions);
        frame.inputs.reserve(settings.session.max_sessions);
    }

    Transport& transport;
    Simulation& simulation;
    std::unique_ptr<Sessions> sessions;
    Replicator replicator;
    Courier courier;
    ServerHooks hooks;
    Frame frame;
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
    auto sessions = Sessions::create(settings.session, settings.tick_rate, clock, transport);
    if (!sessions) {
        return std::unexpected(sessions.error());
    }
    auto fields = FieldStore::create(simulation.world().schema(), simulation.world().settings().max_entities);
    if (!fields) {
        return std::unexpected(fields.error());
    }
    auto parts =
        std::make_unique<Parts>(settings, transport, simulation, std::move(*fields), std::move(*sessions));
    const auto added = simulation.add_system({
        .name = "replication",
        .phase = Phase::post_swap,
        .reads = {"world", "players"},
        .writes = {"snapshots"},
        .run = [&replicator = parts->replicator](SystemId) { replicator.build(); },
    });
    if (!added) {
        return std::unexpected(added.error());
    }
    return std::unique_ptr<Server>(new Server(std::move(parts)));
}

Server::Server(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Server::~Server() = default;

void Server::set_hooks(ServerHooks hooks) {
    parts_->sessions->set_admission(std::move(hooks.admit));
    parts_->hooks = std::move(hooks);
}

void Server::tick() {
    Parts& parts = *parts_;
    parts.counters.last_receive_ns = time_ns([&] { receive(); });
    if (parts.paused) {
        parts.sessions->flush();
    } else {
        parts.simulation.step(parts.frame);
        parts.counters.last_send_ns = time_ns([&] { send(); });
    }
    if (parts.hooks.after_tick) {
        parts.counters.last_after_tick_ns = time_ns(parts.hooks.after_tick);
    }
}

void Server::receive() {
    Parts& parts = *parts_;
    Frame& frame = parts.frame;
    add_to_frame(frame, parts.sessions->receive(parts.simulation.tick() + 1));
    if (parts.paused) {
        return;
    }
    parts.sessions->take_ended([&](PlayerId player, uint16_t close_reason) {
        frame.disconnections.push_back({player, close_reason});
    });
    parts.sessions->take_messages(
        [&](const Session& session) {
            frame.add_connection(session.player(), session.is_spectator(), session.user_data());
        },
        [&](PlayerId player, const lpl_channel_message& message) {
            frame.add_message(player, message.reliable, {message.bytes, message.size});
        });
    if (parts.hooks.add_to_frame) {
        parts.hooks.add_to_frame(frame);
    }
}

void Server::send() {
    Parts& parts = *parts_;
    for (const PlayerId player : parts.frame.joins) {
        if (parts.simulation.avatar_of(player) == EntityId::none) {
            ++parts.counters.refused_joins;
            parts.sessions->refuse(player, LPL_CLOSE_WORLD_FULL);
        }
    }
    parts.frame.clear();
    parts.replicator.send(parts.transport);
    // Nothing undoes a tick, so each is final once it has been stepped.
    parts.courier.begin();
    parts.simulation.effects().release(parts.simulation.tick(),
                                       [&](const Effect& effect, std::span<const uint8_t> bytes) {
                                           parts.courier.deliver(effect, bytes);
                                           if (parts.hooks.release) {
                                               parts.hooks.release(effect, bytes);
                                           }
                                       });
    parts.sessions->flush();
}

void Server::set_paused(bool paused) {
    parts_->paused = paused;
}

bool Server::paused() const {
    return parts_->paused;
}

SendResult Server::send_message(PlayerId player, bool reliable, std::span<const uint8_t> bytes) {
    return parts_->sessions->send_message(player, reliable, bytes);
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
    counters.replication = parts_->replicator.counters();
    return counters;
}

} // namespace lpl
