#include "daemon/telemetry/metrics.hpp"

#include "core/check.hpp"
#include "core/host/clock.hpp"
#include "daemon/config/settings.hpp"
#include "plugin_host/plugins.hpp"
#include "proto/messages/snapshot.h"

#include <prometheus/metric_family.h>

#include <limits>
#include <map>

namespace lpl {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus::MetricType;

double to_seconds(uint64_t duration_ns) {
    return static_cast<double>(duration_ns) / ns_per_second;
}

/// Builds families in order: family() starts one, and each add() gives it a series.
class Families {
public:
    explicit Families(std::vector<MetricFamily> first = {}) : families_(std::move(first)) {}

    Families& family(MetricType type, const char* name, const char* help, const char* label = nullptr) {
        families_.push_back({name, help, type, {}});
        label_ = label;
        return *this;
    }
    Families& counter(const char* name, const char* help, const char* label = nullptr) {
        return family(MetricType::Counter, name, help, label);
    }
    Families& gauge(const char* name, const char* help, const char* label = nullptr) {
        return family(MetricType::Gauge, name, help, label);
    }

    template <class Number>
        requires std::is_arithmetic_v<Number>
    Families& add(Number value, std::string_view label_value = {}) {
        ClientMetric& metric = add_series(label_value);
        metric.counter.value = metric.gauge.value = static_cast<double>(value);
        return *this;
    }

    /// There is one bucket more than there are bounds, and they are not cumulative.
    Families& add_histogram(std::span<const uint64_t> buckets, const auto& bounds, uint64_t bound_unit_ns,
                            uint64_t sum_ns, std::string_view label_value = {}) {
        LPL_ASSERT(buckets.size() == bounds.size() + 1);
        ClientMetric::Histogram& histogram = add_series(label_value).histogram;
        histogram.sample_sum = to_seconds(sum_ns);
        for (size_t i = 0; i < buckets.size(); ++i) {
            histogram.sample_count += buckets[i];
            histogram.bucket.push_back(
                {histogram.sample_count, i < bounds.size() ? to_seconds(bounds[i] * bound_unit_ns)
                                                           : std::numeric_limits<double>::infinity()});
        }
        return *this;
    }

    Families& add(const DurationHistogram& durations, std::string_view label_value = {}) {
        return add_histogram(durations.buckets, DurationHistogram::bounds_ns, 1, durations.sum_ns,
                             label_value);
    }

    std::vector<MetricFamily> take() { return std::move(families_); }

private:
    ClientMetric& add_series(std::string_view label_value) {
        LPL_ASSERT(label_ != nullptr || label_value.empty());
        ClientMetric& metric = families_.back().metric.emplace_back();
        if (label_ != nullptr) {
            metric.label.push_back({label_, std::string(label_value)});
        }
        return metric;
    }

    std::vector<MetricFamily> families_;
    const char* label_ = nullptr;
};

void add_starting(Families& out, bool starting) {
    out.gauge("lpl_starting", "1 until the world has loaded and the loop has turned.").add(starting ? 1 : 0);
}

void add_loop(Families& out, const MetricValues& now) {
    add_starting(out, now.turned_ns == 0);
    out.counter("lpl_ticks_total", "Ticks that this process has run.").add(now.ticks);
    out.gauge("lpl_world_tick", "The world's age in ticks, over all its starts.").add(now.world_tick);
    out.gauge("lpl_paused", "1 while the world is paused.").add(now.paused ? 1 : 0);
    out.gauge("lpl_held", "1 for what has no room to wait for the disk in, while that holds the world.",
              "reason");
    for (const Hold reason : {Hold::reliable_messages, Hold::journal}) {
        out.add(now.server.hold == reason ? 1 : 0, to_string(reason));
    }
    out.counter("lpl_tick_overruns_total", "Ticks whose work took longer than their period.")
        .add(now.overruns);
    out.counter("lpl_ticks_skipped_total", "Ticks given up after a stall.").add(now.skipped_ticks);
    out.family(MetricType::Histogram, "lpl_tick_duration_seconds", "The work of a tick.")
        .add(now.tick_duration);
    out.family(MetricType::Histogram, "lpl_system_duration_seconds", "The work of one system in a tick.",
               "system");
    for (const SystemMetricValues& system : now.systems) {
        out.add(system.duration, system.name);
    }
    out.counter("lpl_system_overruns_total", "Overruns in which this system took the longest.", "system");
    for (const SystemMetricValues& system : now.systems) {
        out.add(system.overruns, system.name);
    }
    out.family(MetricType::Histogram, "lpl_tick_lateness_seconds", "How long after its time a tick began.")
        .add(now.lateness);
    out.gauge("lpl_tick_budget_used_ratio", "The share of the last second that ticks took.").add(now.load);
    out.gauge("lpl_shedding_level", "How many steps of load have been shed, from 0 to 3.")
        .add(std::to_underlying(now.shedding));
    out.gauge("lpl_draining", "1 while nobody new is admitted, at an operator's wish.")
        .add(now.draining ? 1 : 0);
    out.counter("lpl_reloads_total", "Times that the settings were read again.", "result")
        .add(now.reloads, "applied")
        .add(now.refused_reloads, "refused");
    out.gauge("lpl_settings_awaiting_restart",
              "Settings that the last reload found changed and could not apply.")
        .add(now.settings_awaiting_restart);
    out.counter("lpl_log_lines_dropped_total", "Log lines that could not be written.")
        .add(now.dropped_log_lines);
}

void add_world(Families& out, const SimulationCounters& now) {
    out.gauge("lpl_entities", "Entities, by how much of the simulation they get.", "tier")
        .add(now.tiers.active, "active")
        .add(now.tiers.background, "background")
        .add(now.tiers.hibernated, "hibernated")
        .add(now.paged_entities, "paged");
    out.gauge("lpl_pages", "Tiles that have entities out of memory.").add(now.pages);
    out.gauge("lpl_absent_players", "Players whose avatars are kept for their return.")
        .add(now.absent_players);
    out.gauge("lpl_stored_players", "Offline players who are in the store and not in memory.")
        .add(now.stored_players);
    out.counter("lpl_falls_total", "Times that something fell out of the world.", "kind")
        .add(now.falls.bodies, "body")
        .add(now.falls.avatars, "avatar");
    out.counter("lpl_crushes_total", "Times that a kinematic body crushed an avatar.").add(now.crushes);
    out.counter("lpl_displaced_bodies_total", "Bodies and avatars that a change of level has moved.")
        .add(now.displaced_bodies);
    out.gauge("lpl_chunks", "Chunks that hold entities.").add(now.chunks);
    out.gauge("lpl_contacts", "Contacts in the latest tick.").add(now.physics.contacts);
    out.gauge("lpl_crowded_bodies", "Bodies with too many neighbours to collide with all of them.")
        .add(now.physics.crowded_bodies);
    out.gauge("lpl_touches", "Contacts and trigger overlaps that are followed for events.").add(now.touches);
    out.gauge("lpl_rewindable_entities", "Entities whose past positions are kept.").add(now.rewindable);
    out.gauge("lpl_timers", "The plugins' running timers.").add(now.timers);
    out.gauge("lpl_table_entries", "Entries in the plugins' world-wide tables.").add(now.table_entries);
    out.counter("lpl_migrations_total", "Moves of an entity from one chunk to another.")
        .add(now.world.migrations);
    out.counter("lpl_commands_refused_total", "Commands that could not be applied.", "reason")
        .add(now.world.refused_invalid + now.refused_tier_changes, "invalid")
        .add(now.world.refused_stale, "stale");
}

void add_backend(Families& out, const MetricValues& now) {
    const GpuMetricValues& gpu = now.simulation.gpu;
    out.gauge("lpl_physics_backend_info", "The back end that ran the latest tick.", "backend")
        .add(1, to_string(now.simulation.backend));
    out.family(MetricType::Histogram, "lpl_gpu_stage_duration_seconds", "One stage of a tick on the GPU.",
               "stage");
    for (size_t stage = 0; stage < gpu_stage_names.size() && gpu.steps != 0; ++stage) {
        out.add(now.gpu_stages.at(stage), gpu_stage_names.at(stage));
    }
    out.counter("lpl_gpu_transfer_bytes_total", "Bodies sent to and from the GPU.", "direction")
        .add(gpu.uploaded_bytes, "up")
        .add(gpu.downloaded_bytes, "down");
    out.gauge("lpl_gpu_memory_bytes", "The world's arrays on the GPU.").add(gpu.device_bytes);
    out.counter("lpl_gpu_repeated_steps_total", "Steps that the GPU ran again with more room.")
        .add(gpu.repeated_steps);
    out.counter("lpl_gpu_faults_total", "Failures of the GPU, after which the CPU took over.")
        .add(gpu.faults);
}

void add_sessions(Families& out, const ServerCounters& now) {
    out.gauge("lpl_sessions", "Connected clients.").add(now.session.sessions);
    out.gauge("lpl_spectators", "Connected clients that have no avatar.").add(now.session.spectators);
    out.gauge("lpl_backed_off_sessions",
              "Clients that are sent less than their budget, because of loss or rising delay.")
        .add(now.session.backed_off);
    out.gauge("lpl_inputs_paired", "1 while clients are asked for two ticks' inputs in each datagram.")
        .add(now.session.pairs_inputs ? 1 : 0);
    out.gauge("lpl_handshakes", "Accepted clients that have yet to use their keys.")
        .add(now.session.handshakes);
    out.counter("lpl_session_events_total", "Changes to the set of clients.", "event")
        .add(now.session.joins, "joined")
        .add(now.session.leaves - now.session.timeouts, "left")
        .add(now.session.timeouts, "timed_out")
        .add(now.session.replacements, "replaced")
        .add(now.session.migrations, "changed_address")
        .add(now.session.handoffs_in, "hopped_in")
        .add(now.session.handoffs_out, "hopped_out")
        .add(now.refused_joins, "world_full");
    out.family(MetricType::Histogram, "lpl_round_trip_seconds",
               "Each client's round trip, sampled once a second.")
        .add_histogram(now.session.round_trips, round_trip_bounds_ms, ns_per_ms,
                       now.session.round_trip_sum_us * 1000);
    out.counter("lpl_sent_packet_fates_total", "Our packets, by whether their client acknowledged them.",
                "fate")
        .add(now.session.judged_packets - now.session.lost_packets, "arrived")
        .add(now.session.lost_packets, "lost");
    out.counter("lpl_late_inputs_total", "Inputs that came after their tick.").add(now.session.late_inputs);
    out.counter("lpl_amended_inputs_total", "Late inputs that counted in their own tick all the same.")
        .add(now.timeline.amended_inputs);
    out.counter("lpl_rollbacks_total", "Times that the world went back for late inputs.")
        .add(now.timeline.rollbacks);
    out.counter("lpl_rollback_ticks_total", "Ticks that were resimulated.").add(now.timeline.repeated_ticks);
    out.counter("lpl_messages_total", "The game's messages.", "event")
        .add(now.session.sent_messages, "sent")
        .add(now.session.received_messages, "received")
        .add(now.session.dropped_messages, "dropped");
    out.gauge("lpl_waiting_message_bytes", "The game's reliable messages, by what they wait for.", "cause")
        .add(now.unsaved_message_bytes, "disk")
        .add(now.session.backlog_bytes, "client");
    out.counter("lpl_resent_fragments_total", "Pieces of reliable messages that were sent again.")
        .add(now.session.resent_fragments);
    out.counter("lpl_snapshots_total", "Snapshots sent to clients.").add(now.replication.snapshots);
    out.counter("lpl_snapshot_bytes_total", "Bytes in those snapshots.").add(now.replication.bytes);
    out.counter("lpl_entity_updates_total", "Entity updates in those snapshots.")
        .add(now.replication.entity_updates);
    out.counter("lpl_level_sent_bytes_total", "Bytes of the level sent to clients.")
        .add(now.level.sent_bytes);
    out.counter("lpl_level_encoded_tiles_total",
                "Tiles encoded for clients. Each counts once while the cache holds it.")
        .add(now.level.encoded_tiles);
    out.gauge("lpl_level_cache_bytes", "Encoded tiles that are kept for clients.").add(now.level.cache_bytes);
    out.counter("lpl_other_version_requests_total",
                "Connection requests of another version of the wire protocol.")
        .add(now.session.other_version_requests);
}

/// What is no field's is the keyframes', and counts as the position.
void add_components(Families& out, const ReplicationCounters& now,
                    std::span<const std::string> component_names) {
    std::map<std::string, uint64_t> bits;
    uint64_t position_bits = now.record_bits;
    for (size_t place = 0; place < component_names.size(); ++place) {
        if (place != LPL_FIELD_FINE_POSITION) {
            bits[component_names[place]] += now.component_bits.at(place);
            position_bits -= now.component_bits.at(place);
        }
    }
    bits["position"] += position_bits;
    bits["framing"] += 8 * now.bytes - now.record_bits;
    out.counter("lpl_component_bytes_total", "Bytes in snapshots, by what they tell of.", "component");
    for (const auto& [component, count] : bits) {
        out.add(static_cast<double>(count) / 8, component);
    }
}

void add_storage(Families& out, const MetricValues& metric_values) {
    const Tick tick = metric_values.world_tick;
    const StorageCounters now =
        metric_values.storage.value_or(StorageCounters{.durable_tick = tick, .checkpoint_tick = tick});
    out.gauge("lpl_storage_failing", "1 while the store cannot be written.").add(now.failing ? 1 : 0);
    out.gauge("lpl_storage_retention_failing", "1 while expired history cannot be erased.")
        .add(now.retention_failing ? 1 : 0);
    out.gauge("lpl_storage_lag_ticks", "Ticks that a crash now would lose.")
        .add(tick - std::min(tick, now.durable_tick));
    out.gauge("lpl_storage_bytes", "What the store's records take.").add(now.size_bytes);
    out.gauge("lpl_storage_backlog_bytes", "Frames that wait to be written.").add(now.backlog_bytes);
    out.counter("lpl_storage_written_bytes_total", "Records written to the store.").add(now.written_bytes);
    out.counter("lpl_storage_syncs_total", "Times that the journal was synced.").add(now.syncs);
    out.counter("lpl_storage_errors_total", "Failures of the store.", "operation")
        .add(now.write_errors, "write")
        .add(now.page_errors, "fetch");
    out.counter("lpl_player_load_errors_total", "Times that an offline player could not be loaded.")
        .add(now.player_errors + metric_values.simulation.unreadable_avatars);
    out.counter("lpl_checkpoints_total", "Checkpoints that this process has written.").add(now.checkpoints);
    out.gauge("lpl_checkpoint_age_ticks", "Ticks since the latest checkpoint.")
        .add(tick - std::min(tick, now.checkpoint_tick));
    out.gauge("lpl_checkpoint_bytes", "What the latest checkpoint wrote.").add(now.last_checkpoint_bytes);
    out.counter("lpl_page_moves_total", "Tiles that left memory or came back.", "direction")
        .add(now.pages_out, "out")
        .add(now.pages_in, "in");
    out.counter("lpl_page_wait_ticks_total",
                "Ticks in which a tile near an avatar or anchor had yet to come.")
        .add(now.waiting_ticks);
}

void add_mesh(Families& out, const MetricValues& metric_values) {
    const MeshMetricValues now = metric_values.mesh.value_or(MeshMetricValues{});
    out.gauge("lpl_mesh_state", "1 for what this node is doing. All are 0 on a daemon that is no node.",
              "state");
    for (size_t state = 0; state < node_state_names.size(); ++state) {
        out.add(metric_values.mesh && std::to_underlying(now.state) == state ? 1 : 0,
                node_state_names.at(state));
    }
    out.gauge("lpl_mesh_nodes", "Members of the partition map that this node is in.").add(now.nodes);
    out.gauge("lpl_mesh_lead", "1 on the node that leads.").add(now.leads ? 1 : 0);
    out.gauge("lpl_mesh_epoch", "The revision of etcd at which the world was last loaded.").add(now.epoch);
    out.gauge("lpl_mesh_chunks", "Chunks with entities that this node owns.").add(now.chunks);
    out.gauge("lpl_mesh_entities", "Entities on this node, by whose they are.", "kind")
        .add(now.entities, "owned")
        .add(now.ghosts, "ghost");
    out.counter("lpl_mesh_loads_total", "Times that this node went back to the latest checkpoint.")
        .add(now.loads);
    out.counter("lpl_mesh_hand_overs_total", "Entities that changed their owner.", "direction")
        .add(now.handed_in, "in")
        .add(now.handed_out, "out");
    out.counter("lpl_mesh_bytes_total", "Tick messages between the nodes.", "direction")
        .add(now.received_bytes, "received")
        .add(now.sent_bytes, "sent");
    out.counter("lpl_mesh_wait_seconds_total", "Time spent waiting for other nodes.")
        .add(to_seconds(now.waited_ns));
}

void add_traffic(Families& out, const MetricValues& now) {
    out.counter("lpl_packets_total", "UDP datagrams.", "direction")
        .add(now.transport.received_datagrams, "received")
        .add(now.transport.sent_datagrams, "sent");
    out.counter("lpl_packet_bytes_total", "UDP payload.", "direction")
        .add(now.transport.received_bytes, "received")
        .add(now.transport.sent_bytes, "sent");
    out.counter("lpl_packets_past_ring_total",
                "Datagrams that took the socket instead of a kmod or XDP ring.", "direction")
        .add(now.transport.received_past_ring, "received")
        .add(now.transport.sent_past_ring, "sent");
    out.counter("lpl_sender_cpu_seconds_total",
                "CPU time of the sender threads, which is in no tick's duration.")
        .add(to_seconds(now.transport.sender_cpu_ns));
    out.counter("lpl_sender_wait_seconds_total", "Time for which ticks waited for room in a sender's queue.")
        .add(to_seconds(now.transport.sender_wait_ns));
    out.counter("lpl_packets_dropped_total", "Datagrams that had no effect.", "reason");
    now.for_each_drop([&](std::string_view reason, uint64_t count) { out.add(count, reason); });
}

// Adapters change these counts from their own threads, so they are read as they stand and not from a tick's
// MetricValues.
void add_plugins(Families& out, const Plugins* plugins) {
    const auto each = [&](const char* name, const char* help, std::atomic<uint64_t> lpl_instance::* count) {
        out.counter(name, help, "plugin");
        for (size_t index = 0; plugins != nullptr && index < plugins->all().size(); ++index) {
            const lpl_instance& plugin = *plugins->all()[index];
            out.add((plugin.*count).load(), plugin.name);
        }
    };
    each("lpl_plugin_mistakes_total", "Calls of the host that were refused as wrong.",
         &lpl_instance::mistakes);
    each("lpl_adapter_pictures_total", "Pictures that an adapter has taken.", &lpl_instance::pictures);
    each("lpl_adapter_lost_notices_total", "Notices that an adapter was too slow for.",
         &lpl_instance::lost_notices);
    if (plugins != nullptr) {
        for (const PluginMetric& metric : plugins->declarations().metrics()) {
            out.family(metric.kind == LPL_COUNTER ? MetricType::Counter : MetricType::Gauge,
                       metric.name.c_str(), metric.help.c_str())
                .add(metric.value.load());
        }
    }
}

} // namespace

Metrics::Metrics(const Settings& settings, std::string_view transport, MetricValues first,
                 const Plugins* plugins, std::vector<std::string> component_names)
    : plugins_(plugins), component_names_(std::move(component_names)), published_(std::move(first)) {
    Families out;
    out.gauge("lpl_build_info", "The version of the daemon.", "version").add(1, LPL_VERSION);
    out.gauge("lpl_transport_info", "The transport in use.", "transport").add(1, transport);
    out.gauge("lpl_tick_rate_hertz", "The ticks a second that the loop aims for.")
        .add(settings.server.tick_rate);
    fixed_limits_ = {{"world.max_entities", settings.simulation.world.max_entities},
                     {"world.max_absent_players", settings.simulation.max_absent_players.value_or(0)},
                     {"physics.max_touches", settings.simulation.max_touches},
                     {"sim.max_rewindable", settings.simulation.max_rewindable},
                     {"plugins.max_timers", settings.simulation.game.max_timers},
                     {"plugins.max_table_entries", settings.simulation.game.max_table_entries}};
    constants_ = out.take();
}

Metrics::~Metrics() = default;

void Metrics::publish(const MetricValues& metric_values) {
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
        // With as many systems, the copy allocates nothing.
        LPL_ASSERT(metric_values.systems.size() == published_.systems.size());
        published_ = metric_values;
    }
}

void Metrics::publish_last(const MetricValues& metric_values) {
    const std::lock_guard lock(mutex_);
    published_ = metric_values;
}

std::vector<MetricFamily> Metrics::while_starting() {
    Families out;
    add_starting(out, true);
    return out.take();
}

MetricValues Metrics::latest() const {
    const std::lock_guard lock(mutex_);
    return published_;
}

std::vector<MetricFamily> Metrics::Collect() const {
    const MetricValues now = latest();
    Families out(constants_);
    out.gauge("lpl_limit", "The value of a setting that bounds one of the gauges.", "setting")
        .add(now.max_sessions, "net.max_sessions")
        .add(now.max_handshakes, "net.max_handshakes");
    for (const auto& [setting, value] : fixed_limits_) {
        out.add(value, setting);
    }
    add_loop(out, now);
    add_world(out, now.simulation);
    add_backend(out, now);
    add_sessions(out, now.server);
    add_components(out, now.server.replication, component_names_);
    add_storage(out, now);
    add_mesh(out, now);
    add_traffic(out, now);
    add_plugins(out, plugins_);
    out.counter("lpl_limit_hits_total", "Times that a limit refused or cut something.", "limit");
    now.for_each_limit([&](std::string_view limit, uint64_t count) { out.add(count, limit); });
    return out.take();
}

} // namespace lpl
