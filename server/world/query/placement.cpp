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

lpl_scenery scenery_near(const World& world, EntityView body, int32_t margin, Scratch<lpl_solid>& boxes) {
    boxes.clear();
    for_each_static_box(world, body.box().grown(margin), body[column::layers], [&](EntityView other) {
        const WideVec3 way = other.position() - body.position();
        const int32_t offset[3] = {static_cast<int32_t>(way.x), static_cast<int32_t>(way.y),
                                   static_cast<int32_t>(way.z)};
        lpl_move_box(&(*boxes.extend(1) = other.solid()), offset);
    });
    return {&world.level().table(), world.level().floor(), boxes.data(), static_cast<uint32_t>(boxes.size())};
}

bool is_obstructed(const World& world, WideVec3 centre, Vec3 half_size, uint32_t layers) {
    return FreeSpace(world, half_size, layers).is_obstructed(centre);
}

std::optional<WideVec3> find_free_place(const World& world, WideVec3 centre, Vec3 half_size,
                                        uint32_t layers) {
    return FreeSpace(world, half_size, layers).nearest(centre);
}

} // namespace lpl
