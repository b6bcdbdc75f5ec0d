#include "sim/tiers/tiers.hpp"

#include "core/check.hpp"
#include "sim/scene_edits/edit.hpp"
#include "sim/tiers/placement.hpp"
#include "world/query/search.hpp"

#include <cstdlib>

namespace lpl {
namespace {

// An avatar is then always in an active cell, with no rule of its own.
static_assert(metres(TierRadii::least_m) >= 2 * TierObservers::max_drift);

static_assert(TierMap::tile_shift == PagedTiles::tile_shift);

// A body in flight allows for a walker that comes toward it this fast.
constexpr int32_t target_speed = metres(15);

// All that the body may reach in the next tick.
Box next_swept_bounds(const World& world, EntityView body) {
    const bool is_driven = (body[column::traits] & trait::driven) != 0;
    const Vec3 velocity = body.velocity();
    const auto in_tick = [&](int32_t speed) { return lpl_per_tick(speed, world.tick_length()); };
    return body.box()
        .swept({in_tick(is_driven ? body[column::drive_x] : velocity.x.raw), in_tick(velocity.y.raw),
                in_tick(is_driven ? body[column::drive_z] : velocity.z.raw)})
        .grown(normal_margin + in_tick(target_speed));
}

constexpr uint32_t tier_traits = trait::background | trait::hibernated;

constexpr uint32_t traits_for(Tier tier) {
    return tier == Tier::hibernated ? trait::hibernated : tier == Tier::background ? trait::background : 0;
}

// Fixtures and riding characters are active wherever they are, and whatever they are attached to.
bool is_exempt(uint32_t traits) {
    constexpr uint32_t rider = trait::attached | trait::character;
    return (traits & trait::fixture) != 0 || (traits & rider) == rider;
}

Result<> check(const TierSettings& settings, uint32_t tick_rate_hz) {
    if (!settings.radii.valid()) {
        return fail("the tiers' radii must be from {} to {} m, the active one ({}) no larger than the "
                    "background one ({})",
                    TierRadii::least_m, TierRadii::most_m, settings.radii.active_m,
                    settings.radii.background_m);
    }
    if (settings.background_rate_hz == 0 || settings.background_rate_hz > tick_rate_hz) {
        return fail("the background rate must be from 1 Hz to the tick rate ({}), not {}", tick_rate_hz,
                    settings.background_rate_hz);
    }
    return {};
}

} // namespace

Result<std::unique_ptr<Tiers>> Tiers::create(World& world, const TierSettings& settings,
                                             const PhysicsSettings& physics, const Wander& wander,
                                             std::span<const Anchor> anchors) {
    if (const Result<> checked = check(settings, world.settings().tick_rate_hz); !checked) {
        return std::unexpected(checked.error());
    }
    std::unique_ptr<Tiers> tiers(new Tiers(world, settings, physics, wander));
    for (const Anchor& anchor : anchors) {
        if (std::ranges::binary_search(tiers->anchors(), anchor.name, {}, &Anchor::name)) {
            return fail("anchor '{}': its name is taken", anchor.name);
        }
        if (const std::string_view fault = tiers->observers_.apply({anchor.name, anchor.position});
            !fault.empty()) {
            return fail("anchor '{}': {}", anchor.name, fault);
        }
    }
    tiers->recompute({}, Pages());
    Bitset& all = tiers->changes_.slots;
    all.reserve(world.registry().slot_bound());
    for (uint32_t slot = 0; slot < world.registry().slot_bound(); ++slot) {
        all.insert(slot);
    }
    tiers->reassign(0);
    return tiers;
}

Tiers::Tiers(World& world, const TierSettings& settings, const PhysicsSettings& physics, const Wander& wander)
    : world_(world), changes_(world.track_changes()), radii_(settings.radii),
      flight_(physics, world.settings().tick_rate_hz), wander_(wander),
      background_(world.settings().tick_rate_hz / settings.background_rate_hz, flight_, wander),
      strays_(world.pool().worker_count()) {
    changes_.with_steering = false;
}

void Tiers::update(const Frame& frame, std::span<const Players::Player> players, const Pages& pages,
                   Tick tick) {
    const bool woken =
        std::ranges::any_of(pages.moves().in, [&](const Page& page) { return reaches(page.tile); });
    if (apply(frame) || woken || tick % world_.settings().tick_rate_hz == 0 ||
        observers_.avatars_changed(world_, players)) {
        recompute(players, pages);
    }
    // Physics tells the world only of a body that leaves its chunk, not of one that leaves its cell.
    find_strays(world_.awake_chunks(), Partition::active);
    reassign(tick);
}

bool Tiers::apply(const Frame& frame) {
    bool changed = false;
    const auto note = [&](bool accepted) {
        changed |= accepted;
        refused_changes_ += accepted ? 0 : 1;
    };
    if (frame.scene_edit) {
        for (const AnchorChange& change : frame.scene_edit->anchors) {
            note(observers_.apply(change).empty());
        }
    }
    for (const AnchorChange& change : frame.anchors) {
        note(observers_.apply(change).empty());
    }
    if (frame.tier_radii) {
        note(frame.tier_radii->valid());
        radii_ = frame.tier_radii->valid() ? *frame.tier_radii : radii_;
    }
    return changed;
}

bool Tiers::reaches(TierMap::TileCoord tile) const {
    return observers_.any_in(tile.box().grown(metres(radii_.background_m + TierMap::hysteresis_m)));
}

void Tiers::recompute(std::span<const Players::Player> players, const Pages& pages) {
    awaited_.clear();
    map_.recompute(observers_.look(world_, players), radii_, [&](TierMap::TileCoord tile) {
        const bool away = pages.find(tile) != nullptr;
        if (away) {
            awaited_.push_back(tile);
        }
        return away;
    });
    remapped_.clear();
    for (const TierMap::Change& change : map_.changes()) {
        remapped_.add(world_, change.coord, change.cells);
    }
    find_strays(remapped_.all(), Partition::dormant);
}

void Tiers::find_strays(std::span<Chunk* const> chunks, Partition last) {
    world_.pool().parallel_for(chunks.size(), [&](size_t index, unsigned worker) {
        const Chunk& chunk = *chunks[index];
        if (last != Partition::active || !is_all_active(chunk)) {
            find_strays_in(chunk, chunk.end(last), strays_[worker].slots);
        }
    });
}

bool Tiers::is_all_active(const Chunk& chunk) const {
    const TierMap::TileCoord first = TierMap::tile_at(chunk.origin());
    const int32_t tiles_across = 1 << std::max(world_.chunk_shift() - TierMap::tile_shift, 0);
    const TierMap::Cells cells = TierMap::square_around(chunk.origin(), world_.chunk_shift());
    for (int32_t z = first.z; z < first.z + tiles_across; ++z) {
        for (int32_t x = first.x; x < first.x + tiles_across; ++x) {
            if ((map_.tile({x, z}).active & cells) != cells) {
                return false;
            }
        }
    }
    return true;
}

void Tiers::find_strays_in(const Chunk& chunk, uint32_t end, Scratch<uint32_t>& strays) const {
    const WideVec3 origin = chunk.origin();
    const int32_t* const xs = chunk[column::position[axis_x]];
    const int32_t* const zs = chunk[column::position[axis_z]];
    const uint32_t* const traits = chunk[column::traits];
    TierMap::Tile tile = map_.tile(TierMap::tile_at(origin));
    for (uint32_t row = 0; row < end; ++row) {
        const WideVec3 position = origin + WideVec3{xs[row], 0, zs[row]};
        if (const TierMap::TileCoord coord = TierMap::tile_at(position); coord != tile.coord) {
            tile = map_.tile(coord);
        }
        if (tile.at(position) != tier_of(traits[row]) &&
            (traits[row] & (trait::fixture | trait::attached)) == 0) {
            strays.push_back(chunk[column::slot][row]);
        }
    }
}

void Tiers::reassign(Tick tick) {
    counted_as_.resize(world_.registry().slot_bound(), Tier::active);
    // Each body is reviewed once, since a second review would take it for one that the solver has stepped.
    Bitset& due = changes_.slots;
    due.reserve(world_.registry().slot_bound());
    const auto take = [&](Scratch<uint32_t>& slots) {
        std::ranges::for_each(slots, [&](uint32_t slot) { due.insert(slot); });
        slots.clear();
    };
    take(waiting_);
    for (WorkerFinds& found : strays_) {
        take(found.slots);
    }
    flying_.clear();
    awaited_in_flight_.clear();
    due.for_each([&](uint32_t slot) { review(slot, tick); });
    // Cleared before the flushes, so that the next tick reviews the bodies that they wake.
    changes_.clear();
    if (std::exchange(flush_needed_, false)) {
        world_.flush(tick);
    }
    activate_targets();
    if (std::exchange(flush_needed_, false)) {
        world_.flush(tick);
    }
    counts_.active = world_.entity_count() - counts_.background - counts_.hibernated;
}

void Tiers::review(uint32_t slot, Tick tick) {
    if (!world_.registry().in_use(slot)) {
        count(slot, Tier::active);
        return;
    }
    const EntityRow entity = world_.at(slot);
    const uint32_t traits = entity[column::traits];
    const bool is_free = (traits & (trait::fixture | trait::attached)) == 0;
    Tier tier = is_free ? choose_tier(entity, tick) : inherited_tier(entity);
    if (tier == tier_of(traits)) {
        // The slot may have been another body's when it was last counted.
        count(slot, tier);
        return;
    }
    if (tier == Tier::active && is_free) {
        prepare_for_solver(entity);
        tier = (traits & trait::character) != 0 ? map_.at(entity.position()) : tier;
    }
    assign(entity, tier);
}

// A root that is reviewed later, and changes its tier, passes that on.
Tier Tiers::inherited_tier(EntityView child) const {
    while (!is_exempt(child[column::traits])) {
        if ((child[column::traits] & trait::attached) == 0) {
            return tier_of(child[column::traits]);
        }
        child = world_.find(world_.relations().attachment_of(child[column::id])->parent);
    }
    return Tier::active;
}

Tier Tiers::choose_tier(EntityRow body, Tick tick) {
    LPL_ASSERT((body[column::traits] & (trait::fixture | trait::attached)) == 0);
    const Tier cell = map_.at(body.position());
    if (cell == Tier::active) {
        return cell;
    }
    // No flight begins before the first tick, so that a scene which is too large for memory can be paged out.
    if (tick == 0) {
        flight_.find_footing(world_, body);
        return cell;
    }
    if (flight_.should_park(body)) {
        park(body);
        return cell;
    }
    if (!flight_.needs_solver(body, cell, tick)) {
        const bool has_strayed = cell == Tier::hibernated && tier_of(body[column::traits]) == Tier::active &&
                                 wander_.wanders(body);
        return has_strayed && steer_inward(body) ? Tier::active : cell;
    }
    if (waits_at_sealed_tile(body)) {
        return Tier::hibernated;
    }
    flying_.push_back(body[column::slot]);
    return Tier::active;
}

bool Tiers::waits_at_sealed_tile(EntityView body) {
    const size_t before = awaited_in_flight_.size();
    world_.paged_tiles().for_each_sealed(next_swept_bounds(world_, body), [&](ChunkCoord tile, const Box&) {
        awaited_in_flight_.push_back({tile.x, tile.z});
    });
    if (awaited_in_flight_.size() == before) {
        return false;
    }
    waiting_.push_back(body[column::slot]);
    return true;
}

// Where no background lies between them, a wanderer walks straight from an active cell into a hibernated one.
bool Tiers::steer_inward(EntityRow wanderer) {
    int32_t& along_x = wanderer[column::drive_x];
    int32_t& along_z = wanderer[column::drive_z];
    // The wanderer may turn outward once more before it is back.
    const int64_t range =
        metres(1) + 3 * int64_t{lpl_per_tick(std::abs(along_x) + std::abs(along_z), world_.tick_length())};
    constexpr std::pair<int32_t, int32_t> ways[] = {{1, 0}, {-1, 0}, {0, 1},  {0, -1},
                                                    {1, 1}, {1, -1}, {-1, 1}, {-1, -1}};
    for (const auto& [x, z] : ways) {
        if (map_.at(wanderer.position() + WideVec3{x * range, 0, z * range}) != Tier::hibernated) {
            along_x = x != 0 ? x * std::abs(along_x) : along_x;
            along_z = z != 0 ? z * std::abs(along_z) : along_z;
            world_.mark_steered(world_.pool().current_worker(), wanderer[column::slot]);
            return true;
        }
    }
    return false;
}

void Tiers::prepare_for_solver(EntityRow body) {
    uint32_t& state = body[column::motion];
    if (state == (motion::asleep | motion::wants_solver)) {
        state = 0;
    } else if ((body[column::traits] & trait::driven) != 0) {
        state &= ~motion::wants_solver;
    }
    if ((state & motion::asleep) != 0) {
        return;
    }
    if (const WideVec3 place = free_place_for(world_, body); place != body.position()) {
        const WideVec3 offset = place - body.chunk->origin();
        for (int axis = 0; axis < 3; ++axis) {
            body[column::position[static_cast<size_t>(axis)]] = static_cast<int32_t>(offset[axis]);
        }
        state = 0;
    }
}

void Tiers::activate_targets() {
    constexpr size_t bodies_per_job = 64;
    const World& world = world_;
    const auto look_ahead = [&](EntityView body, Scratch<uint32_t>& targets) {
        // Asks a second ahead for the pages on the body's way.
        world.paged_tiles().request(Box{body.position(), body.position()}.swept(widen(body.velocity())));
        for_each_body_meeting(
            world, next_swept_bounds(world, body), {}, [&](EntityId id, const Box&, PackedQuat) {
                const EntityView other = world.find(id);
                const uint32_t traits = other[column::traits];
                if ((traits & (trait::driven | trait::attached)) == trait::driven &&
                    (traits & tier_traits) != 0 && layers_meet(body[column::layers], other[column::layers]) &&
                    !world.paged_tiles().any_sealed(next_swept_bounds(world, other))) {
                    targets.push_back(other[column::slot]);
                }
            });
    };
    world.pool().parallel_for((flying_.size() + bodies_per_job - 1) / bodies_per_job,
                              [&](size_t job, unsigned worker) {
                                  const size_t end = std::min(flying_.size(), (job + 1) * bodies_per_job);
                                  for (size_t index = job * bodies_per_job; index < end; ++index) {
                                      look_ahead(world.at(flying_[index]), strays_[worker].slots);
                                  }
                              });
    for (WorkerFinds& found : strays_) {
        for (const uint32_t slot : found.slots) {
            assign(world_.at(slot), Tier::active);
        }
        found.slots.clear();
    }
}

// The flush that follows moves the row, and copies its position to the other buffer.
void Tiers::assign(EntityRow entity, Tier tier) {
    LPL_ASSERT(tier == Tier::active || !is_exempt(entity[column::traits]));
    entity[column::traits] = (entity[column::traits] & ~tier_traits) | traits_for(tier);
    count(entity[column::slot], tier);
    world_.revisit(world_.pool().current_worker(), entity[column::slot]);
    flush_needed_ = true;
    if ((entity[column::traits] & trait::parent) == 0) {
        return;
    }
    const Relations& relations = world_.relations();
    for (EntityId id = relations.first_child(entity[column::id]); id != EntityId::none;
         id = relations.next_sibling(id)) {
        if (const EntityRow child = world_.at(world_.registry().slot_of(id));
            !is_exempt(child[column::traits])) {
            assign(child, tier);
        }
    }
}

void Tiers::count(uint32_t slot, Tier tier) {
    const Tier before = std::exchange(counted_as_[slot], tier);
    LPL_ASSERT(before != Tier::background || counts_.background != 0);
    LPL_ASSERT(before != Tier::hibernated || counts_.hibernated != 0);
    counts_.background += (tier == Tier::background ? 1U : 0U) - (before == Tier::background ? 1U : 0U);
    counts_.hibernated += (tier == Tier::hibernated ? 1U : 0U) - (before == Tier::hibernated ? 1U : 0U);
}

void Tiers::recount() {
    const Registry& registry = world_.registry();
    counted_as_.resize(registry.slot_bound(), Tier::active);
    changes_.slots.for_each([&](uint32_t slot) {
        count(slot, registry.in_use(slot) ? tier_of(world_.at(slot)[column::traits]) : Tier::active);
    });
    counts_.active = world_.entity_count() - counts_.background - counts_.hibernated;
}

void Tiers::save(ByteWriter& out) const {
    out.put(radii_);
    observers_.save(out);
    map_.save(out);
}

void Tiers::restore(ByteReader& in) {
    radii_ = in.get<TierRadii>();
    in.require(radii_.valid());
    observers_.restore(in);
    map_.restore(in);
}

void Tiers::restart(TierRadii radii, std::span<const Anchor> anchors) {
    radii_ = radii;
    observers_ = {};
    map_ = {};
    for (const Anchor& anchor : anchors) {
        refused_changes_ += observers_.apply({anchor.name, anchor.position}).empty() ? 0 : 1;
    }
    map_.recompute(observers_.look(world_, {}), radii_);
}

uint64_t Tiers::hash() const {
    return mix64(mix64(mix64(uint64_t{radii_.active_m} << 32 | radii_.background_m) + observers_.hash()) +
                 map_.hash());
}

size_t Tiers::memory_bytes() const {
    size_t bytes =
        total_memory_bytes(map_, background_, remapped_, waiting_, flying_) + counted_as_.capacity();
    for (const WorkerFinds& found : strays_) {
        bytes += found.slots.memory_bytes();
    }
    return bytes;
}

} // namespace lpl
