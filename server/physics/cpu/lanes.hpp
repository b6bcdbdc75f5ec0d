// Highway includes its users once for each instruction set, and this header with them.
#if defined(LPL_PHYSICS_CPU_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef LPL_PHYSICS_CPU_LANES
#undef LPL_PHYSICS_CPU_LANES
#else
#define LPL_PHYSICS_CPU_LANES
#endif

#include <hwy/highway.h>

#include <array>

HWY_BEFORE_NAMESPACE();
namespace lpl::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<int32_t, 16>;
using Ints = hn::Vec<Tag>;
inline constexpr Tag tag;
inline constexpr size_t lanes = hn::MaxLanes(tag);

/// Moves the chosen lanes to the front.
HWY_INLINE Ints compress(Ints values, hn::Mask<Tag> chosen) {
#if HWY_TARGET == HWY_AVX2
    // Highway 1.0's own table is a local, which GCC copies to the stack in every call: a kilobyte, and a
    // quarter of a tick.
    alignas(64) static constexpr auto sources = [] {
        std::array<std::array<uint8_t, lanes>, 1U << lanes> table{};
        for (size_t bits = 0; bits < table.size(); ++bits) {
            for (uint8_t lane = 0, count = 0; lane < lanes; ++lane) {
                if ((bits >> lane & 1) != 0) {
                    table[bits][count++] = lane;
                }
            }
        }
        return table;
    }();
    uint8_t bits[8];
    hn::StoreMaskBits(tag, chosen, bits);
    const Ints from = hn::PromoteTo(tag, hn::LoadU(hn::Rebind<uint8_t, Tag>(), sources[bits[0]].data()));
    return hn::TableLookupLanes(values, hn::IndicesFromVec(tag, from));
#else
    return hn::Compress(values, chosen);
#endif
}

using Mask = hn::Mask<Tag>;

template <class T>
HWY_INLINE Ints splat(T value) {
    return hn::Set(tag, static_cast<int32_t>(value));
}

template <class T>
HWY_INLINE Ints load(const T* values) {
    return hn::Load(tag, reinterpret_cast<const int32_t*>(values));
}

HWY_INLINE Ints gather(const void* base, Ints byte_offsets) {
    return hn::GatherOffset(tag, static_cast<const int32_t*>(base), byte_offsets);
}

HWY_INLINE Mask none_of(Ints bits, uint32_t flags) {
    return (bits & splat(flags)) == hn::Zero(tag);
}

/// (magnitude * factor + bias) >> 32, in each lane.
HWY_INLINE Ints scale(Ints magnitude, uint32_t factor, uint64_t bias) {
#if HWY_TARGET == HWY_SCALAR
    return splat((uint64_t{static_cast<uint32_t>(hn::GetLane(magnitude))} * factor + bias) >> 32);
#else
    const hn::RebindToUnsigned<Tag> u32;
    const hn::RepartitionToWide<decltype(u32)> u64;
    const auto factors = hn::Set(u32, factor);
    const auto odd_lanes = hn::BitCast(u32, hn::ShiftRight<32>(hn::BitCast(u64, magnitude)));
    const auto even = hn::MulEven(hn::BitCast(u32, magnitude), factors) + hn::Set(u64, bias);
    const auto odd = hn::MulEven(odd_lanes, factors) + hn::Set(u64, bias);
    return hn::OddEven(hn::BitCast(tag, odd), hn::BitCast(tag, hn::ShiftRight<32>(even)));
#endif
}

HWY_INLINE size_t list_rows(Mask chosen, size_t first_row, size_t row_count, uint32_t* out) {
    if (hn::AllFalse(tag, chosen)) {
        return 0;
    }
    const Ints rows = hn::Iota(tag, 0) + splat(first_row);
    const Mask listed = hn::And(chosen, rows < splat(row_count));
    hn::StoreU(compress(rows, listed), tag, reinterpret_cast<int32_t*>(out));
    return hn::CountTrue(tag, listed);
}

} // namespace lpl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
