// As a navigation mesh is baked, but coarsely and over one window: find where an avatar can stand in each
// column of a grid, join the neighbours between which it can walk, and take the best of the regions that this
// gives.

#include "level/import/spawn_search.hpp"

#include "core/maths/random.hpp"
#include "level/cast.hpp"
#include "level/import/surface.hpp"

#include <algorithm>
#include <numeric>

namespace lpl::import {
namespace {

constexpr int64_t window_side = metres(128);
constexpr size_t max_windows = 8;
constexpr size_t max_floors_in_column = 16;
/// With this many, no worse place and no further window is tried.
constexpr size_t enough_points = 16;
constexpr int64_t point_spacing = metres(2);
/// How far a point keeps from a drop into the void.
constexpr int64_t void_margin = metres(3);
/// Counts of the triangles near a place. With `some_detail` the place is not bare, and more than
/// `full_detail` add nothing to its score.
constexpr uint32_t some_detail = 5;
constexpr uint32_t full_detail = 32;
constexpr int64_t avatar_height = 2 * int64_t{standard_avatar_half_size.y.raw};
constexpr int64_t step_height = (0.4_fx).raw;
// The squares of the tangents of 50 and 30 degrees.
constexpr double walkable_slope_squared = 1.42;
constexpr double gentle_slope_squared = 0.34;

/// The middles of the windows to try, best first. A town has more triangles than the plain around it.
std::vector<WideVec3> window_centres(const Level& level) {
    constexpr size_t max_candidates = 4096;
    constexpr int range = 2;
    const WideVec3 sum = level.bounds().min + level.bounds().max;
    struct Candidate {
        int64_t negated_detail;
        int64_t off_centre;
        WideVec3 centre;
    };
    std::vector<Candidate> candidates;
    const std::span<const lpl_tile* const> tiles = level.tiles();
    for (size_t index = 0; index < tiles.size(); ++index) {
        const lpl_tile& tile = *tiles[index];
        // Of a wide, plain level a sample will do.
        if (tile.depth == 0 && mix64(index) % tiles.size() >= max_candidates) {
            continue;
        }
        int64_t detail = 0;
        for (int z = -range; z <= range; ++z) {
            for (int x = -range; x <= range; ++x) {
                if (const lpl_tile* near = level.find_tile(tile.x + x, tile.z + z)) {
                    // The root keeps one statue from outweighing a street.
                    detail += int64_t{lpl_isqrt(near->triangle_count) + near->patch_count} *
                              (range + 1 - std::abs(x)) * (range + 1 - std::abs(z));
                }
            }
        }
        const WideVec3 centre = origin_of(tile) + WideVec3{LPL_TILE_SIDE / 2, 0, LPL_TILE_SIDE / 2};
        candidates.push_back(
            {-detail, std::abs(2 * centre.x - sum.x) + std::abs(2 * centre.z - sum.z), centre});
    }
    std::ranges::sort(candidates, {}, [](const Candidate& candidate) {
        return std::tuple(candidate.negated_detail, candidate.off_centre, candidate.centre.z,
                          candidate.centre.x);
    });
    std::vector<WideVec3> centres;
    for (const Candidate& candidate : candidates) {
        if (centres.size() < max_windows && std::ranges::none_of(centres, [&](WideVec3 other) {
                return within(other, candidate.centre, window_side - 1);
            })) {
            centres.push_back(candidate.centre);
        }
    }
    return centres;
}

// One square of the level, cut into a grid of columns and searched for places to stand.
class Window {
public:
    Window(const Level& level, std::optional<Fixed32> ground, WideVec3 centre)
        : level_(level), ground_(ground) {
        // With a ground plane, there is also room around the level.
        const Box bounds = level.bounds().grown(ground ? metres(8) : 0);
        WideVec3 size;
        for (const int axis : {axis_x, axis_z}) {
            size[axis] = std::min(window_side, bounds.max[axis] - bounds.min[axis]);
            corner_[axis] =
                std::clamp(centre[axis] - size[axis] / 2, bounds.min[axis], bounds.max[axis] - size[axis]);
        }
        cell_ = std::max(size.x, size.z) <= metres(96) ? metres(1) / 2 : metres(1);
        columns_ = size.x / cell_;
        rows_ = size.z / cell_;
        cells_.resize(static_cast<size_t>(columns_ * rows_));
    }

    /// A box is given to each cell from which an avatar could touch it on the way to the next.
    void add_box(const Box& box) {
        const Box near = Box{box.min - corner_, box.max - corner_}.grown(standard_avatar_half_size.x.raw);
        for (int64_t z = std::max<int64_t>(near.min.z, 0) / cell_; z < rows_ && z * cell_ < near.max.z; ++z) {
            for (int64_t x = std::max<int64_t>(near.min.x, 0) / cell_; x < columns_ && x * cell_ < near.max.x;
                 ++x) {
                cell_at(x, z)->boxes.push_back(&box);
            }
        }
    }

    std::vector<WideVec3> search() {
        for (int64_t z = 0; z < rows_; ++z) {
            for (int64_t x = 0; x < columns_; ++x) {
                find_floors(x, z);
            }
        }
        regions_.resize(floors_.size());
        std::iota(regions_.begin(), regions_.end(), 0U);
        for (uint32_t index = 0; index < floors_.size(); ++index) {
            link(index, cell_at(floors_[index].x + 1, floors_[index].z));
            link(index, cell_at(floors_[index].x, floors_[index].z + 1));
        }
        return floors_.empty() ? std::vector<WideVec3>() : choose(best_region());
    }

private:
    struct Cell {
        std::vector<const Box*> boxes;
        uint32_t first_floor = 0;
        uint32_t end_floor = 0;
        int64_t lowest_surface = INT64_MAX;
    };

    /// A place where an avatar can stand.
    struct Floor {
        int64_t x;
        int64_t z;
        WideVec3 feet;
        bool gentle;
        /// The floor is a triangle's back, or lies under one: the outside of a hull, or the inside of a hill
        /// or a wall.
        bool on_back;
        bool under_back;
        bool under_ceiling;
        /// From 0 to `full_detail`.
        uint32_t detail;
        int links = 0;
    };

    /// Null outside the window.
    Cell* cell_at(int64_t x, int64_t z) {
        return x < 0 || z < 0 || x >= columns_ || z >= rows_ ? nullptr
                                                             : &cells_[static_cast<size_t>(z * columns_ + x)];
    }

    void find_floors(int64_t x, int64_t z) {
        Cell& cell = *cell_at(x, z);
        const WideVec3 middle = corner_ + WideVec3{x * cell_ + cell_ / 2, 0, z * cell_ + cell_ / 2};
        crossings_.clear();
        // Off the lattice, so as to miss the edges that triangles share.
        find_crossings(level_, middle + WideVec3{1, 0, 3}, crossings_);
        if (ground_) {
            std::erase_if(crossings_,
                          [&](const Crossing& crossing) { return crossing.height < ground_->raw; });
            crossings_.push_back({ground_->raw, 0, true});
        }
        for (const Box* box : cell.boxes) {
            const WideVec3 top{middle.x, box->max.y, middle.z};
            if (box->meets({top, top}) && (!ground_ || top.y > ground_->raw)) {
                crossings_.push_back({box->max.y, 0, true});
                crossings_.push_back({box->min.y, 0, false});
            }
        }
        // From the top. Of two at one height, the first is the one that is stood on.
        std::ranges::sort(crossings_, {}, [](const Crossing& crossing) {
            return std::tuple(-crossing.height, !crossing.faces_up, crossing.slope_squared);
        });
        cell.first_floor = static_cast<uint32_t>(floors_.size());
        const Crossing* above = nullptr;
        for (const Crossing& crossing : crossings_) {
            if ((above == nullptr || above->height - crossing.height >= avatar_height) &&
                crossing.slope_squared <= walkable_slope_squared &&
                floors_.size() - cell.first_floor < max_floors_in_column) {
                if (const auto feet = stand({middle.x, crossing.height, middle.z}, cell)) {
                    floors_.push_back({x, z, *feet, crossing.slope_squared <= gentle_slope_squared,
                                       !crossing.faces_up, above != nullptr && above->faces_up,
                                       above != nullptr && !above->faces_up, detail_near(*feet)});
                }
            }
            above = &crossing;
            cell.lowest_surface = crossing.height;
        }
        cell.end_floor = static_cast<uint32_t>(floors_.size());
    }

    /// A designer spends triangles where players go, and few on a roof or on the plain around a town.
    [[nodiscard]] uint32_t detail_near(WideVec3 feet) const {
        constexpr int64_t range = metres(2);
        return count_triangles(
            level_, {feet - WideVec3{range, step_height, range}, feet + WideVec3{range, 2 * range, range}},
            full_detail);
    }

    /// A box rests on its edge on a slope or on stairs, and so is higher than the surface under its middle.
    [[nodiscard]] std::optional<WideVec3> stand(WideVec3 surface, const Cell& cell) const {
        constexpr Vec3 sole{standard_avatar_half_size.x, 0.0625_fx, standard_avatar_half_size.z};
        constexpr int64_t lift = (0.6_fx).raw;
        const WideVec3 start = surface + WideVec3{0, lift + sole.y.raw, 0};
        const WideVec3 feet =
            surface + WideVec3{0, lift - clearance_below(level_, start, sole, lift).value_or(lift), 0};
        const WideVec3 centre = feet + WideVec3{0, avatar_height / 2, 0};
        const Box room = Box::around(centre, standard_avatar_half_size).grown(-1);
        const bool is_free =
            level_space.meets({room.min, room.min}) && level_space.meets({room.max, room.max}) &&
            !overlaps_level(level_, centre, standard_avatar_half_size) &&
            std::ranges::none_of(cell.boxes, [&](const Box* box) { return box->meets(room); });
        return is_free ? std::optional(feet) : std::nullopt;
    }

    [[nodiscard]] bool can_walk(WideVec3 from, WideVec3 to, const Cell& here, const Cell& there) const {
        if (5 * std::abs(to.y - from.y) > 6 * cell_) {
            return false;
        }
        constexpr Vec3 above_step{
            standard_avatar_half_size.x, {(avatar_height - step_height) / 2}, standard_avatar_half_size.z};
        const WideVec3 start{from.x, std::max(from.y, to.y) + step_height + above_step.y.raw, from.z};
        const WideVec3 way{to.x - from.x, 0, to.z - from.z};
        const auto blocks = [swept = Box::around(start, above_step).swept(way).grown(-1)](const Box* box) {
            return box->meets(swept);
        };
        return std::ranges::none_of(here.boxes, blocks) && std::ranges::none_of(there.boxes, blocks) &&
               !cast_level(level_, start, above_step, {{lpl_saturate(way.x)}, {}, {lpl_saturate(way.z)}});
    }

    void link(uint32_t index, const Cell* neighbour) {
        if (neighbour == nullptr) {
            return;
        }
        Floor& floor = floors_[index];
        for (uint32_t other = neighbour->first_floor; other < neighbour->end_floor; ++other) {
            if (can_walk(floor.feet, floors_[other].feet, *cell_at(floor.x, floor.z), *neighbour)) {
                ++floor.links;
                ++floors_[other].links;
                const uint32_t joined = region_of(index);
                regions_[region_of(other)] = joined;
            }
        }
    }

    /// Union-find, with path halving.
    uint32_t region_of(uint32_t floor) {
        while (regions_[floor] != floor) {
            floor = regions_[floor] = regions_[regions_[floor]];
        }
        return floor;
    }

    bool is_near_void(const Floor& floor) {
        const int64_t range = void_margin / cell_;
        for (int64_t z = floor.z - range; z <= floor.z + range; ++z) {
            for (int64_t x = floor.x - range; x <= floor.x + range; ++x) {
                // A column whose lowest surface is far overhead has nothing to land on either.
                const Cell* cell = cell_at(x, z);
                if (!ground_ && (cell == nullptr || cell->lowest_surface > floor.feet.y + 2 * void_margin)) {
                    return true;
                }
            }
        }
        return false;
    }

    uint32_t best_region() {
        std::vector<int64_t> scores(floors_.size());
        for (uint32_t index = 0; index < floors_.size(); ++index) {
            const Floor& floor = floors_[index];
            scores[region_of(index)] += int64_t{floor.on_back ? 1 : 16} *
                                        (floor.under_back      ? 1
                                         : floor.under_ceiling ? 8
                                                               : 4) *
                                        (floor.links < 4 ? 1 : 2) * (1 + floor.detail);
        }
        return static_cast<uint32_t>(std::ranges::max_element(scores) - scores.begin());
    }

    /// A bit for each of the place's faults, with the worst fault highest.
    int faults_of(const Floor& floor) {
        int faults = 0;
        for (const bool fault : {floor.on_back, floor.links < 4, is_near_void(floor), floor.under_back,
                                 !floor.gentle, floor.detail < some_detail}) {
            faults = 2 * faults + (fault ? 1 : 0);
        }
        return faults;
    }

    /// The best places of the region, spread over it.
    std::vector<WideVec3> choose(uint32_t region) {
        struct Ranked {
            int faults;
            uint64_t lot;
            WideVec3 feet;
        };
        std::vector<Ranked> ranked;
        for (uint32_t index = 0; index < floors_.size(); ++index) {
            if (const Floor& floor = floors_[index]; region_of(index) == region) {
                ranked.push_back({faults_of(floor), mix64(index), floor.feet});
            }
        }
        std::ranges::sort(ranked, {}, [](const Ranked& place) { return std::pair(place.faults, place.lot); });
        std::vector<WideVec3> points;
        int faults = 0;
        for (const Ranked& place : ranked) {
            if (points.size() == max_found_spawn_points ||
                (place.faults != faults && points.size() >= enough_points)) {
                break;
            }
            faults = place.faults;
            if (std::ranges::none_of(
                    points, [&](WideVec3 other) { return within(other, place.feet, point_spacing - 1); })) {
                points.push_back(place.feet);
            }
        }
        return points;
    }

    const Level& level_;
    std::optional<Fixed32> ground_;
    WideVec3 corner_;
    int64_t cell_;
    int64_t columns_;
    int64_t rows_;
    std::vector<Cell> cells_;
    std::vector<Floor> floors_;
    /// By floor: another of its region, or itself if it stands for the region.
    std::vector<uint32_t> regions_;
    std::vector<Crossing> crossings_;
};

} // namespace

std::vector<WideVec3> find_spawn_points(const Level& level, std::optional<Fixed32> ground,
                                        std::span<const Box> boxes) {
    std::vector<WideVec3> best;
    for (const WideVec3& centre : window_centres(level)) {
        Window window(level, ground, centre);
        for (const Box& box : boxes) {
            window.add_box(box);
        }
        if (std::vector<WideVec3> points = window.search(); points.size() > best.size()) {
            best = std::move(points);
        }
        if (best.size() >= enough_points) {
            break;
        }
    }
    return best;
}

} // namespace lpl::import
