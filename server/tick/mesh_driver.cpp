#include "tick/mesh_driver.hpp"

#include "core/check.hpp"
#include "replication/replicator.hpp"
#include "sim/simulation.hpp"
#include "tick/frame_builder.hpp"

namespace lpl {
namespace {

// Of the latest tick, without its wait for the other nodes.
uint64_t measure_work_ns(const Simulation& simulation, const ServerCounters& counters) {
    uint64_t first_ns = UINT64_MAX;
    uint64_t end_ns = 0;
    for (const SystemTiming& system : simulation.timings()) {
        first_ns = std::min(first_ns, system.last_start_ns);
        end_ns = std::max(end_ns, system.last_start_ns + system.last_ns);
    }
    return counters.last_receive_ns + counters.last_exchange_ns + (end_ns - std::min(first_ns, end_ns)) +
           counters.last_replication_ns + counters.last_send_ns;
}

NodeParts node_parts_of(const TickContext& context, NodeServices services) {
    if (!services.work_ns) {
        services.work_ns = [context] { return measure_work_ns(context.simulation, context.counters); };
    }
    return {context.clock, context.simulation, context.sessions, context.replicator, std::move(services)};
}

} // namespace

MeshDriver::MeshDriver(const TickContext& context, const MeshSettings& settings, Configuration configuration,
                       NodeServices services)
    : context_(context), node_(settings, context.settings.replication, std::move(configuration),
                               node_parts_of(context, std::move(services))) {}

void MeshDriver::receive() {
    // Through a short wait the packets stay where they are, since reading them takes the next tick's inputs.
    constexpr uint64_t short_wait_ns = 100 * ns_per_ms;
    const RoundState state = node_.round_state();
    const bool waiting = state == RoundState::waiting;
    const uint64_t now_ns = context_.clock.now_ns();
    if (waiting && now_ns - received_ns_ < short_wait_ns) {
        return;
    }
    received_ns_ = now_ns;
    // A node that waits has offered the next tick's inputs already, and so reads those of the tick after.
    context_.frames.read_inputs(node_.client_tick() + (waiting ? 2 : 1));
    // A client that has just followed its avatar here has had no snapshot since it left the other node.
    for (const uint32_t slot : context_.sessions.resumed_slots()) {
        context_.replicator.hurry(slot);
    }
    if (state == RoundState::moving) {
        // A mesh keeps all offline players in memory, so no join waits for a store.
        context_.frames.take_events([](PlayerId) { return PlayerLookup{}; });
    }
}

TickDriver::Advance MeshDriver::advance() {
    ServerCounters& counters = context_.counters;
    const uint64_t start_ns = stopwatch_ns();
    Frame* merged = node_.exchange(context_.frames.frame(), paused());
    const uint64_t exchange_ns = stopwatch_ns() - start_ns;
    counters.last_wait_ns = node_.waited_ns();
    counters.last_exchange_ns = exchange_ns - std::min(exchange_ns, counters.last_wait_ns);
    if (merged == nullptr) {
        return {};
    }
    LPL_ASSERT(node_.round_state() == RoundState::moving);
    context_.simulation.step(*merged);
    for (const PlayerId player : merged->joins) {
        context_.frames.refuse_if_unplaced(player);
    }
    merged->clear();
    return {true, node_.client_tick()};
}

void MeshDriver::end_tick(uint64_t /*duration_ns*/) {
    const Effects& unsaved = node_.unsaved_effects();
    context_.counters.set_hold(unsaved.is_full() ? Hold::reliable_messages : Hold::none);
    context_.counters.unsaved_message_bytes = unsaved.reliable_bytes();
}

// The frame has been sent, and will be cleared once the round is over.
Result<> MeshDriver::check_editable() const {
    if (node_.round_state() == RoundState::waiting) {
        return fail("this node is waiting for another (try again)");
    }
    return {};
}

Result<EntityId> MeshDriver::spawned(size_t index) const {
    const std::span<const EntityId> bodies = context_.simulation.new_bodies();
    const size_t merged_index = node_.first_own_spawn() + index;
    if (merged_index >= bodies.size()) {
        return fail("a failure in the mesh came between (see 'ctl inspect')");
    }
    return bodies[merged_index];
}

} // namespace lpl
