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

} // namespace lpl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
