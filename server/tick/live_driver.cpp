#include "tick/live_driver.hpp"

#include "core/check.hpp"
#include "session/sessions.hpp"
#include "sim/simulation.hpp"
#include "tick/frame_builder.hpp"

namespace lpl {

LiveDriver::LiveDriver(const TickContext& context)
    : context_(context), timeline_(context.simulation, context.settings.rollback, context.clock) {
    const Simulation& simulation = context.simulation;
    Frame& frame = context.frames.frame();
    for (const Players::Player& player : simulation.players().all()) {
        context.sessions.presence_changes().leave(player.id, LPL_CLOSE_SERVER_STOPPING);
    }
    for (const PlayerId player : simulation.players().connected()) {
        frame.disconnections.push_back({player, LPL_CLOSE_SERVER_STOPPING});
    }
    // The state may have the radii of other settings, or of a time when load was shed.
    if (const Tiers* tiers = simulation.tiers();
        tiers != nullptr && tiers->radii() != simulation.settings().tiers.radii) {
        frame.tier_radii = simulation.settings().tiers.radii;
    }
    if (context.settings.rollback.enabled) {
        context.sessions.set_late_input_sink(
            [this](PlayerId player, Tick tick, const lpl_player_input& input) {
                return timeline_.amend(tick, {player, input});
            });
    }
}

void LiveDriver::receive() {
    FrameBuilder& frames = context_.frames;
    const Tick next_tick = context_.simulation.tick() + 1;
    if (!may_step()) {
        frames.read_inputs(next_tick);
        return;
    }
    // Players who are to be deleted are kicked first, so that they leave in the tick that deletes them.
    for (const PlayerId player : frames.frame().deleted_players) {
        context_.sessions.expel(player, LPL_CLOSE_KICKED);
    }
    frames.read_inputs(next_tick);
    frames.take_events([this](PlayerId player) { return look_up(player); });
    if (context_.hooks.add_to_frame) {
        context_.hooks.add_to_frame(frames.frame());
    }
}

TickDriver::Advance LiveDriver::advance() {
    const bool steps = may_step();
    if (steps) {
        step();
        watch_cameras();
    }
    // Only final ticks are saved. With no store, to make them final is enough to make room.
    was_full_ = timeline_.hold() != Hold::none;
    if (was_full_) {
        timeline_.settle();
    }
    return steps ? Advance{true, context_.simulation.tick()} : Advance{};
}

void LiveDriver::step() {
    FrameBuilder& frames = context_.frames;
    Frame& frame = frames.frame();
    const uint64_t rollbacks = timeline_.counters().rollbacks;
    timeline_.step(frame);

    bool has_refused = false;
    const auto check = [&](PlayerId player) { has_refused |= frames.refuse_if_unplaced(player); };
    if (timeline_.counters().rollbacks != rollbacks) {
        // In a resimulated tick a full world may refuse a join that it had taken, so all players are checked.
        std::ranges::for_each(frame.inputs, check, &PlayerInput::player);
    } else {
        std::ranges::for_each(frame.joins, check);
    }
    if (has_refused) {
        // Otherwise a later rollback could let in a player whose session has ended.
        timeline_.settle();
    }
    frame.clear();
}

// Keeps the pages around spectators in memory. Each tick takes a few, and each has several turns a second.
void LiveDriver::watch_cameras() {
    constexpr uint32_t period_ticks = 8;
    const SessionTable& table = context_.sessions.table();
    const SessionTable::Reader reader(table);
    for (uint32_t slot = context_.simulation.tick() % period_ticks; slot < table.slot_end();
         slot += period_ticks) {
        if (const Session* session = reader.find(slot); session != nullptr && session->is_spectator()) {
            timeline_.watch(session->camera());
        }
    }
}

void LiveDriver::persist() {
    durable_tick_ = timeline_.between_ticks(!may_step());
}

void LiveDriver::release(EffectSink sink) {
    Effects& effects = context_.simulation.effects();
    effects.release(timeline_.final_tick(), durable_tick_,
                    [&](const Effect& effect, std::span<const uint8_t> bytes) {
                        sink(effects.releasing(), effect, bytes);
                    });
    context_.counters.unsaved_message_bytes = effects.reliable_bytes();
}

void LiveDriver::end_tick(uint64_t duration_ns) {
    ServerCounters& counters = context_.counters;
    counters.timeline = timeline_.counters();
    counters.set_hold(was_full_ ? timeline_.hold() : Hold::none);
    // Only final ticks are saved, so a hold with a tick that is not final would never end.
    LPL_CHECK(counters.hold == Hold::none || timeline_.final_tick() == context_.simulation.tick());

    // The next rollback may take what a tick without one leaves of the period.
    const uint64_t period_ns = ns_per_second / context_.settings.tick_rate;
    const uint64_t usual_ns = duration_ns - (counters.stepped ? timeline_.repeat_ns() : 0);
    timeline_.limit_rollback(period_ns - std::min(usual_ns, period_ns));
}

void LiveDriver::set_paused(bool pause) {
    TickDriver::set_paused(pause);
    if (pause) {
        timeline_.settle();
    }
}

void LiveDriver::settle() {
    timeline_.settle();
    timeline_.flush_storage();
    durable_tick_ = timeline_.between_ticks(true);
}

Result<EntityId> LiveDriver::spawned(size_t index) const {
    const std::span<const EntityId> bodies = context_.simulation.new_bodies();
    if (index >= bodies.size()) {
        return fail("another tick came between (see 'ctl inspect')");
    }
    return bodies[index];
}

} // namespace lpl
