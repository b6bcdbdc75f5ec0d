#include "replication/own_movement.hpp"

#include "sim/simulation.hpp"
#include "world/movement.hpp"

namespace lpl {
namespace {

static_assert(uint32_t{LPL_TRAIT_VOLUME} == trait::volume && uint32_t{LPL_TRAIT_LIQUID} == trait::liquid);

/// The platforms that a body is most likely to meet: its ride, and then the nearest.
class NearestPlatforms {
public:
    struct Entry {
        int64_t gap;
        EntityId id;
        uint32_t slot;
        uint32_t handle;
    };

    [[nodiscard]] std::span<const Entry> all() const { return {entries_.data(), count_}; }

    void offer(const View& view, Entry entry) {
        size_t place = 0;
        while (place < count_ &&
               std::pair(entries_[place].gap, entries_[place].id) < std::pair(entry.gap, entry.id)) {
            ++place;
        }
        if (place == entries_.size() || (place < count_ && entries_[place].id == entry.id)) {
            return;
        }
        entry.handle = view.handle_of(entry.slot);
        if (entry.handle == no_index) {
            return;
        }
        count_ = std::min(count_ + 1, entries_.size());
        for (size_t index = count_ - 1; index > place; --index) {
            entries_[index] = entries_[index - 1];
        }
        entries_[place] = entry;
    }

private:
    std::array<Entry, LPL_MAX_PLATFORMS> entries_{};
    size_t count_ = 0;
};

int64_t gap_between(const Box& a, const Box& b) {
    int64_t gap = 0;
    for (int axis = 0; axis < 3; ++axis) {
        gap = std::max({gap, a.min[axis] - b.max[axis], b.min[axis] - a.max[axis]});
    }
    return gap;
}

void list_platforms(const Simulation& simulation, const View& view, EntityView body, int32_t top_speed,
                    EntityId ride, lpl_own_movement& movement) {
    constexpr int64_t furthest = metres(32);
    constexpr int64_t furthest_target = metres(2);
    const World& world = simulation.world();
    const Vec3 velocity = body.velocity();
    const int32_t speed =
        std::max({top_speed, std::abs(velocity.x.raw), std::abs(velocity.y.raw), std::abs(velocity.z.raw)});
    const Box box = body.box();
    const Box region =
        box.grown(std::min<int64_t>((Fixed32{speed} * prediction_horizon_seconds).raw, furthest));
    NearestPlatforms nearest;
    world.platforms().for_each_near(region, [&](uint32_t slot) {
        const EntityView platform = world.at(slot);
        if (platform_reach(platform, world.tick_length()).meets(region) &&
            meets_fixture(world, body, platform)) {
            const EntityId id = platform[column::id];
            const int64_t gap = id == ride ? -1 : gap_between(box, platform.bounds());
            // A client draws what is listed ahead of its view, and a shot at that would be rewound to miss.
            if ((platform[column::traits] & trait::rewindable) == 0 || gap <= furthest_target) {
                nearest.offer(view, {gap, id, slot, no_index});
            }
        }
    });
    for (const NearestPlatforms::Entry& entry : nearest.all()) {
        const EntityView platform = world.at(entry.slot);
        lpl_platform_state& state = movement.platforms[movement.platform_count++];
        for (int axis = 0; axis < 3; ++axis) {
            state.offset[axis] = static_cast<int32_t>(platform.position()[axis] - body.position()[axis]);
            state.velocity[axis] = platform.velocity()[axis].raw;
        }
        state.handle = static_cast<uint16_t>(entry.handle);
        state.route = simulation.state().platforms.plan_of(world, platform, simulation.tick());
        movement.rides = movement.rides || entry.id == ride;
    }
}

} // namespace

void describe_own_movement(const Simulation& simulation, const View& view, EntityView body,
                           lpl_exact_state& steered, lpl_own_movement& movement) {
    const AvatarSettings& usual = simulation.settings().avatar;
    // A sleeper wakes as soon as it is controlled.
    movement.is_held =
        body.row >= body.chunk->end(Partition::active) && (body[column::motion] & motion::asleep) == 0;
    const Vec3 half_size = body.half_size();
    lpl_character_rules rules = usual.rules;
    lpl_character_state state{};
    if (body.chunk->has(ColumnGroup::movement) || half_size != usual.half_size) {
        const lpl_usual_avatar told = usual.as_told();
        const int32_t size[3] = {half_size.x.raw, half_size.y.raw, half_size.z.raw};
        rules = movement_rules_of(body, usual.rules);
        state = movement_state_of(body);
        lpl_own_movement_pack(&movement, &told, &rules, size, &state);
    }
    if (!simulation.world().platforms().empty() && !movement.is_held) {
        list_platforms(simulation, view, body, lpl_top_speed(&rules), EntityId{state.ride}, movement);
    }
    // To a client, a ride that is hidden from it is some body that holds it up.
    steered.on_body = steered.on_body || (state.ride != 0 && !movement.rides);
}

} // namespace lpl
