// The queries that collect bodies: box, sphere and nearest.

#include "level/cast.hpp"
#include "world/query/search.hpp"

#include <algorithm>

namespace lpl {
namespace {

// Keeps the lowest of the values that it is given, each once, in the caller's buffer.
template <class T>
class Lowest {
public:
    explicit Lowest(std::span<T> buffer) : buffer_(buffer) {}

    void add(const T& value) {
        if (size_ < buffer_.size()) {
            buffer_[size_++] = value;
            if (size_ == buffer_.size()) {
                tidy();
            }
            return;
        }
        // A full buffer is in order.
        const auto place = std::ranges::lower_bound(buffer_, value);
        if (place != buffer_.end() && *place != value) {
            std::move_backward(place, buffer_.end() - 1, buffer_.end());
            *place = value;
        }
    }

    [[nodiscard]] std::span<T> sorted() {
        if (size_ < buffer_.size()) {
            tidy();
        }
        return buffer_.first(size_);
    }

private:
    void tidy() {
        const std::span<T> used = buffer_.first(size_);
        std::sort(used.begin(), used.end());
        size_ = static_cast<size_t>(std::unique(used.begin(), used.end()) - used.begin());
    }

    std::span<T> buffer_;
    size_t size_ = 0;
};

// From the point to the nearest point of a rotated box, along the box's own axes.
WideVec3 gaps_to(WideVec3 point, const Box& box, PackedQuat rotation) {
    constexpr Fixed32 unit{1 << LPL_NORMAL_BITS};
    const lpl_solid axes = box_solid({unit, unit, unit}, rotation);
    const WideVec3 way = point - centre_of(box);
    WideVec3 gaps;
    for (int side = 0; side < 3; ++side) {
        const int32_t* const axis = axes.shape.corners[side];
        const int64_t along =
            std::abs(way.x * axis[axis_x] + way.y * axis[axis_y] + way.z * axis[axis_z]) / unit.raw;
        gaps[side] = std::clamp<int64_t>(along - half_size_of(box)[side].raw, 0, INT32_MAX);
    }
    return gaps;
}

bool meets_rotated(const Box& region, const Box& box, PackedQuat rotation) {
    const lpl_solid solid = box_solid(half_size_of(box), rotation);
    const Box bounds = Box::around(centre_of(box), {{solid.max[0]}, {solid.max[1]}, {solid.max[2]}});
    // A little wider, since touching counts, and halving an odd size loses half a unit.
    const Box cut = Box{bounds.nearest_to(region.min), bounds.nearest_to(region.max)}.grown(2);
    const lpl_sweep sweep = to_sweep(centre_of(cut) - centre_of(box), half_size_of(cut), {});
    return lpl_overlaps_solid(&sweep, &solid);
}

template <class Visit>
void for_each_body_within(const World& world, WideVec3 centre, int64_t radius, const QueryFilter& filter,
                          Visit visit) {
    if (!in_query_space(centre)) {
        return;
    }
    for_each_body_meeting(world, Box{centre, centre}.grown(radius), filter,
                          [&](EntityId id, const Box& body, PackedQuat rotation) {
                              // Each gap is under 2^31, so three squares fit.
                              const uint64_t distance_squared =
                                  length_squared(rotation.turns() ? gaps_to(centre, body, rotation)
                                                                  : body.nearest_to(centre) - centre);
                              if (distance_squared <= static_cast<uint64_t>(radius * radius)) {
                                  visit(Neighbour{distance_squared, id});
                              }
                          });
}

} // namespace

std::span<EntityId> query_box(const World& world, const Box& box, std::span<EntityId> buffer,
                              const QueryFilter& filter) {
    Lowest found(buffer);
    for_each_body_meeting(world, box, filter, [&](EntityId id, const Box& body, PackedQuat rotation) {
        if (!rotation.turns() || meets_rotated(box, body, rotation)) {
            found.add(id);
        }
    });
    return found.sorted();
}

std::span<EntityId> query_sphere(const World& world, WideVec3 centre, Fixed32 radius,
                                 std::span<EntityId> buffer, const QueryFilter& filter) {
    Lowest found(buffer);
    for_each_body_within(world, centre, radius.raw, filter, [&](Neighbour body) { found.add(body.id); });
    return found.sorted();
}

std::span<Neighbour> query_nearest(const World& world, WideVec3 centre, Fixed32 range,
                                   std::span<Neighbour> buffer, const QueryFilter& filter) {
    // Once a sphere fills the buffer, nothing outside it can be nearer. Each covers four times the ground
    // of the one before, so all the earlier ones together cost less than the last.
    for (int64_t radius = metres(4);; radius *= 2) {
        Lowest found(buffer);
        for_each_body_within(world, centre, std::min<int64_t>(radius, range.raw), filter,
                             [&](Neighbour body) { found.add(body); });
        const std::span<Neighbour> nearest = found.sorted();
        if (nearest.size() == buffer.size() || radius >= range.raw) {
            return nearest;
        }
    }
}

} // namespace lpl
