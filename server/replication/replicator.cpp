#include "replication/replicator.hpp"

#include "jobs/worker_pool.hpp"
#include "sim/simulation.hpp"

#include <algorithm>

namespace lpl {
namespace {

constexpr size_t send_batch = 256;

lpl_snapshot_header header_for(Tick tick, const Session& session, EntityView avatar) {
    lpl_snapshot_header header{};
    header.tick = tick;
    header.input_sequence = session.applied_input_sequence();
    for (int axis = 0; avatar && axis < 3; ++axis) {
        header.position_q16[axis] = avatar.position()[axis];
        header.velocity_q16[axis] = avatar.velocity()[axis].raw;
    }
    return header;
}

} // namespace

Result<> Replicator::check(const ReplicationSettings& settings) {
    struct Range {
        const char* what;
        uint32_t value;
        uint32_t limit;
    };
    for (const Range& range : {
             Range{"the view radius in metres", settings.view_radius_m,
                   ReplicationSettings::view_radius_limit_m},
             Range{"the snapshot rate", settings.snapshot_rate, UINT16_MAX},
             Range{"the limit on visible entities", settings.max_visible,
                   ReplicationSettings::max_visible_limit},
             Range{"the limit on a snapshot's datagrams", settings.max_datagrams_per_snapshot,
                   ReplicationSettings::max_datagrams_limit},
         }) {
        if (range.value < 1 || range.value > range.limit) {
            return fail("{} ({}) must be from 1 to {}", range.what, range.value, range.limit);
        }
    }
    return {};
}

Replicator::Client::Client(const ReplicationSettings& settings)
    : view(settings), packets(settings.max_datagrams_per_snapshot) {
    unsent.reserve(packets.size());
}

Replicator::Worker::Worker(const ReplicationSettings& settings)
    : interest(settings), scratch(View::make_scratch(settings)) {}

Replicator::Replicator(const ReplicationSettings& settings, uint32_t tick_rate, const SessionTable& sessions,
                       WorkerPool& pool)
    : settings_(settings), tick_rate_(tick_rate), sessions_(sessions), pool_(pool),
      clients_(sessions.capacity()) {
    // There is at most one snapshot a tick, and views take memory in proportion to the rate.
    settings_.snapshot_rate = std::min(settings.snapshot_rate, tick_rate);
    workers_.reserve(pool.worker_count());
    for (unsigned worker = 0; worker < pool.worker_count(); ++worker) {
        workers_.emplace_back(settings);
    }
    due_slots_.reserve(sessions.capacity());
}

void Replicator::build(const Simulation& simulation) {
    tick_of_second_ = (tick_of_second_ + 1) % tick_rate_;
    due_slots_.clear();
    for (uint32_t slot = 0; slot < sessions_.slot_end(); ++slot) {
        if (is_due(slot)) {
            due_slots_.push_back(slot);
        }
    }
    pool_.parallel_for(due_slots_.size(), [&](size_t index, unsigned worker) {
        const SessionTable::Reader reader(sessions_);
        if (const Session* session = reader.find(due_slots_[index])) {
            build_for(simulation, *session, workers_[worker]);
        }
    });
}

void Replicator::send(Transport& transport) {
    std::array<Datagram, send_batch> batch;
    size_t count = 0;
    for (const uint32_t slot : due_slots_) {
        if (Client* client = clients_[slot].get()) {
            if (count + client->unsent.size() > batch.size()) {
                transport.send({batch.data(), std::exchange(count, 0)});
            }
            std::ranges::copy(client->unsent, batch.data() + count);
            count += client->unsent.size();
            client->unsent.clear();
        }
    }
    if (count != 0) {
        transport.send({batch.data(), count});
    }
}

ReplicationCounters Replicator::counters() const {
    ReplicationCounters sum;
    for (const Worker& worker : workers_) {
        sum.snapshots += worker.counters.snapshots;
        sum.datagrams += worker.counters.datagrams;
        sum.bytes += worker.counters.bytes;
        sum.entity_updates += worker.counters.entity_updates;
        sum.crowded_snapshots += worker.counters.crowded_snapshots;
        sum.truncated_snapshots += worker.counters.truncated_snapshots;
    }
    return sum;
}

/// True on exactly snapshot_rate ticks of each second, evenly spaced. Neighbouring slots are a tick apart, so
/// every tick has the same share of the work.
bool Replicator::is_due(uint32_t slot) const {
    return (uint64_t{tick_of_second_} + slot) * settings_.snapshot_rate % tick_rate_ <
           settings_.snapshot_rate;
}

void Replicator::build_for(const Simulation& simulation, const Session& session, Worker& worker) {
    const EntityId avatar_id = simulation.avatar_of(session.player());
    const EntityView avatar = avatar_id == EntityId::none ? EntityView{} : simulation.world().find(avatar_id);
    std::unique_ptr<Client>& client = clients_[session.slot()];
    if (!client || client->serial != session.serial()) {
        if (!avatar) {
            // The join may be about to be refused, and a snapshot would tell the client that it is in.
            return;
        }
        if (!client) {
            client = std::make_unique<Client>(settings_);
        }
        client->serial = session.serial();
        client->view.reset();
    }

    const Interest::Sight sight =
        avatar ? worker.interest.look(simulation.world(), avatar) : Interest::Sight{};
    client->view.acknowledge(session.acknowledged());
    client->view.observe(sight.visible, static_cast<uint64_t>(avatar_id), worker.scratch);
    client->unsent.clear();
    const auto seal = [&](std::span<const uint8_t> section) {
        Packet& packet = client->packets[client->unsent.size()];
        std::ranges::copy(section, packet.begin() + LPL_WIRE_HEADER_BYTES);
        const SealedPacket sealed = session.seal(packet, section.size());
        client->unsent.push_back(sealed.datagram);
        worker.counters.bytes += sealed.datagram.bytes.size();
        return sealed.sequence;
    };
    const View::Written written = client->view.write(header_for(simulation.tick(), session, avatar), seal);

    worker.counters.snapshots += 1;
    worker.counters.datagrams += client->unsent.size();
    worker.counters.entity_updates += written.entity_updates;
    worker.counters.crowded_snapshots += sight.crowded ? 1 : 0;
    worker.counters.truncated_snapshots += written.truncated ? 1 : 0;
}

} // namespace lpl
