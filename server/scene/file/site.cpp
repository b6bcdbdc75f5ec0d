#include "scene/file/site.hpp"

#include "core/maths/box_solid.hpp"
#include "level/cast.hpp"
#include "level/import/surface.hpp"

#include <algorithm>

namespace lpl::scene_file {

Box bounds_of(const BodyDef& body) {
    if ((body.traits & trait::fixture) == 0 || !body.rotation.turns()) {
        return Box::around(body.position, body.half_size);
    }
    const lpl_solid solid = box_solid(body.half_size, body.rotation);
    return Box::around(body.position, {{solid.max[axis_x]}, {solid.max[axis_y]}, {solid.max[axis_z]}});
}

bool Site::Obstacle::meets(const Box& other) const {
    if (turned == nullptr || !box.meets(other)) {
        return box.meets(other);
    }
    // Only the part within its bounds can meet it, and that is small enough for the test.
    const WideVec3 min = box.nearest_to(other.min) - turned->position;
    const WideVec3 max = box.nearest_to(other.max) - turned->position;
    lpl_sweep part{};
    for (int axis = 0; axis < 3; ++axis) {
        part.from[axis] = (min[axis] + max[axis]) / 2;
        part.half_size[axis] = static_cast<int32_t>((max[axis] - min[axis]) / 2 + 1);
    }
    const lpl_solid solid = box_solid(turned->half_size, turned->rotation);
    return lpl_overlaps_solid(&part, &solid);
}

void Site::add(const Obstacle& obstacle) {
    index_.insert(static_cast<uint32_t>(obstacles_.size()), obstacle.box);
    obstacles_.push_back(obstacle);
    if (obstacle.entry != nullptr) {
        lowest_top_ = std::min(lowest_top_, obstacle.box.max.y);
        highest_top_ = std::max(highest_top_, obstacle.box.max.y);
    }
}

const Site::Obstacle* Site::obstacle_in(const Box& box, uint32_t layers, bool spawns_too) const {
    uint32_t earliest = no_index;
    index_.for_each_near(box, [&](uint32_t near) {
        const Obstacle& other = obstacles_[near];
        if ((other.entry != nullptr || spawns_too) && layers_meet(layers, other.layers) && other.meets(box)) {
            earliest = std::min(earliest, near);
        }
    });
    return earliest == no_index ? nullptr : &obstacles_[earliest];
}

std::optional<int64_t> Site::landing_on_level(const BodyDef& body) const {
    const auto clearance = import::clearance_below(level_, body.position, body.half_size);
    return clearance ? std::optional(body.position.y - *clearance) : std::nullopt;
}

std::optional<int64_t> Site::landing_on_fixture(const BodyDef& body) const {
    Box column = Box::around(body.position, body.half_size).grown(-flush_margin);
    column.max.y = column.min.y;
    column.min.y = limits::bottom;
    std::optional<int64_t> height;
    const auto consider = [&](const Box& box) {
        if (box.meets(column) && box.max.y <= column.max.y) {
            height = std::max(height, std::optional(box.max.y + body.half_size.y.raw));
        }
    };
    std::ranges::for_each(platforms_, consider);
    if (lowest_top_ <= column.max.y) {
        Box searched = column;
        searched.min.y = lowest_top_;
        searched.max.y = std::min(column.max.y, highest_top_);
        index_.for_each_near(searched, [&](uint32_t near) {
            if (const Obstacle& wall = obstacles_[near];
                wall.entry != nullptr && layers_meet(layers_of(body), wall.layers) && wall.meets(column)) {
                consider(wall.box);
            }
        });
    }
    return height;
}

std::optional<int64_t> Site::landing_on_ground(const BodyDef& body) const {
    return ground_ ? std::optional(int64_t{ground_->raw} + body.half_size.y.raw) : std::nullopt;
}

std::optional<int64_t> Site::landing(const BodyDef& body) const {
    return std::max({landing_on_level(body), landing_on_fixture(body), landing_on_ground(body)});
}

std::optional<int64_t> Site::on_top(BodyDef body) const {
    body.position.y = level_.bounds().max.y + body.half_size.y.raw + metres(1);
    if (const auto height = std::max(landing_on_level(body), landing_on_ground(body))) {
        return height;
    }
    body.position.y = int64_t{limits::top} + body.half_size.y.raw;
    return landing_on_fixture(body);
}

int64_t Site::dug_out(BodyDef body) const {
    body.position.y = std::max(body.position.y, landing_on_ground(body).value_or(body.position.y));
    if (level_.empty()) {
        return body.position.y;
    }
    // A ground plane is a floor under a roof, but not under a hill.
    if ((body.traits & trait::weightless) == 0 &&
        (!ground_ || import::has_terrain_at(level_, body.position)) && !landing_on_level(body) &&
        !landing_on_fixture(body)) {
        if (const auto clearance = import::clearance_above(level_, body.position, body.half_size)) {
            body.position.y += *clearance + 2 * import::landing_gap;
        }
    }
    return body.position.y + import::rise_to_clear(level_, body.position, body.half_size);
}

std::optional<int64_t> Site::stood(BodyDef body) const {
    const BodyDef given = body;
    body.position.y = dug_out(given);
    // Out of a floor or a slope it rises by little more than its own size. Any further is up a wall.
    const Vec3 half = body.half_size;
    if (body.position.y - given.position.y >
            2 * int64_t{half.y.raw} + 3 * int64_t{std::max(half.x, half.z).raw} &&
        overlaps_level(level_, given.position, half)) {
        return std::nullopt;
    }
    return landing(body);
}

} // namespace lpl::scene_file
