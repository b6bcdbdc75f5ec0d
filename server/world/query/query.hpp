#pragma once

// Questions about where bodies are. Each reads the current columns and writes only the caller's buffer, so
// it is safe from any worker, allocates nothing and is never stale. No answer depends on the order of
// storage or on the chunk size. Every value of every argument is allowed. docs/queries.md has the details.

#include "world/world.hpp"

#include <optional>

namespace lpl {

/// Which bodies a query sees, of those in memory. Their tiers do not matter.
struct QueryFilter {
    /// A body counts if it is in any of these layers.
    uint16_t layers = all_layers;
    EntityId ignore = EntityId::none;
    bool triggers = false;
    /// Whether the ground plane, with all that lies under it, stops rays and sweeps.
    bool ground = false;
    /// Whether the level's triangles stop them.
    bool level = true;
};

// query_box() and query_sphere() return the front of the buffer, in rising order. If more bodies are found
// than fit, the lowest ids are kept.

/// The bodies that overlap or touch the box. An inverted box holds nothing.
[[nodiscard]] std::span<EntityId> query_box(const World& world, const Box& box, std::span<EntityId> buffer,
                                            const QueryFilter& filter = {});

/// The bodies that overlap or touch the sphere. A sphere with a negative radius holds nothing.
[[nodiscard]] std::span<EntityId> query_sphere(const World& world, WideVec3 centre, Fixed32 radius,
                                               std::span<EntityId> buffer, const QueryFilter& filter = {});

struct Neighbour {
    /// Q32.32, to the nearest point of the body: zero from inside it.
    uint64_t distance_squared = 0;
    EntityId id = EntityId::none;

    friend constexpr auto operator<=>(const Neighbour&, const Neighbour&) = default;
};

/// Fills the buffer with as many of the nearest bodies within `range` as fit, by distance and then by id,
/// and returns the part that it filled.
[[nodiscard]] std::span<Neighbour> query_nearest(const World& world, WideVec3 centre, Fixed32 range,
                                                 std::span<Neighbour> buffer, const QueryFilter& filter = {});

struct Hit {
    /// `none` for the ground, the level and a sealed tile. See PagedTiles.
    EntityId entity = EntityId::none;
    /// How much of the way was free, from 0 to 1.
    Fixed32 fraction;
    /// Where the ray, or the centre of the swept box, stops. It is exact along the normal of an upright face,
    /// and up to 60 micrometres short of a slanted one.
    WideVec3 point;
    /// The outward unit normal of the face that was hit, or zero if the cast began inside.
    Vec3 normal;

    friend constexpr bool operator==(const Hit&, const Hit&) = default;
};

/// The first body on the way from `from` to `from + by`; of several at once, the one with the lowest id. A
/// ray that grazes a body hits it, so none slips through the seam between two. A ray that starts on a face
/// and leaves it does not hit that body.
[[nodiscard]] std::optional<Hit> query_ray(const World& world, WideVec3 from, Vec3 by,
                                           const QueryFilter& filter = {});

/// As a ray, but for a box around `from`, which slides past what it only grazes. A box with a negative size
/// hits nothing, and one with no size at all is a ray.
[[nodiscard]] std::optional<Hit> query_sweep(const World& world, WideVec3 from, Vec3 half_size, Vec3 by,
                                             const QueryFilter& filter = {});

} // namespace lpl
