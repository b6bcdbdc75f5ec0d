// The queries that collect bodies: box, sphere and nearest.

#include "world/query_search.hpp"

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

template <class Visit>
void for_each_body_within(const World& world, WideVec3 centre, int64_t radius, const QueryFilter& filter,
                          Visit visit) {
    if (!in_query_space(centre)) {
        return;
    }
    for_each_body_meeting(
        world, Box{centre, centre}.grown(radius), filter, [&](EntityId id, const Box& body) {
            // No gap is wider than the radius, which is under 2^31, so three squares fit.
            const uint64_t distance_squared = length_squared(body.nearest_to(centre) - centre);
            if (distance_squared <= static_cast<uint64_t>(radius * radius)) {
                visit(Neighbour{distance_squared, id});
            }
        });
}

} // namespace

std::span<EntityId> query_box(const World& world, const Box& box, std::span<EntityId> buffer,
                              const QueryFilter& filter) {
    Lowest found(buffer);
    for_each_body_meeting(world, box, filter, [&](EntityId id, const Box&) { found.add(id); });
    return found.sorted();
}

std::span<EntityId> query_sphere(const World& world, WideVec3 centre, Fixed32 radius,
                                 std::span<EntityId> buffer, const QueryFilter& filter) {
    Lowest found(buffer);
    for_each_body_within(world, centre, radius.raw, filter, [&](Neighbour body) { found.add(body.id); });
    return found.sorted();
}

std::span<Neighbour> query_nearest(const World& world, WideVec3 centre, Fixed32 reach,
                                   std::span<Neighbour> buffer, const QueryFilter& filter) {
    // Once a sphere fills the buffer, nothing outside it can be nearer. Each covers four times the ground
    // of the one before, so all the earlier ones together cost less than the last.
    for (int64_t radius = metres(4);; radius *= 2) {
        Lowest found(buffer);
        for_each_body_within(world, centre, std::min<int64_t>(radius, reach.raw), filter,
                             [&](Neighbour body) { found.add(body); });
        const std::span<Neighbour> nearest = found.sorted();
        if (nearest.size() == buffer.size() || radius >= reach.raw) {
            return nearest;
        }
    }
}

} // namespace lpl
