#include "replication/interest/row_search.hpp"

#include "core/maths/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "replication/interest/row_search.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lpl::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

size_t scan_near(const Chunk& chunk, WideVec3 local, float radius_m, uint32_t* rows,
                 float* distances_squared) {
    constexpr hn::CappedTag<int32_t, Chunk::row_granule> tag;
    constexpr hn::RebindToFloat<decltype(tag)> float_tag;
    constexpr auto lanes = static_cast<uint32_t>(hn::MaxLanes(tag));
    const auto gap_squared = [&](size_t axis, uint32_t first) HWY_ATTR {
        const auto centre = hn::Load(tag, chunk[column::position[axis]] + first);
        const auto point = hn::Set(tag, static_cast<int32_t>(local[static_cast<int>(axis)]));
        const auto gap = hn::Abs(centre - point) - hn::Load(tag, chunk[column::half_size[axis]] + first);
        const auto length = hn::ConvertTo(float_tag, hn::Max(gap, hn::Zero(tag)));
        return length * length;
    };
    const auto to_metres = hn::Set(float_tag, 0x1p-32F);
    const auto limit = hn::Set(float_tag, radius_m * radius_m);
    const uint32_t end = chunk.size();
    size_t count = 0;
    for (uint32_t first = 0; first < end; first += lanes) {
        const auto squared =
            (gap_squared(axis_x, first) + gap_squared(axis_y, first) + gap_squared(axis_z, first)) *
            to_metres;
        const auto is_near = hn::And(squared <= limit, hn::FirstN(float_tag, std::min(lanes, end - first)));
        hn::StoreU(hn::Compress(squared, is_near), float_tag, distances_squared + count);
        hn::StoreU(hn::Compress(hn::Iota(tag, static_cast<int32_t>(first)), hn::RebindMask(tag, is_near)),
                   tag, reinterpret_cast<int32_t*>(rows + count));
        count += hn::CountTrue(float_tag, is_near);
    }
    return count;
}

} // namespace
} // namespace lpl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lpl {
namespace {

HWY_EXPORT(scan_near);

} // namespace

void find_rows_near(const Chunk& chunk, WideVec3 point, float radius_m, RowsInRange& out) {
    const size_t room = chunk.size() + Chunk::row_granule;
    const size_t count = HWY_DYNAMIC_DISPATCH(scan_near)(
        chunk, point - chunk.origin(), radius_m, out.rows.resize(room), out.distances_squared.resize(room));
    out.rows.resize(count);
    out.distances_squared.resize(count);
}

} // namespace lpl
#endif
