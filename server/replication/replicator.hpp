#pragma once

#include "replication/interest.hpp"
#include "replication/view.hpp"
#include "session/session_table.hpp"

#include <memory>

namespace lpl {

class Simulation;
class WorkerPool;

/// Builds and seals the snapshots that are due in a tick, in parallel, and holds them for the tick thread.
class Replicator {
public:
    [[nodiscard]] static Result<> check(const ReplicationSettings& settings);

    /// The settings must have passed check().
    Replicator(const ReplicationSettings& settings, uint32_t tick_rate, const SessionTable& sessions,
               WorkerPool& pool);

    /// Call it once a tick, after the swap, on any worker.
    void build(const Simulation& simulation);
    /// Sends what build() made, in order of slot, however the work was shared out.
    void send(Transport& transport);

    [[nodiscard]] ReplicationCounters counters() const;

private:
    using Packet = std::array<uint8_t, max_datagram_bytes>;

    /// What is kept for a slot of the session table. It is made on the slot's first use, and then reused.
    struct Client {
        explicit Client(const ReplicationSettings& settings);

        /// Of the session that `view` belongs to.
        uint64_t serial = 0;
        View view;
        std::vector<Packet> packets;
        std::vector<Datagram> unsent;
    };

    struct alignas(64) Worker {
        explicit Worker(const ReplicationSettings& settings);

        Interest interest;
        View::Scratch scratch;
        ReplicationCounters counters;
    };

    [[nodiscard]] bool is_due(uint32_t slot) const;
    void build_for(const Simulation& simulation, const Session& session, Worker& worker);

    ReplicationSettings settings_;
    uint32_t tick_rate_;
    const SessionTable& sessions_;
    WorkerPool& pool_;
    uint32_t tick_of_second_ = 0;
    std::vector<std::unique_ptr<Client>> clients_;
    std::vector<Worker> workers_;
    std::vector<uint32_t> due_slots_;
};

} // namespace lpl
