#include "physics/cpu/pair_search.hpp"

#include "core/simd.hpp"
#include "world/traits.hpp"

#include <bit>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "physics/cpu/pair_search.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lpl::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<int32_t, 16>;
using Ints = hn::Vec<Tag>;
constexpr Tag tag;
constexpr size_t lanes = hn::MaxLanes(tag);

HWY_INLINE uint32_t mask_bits(hn::Mask<Tag> mask) {
    uint8_t bytes[8] = {};
    hn::StoreMaskBits(tag, mask, bytes);
    return bytes[0] | uint32_t{bytes[1]} << 8;
}

HWY_INLINE void take_pair(const PairSearch::Entries& entries, size_t first, size_t second,
                          const PairSearch::Filter& filter, PairList& pairs) {
    const uint32_t tagged_a = entries.indices[first];
    const uint32_t tagged_b = entries.indices[second];
    // Two boxes that both come from an earlier strip have met there.
    if ((tagged_a & tagged_b & PairSearch::continued) != 0) {
        return;
    }
    const uint32_t a = tagged_a & ~PairSearch::continued;
    const uint32_t b = tagged_b & ~PairSearch::continued;
    if (std::max(a, b) >= filter.own_count) {
        const uint32_t own = std::min(a, b);
        if (own >= filter.own_count || !filter.accepts_foreign(own, std::max(a, b))) {
            return;
        }
    }
    if (layers_meet(filter.layers[a], filter.layers[b])) {
        pairs.add(a, b);
    }
}

} // namespace

/// Chooses the grid, fills `spans` and returns (bins in a strip, bins in all).
std::pair<uint32_t, uint32_t> bin_boxes(const BoxColumns& boxes, int32_t* spans, int32_t* further_strips) {
    const size_t count = boxes.size();
    const int32_t* const min_x = boxes.min(axis_x);
    const int32_t* const max_x = boxes.max(axis_x);
    const int32_t* const min_z = boxes.min(axis_z);
    const int32_t* const max_z = boxes.max(axis_z);

    const hn::RebindToFloat<Tag> floats;
    Ints left = hn::Set(tag, INT32_MAX);
    Ints near = left;
    Ints right = hn::Set(tag, INT32_MIN);
    Ints far = right;
    auto depths = hn::Zero(floats);
    for (size_t done = 0; done < count; done += lanes) {
        const size_t index = std::min(done, count - lanes);
        left = hn::Min(left, hn::LoadU(tag, min_x + index));
        right = hn::Max(right, hn::LoadU(tag, max_x + index));
        near = hn::Min(near, hn::LoadU(tag, min_z + index));
        far = hn::Max(far, hn::LoadU(tag, max_z + index));
        depths += hn::ConvertTo(floats, hn::LoadU(tag, max_z + index) - hn::LoadU(tag, min_z + index));
    }
    left = hn::MinOfLanes(tag, left);
    near = hn::MinOfLanes(tag, near);
    const auto width = static_cast<uint32_t>(hn::GetLane(hn::MaxOfLanes(tag, right) - left));
    const auto depth = static_cast<uint32_t>(hn::GetLane(hn::MaxOfLanes(tag, far) - near));

    // The grid changes only how fast the pairs are found, so a float may help to choose it. Strips some
    // boxes deep keep the share that is listed twice low.
    const auto mean_depth =
        static_cast<uint32_t>(hn::GetLane(hn::SumOfLanes(floats, depths)) / static_cast<float>(count));
    const auto most_bins = static_cast<uint32_t>(std::min<size_t>(2 * count, 16384));
    int strip_shift = std::min(static_cast<int>(std::bit_width(mean_depth)) + 2, 30);
    while ((depth >> strip_shift) >= most_bins / 8) {
        ++strip_shift;
    }
    const uint32_t strips = (depth >> strip_shift) + 1;
    const int bin_shift = static_cast<int>(std::bit_width(width / (most_bins / strips)));
    const uint32_t strip_bins = (width >> bin_shift) + 1;

    for (size_t index = 0; index < count; index += lanes) {
        const Ints strip = hn::ShiftRightSame(hn::Load(tag, min_z + index) - near, strip_shift);
        const Ints last_strip = hn::ShiftRightSame(hn::Load(tag, max_z + index) - near, strip_shift);
        const Ints base = strip * hn::Set(tag, static_cast<int32_t>(strip_bins));
        const Ints bin = base + hn::ShiftRightSame(hn::Load(tag, min_x + index) - left, bin_shift);
        const Ints last_bin = base + hn::ShiftRightSame(hn::Load(tag, max_x + index) - left, bin_shift);
        hn::StoreU(hn::ShiftLeft<16>(bin) | last_bin, tag, spans + index);
        hn::StoreU(last_strip - strip, tag, further_strips + index);
    }
    return {strip_bins, strips * strip_bins};
}

void sweep(const PairSearch::Entries& entries, const PairSearch::Filter& filter, PairList& pairs) {
    const size_t count = entries.boxes.size();
    const int32_t* const bins = entries.bins;
    const int32_t* const min_x = entries.boxes.min(axis_x);
    const int32_t* const max_x = entries.boxes.max(axis_x);
    const int32_t* const min_y = entries.boxes.min(axis_y);
    const int32_t* const max_y = entries.boxes.max(axis_y);
    const int32_t* const min_z = entries.boxes.min(axis_z);
    const int32_t* const max_z = entries.boxes.max(axis_z);

    for (size_t first = 0; first < count; first += lanes) {
        // Entries from this key on start past the box's end. The padding's limit is 0, which none is under.
        const Ints limit = hn::IfThenElseZero(
            hn::FirstN(tag, count - first), hn::ShiftLeft<16>(hn::Load(tag, bins + first) + hn::Set(tag, 1)));
        const Ints left = hn::Load(tag, min_x + first);
        const Ints right = hn::Load(tag, max_x + first);
        const Ints bottom = hn::Load(tag, min_y + first);
        const Ints top = hn::Load(tag, max_y + first);
        const Ints near = hn::Load(tag, min_z + first);
        const Ints far = hn::Load(tag, max_z + first);
        for (size_t second = first + 1;; ++second) {
            const auto in_range = hn::LoadU(tag, bins + second) < limit;
            if (hn::AllFalse(tag, in_range)) {
                break;
            }
            // Negative in a lane where the boxes are apart on any axis.
            Ints apart = hn::Or3(right - hn::LoadU(tag, min_x + second),
                                 hn::LoadU(tag, max_x + second) - left, top - hn::LoadU(tag, min_y + second));
            apart |= hn::Or3(hn::LoadU(tag, max_y + second) - bottom, far - hn::LoadU(tag, min_z + second),
                             hn::LoadU(tag, max_z + second) - near);
            if (HWY_UNLIKELY(pairs.any_dropped())) {
                apart |= hn::LoadU(tag, entries.muted + first) & hn::LoadU(tag, entries.muted + second);
            }
            for (uint32_t hits = mask_bits(hn::AndNot(apart < hn::Zero(tag), in_range)); hits != 0;
                 hits &= hits - 1) {
                const auto lane = static_cast<size_t>(std::countr_zero(hits));
                take_pair(entries, first + lane, second + lane, filter, pairs);
                if (HWY_UNLIKELY(pairs.any_dropped())) {
                    for (const size_t entry : {first + lane, second + lane}) {
                        entries.muted[entry] =
                            pairs.has_lost_pair(entries.indices[entry] & ~PairSearch::continued) ? -1 : 0;
                    }
                }
            }
        }
    }
}

} // namespace lpl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lpl {

HWY_EXPORT(bin_boxes);
HWY_EXPORT(sweep);

namespace {

// Up to this many boxes are compared each with each, which is quicker than sorting them.
constexpr size_t few_boxes = 40;

} // namespace

void PairSearch::sort(const BoxColumns& boxes) {
    const size_t count = boxes.size();
    int32_t* const spans = spans_.resize(2 * (count + BoxColumns::padding));
    int32_t* const further_strips = spans + count + BoxColumns::padding;
    const auto [strip_bins, bin_count] = HWY_DYNAMIC_DISPATCH(bin_boxes)(boxes, spans, further_strips);

    uint32_t* const starts = bin_starts_.assign(bin_count, 0);
    for (size_t box = 0; box < count; ++box) {
        uint32_t bin = static_cast<uint32_t>(spans[box]) >> 16;
        ++starts[bin];
        for (int32_t strip = 0; strip < further_strips[box]; ++strip) {
            ++starts[bin += strip_bins];
        }
    }
    uint32_t entry_count = 0;
    for (uint32_t bin = 0; bin < bin_count; ++bin) {
        entry_count += std::exchange(starts[bin], entry_count);
    }

    int32_t* const bins = entry_bins_.resize(entry_count + BoxColumns::padding);
    uint32_t* const indices = entry_boxes_.resize(entry_count);
    for (uint32_t box = 0; box < count; ++box) {
        int32_t span = spans[box];
        for (int32_t strip = 0; strip <= further_strips[box]; ++strip) {
            const uint32_t entry = starts[span >> 16]++;
            bins[entry] = span;
            indices[entry] = box | (strip == 0 ? 0 : continued);
            span += static_cast<int32_t>(strip_bins * 0x10001);
        }
    }

    sorted_.reset(entry_count);
    for (int axis = 0; axis < 3; ++axis) {
        const int32_t* const mins = boxes.min(axis);
        const int32_t* const maxes = boxes.max(axis);
        int32_t* const sorted_mins = sorted_.min(axis);
        int32_t* const sorted_maxes = sorted_.max(axis);
        for (uint32_t entry = 0; entry < entry_count; ++entry) {
            const uint32_t box = indices[entry] & ~continued;
            sorted_mins[entry] = mins[box];
            sorted_maxes[entry] = maxes[box];
        }
    }
}

void PairSearch::find(const BoxColumns& boxes, const Filter& filter, PairList& pairs) {
    pairs.reset(boxes.size());
    const bool few = boxes.size() <= few_boxes;
    if (few) {
        entry_bins_.assign(boxes.size() + BoxColumns::padding, 0);
        entry_boxes_.resize(boxes.size());
        std::iota(entry_boxes_.begin(), entry_boxes_.end(), 0U);
    } else {
        sort(boxes);
    }
    const size_t count = entry_boxes_.size();
    std::fill_n(entry_bins_.data() + count, BoxColumns::padding, INT32_MAX);
    muted_.assign(count + BoxColumns::padding, 0);
    HWY_DYNAMIC_DISPATCH(sweep)(
        {few ? boxes : sorted_, entry_bins_.data(), entry_boxes_.data(), muted_.data()}, filter, pairs);
}

} // namespace lpl
#endif
