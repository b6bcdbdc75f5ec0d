#include "sim/tiers/placement.hpp"

#include "level/cast.hpp"
#include "physics/stages/step_params.hpp"
#include "world/query/placement.hpp"

#include <cstdlib>
#include <optional>

namespace lpl {
namespace {

constexpr size_t max_probes = 32;
constexpr int max_lifts = 32;
constexpr size_t faces = 6;

// Past the middle of the largest static box, and small enough for an offset from a chunk's origin.
constexpr int64_t max_distance = metres(16'000);

// Of the upright static boxes that the body would be inside at `centre`, the one that reaches highest.
std::optional<Box> blocker(const World& world, EntityView body, WideVec3 centre) {
    // A body that rests on a box, or leans on it, is not inside it.
    const Box inner = Box::around(centre, body.half_size()).grown(-skin);
    std::optional<Box> found;
    EntityId found_id = EntityId::none;
    world.resting().for_each_near(inner, [&](uint32_t slot) {
        const EntityView other = world.at(slot);
        if ((other[column::traits] & (trait::fixed | trait::trigger)) != trait::fixed || other.is_rotated() ||
            !layers_meet(body[column::layers], other[column::layers])) {
            return;
        }
        const Box box = other.box();
        if (box.meets(inner) &&
            (!found || std::pair(box.max.y, other[column::id]) > std::pair(found->max.y, found_id))) {
            found = box;
            found_id = other[column::id];
        }
    });
    return found;
}

int64_t distance(WideVec3 a, WideVec3 b) {
    return std::abs(a.x - b.x) + std::abs(a.y - b.y) + std::abs(a.z - b.z);
}

// Whether the place is in the world, near enough, and reached without passing through the level.
bool may_go_to(const World& world, EntityView body, WideVec3 centre) {
    const WideVec3 way = centre - body.position();
    return centre.y - body.half_size().y.raw >= world.level().floor() && position_fault(centre).empty() &&
           distance(centre, body.position()) <= max_distance &&
           !cast_level(
               world.level(), body.position(), {},
               {{static_cast<int32_t>(way.x)}, {static_cast<int32_t>(way.y)}, {static_cast<int32_t>(way.z)}});
}

// Nearest first. Each place that is blocked offers the places just outside its blocker's faces.
std::optional<WideVec3> search_around(const World& world, EntityView body) {
    const WideVec3 start = body.position();
    const WideVec3 half_size = widen(body.half_size());
    std::array<WideVec3, 1 + faces * max_probes> places{start};
    const std::span all(places);
    size_t count = 1;
    for (size_t probe = 0; probe < std::min(count, max_probes); ++probe) {
        const auto untried = all.first(count).subspan(probe);
        std::swap(untried.front(), *std::ranges::min_element(
                                       untried, {}, [&](WideVec3 place) { return distance(place, start); }));
        const std::optional<Box> box = blocker(world, body, places[probe]);
        if (!box) {
            return places[probe];
        }
        for (const int axis : {axis_x, axis_z, axis_y}) {
            for (const int64_t outside :
                 {box->min[axis] - half_size[axis], box->max[axis] + half_size[axis]}) {
                WideVec3 place = places[probe];
                place[axis] = outside;
                const auto known = all.first(count);
                if (may_go_to(world, body, place) && std::ranges::find(known, place) == known.end()) {
                    places[count++] = place;
                }
            }
        }
    }
    return std::nullopt;
}

// The way out of a thicket of boxes that is too wide for the search.
std::optional<WideVec3> search_upward(const World& world, EntityView body) {
    WideVec3 place = body.position();
    for (int lift = 0; lift <= max_lifts && may_go_to(world, body, place); ++lift) {
        const std::optional<Box> box = blocker(world, body, place);
        if (!box) {
            return place;
        }
        place.y = box->max.y + body.half_size().y.raw;
    }
    return std::nullopt;
}

WideVec3 clear_of_upright_boxes(const World& world, EntityView body) {
    if (!blocker(world, body, body.position())) {
        return body.position();
    }
    return search_around(world, body)
        .or_else([&] { return search_upward(world, body); })
        .value_or(body.position());
}

} // namespace

WideVec3 free_place_for(const World& world, EntityView body) {
    const WideVec3 place = clear_of_upright_boxes(world, body);
    const Vec3 inner = body.half_size() - Vec3{{skin}, {skin}, {skin}};
    return is_obstructed(world, place, inner, body[column::layers])
               ? find_free_place(world, place, body.half_size(), body[column::layers]).value_or(place)
               : place;
}

} // namespace lpl
