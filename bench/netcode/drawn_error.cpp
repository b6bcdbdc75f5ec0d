#include "netcode/drawn_error.hpp"

#include <algorithm>
#include <cmath>

namespace lpl::bench {

void TrueHistory::record(const World& world, uint64_t tick) {
    const auto in_metres = [](int64_t q16) { return static_cast<double>(q16) / 65536; };
    world.for_each_chunk([&](const Chunk& chunk) {
        for (uint32_t row = 0; row < chunk.size(); ++row) {
            const EntityView entity{&chunk, row};
            const WideVec3 centre = entity.position();
            TrueSample& entry = tracks_[static_cast<uint64_t>(entity[column::id])][tick % kept_ticks];
            entry.tick = tick;
            entry.place = {in_metres(centre.x), in_metres(centre.y), in_metres(centre.z)};
        }
    });
}

std::optional<TruePlace> TrueHistory::place_at(uint64_t id, double tick) const {
    const auto found = tracks_.find(id);
    if (found == tracks_.end()) {
        return std::nullopt;
    }
    const auto whole = static_cast<uint64_t>(tick);
    const TrueSample& before = found->second[whole % kept_ticks];
    const TrueSample& after = found->second[(whole + 1) % kept_ticks];
    if (before.tick != whole || after.tick != whole + 1) {
        return std::nullopt;
    }
    TruePlace place{};
    for (size_t axis = 0; axis < place.size(); ++axis) {
        place[axis] = std::lerp(before.place[axis], after.place[axis], tick - static_cast<double>(whole));
    }
    return place;
}

void ErrorHistogram::add(double error_m) {
    // fmin also puts a NaN in the last bin.
    const double bin = std::fmin(error_m * 1000 * bins_per_mm + 0.5, static_cast<double>(last_bin));
    ++bins_[static_cast<size_t>(bin)];
    ++samples_;
}

double ErrorHistogram::quantile_mm(double share) const {
    const auto rank = static_cast<uint64_t>(std::ceil(share * static_cast<double>(samples_)));
    size_t bin = 0;
    for (uint64_t covered = bins_[0]; covered < rank && bin < last_bin;) {
        covered += bins_[++bin];
    }
    return static_cast<double>(bin) / bins_per_mm;
}

} // namespace lpl::bench
