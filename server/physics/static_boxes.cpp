#include "physics/static_boxes.hpp"

#include <algorithm>

namespace lpl {
namespace {

// What copying costs, counted in searches of the resting index.
constexpr int64_t searches_for_a_copy = 64;
constexpr int64_t searches_for_a_box = 2;

} // namespace

Box StaticBoxes::region() const {
    return {origin_ + WideVec3{-border, INT32_MIN, -border},
            origin_ + WideVec3{side_ + border, INT32_MAX, side_ + border}};
}

bool StaticBoxes::is_outdated(const World& world) const {
    const RestingIndex& resting = world.resting();
    if (resting.static_changes() - changes_seen_ > RestingIndex::logged_changes) {
        return true;
    }
    for (uint64_t change = changes_seen_; change < resting.static_changes(); ++change) {
        const uint32_t slot = resting.changed_static(change);
        if (std::ranges::binary_search(slots_, slot) ||
            (resting.is_static(slot) && world.at(slot).box().meets(region()))) {
            return true;
        }
    }
    return false;
}

bool StaticBoxes::update(const World& world, const Chunk& chunk) {
    if (side_ == 0 || origin_ != chunk.origin()) {
        origin_ = chunk.origin();
        side_ = 1 << world.chunk_shift();
        cell_shift_ = std::max(world.chunk_shift() - grid_bits, LPL_FIXED_BITS + 1);
        usable_ = false;
        credit_ = -searches_for_a_copy;
    }
    usable_ = usable_ && !is_outdated(world);
    changes_seen_ = world.resting().static_changes();
    if (!usable_ && (credit_ += chunk.end(Partition::active)) >= 0) {
        copy_boxes(world);
        usable_ = fill_grid();
        // Paying for this copy first bounds what boxes that keep changing, or are too many, can cost.
        credit_ = -searches_for_a_copy - searches_for_a_box * std::ssize(slots_) * (usable_ ? 1 : 64);
    }
    return usable_;
}

void StaticBoxes::copy_boxes(const World& world) {
    slots_.clear();
    world.resting().for_each_near(RestingIndex::Kind::upright_static, region(), [&](uint32_t slot) {
        if (world.at(slot).box().meets(region())) {
            slots_.push_back(slot);
        }
    });
    std::ranges::sort(slots_);
    slots_.erase(std::ranges::unique(slots_).begin(), slots_.end());

    bounds_.clear();
    obstacles_.clear();
    wide_count_ = 0;
    const Box kept = region().grown(1);
    for (const uint32_t slot : slots_) {
        const EntityView entity = world.at(slot);
        Obstacle& obstacle = obstacles_.emplace_back();
        obstacle.traits = entity[column::traits];
        obstacle.id = entity[column::id];
        const Box box =
            place_obstacle(obstacle, entity.position(), entity.half_size(), [] { return Vec3{}; }, 0);
        const WideVec3 min = kept.nearest_to(box.min) - origin_;
        const WideVec3 max = kept.nearest_to(box.max) - origin_;
        Bounds& bounds = bounds_.emplace_back();
        for (int axis = 0; axis < 3; ++axis) {
            bounds.min[axis] = static_cast<int32_t>(min[axis]);
            bounds.max[axis] = static_cast<int32_t>(max[axis]);
        }
        bounds.layers = entity[column::layers];
        bounds.plain = (obstacle.traits & (trait::trigger | trait::reports)) == 0 ? 1 : 0;
        if (wide_count_ < most_wide && (max.x - min.x) * (max.z - min.z) >= int64_t{side_} * side_ / 8) {
            std::swap(bounds, bounds_[wide_count_]);
            std::swap(obstacle, obstacles_[wide_count_++]);
        }
    }
    bounds_.push_back({{2 * side_, 0, 2 * side_}, {-side_, 0, -side_}, 0, 0});
}

// False if the boxes are too many for its indices.
bool StaticBoxes::fill_grid() {
    cells_.clear();
    lists_.clear();
    const auto box_count = static_cast<uint32_t>(obstacles_.size());
    if (box_count == wide_count_ || box_count >= listed) {
        return box_count == wide_count_;
    }
    const auto for_each_entry = [&](auto visit) {
        for (uint32_t index = wide_count_; index < box_count; ++index) {
            const Bounds& box = bounds_[index];
            for_each_cell(box.min[axis_x] - overlap, box.min[axis_z] - overlap, box.max[axis_x],
                          box.max[axis_z], [&](size_t cell) { visit(cell, static_cast<uint16_t>(index)); });
        }
    };
    std::array<uint16_t, size_t{1} << (2 * grid_bits)> counts{};
    for_each_entry([&](size_t cell, uint16_t) { ++counts[cell]; });
    cells_.resize(static_cast<size_t>(side_ >> cell_shift_) << grid_bits, static_cast<uint16_t>(box_count));
    size_t total = 0;
    for (size_t cell = 0; cell < cells_.size(); ++cell) {
        if (counts[cell] > 1) {
            cells_[cell] = static_cast<uint16_t>(listed | total);
            total += counts[cell];
        }
    }
    if (total > listed) {
        return false;
    }
    lists_.assign(total, 0);
    const auto totals = counts;
    for_each_entry([&](size_t cell, uint16_t index) {
        if (totals[cell] == 1) {
            cells_[cell] = index;
        } else {
            const bool last = counts[cell] == totals[cell];
            lists_[cells_[cell] - size_t{listed} + --counts[cell]] = last ? index : index | listed;
        }
    });
    return true;
}

void StaticBoxes::note_small_boxes(const Chunk& chunk, const BoxColumns& reaches, uint32_t* hits,
                                   int32_t* floors, Scratch<uint32_t>& rows) const {
    if (cells_.empty()) {
        return;
    }
    const uint32_t count = chunk.end(Partition::active);
    const int32_t* const min_x = reaches.min(axis_x);
    const int32_t* const max_x = reaches.max(axis_x);
    const int32_t* const min_z = reaches.min(axis_z);
    const int32_t* const max_z = reaches.max(axis_z);
    const uint16_t* const cells = cells_.data();
    const Bounds* const bounds = bounds_.data();
    const int shift = cell_shift_;
    const int32_t last_cell = (side_ >> shift) - 1;
    // Whether a row is near a box is a coin toss, so the rows that may be are first listed with no branch.
    uint32_t* const candidates = rows.resize(count);
    size_t candidate_count = 0;
    for (uint32_t row = 0; row < count; ++row) {
        const int32_t x = min_x[row] >> shift;
        const int32_t z = min_z[row] >> shift;
        const uint32_t cell = cells[(z & last_cell) << grid_bits | (x & last_cell)];
        const Bounds& box = bounds[cell >= listed ? 0 : cell];
        const int32_t apart = (max_x[row] - box.min[axis_x]) | (box.max[axis_x] - min_x[row]) |
                              (max_z[row] - box.min[axis_z]) | (box.max[axis_z] - min_z[row]);
        const int32_t unsure = x | z | (overlap - max_x[row] + min_x[row]) |
                               (overlap - max_z[row] + min_z[row]) | (last_cell - (x | z)) |
                               static_cast<int32_t>(cell << 16);
        candidates[candidate_count] = row;
        candidate_count += static_cast<uint32_t>(~apart | unsure) >> 31;
    }

    const int32_t* const heights = chunk[column::position[axis_y]];
    const int32_t* const halves = chunk[column::half_size[axis_y]];
    const uint32_t* const layers = chunk[column::layers];
    for (const uint32_t row : std::span(candidates, candidate_count)) {
        if (hits[row] == unknown) {
            continue;
        }
        const Bounds reach{{min_x[row], reaches.min(axis_y)[row], min_z[row]},
                           {max_x[row], reaches.max(axis_y)[row], max_z[row]},
                           layers[row],
                           0};
        for_each_listed(reach, [&](uint32_t index) {
            const Bounds& box = bounds[index];
            if (index == hits[row] || !meet(reach, box)) {
                return;
            }
            const bool is_floor =
                hits[row] == none && box.plain != 0 &&
                ((reach.min[axis_x] - box.min[axis_x]) | (box.max[axis_x] - reach.max[axis_x]) |
                 (reach.min[axis_z] - box.min[axis_z]) | (box.max[axis_z] - reach.max[axis_z]) |
                 (heights[row] - halves[row] - box.max[axis_y])) >= 0;
            hits[row] = is_floor ? index : several;
            floors[row] = is_floor ? box.max[axis_y] : no_floor;
        });
    }
}

size_t StaticBoxes::memory_bytes() const {
    return sizeof *this + bounds_.capacity() * sizeof(Bounds) + obstacles_.capacity() * sizeof(Obstacle) +
           slots_.capacity() * sizeof(uint32_t) + (cells_.capacity() + lists_.capacity()) * sizeof(uint16_t);
}

} // namespace lpl
