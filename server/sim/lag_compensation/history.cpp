#include "sim/lag_compensation/history.hpp"

#include "core/check.hpp"
#include "core/maths/random.hpp"
#include "proto/input.h"

#include <numeric>

namespace lpl {
namespace {

bool is_rewindable(EntityView entity) {
    return (entity[column::traits] & trait::rewindable) != 0;
}

uint64_t fold(uint64_t hash, WideVec3 vector) {
    for (int axis = 0; axis < 3; ++axis) {
        hash = mix64(hash + static_cast<uint64_t>(vector[axis]));
    }
    return hash;
}

// A digest of what places the entity: its links, and the position of its root. Every flush moves a child
// after its travelling parent, so a child's own position cannot tell a ride from a teleport.
uint64_t footing_of(const World& world, EntityView entity) {
    uint64_t digest = 0;
    while ((entity[column::traits] & trait::attached) != 0) {
        const Attachment& link = *world.relations().attachment_of(entity[column::id]);
        digest = fold(mix64(digest + static_cast<uint64_t>(link.parent)) + (link.turns ? 1 : 0),
                      widen(link.offset));
        entity = world.find(link.parent);
    }
    return fold(digest, entity.position());
}

} // namespace

Result<RewindHistory> RewindHistory::create(const World& world, uint32_t depth, uint32_t limit) {
    std::vector<EntityId> ids;
    world.for_each_chunk([&](const Chunk& chunk) {
        for (uint32_t row = 0; row < chunk.size(); ++row) {
            if (is_rewindable({&chunk, row})) {
                ids.push_back(chunk[column::id][row]);
            }
        }
    });
    if (ids.size() > limit) {
        return fail("the scene has {} rewindable bodies, and the limit is {} (raise sim.max_rewindable)",
                    ids.size(), limit);
    }
    std::ranges::sort(ids);
    RewindHistory history(depth, limit);
    for (const EntityId id : ids) {
        history.follow(id, 0);
    }
    history.write_samples(world);
    return history;
}

void RewindHistory::follow(EntityId id, Tick first_tick) {
    tracks_.push_back({id, first_tick});
    watches_.push_back({});
    std::fill_n(samples_.extend(depth_), depth_, Sample{});
}

EntityView RewindHistory::entity_at(const World& world, size_t index) {
    const Registry& registry = world.registry();
    uint32_t& slot = watches_[index].slot;
    if (!registry.in_use(slot) || registry[slot].id != tracks_[index].id) [[unlikely]] {
        slot = registry.slot_of(tracks_[index].id);
    }
    return slot != no_index ? world.at(slot) : EntityView{};
}

void RewindHistory::drop_tracks_of_removed(const World& world) {
    size_t kept = 0;
    for (size_t index = 0; index < tracks_.size(); ++index) {
        if (!entity_at(world, index)) {
            continue;
        }
        if (kept != index) {
            tracks_[kept] = tracks_[index];
            watches_[kept] = watches_[index];
            std::copy_n(&samples_[index * depth_], depth_, &samples_[kept * depth_]);
        }
        ++kept;
    }
    tracks_.resize(kept);
    watches_.resize(kept);
    samples_.resize(kept * depth_);
}

void RewindHistory::before_flush(const World& world) {
    entity_count_ = world.entity_count();
    had_links_ = !world.relations().no_links();
    for (size_t index = 0; had_links_ && index < tracks_.size(); ++index) {
        const EntityView entity = entity_at(world, index);
        Watch& watch = watches_[index];
        watch.was_attached = entity && (entity[column::traits] & trait::attached) != 0;
        watch.footing = watch.was_attached ? footing_of(world, entity) : 0;
    }
}

void RewindHistory::after_flush(const World& world) {
    // The count also shows the entities that were taken out, which no list has.
    if (world.entity_count() != entity_count_ + world.spawned().size()) {
        drop_tracks_of_removed(world);
    }
    for (const EntityId id : world.displaced()) {
        if (const Track* track = find(id)) {
            Watch& watch = watches_[static_cast<size_t>(track - tracks_.data())];
            const bool has_ridden =
                had_links_ && watch.was_attached && footing_of(world, world.find(id)) == watch.footing;
            watch.jumped = watch.jumped || !has_ridden;
        }
    }
    for (const Spawned& spawned : world.spawned()) {
        list_if_rewindable(world.find(spawned.id));
    }
    follow_listed();
}

void RewindHistory::before_mirror(const World& world) {
    for (size_t index = 0; index < tracks_.size(); ++index) {
        if (const EntityView entity = entity_at(world, index)) {
            watches_[index].position = entity.position();
        }
    }
}

void RewindHistory::after_mirror(const World& world, std::span<const EntityId> added) {
    drop_tracks_of_removed(world);
    for (size_t index = 0; index < tracks_.size(); ++index) {
        const WideVec3 now = entity_at(world, index).position();
        Watch& watch = watches_[index];
        watch.jumped =
            watch.jumped || !Box{watch.position, watch.position}.grown(metres(2)).meets({now, now});
    }
    adopt(world, added);
}

void RewindHistory::adopt(const World& world, std::span<const EntityId> added) {
    for (const EntityId id : added) {
        list_if_rewindable(world.find(id));
    }
    follow_listed();
}

void RewindHistory::list_if_rewindable(EntityView entity) {
    if (entity && is_rewindable(entity)) {
        listed_.push_back(entity[column::id]);
    }
}

void RewindHistory::follow_listed() {
    const std::span<EntityId> ids = listed_;
    std::ranges::sort(ids);
    size_t old = tracks_.size();
    const size_t count = std::min(ids.size(), limit_ - std::min<size_t>(old, limit_));
    refused_ += ids.size() - count;
    tracks_.extend(count);
    watches_.extend(count);
    samples_.extend(count * depth_);
    // A merge from the back, since the ids may be old ones.
    for (size_t left = count; left != 0;) {
        const size_t place = old + left - 1;
        if (old != 0 && tracks_[old - 1].id > ids[left - 1]) {
            tracks_[place] = tracks_[--old];
            watches_[place] = watches_[old];
            std::copy_n(&samples_[old * depth_], depth_, &samples_[place * depth_]);
        } else {
            tracks_[place] = {ids[--left], newest_tick_ + 1};
            watches_[place] = {};
            std::fill_n(&samples_[place * depth_], depth_, Sample{});
        }
    }
    listed_.clear();
}

void RewindHistory::save(ByteWriter& out) const {
    out.number(depth_);
    out.list(tracks_);
    out.list(samples_);
}

void RewindHistory::restore(ByteReader& in, const World& world, Tick tick) {
    const uint64_t depth = in.number(UINT32_MAX);
    in.list(tracks_);
    in.list(samples_);
    newest_tick_ = tick;
    watches_.assign(tracks_.size(), {});
    EntityId previous = EntityId::none;
    for (const auto [id, first_tick] : tracks_) {
        in.require(std::exchange(previous, id) < id && first_tick <= tick && world.find(id));
    }
    const auto is_sound = [](const Sample& sample) {
        return Box{}.grown(limits::edge).meets({sample.position, sample.position}) &&
               lowest(widen(sample.half_size), {}) == WideVec3{};
    };
    if (in.require(samples_.size() == tracks_.size() * depth && std::ranges::all_of(samples_, is_sound)) &&
        depth != depth_) {
        std::ranges::for_each(tracks_, [&](Track& track) { track.first_tick = tick; });
        samples_.assign(tracks_.size() * depth_, {});
        write_samples(world);
    }
    tracks_.resize(in.ok() ? tracks_.size() : 0);
}

void RewindHistory::record(const World& world) {
    LPL_ASSERT(watches_.size() == tracks_.size() && samples_.size() == tracks_.size() * depth_);
    LPL_ASSERT(std::ranges::is_sorted(tracks_, {}, &Track::id));
    ++newest_tick_;
    write_samples(world);
}

void RewindHistory::write_samples(const World& world) {
    const size_t place = newest_tick_ % depth_;
    // The rings are too far apart for the processor to see the pattern.
    constexpr size_t lookahead = 8;
    for (size_t index = 0; index < tracks_.size(); ++index) {
        __builtin_prefetch(&samples_[std::min(index + lookahead, tracks_.size() - 1) * depth_ + place], 1);
        const EntityView entity = entity_at(world, index);
        // Whatever removes an entity must notify the world's observers, which drops the track.
        LPL_ASSERT(entity);
        samples_[index * depth_ + place] = {entity.position(), entity.half_size(),
                                            std::exchange(watches_[index].jumped, false) ? 1U : 0U};
    }
}

const RewindHistory::Track* RewindHistory::find(EntityId id) const {
    const Track* track = std::ranges::lower_bound(tracks_, id, {}, &Track::id);
    return track != tracks_.end() && track->id == id ? track : nullptr;
}

const RewindHistory::Sample* RewindHistory::ring_of(const Track& track) const {
    return &samples_[static_cast<size_t>(&track - tracks_.data()) * depth_];
}

Tick RewindHistory::sample_count(const Track& track) const {
    return std::min<Tick>(newest_tick_ + 1 - track.first_tick, depth_);
}

// Oldest first.
template <class Visit>
void RewindHistory::for_each_sample(const Track& track, Visit visit) const {
    const Sample* const ring = ring_of(track);
    const Tick count = sample_count(track);
    size_t place = (newest_tick_ + 1 - count) % depth_;
    for (Tick left = count; left != 0; --left) {
        visit(ring[place]);
        place = place + 1 == depth_ ? 0 : place + 1;
    }
}

std::optional<Box> RewindHistory::box_at(EntityId id, uint64_t time) const {
    const Track* const track = find(id);
    const Tick tick = time / LPL_LAG_STEPS;
    if (track == nullptr || tick < track->first_tick) {
        return std::nullopt;
    }
    LPL_ASSERT(tick <= newest_tick_ && newest_tick_ - tick < depth_);
    const Sample& before = ring_of(*track)[tick % depth_];
    const Sample& after = ring_of(*track)[(tick + 1) % depth_];
    const auto steps = static_cast<int64_t>(time % LPL_LAG_STEPS);
    WideVec3 centre = before.position;
    if (steps != 0 && after.jumped == 0) {
        for (int axis = 0; axis < 3; ++axis) {
            centre[axis] += (after.position[axis] - before.position[axis]) * steps / LPL_LAG_STEPS;
        }
    }
    return Box::around(centre, before.half_size);
}

void RewindHistory::SweptBounds::add(const Sample& sample) {
    centres = {lowest(centres.min, sample.position), highest(centres.max, sample.position)};
    half_size = highest(half_size, widen(sample.half_size));
}

void RewindHistory::list_from_samples(const Track& track, Watch& watch, Scratch<Trail>& trails) const {
    const size_t first = trails.size();
    bool open = false;
    const auto close = [&] {
        if (open) {
            trails.push_back({track.id, watch.swept.bounds()});
        }
    };
    for_each_sample(track, [&](const Sample& sample) {
        if (!open || sample.jumped != 0) [[unlikely]] {
            close();
            watch.swept = {{sample.position, sample.position}, {}};
            open = true;
        }
        watch.swept.add(sample);
    });
    close();
    watch.swept_is_whole = trails.size() == first + 1;
}

void RewindHistory::list_trails(Scratch<Trail>& trails) {
    // Reading a whole ring is slow. So a trail only grows, and is cut back once in this many ticks.
    constexpr uint64_t trim_period = 8;
    const size_t place = newest_tick_ % depth_;
    trails.clear();
    for (size_t index = 0; index < tracks_.size(); ++index) {
        const Track& track = tracks_[index];
        const Sample& newest = samples_[index * depth_ + place];
        Watch& watch = watches_[index];
        if (watch.swept_is_whole && newest.jumped == 0 &&
            (newest_tick_ + static_cast<uint64_t>(track.id)) % trim_period != 0) {
            watch.swept.add(newest);
            trails.push_back({track.id, watch.swept.bounds()});
        } else {
            list_from_samples(track, watch, trails);
        }
    }
}

// A track's hash is one long chain of multiplications, each of which waits for the one before. The processor
// works on several chains at once only if their steps alternate.
template <size_t lanes>
uint64_t RewindHistory::hash_tracks(const std::array<const Track*, lanes>& tracks) const {
    std::array<uint64_t, lanes> hashes{};
    std::array<const Sample*, lanes> rings{};
    const Tick count = sample_count(*tracks[0]);
    for (size_t lane = 0; lane < lanes; ++lane) {
        LPL_ASSERT(sample_count(*tracks[lane]) == count);
        hashes[lane] = mix64(mix64(static_cast<uint64_t>(tracks[lane]->id)) + tracks[lane]->first_tick);
        rings[lane] = ring_of(*tracks[lane]);
    }
    size_t place = (newest_tick_ + 1 - count) % depth_;
    const auto mix_in = [&](auto value_of) {
#pragma GCC unroll 4
        for (size_t lane = 0; lane < lanes; ++lane) {
            hashes[lane] = mix64(hashes[lane] + static_cast<uint64_t>(value_of(rings[lane][place])));
        }
    };
    for (Tick left = count; left != 0; --left) {
        mix_in([](const Sample& sample) { return sample.position.x + sample.jumped; });
        mix_in([](const Sample& sample) { return sample.position.y; });
        mix_in([](const Sample& sample) { return sample.position.z; });
        mix_in([](const Sample& sample) { return int64_t{sample.half_size.x.raw}; });
        mix_in([](const Sample& sample) { return int64_t{sample.half_size.y.raw}; });
        mix_in([](const Sample& sample) { return int64_t{sample.half_size.z.raw}; });
        place = place + 1 == depth_ ? 0 : place + 1;
    }
    return std::accumulate(hashes.begin(), hashes.end(), uint64_t{0});
}

uint64_t RewindHistory::hash(FunctionRef<bool(EntityId)> counts) const {
    uint64_t sum = 0;
    std::array<const Track*, 4> full{};
    size_t waiting = 0;
    for (const Track& track : tracks_) {
        if (!counts(track.id)) {
            continue;
        }
        if (sample_count(track) != depth_) {
            sum += hash_tracks<1>({&track});
            continue;
        }
        full[waiting++] = &track;
        if (waiting == full.size()) {
            sum += hash_tracks(full);
            waiting = 0;
        }
    }
    for (const Track* track : std::span(full).first(waiting)) {
        sum += hash_tracks<1>({track});
    }
    return sum;
}

} // namespace lpl
