#include "replication/interest.hpp"

#include <algorithm>
#include <cmath>

namespace lpl {
namespace {

// Room for the viewer and the crowd to move between two snapshots.
constexpr double search_growth = 1.25;
constexpr int64_t search_slack = metres(2);

} // namespace

Interest::Interest(const ReplicationSettings& settings)
    : inner_radius_(metres(settings.view_radius_m)),
      outer_radius_(inner_radius_ + inner_radius_ * settings.view_margin_percent / 100),
      max_visible_(settings.max_visible), search_radius_(outer_radius_) {}

int64_t Interest::search_radius(WideVec3 centre) {
    const WideVec3 way = centre - std::exchange(last_centre_, centre);
    if (std::max({std::abs(way.x), std::abs(way.y), std::abs(way.z)}) > search_slack) {
        search_radius_ = outer_radius_;
    }
    return search_radius_;
}

bool Interest::choose(Scratch<Candidate>& candidates, uint32_t avatar_slot, const View& view,
                      const View::Index& index) {
    const auto inner_squared = static_cast<uint64_t>(inner_radius_ * inner_radius_) >> 2 * LPL_GRID_SHIFT;
    const Candidate* end =
        std::remove_if(candidates.begin(), candidates.end(), [&](const Candidate& candidate) {
            return candidate.distance_squared > inner_squared && !view.sees(candidate.entity->slot, index);
        });
    candidates.resize(static_cast<size_t>(end - candidates.begin()));

    const bool crowded = candidates.size() > max_visible_;
    const double margin = static_cast<double>(outer_radius_) / static_cast<double>(inner_radius_);
    auto range = static_cast<double>(search_radius_);
    if (crowded) {
        for (Candidate& candidate : candidates) {
            const double scale = view.sees(candidate.entity->slot, index) ? 1 / (margin * margin) : 1;
            candidate.distance_squared =
                candidate.entity->slot == avatar_slot
                    ? 0
                    : 1 + static_cast<uint64_t>(static_cast<double>(candidate.distance_squared) * scale);
        }
        // Ties go by slot, so that a view does not flicker when rows move in storage.
        Candidate* const first_out = candidates.begin() + max_visible_;
        std::nth_element(
            candidates.begin(), first_out, candidates.end(), [](const Candidate& a, const Candidate& b) {
                return a.distance_squared != b.distance_squared ? a.distance_squared < b.distance_squared
                                                                : a.entity->slot < b.entity->slot;
            });
        range = std::sqrt(static_cast<double>(first_out->distance_squared)) * margin * (1 << LPL_GRID_SHIFT);
        candidates.resize(max_visible_);
    }
    search_radius_ = std::min(static_cast<int64_t>(range * search_growth) + search_slack, outer_radius_);
    return crowded;
}

} // namespace lpl
