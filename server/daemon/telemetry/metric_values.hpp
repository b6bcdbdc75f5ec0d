#pragma once

#include "core/function_ref.hpp"
#include "core/host/clock.hpp"
#include "core/net/transport.hpp"
#include "daemon/telemetry/shedding.hpp"
#include "mesh/metric_values.hpp"
#include "sim/simulation.hpp"
#include "store/settings.hpp"
#include "tick/counters.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace lpl {

struct DurationHistogram {
    /// Dense below the period of 60 Hz, with the periods of 120, 60, 30 and 20 Hz among the bounds.
    static constexpr std::array<uint64_t, 15> bounds_ns = {
        100'000,    250'000,    500'000,    1'000'000,  2'000'000,   4'000'000,   6'000'000,    8'333'333,
        12'000'000, 16'666'667, 33'333'333, 50'000'000, 100'000'000, 250'000'000, 1'000'000'000};

    std::array<uint64_t, bounds_ns.size() + 1> buckets{}; ///< Not cumulative; the last has no bound.
    uint64_t sum_ns = 0;

    void add(uint64_t duration_ns) {
        ++buckets[static_cast<size_t>(std::ranges::lower_bound(bounds_ns, duration_ns) - bounds_ns.begin())];
        sum_ns += duration_ns;
    }
};

struct SystemMetricValues {
    std::string_view name;
    DurationHistogram duration = {};
    /// The overrun ticks in which this system took the longest.
    uint64_t overruns = 0;
};

/// All that the daemon knows of its own running, as totals since the start. The metrics, the log's
/// summaries and the status line are each a view of it. Copying one over another with as many systems
/// allocates nothing.
struct MetricValues {
    bool paused = false;
    bool draining = false;
    /// Set once the last tick has run.
    bool stopping = false;
    Shedding shedding = Shedding::nothing;
    /// See Governor::load().
    double load = 0;
    /// When the loop last finished a turn, which it also does while paused. 0 before the first.
    uint64_t turned_ns = 0;
    uint64_t reloads = 0;
    uint64_t refused_reloads = 0;
    /// Changed in the settings file, and not yet in force.
    uint64_t settings_awaiting_restart = 0;
    uint32_t max_sessions = 0;
    uint32_t max_handshakes = 0;
    /// The ticks that stepped the world, which paused and held ones do not.
    uint64_t ticks = 0;
    uint64_t overruns = 0;
    uint64_t skipped_ticks = 0;
    uint64_t dropped_log_lines = 0;
    /// Offline players who stayed in memory beyond world.max_absent_players, since no store could take them.
    uint64_t players_over_limit = 0;
    DurationHistogram tick_duration;
    DurationHistogram lateness;
    std::vector<SystemMetricValues> systems;
    std::array<DurationHistogram, gpu_stage_names.size()> gpu_stages;
    TransportCounters transport;
    ServerCounters server;
    SimulationCounters simulation;
    Tick world_tick = 0;
    /// Nothing where there is no store.
    std::optional<StorageCounters> storage;
    /// Nothing unless the daemon is a node.
    std::optional<MeshMetricValues> mesh;

    [[nodiscard]] std::string_view state() const {
        if (server.hold != Hold::none) {
            return "held";
        }
        if (mesh && !draining && !paused && mesh->state != NodeState::running) {
            return node_state_names.at(std::to_underlying(mesh->state));
        }
        return draining                        ? "draining"
               : paused                        ? "paused"
               : shedding != Shedding::nothing ? "overloaded"
                                               : "running";
    }

    /// Every reason for which a packet can be dropped, always in the same order.
    void for_each_drop(FunctionRef<void(std::string_view reason, uint64_t count)> visit) const {
        for (size_t reason = 0; reason < drop_reason_count; ++reason) {
            // XDP drops some in the kernel, for the same reasons.
            const auto why = static_cast<DropReason>(reason);
            const uint64_t early = why == DropReason::malformed       ? transport.dropped_malformed
                                   : why == DropReason::wrong_version ? transport.dropped_wrong_version
                                                                      : 0;
            visit(to_string(why), server.session.dropped[reason] + early);
        }
        visit("source_rate_limit", transport.dropped_source_rate_limit);
        visit("bad_checksum", transport.dropped_checksum);
        visit("oversize", transport.dropped_oversize);
        visit("receive_queue_full", transport.dropped_receive_queue);
        visit("send_failed", transport.dropped_send);
    }

    /// Every limit that can refuse or cut something, by the key of its setting.
    void for_each_limit(FunctionRef<void(std::string_view key, uint64_t hits)> visit) const {
        visit("net.max_sessions", server.session.dropped_for(DropReason::server_full));
        visit("net.max_handshakes", server.session.dropped_for(DropReason::handshakes_full));
        visit("world.max_entities",
              simulation.world.refused_world_full + (storage ? storage->pages_refused : 0));
        visit("world.max_commands", simulation.world.refused_queue_full);
        visit("physics.max_touches", simulation.touch_overflow_ticks);
        visit("replication.max_visible", server.replication.crowded_snapshots);
        visit("net.client_kib_per_second", server.replication.truncated_snapshots);
        visit("net.client_upload_kib_per_second", server.session.over_budget);
        visit("net.max_queued_kib", server.session.refused_messages);
        visit("sim.max_rewindable", simulation.refused_rewindable);
        visit("plugins.max_timers", simulation.refused_timers);
        visit("plugins.max_table_entries", simulation.refused_table_entries);
        visit("plugins.max_effect_kib",
              simulation.dropped_effects + server.holds[std::to_underlying(Hold::reliable_messages)]);
        visit("world.max_absent_players", players_over_limit);
        visit("netcode.rollback_budget", server.timeline.unaffordable_inputs);
        visit("storage.max_backlog_mib", server.holds[std::to_underlying(Hold::journal)]);
    }
};

} // namespace lpl
