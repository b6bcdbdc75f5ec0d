// The table of settings. To add one, add its row here; the tests then print the lines that
// config/lplserverd.toml and docs/configuration.md lack.
#include "daemon/settings.hpp"

#include "jobs/worker_pool.hpp"
#include "proto/wire.h"
#include "sim/scene.hpp"

#include <algorithm>

namespace lpl {
namespace {

using Kind = SettingType::Kind;
using V = CheckedValue;

/// For an enum whose values are the places of their names.
template <class Enum>
Enum chosen(std::span<const std::string_view> names, std::string_view name) {
    return static_cast<Enum>(std::ranges::find(names, name) - names.begin());
}

Address to_address(const std::string& text) {
    return *parse_address(text);
}

TransportKind to_transport(const std::string& name) {
    return *parse_transport_kind(name);
}

template <class T>
std::vector<T> each(V value, T (*convert)(const std::string&)) {
    std::vector<T> items(value.list().size());
    std::ranges::transform(value.list(), items.begin(), convert);
    return items;
}

template <class Enum, size_t count>
std::array<std::string_view, count> names_of(const std::array<Enum, count>& values) {
    std::array<std::string_view, count> names;
    std::ranges::transform(values, names.begin(), [](Enum value) { return to_string(value); });
    return names;
}

const auto transport_names = names_of(all_transport_kinds);

constexpr std::array<std::string_view, 2> strategy_names = {"authoritative", "rollback"};

constexpr uint64_t kib = 1024;
constexpr uint64_t million = 1'000'000;

const Setting setting_rows[] = {
    {"net.listen",
     {Kind::address},
     R"("127.0.0.1:7777")",
     "The UDP address to serve on. [::] takes IPv4 too, and port 0 takes a free port.",
     [](Settings& s, V v) { s.listen = to_address(v.text()); }},
    {"net.advertise",
     {Kind::address_list},
     "[]",
     "The addresses at which players reach this server; a token must list one. When empty, a token must list "
     "the address that its packet arrived at, so set it behind NAT.",
     [](Settings& s, V v) { s.server.session.advertise = each(v, to_address); }},
    {"net.transports",
     {.kind = Kind::choice_list, .choices = transport_names},
     R"(["kmod", "xdp", "io_uring", "socket"])",
     "The transports to try, in order. The first that works on this host is used.",
     [](Settings& s, V v) { s.transports = each(v, to_transport); }},
    {"net.max_sessions", integer_type(1, SessionSettings::max_sessions_limit), "1024",
     "Clients connected at once. The next is told that the server is full.",
     [](Settings& s, V v) {
         s.server.session.max_sessions = v.u32();
         // So that a reload can raise this and the next.
         s.server.session.slots = 2 * SessionSettings::max_sessions_limit;
     }},
    {"net.max_handshakes", integer_type(1, SessionSettings::max_sessions_limit), "1024",
     "Clients that have been accepted and have yet to use their new keys.",
     [](Settings& s, V v) { s.server.session.max_handshakes = v.u32(); }},
    {"net.unproven_handshakes_per_second", integer_type(1, million), "10000",
     "The budget for first requests, whose source address may be forged.",
     [](Settings& s, V v) { s.server.session.unproven_handshakes_per_second = v.u32(); }},
    {"net.proven_handshakes_per_second", integer_type(1, million), "5000",
     "The budget for requests that have answered a challenge.",
     [](Settings& s, V v) { s.server.session.proven_handshakes_per_second = v.u32(); }},
    {"net.max_packets_per_tick", integer_type(1, million), "8192",
     "Datagrams read in one tick. The rest wait, so a flood cannot stretch a tick without bound.",
     [](Settings& s, V v) { s.server.session.max_datagrams_per_tick = v.u32(); }},
    {"net.client_kib_per_second", integer_type(4, 4 * kib), "64",
     "The most that one client is sent, in snapshots and messages. Heavy loss lowers it, down to an eighth.",
     [](Settings& s, V v) { s.server.session.bandwidth_bytes_per_second = v.u32() * uint32_t{kib}; }},
    {"net.client_upload_kib_per_second", integer_type(1, 64 * kib), "16",
     "What one player may send the game, in reliable messages and again in unreliable ones. Past it the "
     "reliable ones wait, and the unreliable ones are dropped.",
     [](Settings& s, V v) { s.server.session.upload_bytes_per_second = v.u32() * uint32_t{kib}; }},
    {"net.max_queued_kib", integer_type(1, 64 * kib), "1024",
     "Reliable messages that can wait for one client for any length of time. A client with more is "
     "disconnected unless it is catching up.",
     [](Settings& s, V v) { s.server.session.max_queued_bytes = v.u32() * uint32_t{kib}; }},
    {"net.gather_messages_ms", integer_type(0, 100), "50",
     "For this long after a client was sent messages, further small ones wait for its next snapshot. 0 sends "
     "each in its tick.",
     [](Settings& s, V v) { s.server.session.gather_messages_ms = v.u32(); }},
    {"net.drain_seconds", integer_type(0, 86'400), "0",
     "After a signal to stop, how long the world runs on for those who are still playing. Nobody new is "
     "admitted.",
     [](Settings& s, V v) { s.drain_seconds = v.u32(); }},
    {"net.receive_buffer_kib", integer_type(64, 512 * kib), "4096",
     "The kernel's buffer for datagrams that await the next tick. The sysctl net.core.rmem_max caps it.",
     [](Settings& s, V v) { s.transport.receive_buffer_bytes = v.u64() * kib; }},
    {"net.send_buffer_kib", integer_type(64, 512 * kib), "4096",
     "The kernel's buffer for a tick's output. The sysctl net.core.wmem_max caps it.",
     [](Settings& s, V v) { s.transport.send_buffer_bytes = v.u64() * kib; }},
    {"net.ring_slots",
     {Kind::power_of_two, TransportOptions::min_ring_slots, TransportOptions::max_ring_slots},
     "4096",
     "With kmod or xdp, the datagrams that a ring holds. There is one for sending, and one for receiving, "
     "with xdp on each queue.",
     [](Settings& s, V v) { s.transport.ring_slots = v.u32(); }},
    {"net.xdp_interface",
     {Kind::interface},
     R"("")",
     "The interface on which xdp takes players' packets, before the firewall sees them. When empty, xdp is "
     "passed over.",
     [](Settings& s, V v) { s.transport.xdp.interface = v.text(); }},
    {"net.xdp_mode", choice_type(xdp_mode_names), R"("auto")",
     "Where the XDP program runs: native is in the driver, native-copy the same without zero-copy, and "
     "generic works with any driver. auto tries native, then generic.",
     [](Settings& s, V v) { s.transport.xdp.mode = chosen<XdpMode>(xdp_mode_names, v.text()); }},
    {"net.xdp_handshakes_per_source", integer_type(0, million), "1000",
     "With xdp, the requests a second that one IPv4 address or IPv6 /64 may send, and as many responses. 0 "
     "is no limit.",
     [](Settings& s, V v) { s.transport.xdp.hellos_per_source_per_second = v.u32(); }},

    {"netcode.strategy", choice_type(strategy_names), R"("authoritative")",
     "What becomes of a late input. With authoritative its presses count in the next tick. With rollback the "
     "ticks since its own are made again.",
     [](Settings& s, V v) { s.server.rollback.enabled = v.text() == "rollback"; }},
    {"netcode.rollback_window", integer_type(1, RollbackSettings::most_ticks), "8",
     "How many ticks late an input may be for a rollback. Messages wait this long too.",
     [](Settings& s, V v) { s.server.rollback.window_ticks = v.u32(); }},
    {"netcode.rollback_budget", integer_type(1, RollbackSettings::most_ticks), "2",
     "Ticks that may be made again for each new one, on average. A late input beyond that gets no rollback.",
     [](Settings& s, V v) { s.server.rollback.budget_ticks = v.u32(); }},

    {"auth.key_file",
     {Kind::path},
     R"("")",
     "A file with the 64 hexadecimal digits of the key that tokens are minted with. When empty, the "
     "published "
     "development key is used.",
     [](Settings& s, V v) { s.key_file = v.text(); }},
    {"auth.key_overlap_seconds", integer_type(0, 7 * 86'400), "300",
     "After a reload has brought a new key, how long tokens under the old one are still taken.",
     [](Settings& s, V v) { s.key_overlap_seconds = v.u32(); }},
    {"auth.require_key",
     {Kind::boolean},
     "false",
     "Refuses the development key even on loopback, whatever auth.allow_development_key says. The systemd "
     "units set it.",
     [](Settings& s, V v) { s.require_key = v.boolean(); }},
    {"auth.protocol_id", integer_type(0, UINT64_MAX), "0",
     "Names the game and its version. A token must carry the same number.",
     [](Settings& s, V v) { s.server.session.protocol_id = v.u64(); }},
    {"auth.allow_development_key",
     {Kind::boolean},
     "false",
     "Allows the development key off loopback. Anyone who can reach the port can then join as any player.",
     [](Settings& s, V v) { s.allow_development_key = v.boolean(); }},

    {"sim.tick_rate", integer_type(LPL_SLOWEST_TICK_RATE, LPL_FASTEST_TICK_RATE), "60", "Ticks a second.",
     [](Settings& s, V v) { s.server.tick_rate = s.simulation.world.tick_rate_hz = v.u32(); }},
    {"sim.threads", integer_type(0, WorkerPool::max_workers), "0",
     "Threads that share a tick; 0 means one for each core. The results do not depend on it.",
     [](Settings& s, V v) { s.threads = v.u32(); }},
    {"sim.cpus",
     {Kind::cpu_list},
     R"("")",
     "Pins each of those threads to one of these CPUs, the tick's own to the first. With sim.threads at 0 "
     "there is a thread for each.",
     [](Settings& s, V v) {
         s.placement.cpus = *parse_cpu_list(v.text());
         s.threads = s.threads != 0 ? s.threads : static_cast<uint32_t>(s.placement.cpus.size());
     }},
    {"sim.realtime_priority", integer_type(0, 99), "0",
     "Runs those threads under SCHED_FIFO at this priority; 0 means the usual scheduling.",
     [](Settings& s, V v) { s.placement.realtime_priority = v.u32(); }},
    {"sim.max_catch_up_ticks", integer_type(0, 1000), "5",
     "Missed ticks that are run back to back after a stall. The rest are skipped and counted.",
     [](Settings& s, V v) { s.max_catch_up_ticks = v.u32(); }},
    {"sim.max_rewindable", integer_type(1, 16 * kib * kib), "65536",
     "Entities whose past positions are kept for lag compensation, avatars included. Further ones are hit "
     "where they are now.",
     [](Settings& s, V v) { s.simulation.max_rewindable = v.u32(); }},

    {"overload.enabled",
     {Kind::boolean},
     "true",
     "Sheds load while ticks take too much of the time: first new players, then the background tier, then "
     "half of the snapshots.",
     [](Settings& s, V v) { s.overload.enabled = v.boolean(); }},
    {"overload.shed_above", number_type(0.001, 0.99), "0.9",
     "The share of a second over which it counts as overloaded.",
     [](Settings& s, V v) { s.overload.shed_above = v.number(); }},
    {"overload.shed_after_seconds", integer_type(1, 3600), "3",
     "Overloaded seconds in a row that shed one step.",
     [](Settings& s, V v) { s.overload.shed_after_seconds = v.u32(); }},
    {"overload.restore_below", number_type(0, 0.99), "0.6",
     "The share of a second under which it counts as calm.",
     [](Settings& s, V v) { s.overload.restore_below = v.number(); }},
    {"overload.restore_after_seconds", integer_type(1, 3600), "10",
     "Calm seconds in a row that restore one step.",
     [](Settings& s, V v) { s.overload.restore_after_seconds = v.u32(); }},

    {"world.scene",
     {.kind = Kind::choice_or_path, .choices = scene_names},
     R"("crowd")",
     "What a new world starts with: a built-in scene, a scene file, or a model or level.",
     [](Settings& s, V v) { s.simulation.scene.name = v.text(); }},
    {"world.bodies", integer_type(0, WorldSettings::most_entities), "1000", "Bodies in a built-in scene.",
     [](Settings& s, V v) { s.simulation.scene.bodies = v.u32(); }},
    {"world.seed", integer_type(0, UINT64_MAX), "1",
     "Seeds the scene and every random number of the simulation.",
     [](Settings& s, V v) { s.simulation.scene.seed = v.u64(); }},
    {"world.chunk_size",
     {Kind::power_of_two, WorldSettings::min_chunk_metres, WorldSettings::max_chunk_metres},
     "128",
     "The side of a chunk in metres. It changes speed and memory, never a result.",
     [](Settings& s, V v) { s.simulation.world.chunk_metres = v.u32(); }},
    {"world.max_entities", integer_type(1, WorldSettings::most_entities), "4194304",
     "Entities in memory at once, avatars included. A player who would exceed it is told that the world is "
     "full.",
     [](Settings& s, V v) { s.simulation.world.max_entities = v.u32(); }},
    {"world.max_commands", integer_type(kib, 16 * kib * kib), "262144",
     "Spawns, despawns and edits that can wait to be applied. The rest are refused and counted.",
     [](Settings& s, V v) { s.simulation.world.max_commands = v.u32(); }},
    {"world.max_absent_players", integer_type(0, 16 * kib * kib), "65536",
     "Offline players who stay in memory. The rest move to the store; with no store, and on a mesh, all "
     "stay. No player is deleted.",
     [](Settings& s, V v) { s.simulation.max_absent_players = v.u32(); }},

    {"physics.backend", choice_type(backend_names), R"("auto")",
     "Where physics runs. All give the same bits. auto takes a GPU that passes a self-check once the world "
     "is large; scalar and cuda-host are slow, and only for checking.",
     [](Settings& s, V v) { s.simulation.backend = chosen<BackendKind>(backend_names, v.text()); }},
    {"physics.gpu_min_bodies", integer_type(0, WorldSettings::most_entities), "200000",
     "With physics.backend auto, the awake bodies from which the GPU is used, until there are under half as "
     "many.",
     [](Settings& s, V v) { s.simulation.gpu.min_bodies = v.u32(); }},
    {"physics.gravity", number_type(0, 1000), "9.81", "The downward acceleration in m/s^2.",
     [](Settings& s, V v) { s.simulation.physics.gravity = v.fixed(); }},
    {"physics.damping", number_type(0.001, 1), "0.995",
     "The share of its velocity that a body keeps in 1/60 s, at any tick rate.",
     [](Settings& s, V v) { s.simulation.physics.damping = v.fixed(); }},
    {"physics.ground_friction", number_type(0, 2), "1.0", "The friction of the ground plane.",
     [](Settings& s, V v) { s.simulation.physics.ground_friction = v.fixed(); }},
    {"physics.iterations", integer_type(1, 64), "4", "Passes of the contact solver in each tick.",
     [](Settings& s, V v) { s.simulation.physics.iterations = v.u32(); }},
    {"physics.support_levels", integer_type(1, most_support_levels), "128",
     "How many bodies high a stack is held exactly.",
     [](Settings& s, V v) { s.simulation.physics.support_levels = v.u32(); }},
    {"physics.sleep_ticks", integer_type(0, motion::rest_ticks), "30",
     "A body sleeps after this many 60ths of a second under physics.sleep_speed; 0 means never.",
     [](Settings& s, V v) { s.simulation.physics.sleep_ticks = v.u32(); }},
    {"physics.sleep_speed", number_type(0, 10), "0.1",
     "The speed in m/s under which a body counts as resting.",
     [](Settings& s, V v) { s.simulation.physics.sleep_speed = v.fixed(); }},
    {"physics.max_touches", integer_type(1, 16 * kib * kib), "65536",
     "Contacts and trigger overlaps that are followed at once for events. Further ones give no event.",
     [](Settings& s, V v) { s.simulation.max_touches = v.u32(); }},

    {"replication.view_radius", integer_type(1, ReplicationSettings::view_radius_limit_m), "32",
     "Metres from a player's avatar within which entities are sent.",
     [](Settings& s, V v) { s.server.replication.view_radius_m = v.u32(); }},
    {"replication.view_margin_percent", integer_type(0, ReplicationSettings::view_margin_limit_percent), "5",
     "An entity stays in view until it is this much past the radius, so that one at the edge does not "
     "flicker.",
     [](Settings& s, V v) { s.server.replication.view_margin_percent = v.u32(); }},
    {"replication.snapshot_rate", integer_type(1, LPL_FASTEST_TICK_RATE), "20",
     "Snapshots a second for each client. There is at most one a tick.",
     [](Settings& s, V v) { s.server.replication.snapshot_rate = v.u32(); }},
    {"replication.max_visible", integer_type(1, ReplicationSettings::max_visible_limit), "400",
     "Entities that one client sees. Where more are in range, the nearest win.",
     [](Settings& s, V v) { s.server.replication.max_visible = v.u32(); }},
    {"replication.level_radius", integer_type(1, ReplicationSettings::view_radius_limit_m), "128",
     "Metres around a player or a spectator within which the level is sent, and at least the view radius.",
     [](Settings& s, V v) { s.server.replication.level_radius_m = v.u32(); }},
    {"replication.level_kib_per_second", integer_type(4, 64 * kib), "1024",
     "The most that one client is sent of the level, on top of net.client_kib_per_second. Loss and delay "
     "lower it.",
     [](Settings& s, V v) { s.server.replication.level_bytes_per_second = v.u32() * uint32_t{kib}; }},
    {"replication.level_total_kib_per_second", integer_type(4, kib* kib), "16384",
     "The most that all clients together are sent of the level. They take turns.",
     [](Settings& s, V v) { s.server.replication.level_total_bytes_per_second = v.u32() * uint32_t{kib}; }},
    {"replication.level_cache_mib", integer_type(1, 64 * kib), "64",
     "Memory for the level's tiles as they are sent. A tile that has left it is encoded again.",
     [](Settings& s, V v) { s.server.replication.level_cache_kib = v.u32() * uint32_t{kib}; }},

    // After replication.view_radius, which the defaults of the radii are stored from.
    {"tiers.enabled",
     {Kind::boolean},
     "true",
     "Slows down, and then stops, the bodies that are far from every player and anchor.",
     [](Settings& s, V v) { s.simulation.tiers.enabled = v.boolean(); }},
    {"tiers.active_radius", integer_type(0, TierRadii::most_m), "0",
     "Metres from a player or anchor within which bodies get the whole simulation; 0 means 1.5 times "
     "replication.view_radius, and at least 16.",
     [](Settings& s, V v) {
         const uint32_t usual =
             std::max((3 * s.server.replication.view_radius_m + 1) / 2, TierRadii::least_m);
         s.simulation.tiers.radii.active_m = v.u32() != 0 ? v.u32() : usual;
     }},
    {"tiers.background_radius", integer_type(0, TierRadii::most_m), "0",
     "Metres within which bodies still move, and beyond which they hibernate; 0 means twice "
     "replication.view_radius, and at least the active radius.",
     [](Settings& s, V v) {
         TierRadii& radii = s.simulation.tiers.radii;
         const uint32_t usual = std::max(2 * s.server.replication.view_radius_m, radii.active_m);
         radii.background_m = v.u32() != 0 ? v.u32() : usual;
     }},
    {"tiers.background_rate", integer_type(1, LPL_FASTEST_TICK_RATE), "10",
     "Moves a second for each body in the background.",
     [](Settings& s, V v) { s.simulation.tiers.background_rate_hz = v.u32(); }},

    {"plugins.load",
     {Kind::name_or_path_list},
     "[]",
     "The plugins to load, such as \"arena\". Each has its own settings in the table [plugins.NAME].",
     [](Settings& s, V v) { s.plugins.load = v.list(); }},
    {"plugins.check_determinism",
     {Kind::boolean},
     "false",
     "Runs each system and handler of the plugins twice in each tick, and stops with the name of one whose "
     "two "
     "runs differ. It is slow, and for development.",
     [](Settings& s, V v) { s.plugins.check_determinism = v.boolean(); }},
    {"plugins.max_timers", integer_type(1, 64 * kib * kib), "1048576",
     "Timers that run at once. Further ones are refused and counted.",
     [](Settings& s, V v) { s.simulation.game.max_timers = v.u32(); }},
    {"plugins.max_table_entries", integer_type(1, 16 * kib * kib), "65536",
     "Entries in all the plugins' world-wide tables. Further ones are refused and counted.",
     [](Settings& s, V v) { s.simulation.game.max_table_entries = v.u32(); }},
    {"plugins.max_effect_kib", integer_type(512, kib* kib), "16384",
     "The room for each of reliable messages, unreliable messages, log lines and measurements, counting 64 "
     "bytes more for each. It also bounds the reliable messages of one handler in a tick.",
     [](Settings& s, V v) {
         s.simulation.game.max_effect_bytes = v.u64() * kib;
         // A hold releases up to twice the limit at once.
         s.server.session.max_backlog_bytes =
             std::max(4 * v.u64() * kib, SessionSettings{}.max_backlog_bytes);
     }},
    {"plugins.max_picture_entities", integer_type(1, kib* kib), "16384",
     "Entities in a picture for one of the daemon's adapters. Where more are in range, the nearest win.",
     [](Settings& s, V v) { s.plugins.max_picture_entities = v.u32(); }},

    {"storage.dir",
     {Kind::path},
     R"("")",
     "The folder that keeps the world, which is made if it is missing. When empty, nothing is saved.",
     [](Settings& s, V v) { s.storage.folder = v.text(); }},
    {"storage.sync_ms", integer_type(1, 400), "250",
     "The longest that a final tick waits before the journal is synced. One that has reliable messages or "
     "kicks does not wait.",
     [](Settings& s, V v) { s.storage.sync_ms = v.u32(); }},
    {"storage.checkpoint_seconds", integer_type(1, 86'400), "60",
     "From one checkpoint to the next, and so about the most that a start replays.",
     [](Settings& s, V v) { s.storage.checkpoint_seconds = v.u32(); }},
    {"storage.hash_ticks", integer_type(0, million), "0",
     "The journal has the state's hash for one tick in this many, by which replays are checked; 0 means once "
     "a second, unless the awake chunks hold over 131,072 entities.",
     [](Settings& s, V v) { s.storage.hash_ticks = v.u32(); }},
    {"storage.keep_minutes", integer_type(0, 100 * million), "60",
     "How much of the world's past is kept for replays. Two to nine checkpoints always are.",
     [](Settings& s, V v) { s.storage.keep_minutes = v.u32(); }},
    {"storage.max_mib", integer_type(1, kib* kib* kib), "4096",
     "Less of the past is kept while the store is larger than this.",
     [](Settings& s, V v) { s.storage.max_bytes = v.u64() * kib * kib; }},
    {"storage.max_backlog_mib", integer_type(1, 256), "64",
     "Frames that can wait for a full or stuck disk. With more, the world holds until the disk has them.",
     [](Settings& s, V v) { s.storage.max_backlog_bytes = v.u64() * kib * kib; }},
    {"storage.drop",
     {Kind::text},
     R"("")",
     "The saved components, fields, timers and tables whose values a start may give up, such as "
     "field:tank.fuel. A refused start names them.",
     [](Settings& s, V v) { s.storage.drop = v.text(); }},
    {"storage.paging",
     {Kind::boolean},
     "true",
     "Moves hibernated parts of the world out of memory. It needs storage.dir and tiers.",
     [](Settings& s, V v) { s.storage.paging = v.boolean(); }},
    {"storage.page_after_seconds", integer_type(5, 30), "15",
     "How long nobody must have been near a tile before it leaves memory, and how long an offline player "
     "stays there.",
     [](Settings& s, V v) { s.storage.page_after_seconds = v.u32(); }},
    {"storage.prefetch_radius", integer_type(0, 4096), "128",
     "Metres beyond the background tier within which tiles are fetched, and kept in memory.",
     [](Settings& s, V v) { s.storage.prefetch_m = v.u32(); }},

    {"mesh.etcd",
     {Kind::url_list},
     "[]",
     "The endpoints of etcd, tried in turn. With any, this daemon is a node of a mesh.",
     [](Settings& s, V v) { s.mesh.etcd.endpoints = v.list(); }},
    {"mesh.etcd_ca_file",
     {Kind::path},
     R"("")",
     "The authority that signed etcd's certificate, in PEM. When empty, the system's are trusted.",
     [](Settings& s, V v) { s.mesh.etcd.ca_file = v.text(); }},
    {"mesh.etcd_cert_file",
     {Kind::path},
     R"("")",
     "This node's certificate, where etcd asks for one.",
     [](Settings& s, V v) { s.mesh.etcd.cert_file = v.text(); }},
    {"mesh.etcd_key_file",
     {Kind::path},
     R"("")",
     "The private key of that certificate.",
     [](Settings& s, V v) { s.mesh.etcd.key_file = v.text(); }},
    {"mesh.etcd_user",
     {Kind::text},
     R"("")",
     "The user to log in as, where etcd has authentication on.",
     [](Settings& s, V v) { s.mesh.etcd.user = v.text(); }},
    {"mesh.etcd_password_file",
     {Kind::path},
     R"("")",
     "A file whose first line is that user's password.",
     [](Settings& s, V v) { s.mesh.etcd.password_file = v.text(); }},
    {"mesh.postgres",
     {Kind::text},
     R"("")",
     "Where the world is kept, as a connection string of libpq. TLS is set there too, with sslmode and "
     "sslrootcert.",
     [](Settings& s, V v) { s.mesh.postgres.connection = v.text(); }},
    {"mesh.postgres_password_file",
     {Kind::path},
     R"("")",
     "A file whose first line is the password for PostgreSQL.",
     [](Settings& s, V v) { s.mesh.postgres.password_file = v.text(); }},
    {"mesh.world",
     {Kind::label},
     R"("world")",
     "Tells this world from others in the same etcd and database.",
     [](Settings& s, V v) { s.mesh.world = v.text(); }},
    {"mesh.node",
     {Kind::label},
     R"("")",
     "This node's name, which no other may have. When empty, it is the host's.",
     [](Settings& s, V v) { s.mesh.node = v.text(); }},
    {"mesh.listen",
     {Kind::address},
     R"("127.0.0.1:7877")",
     "The TCP address for the other nodes. Port 0 takes a free port.",
     [](Settings& s, V v) { s.mesh.listen = to_address(v.text()); }},
    {"mesh.advertise",
     {Kind::address_or_off},
     R"("off")",
     "The address at which they reach it, if that is another.",
     [](Settings& s, V v) { s.mesh.advertise = v.text() == "off" ? Address{} : to_address(v.text()); }},
    {"mesh.key_file",
     {Kind::path},
     R"("")",
     "A key from lplserverd keygen that all nodes share, and nobody else. When empty, the published "
     "development key "
     "is used, and mesh.listen must be loopback.",
     [](Settings& s, V v) { s.mesh.key_file = v.text(); }},
    {"mesh.start_nodes", integer_type(1, MeshSettings::most_nodes), "1",
     "A world that no node is running starts once this many are there. It goes on with fewer.",
     [](Settings& s, V v) { s.mesh.start_nodes = v.u32(); }},
    {"mesh.border", integer_type(1, 1024), "16",
     "Metres beyond its chunks within which a node has the others' entities, and at most 4 times "
     "world.chunk_size. It "
     "must cover what one tick, and a game's queries, can reach.",
     [](Settings& s, V v) { s.mesh.border_m = v.u32(); }},
    {"mesh.lease_seconds", integer_type(2, 60), "2",
     "How long a node may be silent before the others go on without it.",
     [](Settings& s, V v) { s.mesh.lease_seconds = v.u32(); }},
    {"mesh.checkpoint_ms", integer_type(50, 600'000), "400",
     "From one checkpoint to the next. A failure loses this and the time that one takes. A tick that has "
     "reliable "
     "messages is saved sooner.",
     [](Settings& s, V v) { s.mesh.checkpoint_ms = v.u32(); }},
    {"mesh.imbalance", number_type(0.05, 100), "0.25",
     "Chunks move once the slowest node's ticks have for two seconds taken this share longer than the mean.",
     [](Settings& s, V v) { s.mesh.imbalance = v.number(); }},

    {"admin.socket",
     {Kind::path},
     R"("")",
     "A Unix socket for lplserverd ctl, which only the daemon's own user can use. When empty, there is none.",
     [](Settings& s, V v) { s.admin_socket = v.text(); }},
    {"admin.ban_file",
     {Kind::path},
     R"("")",
     "Keeps the bans. When empty it is bans.toml in storage.dir, and with neither, bans end with the "
     "process.",
     [](Settings& s, V v) {
         s.ban_file =
             !v.text().empty() || s.storage.folder.empty() ? v.text() : s.storage.folder + "/bans.toml";
     }},

    {"metrics.listen",
     {Kind::address_or_off},
     R"("127.0.0.1:9777")",
     "The address that serves /metrics, /healthz and /readyz over HTTP, with no authentication.",
     [](Settings& s, V v) {
         s.metrics_listen = v.text() == "off" ? std::nullopt : std::optional(to_address(v.text()));
     }},

    {"log.level", choice_type(log_level_names), R"("info")", "The least severe lines that are written.",
     [](Settings& s, V v) { s.log.level = chosen<LogLevel>(log_level_names, v.text()); }},
    {"log.file",
     {Kind::path},
     R"("")",
     "A file to append the log to. When empty, it goes to standard error.",
     [](Settings& s, V v) { s.log.file = v.text(); }},
};

} // namespace

std::span<const Setting> setting_table() {
    return setting_rows;
}

bool is_live(std::string_view key) {
    constexpr std::string_view keys[] = {"net.advertise",
                                         "net.max_sessions",
                                         "net.max_handshakes",
                                         "net.unproven_handshakes_per_second",
                                         "net.proven_handshakes_per_second",
                                         "net.max_packets_per_tick",
                                         "net.client_kib_per_second",
                                         "net.client_upload_kib_per_second",
                                         "net.max_queued_kib",
                                         "net.gather_messages_ms",
                                         "net.drain_seconds",
                                         "sim.max_catch_up_ticks",
                                         "tiers.active_radius",
                                         "tiers.background_radius",
                                         "log.level"};
    return key.starts_with("auth.") || key.starts_with("overload.") ||
           std::ranges::find(keys, key) != std::end(keys);
}

} // namespace lpl
