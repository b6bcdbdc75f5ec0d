#pragma once

#include "world/query/search.hpp"

namespace lpl {

/// Boxes that a ray meets in place of some of the world's bodies. Lag compensation uses them to show a ray
/// where bodies were.
struct ProxyBoxes {
    /// Whether a body is left out where it really is.
    FunctionRef<bool(EntityId)> hides;
    /// Visits at least the proxies that meet a region, in any order and any number of times. The ray's filter
    /// is not applied to them.
    FunctionRef<void(const Box&, BodyVisitor)> for_each_near;
};

/// Bodies and proxies are ranked together, before any rounding, so ties go as in any other ray.
[[nodiscard]] std::optional<Hit> query_ray(const World& world, WideVec3 from, Vec3 by,
                                           const QueryFilter& filter, const ProxyBoxes& proxies);

} // namespace lpl
