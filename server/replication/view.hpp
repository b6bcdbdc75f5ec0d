#pragma once

#include "core/function_ref.hpp"
#include "proto/snapshot.h"
#include "replication/settings.hpp"

#include <array>
#include <span>
#include <vector>

namespace lpl {

/// What one client has been told, and what it has yet to acknowledge. It knows nothing of the world.
///
/// There is no list of things to resend. An entity's part stays dirty, and goes out with its newest value in
/// every snapshot, until the client acknowledges a datagram that held that value.
class View {
public:
    /// Room for looking entities up by id during observe(). One serves all the views of a worker.
    using Scratch = std::vector<uint16_t>;
    /// Sends a snapshot section as a datagram, and returns that datagram's sequence.
    using Emit = FunctionRef<uint64_t(std::span<const uint8_t> section)>;

    struct Written {
        uint32_t entity_updates = 0;
        bool truncated = false;
    };

    explicit View(const ReplicationSettings& settings);
    [[nodiscard]] static Scratch make_scratch(const ReplicationSettings& settings);

    /// Starts afresh for another connection, and keeps the memory.
    void reset();

    // One snapshot is these three calls, in this order.

    void acknowledge(const lpl_window& acknowledged);
    /// `visible` holds distinct ids, at most max_visible of them.
    void observe(std::span<const lpl_replica> visible, uint64_t avatar_id, Scratch& scratch);
    /// Emits at least one datagram. It fills in the header's avatar handle.
    Written write(lpl_snapshot_header header, Emit emit);

private:
    enum class Presence : uint8_t { free, visible, leaving };

    /// A part is a field, whose bit is its LPL_FIELD_*, or the entity's presence.
    static constexpr unsigned part_count = LPL_FIELD_COUNT + 1;
    static constexpr unsigned presence_part = 1U << LPL_FIELD_COUNT;

    /// A bound on the grid steps between two positions.
    struct Reach {
        uint32_t horizontal = 0;
        uint32_t vertical = 0;

        [[nodiscard]] bool any() const { return (horizontal | vertical) != 0; }
    };

    /// Times are snapshot numbers. They wrap, so each is read only while its part is dirty.
    struct Tracked {
        lpl_replica latest{};
        /// From the latest position to any that the client may hold. Zero when it holds the latest.
        Reach reach;
        /// The same, once the client is known to have the snapshot `milestone` or a later one. Two bounds
        /// stand in for a history of positions, at the price of at most one more bit an axis.
        Reach reach_since_milestone;
        uint32_t milestone = 0;
        uint32_t moved_at = 0;
        std::array<uint32_t, part_count> changed_at{};
        uint8_t dirty_parts = 0;
        Presence presence = Presence::free;
        bool sighted = false;
    };

    /// A datagram that held every dirty part of the handles from `first` up to `end`.
    struct InFlight {
        uint64_t sequence = 0;
        uint32_t snapshot = 0;
        uint16_t first = 0;
        uint16_t end = 0;
    };

    [[nodiscard]] uint16_t& bucket_of(uint64_t id, Scratch& scratch) const;
    [[nodiscard]] uint32_t claim_handle(uint32_t from);
    void mark(Tracked& tracked, unsigned parts) const;
    void spawn(Tracked& tracked, const lpl_replica& replica) const;
    void follow(Tracked& tracked, const lpl_replica& replica) const;
    void confirm(Tracked& tracked, uint32_t snapshot) const;
    [[nodiscard]] uint32_t write_datagram(const lpl_snapshot_header& header, uint32_t first, uint32_t end,
                                          Emit emit, Written& written);

    uint32_t max_handles_;
    uint32_t max_datagrams_;
    std::vector<Tracked> tracked_;    // By handle.
    std::vector<InFlight> in_flight_; // By the low bits of the sequence.
    uint32_t snapshot_ = 0;
    uint32_t avatar_handle_ = LPL_NO_HANDLE;
    uint32_t resume_handle_ = 0;
};

} // namespace lpl
