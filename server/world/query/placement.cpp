#include "world/query/placement.hpp"

#include "world/query/free_space.hpp"

namespace lpl {
namespace {

template <class Visit>
void for_each_static_box(const World& world, const Box& region, uint32_t layers, Visit visit) {
    world.resting().for_each_near(region, [&](uint32_t slot) {
        const EntityView other = world.at(slot);
        if ((other[column::traits] & (trait::fixed | trait::trigger)) == trait::fixed &&
            layers_meet(layers, other[column::layers]) && other.bounds().meets(region)) {
            visit(other);
        }
    });
}

} // namespace

bool is_obstructed(const World& world, WideVec3 centre, Vec3 half_size, uint32_t layers) {
    return FreeSpace(world, half_size, layers).is_obstructed(centre);
}

std::optional<WideVec3> find_free_place(const World& world, WideVec3 centre, Vec3 half_size,
                                        uint32_t layers) {
    return FreeSpace(world, half_size, layers).nearest(centre);
}

} // namespace lpl
