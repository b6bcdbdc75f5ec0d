// The queries that look for the first thing in the way: ray and sweep.

#include "world/query_stand_ins.hpp"

#include <algorithm>
#include <cstdlib>

namespace lpl {
namespace {

// A long way is searched in legs of this length, so that an early hit saves the rest.
constexpr int64_t leg_length = metres(16);

constexpr int no_face = -1;

// A share of the way, kept as a quotient so that ties are exact. Both parts are from 0 to 2^31, and so
// their products fit.
struct Fraction {
    int64_t part = 0;
    int64_t whole = 1;

    friend std::strong_ordering operator<=>(Fraction a, Fraction b) {
        return a.part * b.whole <=> b.part * a.whole;
    }

    /// Rounds toward zero, so what stops here stops short of the body and never in it.
    [[nodiscard]] int64_t of(int64_t length) const { return length * part / whole; }
};

struct Impact {
    Fraction when;
    int face_axis = no_face;
    EntityId entity = EntityId::none;
};

struct Cast {
    WideVec3 from;
    WideVec3 half_size;
    WideVec3 by;

    [[nodiscard]] std::optional<Impact> against(EntityId id, const Box& body) const;
    [[nodiscard]] std::optional<Impact> against_ground() const;
    [[nodiscard]] Box leg(Fraction start, Fraction end) const;
    [[nodiscard]] Hit describe(const Impact& impact) const;

    [[nodiscard]] WideVec3 at(Fraction share) const {
        return from + WideVec3{share.of(by.x), share.of(by.y), share.of(by.z)};
    }
};

// The slab test, against the body grown by the box that is cast.
std::optional<Impact> Cast::against(EntityId id, const Box& body) const {
    const bool grazing_hits = half_size == WideVec3{};
    Impact impact{.when = {}, .entity = id};
    std::optional<Fraction> leaves;
    for (int axis = 0; axis < 3; ++axis) {
        const int64_t low = body.min[axis] - half_size[axis] - from[axis];
        const int64_t high = body.max[axis] + half_size[axis] - from[axis];
        const int64_t way = std::abs(by[axis]);
        if (way == 0) {
            if (grazing_hits ? low > 0 || high < 0 : low >= 0 || high <= 0) {
                return std::nullopt;
            }
            continue;
        }
        const int64_t near = by[axis] > 0 ? low : -high;
        const int64_t far = by[axis] > 0 ? high : -low;
        if (near > way || far <= 0) {
            return std::nullopt;
        }
        if (near >= 0 && (impact.face_axis == no_face || Fraction{near, way} > impact.when)) {
            impact.when = {near, way};
            impact.face_axis = axis;
        }
        if (far <= way && (!leaves || Fraction{far, way} < *leaves)) {
            leaves = {far, way};
        }
    }
    if (leaves && (grazing_hits ? *leaves < impact.when : *leaves <= impact.when)) {
        return std::nullopt;
    }
    return impact;
}

std::optional<Impact> Cast::against_ground() const {
    const int64_t height = from.y - half_size.y;
    if (height < 0) {
        return Impact{};
    }
    if (by.y < 0 && height <= -by.y) {
        return Impact{.when = {height, -by.y}, .face_axis = axis_y};
    }
    return std::nullopt;
}

Box Cast::leg(Fraction start, Fraction end) const {
    const WideVec3 centre = at(start);
    // The margin makes up for rounding.
    return Box{centre - half_size, centre + half_size}.swept(at(end) - centre).grown(1);
}

Hit Cast::describe(const Impact& impact) const {
    Hit hit;
    hit.entity = impact.entity;
    hit.fraction = {static_cast<int32_t>(impact.when.of(LPL_FIXED_ONE))};
    hit.point = at(impact.when);
    if (impact.face_axis != no_face) {
        hit.normal[impact.face_axis] = by[impact.face_axis] > 0 ? -1_fx : 1_fx;
    }
    return hit;
}

// A body comes before the ground, so that a floor laid flush with it is what gets named.
bool comes_before(const Impact& body, const Impact& other) {
    const std::strong_ordering order = body.when <=> other.when;
    return order != 0 ? order < 0 : other.entity == EntityId::none || body.entity < other.entity;
}

std::optional<Hit> first_hit(const World& world, WideVec3 from, Vec3 half_size, Vec3 by,
                             const QueryFilter& filter, const StandIns* stand_ins) {
    if (!in_query_space(from) || std::min({half_size.x, half_size.y, half_size.z}) < 0_fx) {
        return std::nullopt;
    }
    const Cast cast{from, widen(half_size), widen(by)};
    std::optional<Impact> first = filter.ground ? cast.against_ground() : std::nullopt;
    const auto leads = [&](const std::optional<Impact>& impact) {
        return impact && (!first || comes_before(*impact, *first));
    };

    // Legs shorter than the box would mostly search the same place again.
    const int64_t stride = std::max({leg_length, cast.half_size.x, cast.half_size.z});
    const int64_t legs = std::max(std::abs(cast.by.x), std::abs(cast.by.z)) / stride + 1;
    for (int64_t leg = 0; leg < legs; ++leg) {
        const Fraction end = first ? std::min(first->when, Fraction{leg + 1, legs}) : Fraction{leg + 1, legs};
        const Box region = cast.leg({leg, legs}, end);
        for_each_body_meeting(world, region, filter, [&](EntityId id, const Box& body) {
            const std::optional<Impact> impact = cast.against(id, body);
            if (leads(impact) && (stand_ins == nullptr || !stand_ins->hides(id))) {
                first = impact;
            }
        });
        if (stand_ins != nullptr) {
            stand_ins->for_each_near(region, [&](EntityId id, const Box& body) {
                if (const std::optional<Impact> impact = cast.against(id, body); leads(impact)) {
                    first = impact;
                }
            });
        }
        // A hit past this leg does not end the search: the next leg may hold an earlier one.
        if (first && first->when <= end) {
            break;
        }
    }
    return first ? std::optional(cast.describe(*first)) : std::nullopt;
}

} // namespace

std::optional<Hit> query_ray(const World& world, WideVec3 from, Vec3 by, const QueryFilter& filter) {
    return first_hit(world, from, {}, by, filter, nullptr);
}

std::optional<Hit> query_ray(const World& world, WideVec3 from, Vec3 by, const QueryFilter& filter,
                             const StandIns& stand_ins) {
    return first_hit(world, from, {}, by, filter, &stand_ins);
}

std::optional<Hit> query_sweep(const World& world, WideVec3 from, Vec3 half_size, Vec3 by,
                               const QueryFilter& filter) {
    return first_hit(world, from, half_size, by, filter, nullptr);
}

} // namespace lpl
