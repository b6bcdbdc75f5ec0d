// Where players appear.

#include "scene/file/site.hpp"

#include "level/cast.hpp"
#include "level/import/spawn_search.hpp"

#include <algorithm>

namespace lpl::scene_file {
namespace {

/// The most places on each axis of a spawn area that follows the surface.
constexpr int64_t max_places_across = 16;

BodyDef avatar_at(WideVec3 feet, Vec3 half_size) {
    BodyDef body;
    body.half_size = half_size;
    body.position = feet + WideVec3{0, half_size.y.raw, 0};
    return body;
}

/// The inside of all that an avatar can fill as it appears.
Box room_for(const SpawnArea& area, Vec3 avatar) {
    return Box::around(area.centre + WideVec3{0, avatar.y.raw, 0},
                       avatar + Vec3{area.half_width, {}, area.half_depth})
        .grown(-1);
}

/// The middles of the cells of a grid over the area, which are at least a metre wide.
std::vector<WideVec3> places_in(const SpawnArea& area) {
    const auto across = [](Fixed32 half) {
        return std::clamp<int64_t>(2 * int64_t{half.raw} / metres(1), 1, max_places_across);
    };
    const int64_t columns = across(area.half_width);
    const int64_t rows = across(area.half_depth);
    std::vector<WideVec3> places;
    for (int64_t row = 0; row < rows; ++row) {
        for (int64_t column = 0; column < columns; ++column) {
            places.push_back(area.centre +
                             WideVec3{area.half_width.raw * (2 * column + 1 - columns) / columns, 0,
                                      area.half_depth.raw * (2 * row + 1 - rows) / rows});
        }
    }
    return places;
}

// Fits each [[spawn]] to the surface, and refuses one in which a player could appear inside something.
class SpawnPlacer {
public:
    SpawnPlacer(Vec3 avatar, Site& site, Scene& scene, Faults& faults)
        : avatar_(avatar), site_(site), scene_(scene), faults_(faults) {}

    void add(Spawn spawn) {
        if (spawn.on_surface && site_.level().empty() && site_.ground()) {
            spawn.area.centre.y = site_.ground()->raw;
            add_flat(spawn);
        } else if (spawn.on_surface || (!site_.level().empty() && !is_clear_of_level(spawn.area))) {
            follow_surface(spawn);
        } else {
            add_flat(spawn);
        }
    }

    /// For a scene with no level and no spawn area.
    void add_origin() {
        const std::optional<int64_t> top = site_.on_top(avatar_at({}, avatar_));
        add_flat({.area = {{0, top ? *top - avatar_.y.raw : 0, 0}, {}, {}}});
    }

private:
    /// Whether an avatar is out of the level everywhere in it, and has something to land on.
    [[nodiscard]] bool is_clear_of_level(const SpawnArea& area) const {
        return !overlaps_level(site_.level(), area.centre + WideVec3{0, avatar_.y.raw, 0},
                               avatar_ + Vec3{area.half_width, {}, area.half_depth}) &&
               std::ranges::all_of(places_in(area), [&](WideVec3 feet) {
                   const BodyDef avatar = avatar_at(feet, avatar_);
                   return site_.dug_out(avatar) == avatar.position.y && site_.landing(avatar);
               });
    }

    /// The area becomes the places in it at which an avatar can stand.
    void follow_surface(const Spawn& spawn) {
        std::optional<Box> rooms;
        for (const WideVec3& feet : places_in(spawn.area)) {
            const BodyDef avatar = avatar_at(feet, avatar_);
            const std::optional<int64_t> height =
                spawn.on_surface ? site_.on_top(avatar) : site_.stood(avatar);
            const SpawnArea place{{feet.x, height.value_or(0) - avatar_.y.raw, feet.z}, {}, {}};
            const Box room = room_for(place, avatar_);
            if (height && is_in_world(room) && site_.obstacle_in(room, layers_, false) == nullptr) {
                scene_.spawn_areas.push_back(place);
                rooms = rooms ? rooms->joined(room) : room;
            }
        }
        if (rooms) {
            site_.add({*rooms, layers_, nullptr});
        } else {
            faults_.add(spawn.line,
                        "this [[spawn]] has no place where a player can stand, clear of the level and "
                        "the static boxes (move it, or remove it to have places found)");
        }
    }

    void add_flat(const Spawn& spawn) {
        SpawnArea area = spawn.area;
        const Site::Obstacle* wall = site_.obstacle_in(room_for(area, avatar_), layers_, false);
        // An avatar must start on a floor, not in it, however slightly.
        while (wall != nullptr && wall->box.max.y <= spawn.area.centre.y + flush_margin) {
            area.centre.y = wall->box.max.y;
            wall = site_.obstacle_in(room_for(area, avatar_), layers_, false);
        }
        const Box room = room_for(area, avatar_);
        if ((site_.ground() && area.centre.y < site_.ground()->raw) || !is_in_world(room)) {
            faults_.add(std::max(spawn.line, 1U),
                        "this [[spawn]] reaches under the ground or out of the world (move it)");
        } else if (wall == nullptr) {
            site_.add({room, layers_, nullptr});
        } else if (spawn.line == 0) {
            faults_.add(
                wall->entry->line,
                "players appear at the origin, which is inside this [[{}]] (add a [[spawn]] elsewhere)",
                wall->entry->table);
        } else {
            faults_.add(
                spawn.line,
                "a player could appear inside the [[{}]] of line {} (move or shrink this [[spawn]], or "
                "raise its base to the top at {:.4f})",
                wall->entry->table, wall->entry->line, to_double(wall->box.max.y));
        }
        scene_.spawn_areas.push_back(area);
    }

    static bool is_in_world(const Box& room) {
        return position_fault(room.min).empty() && position_fault(room.max).empty();
    }

    Vec3 avatar_;
    Site& site_;
    Scene& scene_;
    Faults& faults_;
    uint32_t layers_ = layers_of(BodyDef{});
};

/// The markers at which a player can appear. A marker that is a little way into the floor is put on it.
std::vector<WideVec3> usable_markers(const Site& site, Faults& faults) {
    constexpr Vec3 avatar = import::standard_avatar_half_size;
    std::vector<WideVec3> points;
    std::vector<WideVec3> unusable;
    for (const WideVec3& marker : site.level().layout().spawn_points) {
        BodyDef body = avatar_at(marker, avatar);
        body.position.y = site.dug_out(body);
        const WideVec3 feet{marker.x, body.position.y - avatar.y.raw, marker.z};
        const bool usable = feet.y - marker.y <= 2 * int64_t{avatar.y.raw} &&
                            position_fault(body.position).empty() && site.landing(body) &&
                            site.obstacle_in(room_for({feet, {}, {}}, avatar).grown(-flush_margin),
                                             layers_of(body), false) == nullptr;
        usable ? points.push_back(feet) : unusable.push_back(marker);
    }
    if (!unusable.empty()) {
        const WideVec3 first = unusable.front();
        faults.hint(
            fmt::format("spawn points that are inside something or over nothing are left out: {}, such as "
                        "the one at [{:.2f}, {:.2f}, {:.2f}] (move them)",
                        unusable.size(), to_double(first.x), to_double(first.y), to_double(first.z)));
    }
    return points;
}

std::vector<WideVec3> searched_points(const Site& site, Faults& faults) {
    std::vector<Box> walls;
    for (const Site::Obstacle& obstacle : site.obstacles()) {
        if (layers_meet(layers_of(BodyDef{}), obstacle.layers)) {
            walls.push_back(obstacle.box);
            // A turned box does not fill its bounds, so nobody is to stand on those.
            walls.back().max.y = obstacle.turned != nullptr ? limits::top : obstacle.box.max.y;
        }
    }
    std::vector<WideVec3> points = import::find_spawn_points(site.level(), site.ground(), walls);
    if (points.empty()) {
        faults.hint(
            "no place was found where a player can stand, so players appear above the level (check that y "
            "is up and the unit is the metre, or add a [[spawn]])");
        const Box bounds = *import::count_level(site.level()).bounds;
        points.push_back({(bounds.min.x + bounds.max.x) / 2,
                          std::min(bounds.max.y, int64_t{limits::top} - metres(2)),
                          (bounds.min.z + bounds.max.z) / 2});
    }
    return points;
}

} // namespace

std::vector<WideVec3> place_spawns(const Plan& plan, Vec3 avatar_half_size, Site& site, Scene& scene,
                                   Faults& faults) {
    std::vector<WideVec3> points = usable_markers(site, faults);
    SpawnPlacer placer(avatar_half_size, site, scene, faults);
    for (const Spawn& spawn : plan.spawns) {
        placer.add(spawn);
    }
    if (plan.has_spawn_tables) {
        return points;
    }
    if (points.empty() && site.level().empty()) {
        placer.add_origin();
    } else if (points.empty()) {
        points = searched_points(site, faults);
    }
    for (const WideVec3& feet : points) {
        site.add({room_for({feet, {}, {}}, avatar_half_size), layers_of(BodyDef{}), nullptr});
    }
    return points;
}

} // namespace lpl::scene_file
