#pragma once

#include "proto/geometry/solid.h"
#include "world/world.hpp"

#include <optional>

namespace lpl {

/// Where an upright box fits among the level, the ground plane and solid fixtures. It only reads the world,
/// so it is safe from any worker, and no answer depends on the order of storage.
class FreeSpace {
public:
    enum class Fixtures : uint8_t {
        only_static,
        /// Except for those that an avatar carries, which go wherever that avatar is put.
        kinematic_too,
    };

    /// How far nearest() looks unless it is told otherwise.
    static constexpr int64_t usual_reach = metres(32);

    /// A fixture counts if it meets a body with these `layers`.
    FreeSpace(const World& world, Vec3 half_size, uint32_t layers, Fixtures fixtures = Fixtures::only_static)
        : world_(world), half_size_(half_size), layers_(layers), fixtures_(fixtures) {}

    /// Touching does not obstruct.
    [[nodiscard]] bool is_obstructed(WideVec3 centre) const;

    struct Move {
        WideVec3 end;
        bool was_stopped;
    };
    /// Takes the box from a free place along `by`, which must fit a Vec3, until something stops it.
    [[nodiscard]] Move move(WideVec3 centre, WideVec3 by) const;

    /// The place itself if it is free, or else the nearest that is. Nothing if there is none within `reach`,
    /// which may be up to 10 km, plus the box's own size.
    ///
    /// It looks along the axes and the diagonals, and counts the way up and the way along the ground apart,
    /// so that a box which has sunk into a slope comes straight up.
    [[nodiscard]] std::optional<WideVec3> nearest(WideVec3 centre, int64_t reach = usual_reach) const;

private:
    void for_each_fixture(const Box& region, FunctionRef<void(EntityView)> visit) const;
    /// Each solid comes with the box, in that solid's own coordinates.
    void for_each_overlapped(WideVec3 centre,
                             FunctionRef<void(const lpl_sweep&, const lpl_solid&)> visit) const;
    [[nodiscard]] std::optional<WideVec3> search(WideVec3 centre, int64_t reach,
                                                 FunctionRef<bool(WideVec3)> may_go_to) const;
    [[nodiscard]] bool may_duck_to(WideVec3 place, int64_t drop) const;

    const World& world_;
    Vec3 half_size_;
    uint32_t layers_;
    Fixtures fixtures_;
};

/// Whether the fixture is solid to the body, and reaches more than `depth` into it. For a small body, half
/// way to its centre is deep enough.
[[nodiscard]] bool reaches_into(EntityView fixture, EntityView body, int32_t depth);

} // namespace lpl
