#pragma once

#include "replication/interest.hpp"
#include "replication/snapshot_packer.hpp"
#include "session/sessions.hpp"

#include <memory>

namespace lpl {

class Simulation;

/// Builds and seals the snapshots that are due in a tick, in parallel, and holds them for the tick thread.
class Replicator {
public:
    [[nodiscard]] static Result<> check(const ReplicationSettings& settings);

    /// The settings must have passed check().
    Replicator(const ReplicationSettings& settings, const SessionConfiguration& configuration,
               FieldStore fields, Simulation& simulation, Sessions& sessions);

    /// What a connection must start with, for its snapshots to make sense.
    [[nodiscard]] std::vector<uint8_t> welcome(bool spectator) const;

    [[nodiscard]] std::vector<std::string> field_names() const;
    /// Sends half as many snapshots, each no larger than before.
    void set_thinned(bool thinned) { thinned_ = thinned; }

    /// Call it between steps, with a send() after each call. Clients are told that it is this tick.
    void build(Tick tick);
    /// Has the next build() make a snapshot for the slot, due or not.
    void hurry(uint32_t slot) { hurried_.push_back(slot); }
    /// See View::held(). Nothing unless the latest build() made the session a snapshot.
    [[nodiscard]] std::optional<std::vector<EntityId>> fresh_view(const Session& session) const;
    /// Sends what build() made, in an order that does not depend on how the work was shared out.
    void send();

    [[nodiscard]] ReplicationCounters counters() const;
    /// The memory of the views of all slots that have had a session.
    [[nodiscard]] size_t session_memory_bytes() const;

private:
    /// What is kept for a slot of the session table. It is made on the slot's first use, and then reused.
    struct Client {
        /// The serial of the session that the rest belongs to.
        uint64_t serial;
        /// The bandwidth for which the view remembers enough datagrams.
        uint32_t bytes_per_second;
        Interest interest;
        View view;
        Tick snapshot_tick = 0;
    };

    /// One snapshot on its way through a tick.
    struct Job {
        uint32_t slot;
        /// False if there turns out to be nobody to send it to.
        bool wanted = false;
        uint32_t avatar_slot = no_index;
        std::optional<InterestGrid::Request> request{};
        unsigned worker = 0;
        SnapshotPacker::Packed packed{};
    };

    struct alignas(64) Worker {
        Scratch<Candidate> candidates;
        Scratch<uint32_t> owned;
        View::Index index;
        SnapshotPacker packer;
        ReplicationCounters counters;
    };

    [[nodiscard]] uint32_t rate() const {
        return thinned_ ? (settings_.snapshot_rate + 1) / 2 : settings_.snapshot_rate;
    }
    [[nodiscard]] bool is_due(uint32_t slot) const;
    template <class Step>
    void for_each_job(Step step);
    void plan(Job& job, const Session& session, unsigned worker);
    void finish(Job& job, Session& session, unsigned worker);
    void list_owned(uint32_t avatar_slot, Scratch<uint32_t>& slots) const;
    [[nodiscard]] lpl_snapshot_header header_for(const Job& job, const Session& session,
                                                 const View::Index& index) const;

    ReplicationSettings settings_;
    SessionConfiguration configuration_;
    const Simulation& simulation_;
    Sessions& sessions_;
    FieldStore fields_;
    InterestGrid interest_grid_;
    bool thinned_ = false;
    Tick tick_ = 0;
    uint32_t tick_of_second_ = 0;
    std::vector<std::unique_ptr<Client>> clients_;
    std::vector<Worker> workers_;
    std::vector<Job> jobs_;
    std::vector<uint32_t> hurried_;
};

} // namespace lpl
