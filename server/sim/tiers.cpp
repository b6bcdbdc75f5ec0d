#include "sim/tiers.hpp"

#include "sim/scene_edit.hpp"
#include "sim/tier_placement.hpp"

namespace lpl {
namespace {

// An avatar is then always in an active cell, with no rule of its own.
static_assert(metres(TierRadii::least_m) >= 2 * TierObservers::max_drift);

constexpr uint32_t tier_traits = trait::background | trait::hibernated;

constexpr uint32_t traits_for(Tier tier) {
    return tier == Tier::hibernated ? trait::hibernated : tier == Tier::background ? trait::background : 0;
}

// These are active wherever they are, and whatever they are attached to.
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
                                             std::span<const Anchor> anchors) {
    if (const Result<> checked = check(settings, world.settings().tick_rate_hz); !checked) {
        return std::unexpected(checked.error());
    }
    std::unique_ptr<Tiers> tiers(new Tiers(world, settings));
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

Tiers::Tiers(World& world, const TierSettings& settings)
    : world_(world), changes_(world.track_changes()), radii_(settings.radii),
      background_(world.settings().tick_rate_hz / settings.background_rate_hz),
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
    changes_.slots.for_each([&](uint32_t slot) { review(slot); });
    for (WorkerFinds& found : strays_) {
        for (const uint32_t slot : found.slots) {
            review(slot);
        }
        found.slots.clear();
    }
    if (std::exchange(flush_needed_, false)) {
        world_.flush(tick);
    }
    changes_.clear();
    counts_.active = world_.entity_count() - counts_.background - counts_.hibernated;
}

void Tiers::review(uint32_t slot) {
    const Registry& registry = world_.registry();
    if (!registry.in_use(slot)) {
        count(slot, Tier::active);
        return;
    }
    const EntityRow entity = world_.at(slot);
    const uint32_t traits = entity[column::traits];
    Tier tier = due_tier(entity);
    if (tier == tier_of(traits)) {
        // The slot may have been another body's when it was last counted.
        count(slot, tier);
        return;
    }
    if (tier == Tier::active && (traits & trait::attached) == 0 &&
        (entity[column::motion] & motion::asleep) == 0) {
        if (const WideVec3 place = free_place_for(world_, entity); place != entity.position()) {
            const WideVec3 offset = place - entity.chunk->origin();
            for (int axis = 0; axis < 3; ++axis) {
                entity[column::position[static_cast<size_t>(axis)]] = static_cast<int32_t>(offset[axis]);
            }
            entity[column::motion] = 0;
            tier = map_.at(place);
        }
    }
    assign(entity, tier);
}

Tier Tiers::due_tier(EntityView entity) const {
    while (!is_exempt(entity[column::traits])) {
        if ((entity[column::traits] & trait::attached) == 0) {
            return map_.at(entity.position());
        }
        entity = world_.find(world_.relations().attachment_of(entity[column::id])->parent);
    }
    return Tier::active;
}

// The flush that follows moves the row, and copies its position to the other buffer.
void Tiers::assign(EntityRow entity, Tier tier) {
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
    size_t bytes = total_memory_bytes(map_, background_, remapped_) + counted_as_.capacity();
    for (const WorkerFinds& found : strays_) {
        bytes += found.slots.memory_bytes();
    }
    return bytes;
}

} // namespace lpl
