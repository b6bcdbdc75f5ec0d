#include "replication/replicator.hpp"

#include "core/check.hpp"
#include "jobs/worker_pool.hpp"
#include "sim/simulation.hpp"

#include <algorithm>

namespace lpl {
namespace {

constexpr size_t jobs_per_turn = 8;
// An acknowledgement counts if it comes within this time.
constexpr uint32_t remembered_seconds = 2;

lpl_exact_state exact_state(EntityView entity, uint32_t handle) {
    lpl_exact_state state{};
    for (int axis = 0; axis < 3; ++axis) {
        state.position_q16[axis] = entity.position()[axis];
        state.velocity_q16[axis] = entity.velocity()[axis].raw;
    }
    state.handle = static_cast<uint16_t>(handle);
    state.on_body = (entity[column::motion] & motion::on_body) != 0;
    return state;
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
             Range{"the level's radius in metres", settings.level_radius_m,
                   ReplicationSettings::view_radius_limit_m},
             Range{"a client's bytes of the level in a second", settings.level_bytes_per_second, UINT32_MAX},
             Range{"all bytes of the level in a second", settings.level_total_bytes_per_second, UINT32_MAX},
             Range{"the snapshot rate", settings.snapshot_rate, UINT16_MAX},
             Range{"the limit on visible entities", settings.max_visible,
                   ReplicationSettings::max_visible_limit},
         }) {
        if (range.value < 1 || range.value > range.limit) {
            return fail("{} ({}) must be from 1 to {}", range.what, range.value, range.limit);
        }
    }
    if (settings.view_margin_percent > ReplicationSettings::view_margin_limit_percent) {
        return fail("the view's margin ({}%) must be at most {}%", settings.view_margin_percent,
                    ReplicationSettings::view_margin_limit_percent);
    }
    return {};
}

Replicator::Replicator(const ReplicationSettings& settings, const SessionConfiguration& configuration,
                       FieldStore fields, Simulation& simulation, Sessions& sessions)
    : settings_(settings), configuration_(configuration), simulation_(simulation), sessions_(sessions),
      fields_(std::move(fields)), interest_grid_(simulation.world(), fields_),
      clients_(sessions.table().capacity()), workers_(simulation.world().pool().worker_count()) {
    settings_.snapshot_rate = std::min(settings.snapshot_rate, configuration.tick_rate);
    jobs_.reserve(sessions.table().capacity());
}

std::vector<std::string> Replicator::field_names() const {
    lpl_welcome welcome{};
    fields_.describe(welcome);
    std::vector<std::string> names(welcome.field_count);
    std::ranges::transform(std::span(welcome.fields, names.size()), names.begin(),
                           [](const auto& field) { return field.name; });
    return names;
}

std::vector<uint8_t> Replicator::welcome(bool spectator) const {
    lpl_welcome welcome{};
    welcome.spectator = spectator;
    welcome.snapshot_rate = static_cast<uint16_t>(settings_.snapshot_rate);
    welcome.rules = simulation_.players().rules();
    fields_.describe(welcome);
    std::vector<uint8_t> bytes(LPL_WELCOME_MAX_BYTES);
    bytes.resize(lpl_welcome_write(bytes.data(), &welcome));
    return bytes;
}

template <class Step>
void Replicator::for_each_job(Step step) {
    simulation_.world().pool().parallel_for(
        (jobs_.size() + jobs_per_turn - 1) / jobs_per_turn, [&](size_t turn, unsigned worker) {
            const SessionTable::Editor editor(sessions_.table());
            for (size_t index = turn * jobs_per_turn;
                 index < std::min(jobs_.size(), (turn + 1) * jobs_per_turn); ++index) {
                if (Session* session = editor.find(jobs_[index].slot)) {
                    (this->*step)(jobs_[index], *session, worker);
                }
            }
        });
}

void Replicator::build(Tick tick) {
    // Otherwise sequence numbers would have been spent on snapshots that never left.
    LPL_CHECK(jobs_.empty());
    tick_ = tick;
    tick_of_second_ = (tick_of_second_ + 1) % configuration_.tick_rate;
    for (uint32_t slot = 0; slot < sessions_.table().slot_end(); ++slot) {
        if (is_due(slot) || std::ranges::find(hurried_, slot) != hurried_.end()) {
            jobs_.push_back({slot});
        }
    }
    hurried_.clear();
    if (jobs_.empty()) {
        return;
    }
    const size_t slot_bound = simulation_.world().registry().slot_bound();
    for (Worker& worker : workers_) {
        worker.packer.clear();
        if (worker.index.size() < slot_bound) {
            worker.index.resize(slot_bound + slot_bound / 4 + 256);
        }
    }
    interest_grid_.begin();
    for_each_job(&Replicator::plan);
    interest_grid_.run();
    // Neighbours go in turn, so that the cells of the interest grid that one reads are still in the cache for
    // the next.
    std::ranges::sort(jobs_, {}, [&](const Job& job) {
        const WideVec3 centre = job.request ? job.request->centre : WideVec3{};
        return std::pair(morton_key(simulation_.world().chunk_at(centre)), job.slot);
    });
    for_each_job(&Replicator::finish);
}

void Replicator::plan(Job& job, const Session& session, unsigned worker) {
    // A client's first snapshot has its avatar, so one whose join waits for the store gets none yet.
    if (!session.has_welcome() || (!session.is_announced() && !session.is_spectator() &&
                                   simulation_.avatar_of(session.player()) == EntityId::none)) {
        return;
    }
    job.wanted = true;
    std::unique_ptr<Client>& client = clients_[job.slot];
    const bool is_new = !client || client->serial != session.serial();
    // A client's ticks never go back, even where the simulation's do.
    LPL_ASSERT(is_new || tick_ >= client->snapshot_tick);
    if (!client || client->bytes_per_second < session.most_bytes_per_second()) {
        const uint32_t full_datagrams =
            std::min<uint32_t>(session.most_bytes_per_second() / max_datagram_bytes,
                               SnapshotPacker::max_datagrams * settings_.snapshot_rate);
        client = std::make_unique<Client>(Client{
            session.serial(), session.most_bytes_per_second(), Interest(settings_),
            View(settings_, fields_, remembered_seconds * (full_datagrams + settings_.snapshot_rate))});
    } else if (is_new) {
        client->serial = session.serial();
        client->interest = Interest(settings_);
        client->view.reset();
    }

    const World& world = simulation_.world();
    if (is_new) {
        client->view.inherit(session.inherited_view(), world.registry());
    }
    const EntityId avatar = session.is_spectator() ? EntityId::none : simulation_.avatar_of(session.player());
    job.avatar_slot = avatar == EntityId::none ? no_index : world.registry().slot_of(avatar);
    if (session.is_spectator() || job.avatar_slot != no_index) {
        const WideVec3 centre =
            session.is_spectator() ? session.camera() : world.at(job.avatar_slot).position();
        job.request = interest_grid_.ask(centre, client->interest.search_radius(centre), worker);
    }
}

void Replicator::list_owned(uint32_t avatar_slot, Scratch<uint32_t>& slots) const {
    slots.clear();
    if (avatar_slot == no_index) {
        return;
    }
    slots.push_back(avatar_slot);
    if (fields_.owner_fields() != 0) {
        // Another player's avatar is that player's, even while it is carried.
        simulation_.world().add_descendants(slots, false);
    }
}

lpl_snapshot_header Replicator::header_for(const Job& job, const Session& session,
                                           const View::Index& index) const {
    const View& view = clients_[job.slot]->view;
    const World& world = simulation_.world();
    lpl_snapshot_header header{};
    header.tick = tick_;
    const uint32_t avatar_handle =
        job.avatar_slot == no_index ? no_index : view.handle_of(job.avatar_slot, index);
    header.has_avatar = avatar_handle != no_index;
    if (!header.has_avatar) {
        return header;
    }
    header.states[header.state_count++] = exact_state(world.at(job.avatar_slot), avatar_handle);
    for (const uint16_t handle : std::span(session.predicted().handles, session.predicted().count)) {
        if (const uint32_t slot = view.slot_of(handle); slot != no_index) {
            LPL_ASSERT(header.state_count < LPL_MAX_EXACT_STATES && world.registry().in_use(slot));
            header.states[header.state_count++] = exact_state(world.at(slot), handle);
        }
    }
    return header;
}

void Replicator::finish(Job& job, Session& session, unsigned worker) {
    if (!job.wanted) {
        return;
    }
    Worker& work = workers_[worker];
    auto& [serial, bytes_per_second, interest, view, snapshot_tick] = *clients_[job.slot];
    LPL_ASSERT(serial == session.serial());
    snapshot_tick = tick_;
    view.prefetch();
    view.acknowledge(session.acknowledged());
    view.fill(work.index);
    work.candidates.clear();
    bool crowded = false;
    if (job.request) {
        interest_grid_.find(*job.request, work.candidates);
        crowded = interest.choose(work.candidates, job.avatar_slot, view, work.index);
    }
    list_owned(job.avatar_slot, work.owned);
    view.observe(work.candidates, work.owned, work.index, work.packer.handles());

    job.worker = worker;
    job.packed = work.packer.pack(view, session, header_for(job, session, work.index), fields_.field_count(),
                                  session.snapshot_bytes_per_second() / settings_.snapshot_rate);
    work.counters.snapshots += 1;
    work.counters.bytes += job.packed.bytes;
    work.counters.entity_updates += job.packed.entity_updates;
    work.counters.crowded_snapshots += crowded ? 1 : 0;
    work.counters.truncated_snapshots += job.packed.truncated ? 1 : 0;
}

std::optional<std::vector<EntityId>> Replicator::fresh_view(const Session& session) const {
    const Client* client = clients_[session.slot()].get();
    return client != nullptr && client->serial == session.serial() && client->snapshot_tick == tick_
               ? std::optional(client->view.held())
               : std::nullopt;
}

void Replicator::send() {
    if (jobs_.empty()) {
        return;
    }
    Outbox& outbox = sessions_.outbox();
    for (const Job& job : jobs_) {
        for (uint32_t index = 0; index < job.packed.count; ++index) {
            outbox.add_borrowed(workers_[job.worker].packer.datagram(job.packed.first + index));
        }
    }
    // The next build() reuses the packers' bytes.
    outbox.flush();
    jobs_.clear();
}

size_t Replicator::session_memory_bytes() const {
    size_t bytes = 0;
    for (const std::unique_ptr<Client>& client : clients_) {
        bytes += client ? sizeof *client + client->view.memory_bytes() : 0;
    }
    return bytes;
}

ReplicationCounters Replicator::counters() const {
    ReplicationCounters sum;
    for (const Worker& worker : workers_) {
        sum.snapshots += worker.counters.snapshots;
        sum.bytes += worker.counters.bytes;
        sum.entity_updates += worker.counters.entity_updates;
        sum.crowded_snapshots += worker.counters.crowded_snapshots;
        sum.truncated_snapshots += worker.counters.truncated_snapshots;
        const lpl_record_tally& tally = worker.packer.tally();
        static_assert(sizeof sum.field_bits == sizeof tally.field_bits);
        sum.record_bits += tally.all_bits;
        std::ranges::transform(sum.field_bits, tally.field_bits, sum.field_bits.begin(), std::plus{});
    }
    return sum;
}

/// True on exactly rate() ticks of each second, evenly spaced. Neighbouring slots are a tick apart, so
/// every tick has the same share of the work.
bool Replicator::is_due(uint32_t slot) const {
    return (uint64_t{tick_of_second_} + slot) * rate() % configuration_.tick_rate < rate();
}

} // namespace lpl
