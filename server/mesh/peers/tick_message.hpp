#pragma once

#include "core/bytes.hpp"
#include "core/ids.hpp"

#include <optional>

namespace lpl {

/// The version of the protocol between nodes. Nodes of different versions refuse each other, so the protocol
/// may change with any release.
inline constexpr uint32_t mesh_protocol = 2;

/// What a node tells all others of itself in each round.
struct Status {
    enum Flag : uint32_t {
        holds = 1U << 0,      ///< No step: the node is paused, or must wait for etcd or the store.
        draining = 1U << 1,   ///< It wants no chunks.
        stopping = 1U << 2,   ///< It wants to leave the partition map.
        vacant = 1U << 3,     ///< No client needs it any more.
        crowded = 1U << 4,    ///< It has no room for more avatars.
        wants_hash = 1U << 5, ///< In the next round all are to give `hash`.
        has_hash = 1U << 6,
    };

    Tick tick = 0;
    Tick tick_offset = 0;
    uint64_t hash = 0;
    /// The latest checkpoint for which the node has written its shard.
    uint64_t saved_serial = 0;
    /// These three count only in the leader's status. When `begun_serial` rises, all members save their
    /// shards after this round.
    uint64_t begun_serial = 0;
    uint64_t committed_serial = 0;
    Tick durable_tick = 0;
    /// The node's work in a tick, smoothed.
    uint64_t tick_ns = 0;
    uint32_t flags = 0;
    uint32_t entities = 0;
    uint32_t ghosts = 0;
    uint32_t sessions = 0;
    /// How many more sessions it can take from other nodes.
    uint32_t room = 0;
    /// How many chunks it owns, as of its latest report of load.
    uint32_t chunks = 0;
    /// How many entities it may be given in all.
    uint64_t capacity = 0;

    [[nodiscard]] bool has(Flag flag) const { return (flags & flag) != 0; }
};

/// One node's message to another in one round. Each part is empty where there is nothing to say.
struct TickMessage {
    Status status;
    ByteView frame{};
    ByteView cameras{};
    ByteView commands{};
    ByteView saved_avatars{};
    ByteView effects{};
    /// From the leader: the partition map that holds from the next round on.
    ByteView next_partition_map{};

    // These differ from one receiver to the next.
    ByteView border{};
    ByteView handoffs{};
    /// To the leader: the node's Slices.
    ByteView load{};
    /// From the leader to a node that joins: a MeshWelcome.
    ByteView welcome{};
};

void write_tick_message(ByteWriter& out, const TickMessage& tick_message);
/// The result points into the bytes.
[[nodiscard]] std::optional<TickMessage> read_tick_message(ByteView bytes);

} // namespace lpl
