#pragma once

// The queries by brute force, sharing no code with the real ones.

#include "world/query/query.hpp"

#include <algorithm>

namespace lpl::test {

class QueryReference {
public:
    QueryReference(const World& world, const QueryFilter& filter) : ground_(filter.ground) {
        world.for_each_chunk([&](const Chunk& chunk) {
            for (uint32_t row = 0; row < chunk.size(); ++row) {
                const uint32_t traits = chunk[column::traits][row];
                if ((filter.triggers || (traits & trait::trigger) == 0) &&
                    (chunk[column::layers][row] & filter.layers) != 0 &&
                    chunk[column::id][row] != filter.ignore) {
                    bodies_.push_back({chunk[column::id][row], chunk.box(row)});
                }
            }
        });
        std::ranges::sort(bodies_, {}, &Body::id);
    }

    [[nodiscard]] std::vector<EntityId> in_box(const Box& area) const {
        std::vector<EntityId> ids;
        for (const Body& body : bodies_) {
            if (body.box.meets(area)) {
                ids.push_back(body.id);
            }
        }
        return ids;
    }

    /// In order of id.
    [[nodiscard]] std::vector<Neighbour> in_sphere(WideVec3 centre, Fixed32 radius) const {
        std::vector<Neighbour> found;
        for (const Body& body : bodies_) {
            Huge sum = 0;
            for (int axis = 0; axis < 3; ++axis) {
                const Huge gap = std::max(
                    {int64_t{0}, body.box.min[axis] - centre[axis], centre[axis] - body.box.max[axis]});
                sum += gap * gap;
            }
            if (sum <= Huge{radius.raw} * radius.raw) {
                found.push_back({static_cast<uint64_t>(sum), body.id});
            }
        }
        return found;
    }

    /// Tries each face of each body in turn. It does not decide casts that
    /// graze a body exactly, which random ones never do.
    [[nodiscard]] std::optional<Hit> cast(WideVec3 from, Vec3 half_size, Vec3 by) const {
        const WideVec3 way = widen(by);
        std::optional<Hit> best;
        Huge best_gap = 0;
        Huge best_way = 1;
        const auto offer = [&](EntityId id, Huge gap, Huge length, Vec3 normal) {
            if (!best || gap * best_way < best_gap * length) {
                const auto part = [&](int64_t value) { return static_cast<int64_t>(value * gap / length); };
                best = {id,
                        {static_cast<int32_t>(part(metres(1)))},
                        from + WideVec3{part(way.x), part(way.y), part(way.z)},
                        normal};
                best_gap = gap;
                best_way = length;
            }
        };
        for (const Body& body : bodies_) {
            const WideVec3 low = body.box.min - widen(half_size) - from;
            const WideVec3 high = body.box.max + widen(half_size) - from;
            const auto between = [&](int axis, Huge gap, Huge length) {
                return low[axis] * length < way[axis] * gap && way[axis] * gap < high[axis] * length;
            };
            if (between(0, 0, 1) && between(1, 0, 1) && between(2, 0, 1)) {
                offer(body.id, 0, 1, {});
            }
            for (int axis = 0; axis < 3; ++axis) {
                const int64_t gap = way[axis] > 0 ? low[axis] : -high[axis];
                const int64_t length = std::abs(way[axis]);
                if (length != 0 && gap >= 0 && gap <= length && between((axis + 1) % 3, gap, length) &&
                    between((axis + 2) % 3, gap, length)) {
                    Vec3 normal;
                    normal[axis] = way[axis] > 0 ? -1_fx : 1_fx;
                    offer(body.id, gap, length, normal);
                }
            }
        }
        const int64_t height = from.y - half_size.y.raw;
        if (ground_ && height < 0) {
            offer(EntityId::none, 0, 1, {});
        } else if (ground_ && way.y < 0 && height + way.y <= 0) {
            offer(EntityId::none, height, -way.y, {0_fx, 1_fx, 0_fx});
        }
        return best;
    }

private:
    __extension__ using Huge = __int128;

    struct Body {
        EntityId id;
        Box box;
    };

    std::vector<Body> bodies_;
    bool ground_;
};

} // namespace lpl::test
