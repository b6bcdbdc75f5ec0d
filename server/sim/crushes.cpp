#include "sim/crushes.hpp"

#include "world/query/free_space.hpp"

namespace lpl {
namespace {

// Well over what the solver leaves between bodies that only push each other.
constexpr int32_t crushing_depth = (0.1_fx).raw;
constexpr size_t crush_checks_per_job = 256;

} // namespace

EntityId Crushes::crusher_of(const World& world, EntityView avatar) {
    EntityId found = EntityId::none;
    // Physics has not had the chance to move any other avatar: it is attached, or waits for a page.
    if (!avatar || avatar.row >= avatar.chunk->end(Partition::active)) {
        return found;
    }
    world.resting().for_each_near(RestingIndex::Kind::other, avatar.box(), [&](uint32_t slot) {
        const EntityView other = world.at(slot);
        if ((other[column::traits] & trait::kinematic) == 0 || !reaches_into(other, avatar, crushing_depth)) {
            return;
        }
        const EntityId id = other[column::id];
        // As in FreeSpace, which would leave the avatar where it is, to be crushed again in every tick.
        const bool is_carried =
            (world.find(world.relations().root_of(id))[column::traits] & trait::character) != 0;
        if (!is_carried && (found == EntityId::none || id < found)) {
            found = id;
        }
    });
    return found;
}

void Crushes::find(const World& world, std::span<const Players::Player> players) {
    crushed_.clear();
    if (world.platforms().empty()) {
        return;
    }
    crushed_.resize(players.size());
    world.pool().parallel_for(
        (players.size() + crush_checks_per_job - 1) / crush_checks_per_job, [&](size_t job, unsigned) {
            const size_t end = std::min(players.size(), (job + 1) * crush_checks_per_job);
            for (size_t index = job * crush_checks_per_job; index < end; ++index) {
                const EntityId id = players[index].avatar;
                crushed_[index] = {id,
                                   world.is_ghost(id) ? EntityId::none : crusher_of(world, world.find(id))};
            }
        });
    const auto spared = std::ranges::remove(crushed_, EntityId::none, &Crush::by);
    crushed_.resize(crushed_.size() - spared.size());
    std::ranges::sort(crushed_, {}, &Crush::avatar);
    count_ += crushed_.size();
}

} // namespace lpl
