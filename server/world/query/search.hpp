#pragma once

// The search that all the queries share.

#include "core/function_ref.hpp"
#include "world/query/query.hpp"

namespace lpl {

/// No body, and no query that reaches one, has a point outside this. Sums of such points cannot overflow.
inline constexpr Box query_space = Box{}.grown(2 * limits::edge);

[[nodiscard]] constexpr bool in_query_space(WideVec3 point) {
    return query_space.meets({point, point});
}

[[nodiscard]] inline bool passes(EntityView entity, const QueryFilter& filter) {
    const uint32_t hidden = filter.triggers ? 0 : trait::trigger;
    return (entity[column::traits] & hidden) == 0 && (entity[column::layers] & filter.layers) != 0 &&
           entity[column::id] != filter.ignore;
}

/// Gets a body's id, its box without rotation, and the rotation with which it collides. Only a fixture
/// collides rotated.
using BodyVisitor = FunctionRef<void(EntityId, const Box&, PackedQuat)>;

[[nodiscard]] inline WideVec3 centre_of(const Box& box) {
    const WideVec3 sum = box.min + box.max;
    return {sum.x / 2, sum.y / 2, sum.z / 2};
}

/// The box must be a body's, so that its size fits a Fixed32.
[[nodiscard]] inline Vec3 half_size_of(const Box& box) {
    const WideVec3 half = box.max - centre_of(box);
    return {{static_cast<int32_t>(half.x)}, {static_cast<int32_t>(half.y)}, {static_cast<int32_t>(half.z)}};
}

/// Visits each body that passes the filter and whose bounds meet the box, in no defined order and on rare
/// occasions twice.
void for_each_body_meeting(const World& world, const Box& box, const QueryFilter& filter, BodyVisitor visit);

} // namespace lpl
