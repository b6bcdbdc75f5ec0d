#include "replication/tracker.hpp"

#include "core/maths/wire_rotation.hpp"
#include "jobs/worker_pool.hpp"
#include "replication/motion/base.hpp"
#include "sim/simulation.hpp"
#include "world/sight.hpp"

#include <thread>

namespace lpl {
namespace {

/// In TrackedEntity::updated_in, while a worker is at it.
constexpr uint32_t updating = UINT32_MAX;
/// A body that is further than this from where it was expected may have entered or left a view.
constexpr int64_t displacement = metres(1);
constexpr size_t reports_per_job = 256;
constexpr uint32_t rows_ahead = 12;
constexpr size_t strays_ahead = 4;
constexpr uint32_t every_detail = (1U << LPL_DETAIL_COUNT) - 1;

/// The others stand still, or move in leaps that no velocity describes.
bool moves_each_tick(EntityView entity) {
    const uint32_t traits = entity[column::traits];
    return entity.row < entity.chunk->end(Partition::kinematic) ||
           (traits & (trait::attached | trait::background | trait::hibernated)) == trait::attached;
}

} // namespace

Result<std::unique_ptr<Tracker>> Tracker::create(Simulation& simulation, uint32_t view_radius_m) {
    auto fields = FieldStore::create(simulation);
    if (!fields) {
        return std::unexpected(fields.error());
    }
    std::unique_ptr<Tracker> tracker(new Tracker(simulation, std::move(*fields), metres(view_radius_m)));
    const uint32_t slots = simulation.world().settings().max_entities;
    for (const Result<>& reserved :
         {tracker->corridors_.reserve(slots), tracker->changed_in_.reserve(slots),
          tracker->entities_.reserve(slots), tracker->untracked_rules_.reserve(slots)}) {
        if (!reserved) {
            return std::unexpected(reserved.error());
        }
    }
    return tracker;
}

Tracker::Tracker(Simulation& simulation, FieldStore fields, int64_t view_radius)
    : simulation_(simulation), world_(simulation.world()), changes_(world_.track_changes()),
      fields_(std::move(fields)), lifetimes_(simulation, fields_), far_entities_(world_, view_radius),
      fast_speed_(static_cast<int32_t>(std::clamp<int64_t>(view_radius / 2, metres(8), metres(32)))),
      workers_(world_.pool().worker_count()) {
    changes_.with_steering = false;
}

Tracker::~Tracker() {
    world_.stop_tracking(changes_);
}

void Tracker::end_tick(Tick tick, uint32_t interval_ticks) {
    lifetimes_.end_tick(
        tick, interval_ticks,
        [&](uint32_t slot) {
            if (corridors_[slot].width != 0) {
                entities_[slot].has_jumped = true;
            } else {
                untracked_rules_[slot] = 0;
            }
        },
        [&](Lifetimes::End& end) {
            const bool is_as_tracked = corridors_[end.slot].width != 0 && entities_[end.slot].id == end.id &&
                                       entities_[end.slot].rules == end.rules;
            end.displaced_in = is_as_tracked ? entities_[end.slot].displaced_in : round_ + 1;
        });
}

void Tracker::begin(Tick tick) {
    round_ = round_ + 1 == updating ? 1 : round_ + 1;
    client_tick_ = tick;
    tick_ = static_cast<uint32_t>(tick);
    watched_in_.resize(std::max<size_t>(watched_in_.size(), world_.chunk_index_bound()));
    reported_.clear();
    changes_.slots.for_each([&](uint32_t slot) { reported_.push_back(slot); });
    changes_.clear();
    for (Worker& worker : workers_) {
        worker.chunks.clear();
        worker.far_slots.clear();
        worker.arrivals.clear();
    }
    const size_t jobs = (reported_.size() + reports_per_job - 1) / reports_per_job;
    world_.pool().parallel_for(jobs, [&](size_t job, unsigned worker) {
        const size_t end = std::min(reported_.size(), (job + 1) * reports_per_job);
        for (size_t index = job * reports_per_job; index < end; ++index) {
            take_report(reported_[index], workers_[worker]);
        }
    });
    for (const Worker& worker : workers_) {
        std::ranges::for_each(worker.far_slots, [&](uint32_t slot) { far_entities_.note(slot); });
    }
    far_entities_.update();

    withheld_.clear();
    for (const PlayerId player : simulation_.players().joined()) {
        if (const EntityId avatar = simulation_.avatar_of(player); world_.is_ghost(avatar)) {
            withheld_.push_back(world_.registry().slot_of(avatar));
        }
    }
    world_.add_descendants(withheld_, true);
    std::ranges::sort(withheld_);
}

void Tracker::take_report(uint32_t slot, Worker& worker) {
    if (far_entities_.concerns(slot)) {
        worker.far_slots.push_back(slot);
    }
    // Tables that are never touched take no memory, and most entities of a large world are never seen.
    const bool is_tracked = corridors_[slot].width != 0;
    if (is_tracked) {
        fields_.note_changed(slot);
        mark_changed(slot, every_detail, round_);
    }
    if (!world_.registry().in_use(slot)) {
        return;
    }
    const EntityView entity = world_.at(slot);
    const TrackedEntity& tracked = entities_[slot];
    const uint64_t rules = rules_of(entity);
    const auto digest = static_cast<uint32_t>(mix64(rules + static_cast<uint64_t>(entity[column::id]))) | 1U;
    // Another node's teleports come with no word of them.
    const bool has_other_rules = is_tracked ? tracked.id != entity[column::id] || tracked.rules != rules
                                            : std::exchange(untracked_rules_[slot], digest) != digest ||
                                                  world_.is_ghost(entity[column::id]);
    if (has_other_rules || (is_tracked && tracked.motion.surprise(entity.position(), tick_) > displacement)) {
        note_arrival(entity, worker);
    }
    // What hangs from an entity is hidden with it.
    if (has_other_rules && (entity[column::traits] & trait::parent) != 0) {
        worker.slots.assign(1, slot);
        world_.add_descendants(worker.slots, true);
        for (const uint32_t descendant : std::span(worker.slots).subspan(1)) {
            mark_changed(descendant, every_detail, round_);
            note_arrival(world_.at(descendant), worker);
        }
    }
}

void Tracker::mark_changed(uint32_t slot, uint32_t details, uint32_t round) {
    for (uint32_t detail = 0; detail < LPL_DETAIL_COUNT; ++detail) {
        if ((details >> detail & 1) != 0) {
            changed_in_[slot][detail].store(static_cast<uint8_t>(round), std::memory_order_relaxed);
        }
    }
}

uint32_t Tracker::marked_details(uint32_t slot) const {
    uint32_t details = 0;
    for (uint32_t detail = 0; detail < LPL_DETAIL_COUNT; ++detail) {
        details |= uint32_t{changed_in_[slot][detail].load(std::memory_order_relaxed) ==
                            static_cast<uint8_t>(round_)}
                   << detail;
    }
    return details;
}

void Tracker::note_arrival(EntityView entity, Worker& worker) const {
    const uint32_t traits = entity[column::traits];
    if ((traits & trait::hibernated) != 0 && (traits & (trait::always_visible | trait::character)) == 0) {
        return;
    }
    const WideVec3 position = entity.position();
    worker.arrivals.push_back({entity[column::slot], static_cast<int32_t>(position.x >> LPL_FIXED_BITS),
                               static_cast<int32_t>(position.z >> LPL_FIXED_BITS),
                               (traits & trait::large) != 0 || far_entities_.is_far(entity)});
}

void Tracker::watch(const Box& box, unsigned worker) {
    world_.for_each_chunk_under(box, [&](const Chunk& chunk) {
        const std::atomic_ref watched_in(watched_in_[chunk.index()]);
        if (watched_in.load(std::memory_order_relaxed) != round_ &&
            watched_in.exchange(round_, std::memory_order_relaxed) != round_) {
            workers_[worker].chunks.push_back(&chunk);
        }
    });
}

void Tracker::check() {
    watched_chunks_.clear();
    for (const Worker& worker : workers_) {
        watched_chunks_.append(worker.chunks);
    }
    world_.pool().parallel_for(watched_chunks_.size(), [&](size_t index, unsigned worker) {
        // This first, since it reads all velocities in order, of which the other then needs a few.
        note_fast_bodies(*watched_chunks_[index], workers_[worker]);
        check_chunk(*watched_chunks_[index], workers_[worker]);
    });
    for (const Worker& worker : workers_) {
        std::ranges::for_each(worker.arrivals, [&](const Arrival& arrival) { arrivals_.add(arrival); });
    }
}

// A refresh reads several cache lines that no other entity shares, so those of the next few are fetched
// meanwhile.
void Tracker::check_chunk(const Chunk& chunk, Worker& worker) {
    list_strays(chunk, worker.rows);
    const uint32_t* const slots = chunk[column::slot];
    for (size_t index = 0; index < worker.rows.size() + strays_ahead; ++index) {
        if (index < worker.rows.size()) {
            const EntityView next{&chunk, worker.rows[index]};
            const auto* const bytes = reinterpret_cast<const std::byte*>(&entities_[slots[next.row]]);
            for (size_t offset = 0; offset < offsetof(TrackedEntity, origin);
                 offset += alignof(TrackedEntity)) {
                __builtin_prefetch(bytes + offset, 1);
            }
            __builtin_prefetch(&next[column::rotation]);
            __builtin_prefetch(&changed_in_[slots[next.row]], 1);
            fields_.prefetch(slots[next.row]);
        }
        if (index >= strays_ahead) {
            const uint32_t row = worker.rows[index - strays_ahead];
            TrackedEntity& tracked = entities_[slots[row]];
            mark_changed(slots[row], follow_stray({&chunk, row}, slots[row], tracked), round_);
            tracked.updated_in.store(round_, std::memory_order_relaxed);
        }
    }

    const FieldStore::Source source = fields_.source(chunk);
    for (uint32_t row = 0; source.is_watched() && row < chunk.size(); ++row) {
        if (corridors_[slots[row]].width != 0 && fields_.watched_differ(source, row, slots[row])) {
            mark_changed(slots[row], every_detail, round_);
        }
    }
}

void Tracker::list_strays(const Chunk& chunk, Scratch<uint32_t>& rows) const {
    const int32_t* const xs = chunk[column::position[axis_x]];
    const int32_t* const ys = chunk[column::position[axis_y]];
    const int32_t* const zs = chunk[column::position[axis_z]];
    const uint32_t* const slots = chunk[column::slot];
    const auto origin_x = static_cast<uint32_t>(chunk.origin().x);
    const auto origin_z = static_cast<uint32_t>(chunk.origin().z);
    const Corridor* const corridors = &corridors_[0];
    const uint32_t tick = tick_;
    uint32_t* const strays = rows.resize(chunk.size());
    size_t count = 0;
    const auto check_row = [&](uint32_t row) {
        const Corridor& corridor = corridors[slots[row]];
        const bool holds =
            corridor.holds(origin_x + static_cast<uint32_t>(xs[row]), static_cast<uint32_t>(ys[row]),
                           origin_z + static_cast<uint32_t>(zs[row]), tick);
        strays[count] = row;
        count += size_t{!holds} & size_t{corridor.width != 0};
    };
    const uint32_t moving_end = chunk.begin(Partition::dormant);
    for (uint32_t row = 0; row < moving_end; ++row) {
        __builtin_prefetch(corridors + slots[std::min(row + rows_ahead, moving_end - 1)]);
        check_row(row);
    }
    const uint32_t* const traits = chunk[column::traits];
    for (uint32_t row = moving_end; row < chunk.size(); ++row) {
        // The world reports every change to these.
        if ((traits[row] & (trait::fixed | trait::hibernated)) == 0 || (traits[row] & trait::attached) != 0) {
            check_row(row);
        }
    }
    rows.resize(count);
}

void Tracker::note_fast_bodies(const Chunk& chunk, Worker& worker) const {
    const uint32_t end = chunk.end(Partition::kinematic);
    const auto limit = static_cast<uint32_t>(fast_speed_);
    const auto is_fast = [limit](int32_t speed) { return static_cast<uint32_t>(speed) + limit > 2 * limit; };
    const int32_t* const xs = chunk[column::velocity[axis_x]];
    const int32_t* const ys = chunk[column::velocity[axis_y]];
    const int32_t* const zs = chunk[column::velocity[axis_z]];
    const auto fast_axes = [&](uint32_t row) {
        return uint32_t{is_fast(xs[row])} | uint32_t{is_fast(ys[row])} | uint32_t{is_fast(zs[row])};
    };
    // A loop of its own, which the compiler turns into SIMD.
    uint32_t any = 0;
    for (uint32_t row = 0; row < end; ++row) {
        any |= fast_axes(row);
    }
    for (uint32_t row = 0; any != 0 && row < end; ++row) {
        if (fast_axes(row) != 0) {
            note_arrival({&chunk, row}, worker);
            // From afar the periodic search finds it soon enough.
            worker.arrivals.back().is_far = false;
        }
    }
}

void Tracker::update_once(uint32_t slot) {
    TrackedEntity& tracked = entities_[slot];
    for (uint32_t seen = tracked.updated_in.load(std::memory_order_acquire); seen != round_;) {
        if (seen == updating) {
            std::this_thread::yield();
            seen = tracked.updated_in.load(std::memory_order_acquire);
        } else if (tracked.updated_in.compare_exchange_weak(seen, updating, std::memory_order_acquire)) {
            if (world_.registry().in_use(slot)) {
                // A change that nothing had announced comes to light when a client first sees the entity.
                // Clients that already see it may have had their turn in this round, so they are to look in
                // their next.
                const uint32_t details = refresh(world_.at(slot), slot, tracked);
                mark_changed(slot, details & ~marked_details(slot), round_ + 1);
            } else {
                tracked.id = EntityId::none;
                __atomic_store_n(&corridors_[slot].width, 0U, __ATOMIC_RELAXED);
            }
            tracked.updated_in.store(round_, std::memory_order_release);
            return;
        }
    }
}

bool Tracker::find_origin(TrackedEntity& tracked, const MotionSample& now, uint64_t rules, bool is_new,
                          bool has_leapt) const {
    const Waypoint here{now.position, client_tick_};
    if (std::exchange(tracked.has_jumped, false) || is_new) {
        const Lifetimes::Origin* const origin = lifetimes_.origin_of(tracked.id);
        tracked.origin = origin == nullptr        ? (is_new ? Waypoint{} : here)
                         : origin->rules == rules ? origin->waypoint
                                                  : here;
        return true;
    }
    // A client that may see the entity only now must not learn where it was before.
    if (has_leapt || tracked.rules != rules) {
        tracked.origin = here;
    }
    return has_leapt;
}

MotionSample Tracker::sample_of(EntityView entity, bool extrapolates, uint32_t rotation) const {
    MotionSample now{.position = entity.chunk->origin(), .rotation = rotation, .tick = tick_};
    now.position.x += entity[column::position[axis_x]];
    now.position.y += entity[column::position[axis_y]];
    now.position.z += entity[column::position[axis_z]];
    for (size_t axis = 0; extrapolates && axis < 3; ++axis) {
        now.velocity[axis] = lpl_per_tick(entity[column::velocity[axis]], world_.tick_length());
    }
    return now;
}

inline void Tracker::note_renewed(TrackedEntity& tracked, uint32_t details) const {
    for (uint32_t detail = 0; detail < LPL_DETAIL_COUNT; ++detail) {
        tracked.renewed_in[detail] = (details >> detail & 1) != 0 ? round_ : tracked.renewed_in[detail];
    }
}

uint32_t Tracker::follow_stray(EntityView entity, uint32_t slot, TrackedEntity& tracked) {
    if (!tracked.is_plain || tracked.has_base || tracked.has_jumped || fields_.is_reported(slot) ||
        entity.row >= entity.chunk->end(Partition::active) || entity[column::rotation] != tracked.rotation ||
        (!world_.platforms().empty() && (entity[column::motion] & motion::on_body) != 0)) {
        return refresh(entity, slot, tracked);
    }
    LPL_ASSERT(tracked.id == entity[column::id] && tracked.rules == rules_of(entity));
    const MotionSample now = sample_of(entity, true, tracked.motion.last_rotation());
    if (tracked.motion.surprise(now.position, tick_) > displacement ||
        fields_.refresh(entity, slot) != tracked.version) {
        return refresh(entity, slot, tracked);
    }
    const uint32_t renewed =
        tracked.motion.follow(now, true, world_.settings().tick_rate_hz, corridors_[slot]);
    note_renewed(tracked, renewed);
    return renewed;
}

uint32_t Tracker::refresh(EntityView entity, uint32_t slot, TrackedEntity& tracked) {
    const bool extrapolates = moves_each_tick(entity);
    tracked.rotation = entity[column::rotation];
    tracked.is_plain = (entity[column::traits] & (trait::character | trait::attached)) == 0;
    const MotionSample now = sample_of(entity, extrapolates, to_wire(tracked.rotation));

    const bool is_new = std::exchange(tracked.id, entity[column::id]) != entity[column::id];
    if (is_new) {
        fields_.note_changed(slot);
    }
    const uint64_t rules = rules_of(entity);
    const bool has_jumped = is_new || tracked.motion.surprise(now.position, tick_) > displacement;
    const uint32_t tick_rate = world_.settings().tick_rate_hz;
    // A crouch moves the centre and changes the height at once, or the feet would be drawn in the floor.
    const int32_t half_height = entity[column::half_size[axis_y]];
    const bool has_crouched = tracked.rules != rules &&
                              std::exchange(tracked.half_height, half_height) != half_height &&
                              (entity[column::traits] & trait::character) != 0;
    // On a mesh, another node's teleports come with no word of them.
    const bool has_leapt =
        has_jumped && extrapolates && !is_new && tracked.motion.has_leapt(now, displacement);
    const bool restarts = find_origin(tracked, now, rules, is_new, has_crouched || has_leapt);
    // An old keyframe would tell a client where the entity was while it was hidden.
    const uint32_t renewed = restarts || tracked.rules != rules
                                 ? tracked.motion.restart(now, tick_rate, corridors_[slot])
                                 : tracked.motion.follow(now, extrapolates, tick_rate, corridors_[slot]);
    note_renewed(tracked, renewed);
    if (std::exchange(tracked.rules, rules) != rules || has_jumped) {
        tracked.displaced_in = round_;
    }
    const lpl_base old_base = tracked.has_base ? tracked.base : lpl_base{};
    lpl_base base = old_base;
    if (const uint32_t ticks = follow_base(world_, entity, restarts, base);
        ticks < corridors_[slot].last_tick - tick_) {
        corridors_[slot].last_tick = tick_ + ticks;
    }
    tracked.has_base = base.id != 0;
    if (tracked.has_base) {
        tracked.base = base;
    }
    const bool has_events = restarts || !lpl_same_base(&base, &old_base);
    if (has_events) {
        fields_.raise_version(slot);
    }
    const uint32_t version = fields_.refresh(entity, slot);
    tracked.events_version = has_events ? version : tracked.events_version;
    if (restarts) {
        tracked.origin_version = version;
    }
    const bool has_other_fields = std::exchange(tracked.version, version) != version;
    return has_other_fields || tracked.displaced_in == round_ ? every_detail : renewed;
}

} // namespace lpl
