#include "replication/interest/row_search.hpp"

#include "core/maths/simd.hpp"

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "replication/interest/row_search.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lpl::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

size_t scan_near(const Chunk& chunk, WideVec3 local, float radius_m, RowInRange* rows) {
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
    size_t count = 0;
    // Highway's Compress copies a table to the stack in each call on AVX2, so the rows are taken from a mask.
    for (uint32_t block = 0; block < chunk.size(); block += 64) {
        const uint32_t length = std::min(chunk.size() - block, 64U);
        alignas(64) float squares[64];
        uint64_t near = 0;
        for (uint32_t first = 0; first < length; first += lanes) {
            const uint32_t row = block + first;
            const auto squared =
                (gap_squared(axis_x, row) + gap_squared(axis_y, row) + gap_squared(axis_z, row)) * to_metres;
            hn::Store(squared, float_tag, squares + first);
            uint64_t bits = 0;
            hn::StoreMaskBits(float_tag, squared <= limit, reinterpret_cast<uint8_t*>(&bits));
            near |= bits << first;
        }
        for (near &= UINT64_MAX >> (64 - length); near != 0; near &= near - 1) {
            const auto index = static_cast<uint32_t>(std::countr_zero(near));
            rows[count++] = {block + index, squares[index]};
        }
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

void find_rows_near(const Chunk& chunk, WideVec3 point, float radius_m, Scratch<RowInRange>& out) {
    const size_t first = out.size();
    RowInRange* const rows = out.extend(chunk.size());
    out.resize(first + HWY_DYNAMIC_DISPATCH(scan_near)(chunk, point - chunk.origin(), radius_m, rows));
}

} // namespace lpl
#endif
