#include "tick/server.hpp"

#include "core/check.hpp"
#include "replication/level_streaming/level_streamer.hpp"
#include "replication/message_router.hpp"
#include "replication/replicator.hpp"
#include "sim/simulation.hpp"
#include "tick/frame_builder.hpp"
#include "tick/live_driver.hpp"

namespace lpl {
namespace {

uint64_t time_ns(FunctionRef<void()> work) {
    const uint64_t start_ns = stopwatch_ns();
    work();
    return stopwatch_ns() - start_ns;
}

} // namespace

void Server::tick() {
    const uint64_t start_ns = clock_.now_ns();

    // Receive: packets become joins, leaves, inputs and messages in the next frame.
    counters_.last_receive_ns = time_ns([&] { driver_->receive(); });

    // Advance: the driver steps the simulation, unless it is paused or held.
    const TickDriver::Advance advanced = driver_->advance();
    counters_.stepped = advanced.stepped;
    LPL_ASSERT(!advanced.stepped || advanced.client_tick.has_value());

    // Replicate: the workers encode and seal the snapshots that are due.
    if (advanced.client_tick) {
        replicate(*advanced.client_tick);
    }

    // Send: snapshots, then messages, then tiles of the level.
    send();

    if (hooks_.after_tick) {
        counters_.last_after_tick_ns = time_ns(hooks_.after_tick);
    }
    driver_->end_tick(clock_.now_ns() - start_ns);
}

void Server::replicate(Tick client_tick) {
    counters_.last_replication_began_ns = stopwatch_ns();
    streamer_->follow(simulation_.world().shared_level());
    replicator_->build(client_tick, clock_.now_ns());
    counters_.last_replication_ns = stopwatch_ns() - counters_.last_replication_began_ns;
}

void Server::send() {
    counters_.last_send_began_ns = stopwatch_ns();
    const uint64_t snapshots_ns = time_ns([&] { replicator_->send(); });
    driver_->persist();
    counters_.last_send_ns = snapshots_ns + time_ns([&] { send_messages_and_level(); });
    counters_.last_send_ended_ns = stopwatch_ns();
}

void Server::send_messages_and_level() {
    // A spectator of a recording is none of its players, whatever their id, and so gets only broadcasts.
    const bool broadcasts_only = driver_->is_read_only();
    message_router_->begin(replicator_->last_appearance_tick());
    driver_->release([&](Tick client_tick, const Effect& effect, std::span<const uint8_t> bytes) {
        if (!broadcasts_only || (effect.is_message() && effect.kind != Effect::Kind::message)) {
            message_router_->deliver(client_tick, effect, bytes);
        }
        if (hooks_.release) {
            hooks_.release(effect, bytes);
        }
    });
    sessions_->flush();
    // The level goes last, so that nothing waits behind it.
    streamer_->send(clock_.now_ns());
}

Result<std::unique_ptr<Server>> Server::create(const ServerSettings& settings, Clock& clock,
                                               Transport& transport, Simulation& simulation,
                                               DriverFactory make_driver) {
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
    auto opened =
        Sessions::create(settings.session, settings.tick_rate, clock, transport, &simulation.world().pool());
    if (!opened) {
        return std::unexpected(opened.error());
    }
    auto tracker = Tracker::create(simulation, settings.replication.view_radius_m);
    if (!tracker) {
        return std::unexpected(tracker.error());
    }
    return std::unique_ptr<Server>(
        new Server(settings, clock, simulation, std::move(*tracker), std::move(*opened), make_driver));
}

Result<std::unique_ptr<Server>> Server::create(const ServerSettings& settings, Clock& clock,
                                               Transport& transport, Simulation& simulation) {
    return create(settings, clock, transport, simulation,
                  [](const TickContext& context) { return std::make_unique<LiveDriver>(context); });
}

Server::Server(const ServerSettings& settings, const Clock& clock, Simulation& simulation,
               std::unique_ptr<Tracker> tracker, std::unique_ptr<Sessions> opened, DriverFactory make_driver)
    : settings_(settings), clock_(clock), simulation_(simulation), sessions_(std::move(opened)),
      frames_(std::make_unique<FrameBuilder>(*sessions_, simulation, settings.session.max_sessions)),
      replicator_(std::make_unique<Replicator>(settings.replication, settings.tick_rate, std::move(tracker),
                                               simulation, *sessions_)),
      streamer_(std::make_unique<LevelStreamer>(settings.replication, settings.tick_rate,
                                                simulation.world().shared_level(), *sessions_)),
      message_router_(
          std::make_unique<MessageRouter>(*sessions_, simulation, settings.replication.view_radius_m)),
      driver_(make_driver(TickContext{settings_, clock_, simulation_, *sessions_, *replicator_, *frames_,
                                      hooks_, counters_})) {
    LPL_CHECK(driver_ != nullptr);
    for (const bool spectator : {false, true}) {
        sessions_->set_welcome(spectator, replicator_->welcome(spectator));
    }
    sessions_->set_admission(
        [this](PlayerId player, bool spectator, std::span<const uint8_t> user_data) -> uint16_t {
            if (driver_->is_read_only()) {
                return spectator ? 0 : LPL_CLOSE_REFUSED;
            }
            return hooks_.admit ? hooks_.admit(player, spectator, user_data) : 0;
        });
}

Server::~Server() = default;

void Server::set_hooks(ServerHooks hooks) {
    hooks_ = std::move(hooks);
}

Frame* Server::next_frame() {
    return driver_->is_read_only() ? nullptr : &frames_->frame();
}

void Server::thin_snapshots(bool thinned) {
    replicator_->set_thinned(thinned);
}

void Server::settle() {
    driver_->settle();
    send_messages_and_level();
}

void Server::shut_down() {
    sessions_->shut_down();
}

ServerCounters Server::counters() const {
    ServerCounters all = counters_;
    all.session = sessions_->counters();
    all.replication = replicator_->counters();
    all.level = streamer_->counters();
    all.refused_joins = frames_->refused_joins();
    return all;
}

std::vector<std::string> Server::component_names() const {
    return replicator_->component_names();
}

size_t Server::session_memory_bytes() const {
    return sessions_->session_memory_bytes() + replicator_->session_memory_bytes();
}

} // namespace lpl
