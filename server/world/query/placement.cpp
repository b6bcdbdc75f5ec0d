#include "world/query/placement.hpp"

#include "world/query/free_space.hpp"

namespace lpl {

bool is_obstructed(const World& world, WideVec3 centre, Vec3 half_size, uint32_t layers) {
    return FreeSpace(world, half_size, layers).is_obstructed(centre);
}

std::optional<WideVec3> find_free_place(const World& world, WideVec3 centre, Vec3 half_size,
                                        uint32_t layers) {
    return FreeSpace(world, half_size, layers).nearest(centre);
}

} // namespace lpl
