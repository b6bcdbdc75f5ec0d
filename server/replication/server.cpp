#include "replication/server.hpp"

#include "replication/replicator.hpp"
#include "session/sessions.hpp"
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

} // namespace

struct Server::Parts {
    Parts(const ServerSettings& settings, Transport& host_transport, Simulation& stepped, WorkerPool& workers,
          std::unique_ptr<Sessions> made_sessions)
        : transport(host_transport), simulation(stepped), sessions(std::move(made_sessions)),
          replicator(settings.replication, settings.tick_rate, sessions->table(), workers) {
        frame.joins.reserve(settings.session.max_sessions);
        frame.leaves.reserve(settings.session.max_sessions);
        frame.inputs.reserve(settings.session.max_sessions);
    }

    Transport& transport;
    Simulation& simulation;
    std::unique_ptr<Sessions> sessions;
    Replicator replicator;
    Frame frame;
    bool paused = false;
    ServerCounters counters;
};

Result<std::unique_ptr<Server>> Server::create(const ServerSettings& settings, Clock& clock,
                                               Transport& transport, Simulation& simulation,
                                               WorkerPool& workers) {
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
    auto parts = std::make_unique<Parts>(settings, transport, simulation, workers, std::move(*sessions));
    const auto added = simulation.add_system({
        .name = "replication",
        .phase = Phase::post_swap,
        .reads = {"world", "players"},
        .writes = {"snapshots"},
        .run = [&replicator = parts->replicator, &simulation](SystemId) { replicator.build(simulation); },
    });
    if (!added) {
        return std::unexpected(added.error());
    }
    return std::unique_ptr<Server>(new Server(std::move(parts)));
}

Server::Server(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Server::~Server() = default;

void Server::tick() {
    Parts& parts = *parts_;
    const uint64_t receive_start_ns = stopwatch_ns();
    add_to_frame(parts.frame, parts.sessions->receive());
    parts.counters.last_receive_ns = stopwatch_ns() - receive_start_ns;
    if (parts.paused) {
        parts.sessions->flush();
        return;
    }

    parts.simulation.step(parts.frame);

    const uint64_t send_start_ns = stopwatch_ns();
    for (const PlayerId player : parts.frame.joins) {
        if (parts.simulation.avatar_of(player) == EntityId::none) {
            ++parts.counters.refused_joins;
            parts.sessions->refuse(player, LPL_CLOSE_WORLD_FULL);
        }
    }
    parts.frame.clear();
    parts.replicator.send(parts.transport);
    parts.sessions->flush();
    parts.counters.last_send_ns = stopwatch_ns() - send_start_ns;
}

void Server::set_paused(bool paused) {
    parts_->paused = paused;
}

bool Server::paused() const {
    return parts_->paused;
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
