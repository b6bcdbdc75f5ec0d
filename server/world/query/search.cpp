#include "world/query/search.hpp"

#include "core/maths/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "world/query/search.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lpl::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Visits the rows whose small bodies meet the box. Awake bodies move in every tick, so an index of them would
// have to be built anew each time, for more than a great many scans cost. The dormant rows hold those that
// hibernate awake, which an index would charge for each change of tier.
void scan_rows(const Chunk& chunk, const Box& box, FunctionRef<void(uint32_t)> visit) {
    constexpr hn::CappedTag<int32_t, Chunk::row_granule> tag;
    constexpr auto lanes = static_cast<uint32_t>(hn::MaxLanes(tag));
    const Box local{box.min - chunk.origin(), box.max - chunk.origin()};
    const Box centres = local.grown(limits::small_half_size);
    const auto min_x = hn::Set(tag, lpl_saturate(centres.min.x));
    const auto max_x = hn::Set(tag, lpl_saturate(centres.max.x));
    const auto min_z = hn::Set(tag, lpl_saturate(centres.min.z));
    const auto max_z = hn::Set(tag, lpl_saturate(centres.max.z));
    const int32_t* const xs = chunk[column::position[axis_x]];
    const int32_t* const zs = chunk[column::position[axis_z]];
    const uint32_t end = chunk.size();

    for (uint32_t first = 0; first < end; first += lanes) {
        // Two columns rule out most rows, so the other four are seldom read.
        const auto x = hn::Load(tag, xs + first);
        const auto z = hn::Load(tag, zs + first);
        auto apart = hn::Or(hn::Or(x<min_x, x> max_x), hn::Or(z<min_z, z> max_z));
        if (hn::AllTrue(tag, apart)) [[likely]] {
            continue;
        }
        for (int axis = 0; axis < 3; ++axis) {
            const auto centre = hn::Load(tag, chunk[column::position[static_cast<size_t>(axis)]] + first);
            const auto half = hn::Load(tag, chunk[column::half_size[static_cast<size_t>(axis)]] + first);
            apart =
                hn::Or(apart, hn::Or(centre +
                                     half<hn::Set(tag, lpl_saturate(local.min[axis])), centre - half> hn::Set(
                                         tag, lpl_saturate(local.max[axis]))));
        }
        uint8_t bytes[8] = {};
        hn::StoreMaskBits(tag, hn::AndNot(apart, hn::FirstN(tag, std::min(lanes, end - first))), bytes);
        for (uint32_t bits = bytes[0] | uint32_t{bytes[1]} << 8; bits != 0; bits &= bits - 1) {
            visit(first + static_cast<uint32_t>(std::countr_zero(bits)));
        }
    }
}

} // namespace
} // namespace lpl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lpl {
namespace {

HWY_EXPORT(scan_rows);

} // namespace

void for_each_body_meeting(const World& world, const Box& box, const QueryFilter& filter, BodyVisitor visit) {
    // Cutting the box to where bodies can be loses none of them, and keeps chunk coordinates in range.
    constexpr Box inhabited = Box{}.grown(limits::edge + 2 * int64_t{limits::max_fixture_half_size});
    Box cut;
    for (int axis = 0; axis < 3; ++axis) {
        cut.min[axis] = std::max(box.min[axis], inhabited.min[axis]);
        cut.max[axis] = std::min(box.max[axis], inhabited.max[axis]);
        if (cut.min[axis] > cut.max[axis]) {
            return;
        }
    }

    world.paged_tiles().request(cut);
    world.resting().for_each_near(cut, [&](uint32_t slot) {
        const EntityView entity = world.at(slot);
        if (entity.bounds().meets(cut) && passes(entity, filter)) {
            visit(entity[column::id], entity.box(),
                  entity.is_rotated() ? entity[column::rotation] : PackedQuat{});
        }
    });
    world.for_each_chunk_under(cut.grown(limits::small_half_size), [&](const Chunk& chunk) {
        HWY_DYNAMIC_DISPATCH(scan_rows)(chunk, cut, [&](uint32_t row) {
            const EntityView entity{&chunk, row};
            if (!world.resting().contains(entity[column::slot]) && passes(entity, filter)) {
                visit(entity[column::id], entity.box(), {});
            }
        });
    });
}

} // namespace lpl
#endif
