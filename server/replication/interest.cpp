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

bool Interest::choose(Scratch<Sighting>& sightings, uint32_t avatar_slot, const View& view,
                      const View::Index& index) {
    const auto inner_squared = static_cast<uint64_t>(inner_radius_ * inner_radius_) >> 2 * LPL_GRID_SHIFT;
    const Sighting* end = std::remove_if(sightings.begin(), sightings.end(), [&](const Sighting& sighting) {
        return sighting.distance_squared > inner_squared && !view.sees(sighting.entity->slot, index);
    });
    sightings.resize(static_cast<size_t>(end - sightings.begin()));

    const bool crowded = sightings.size() > max_visible_;
    const double margin = static_cast<double>(outer_radius_) / static_cast<double>(inner_radius_);
    auto reach = static_cast<double>(search_radius_);
    if (crowded) {
        for (Sighting& sighting : sightings) {
            const double scale = view.sees(sighting.entity->slot, index) ? 1 / (margin * margin) : 1;
            sighting.distance_squared =
                sighting.entity->slot == avatar_slot
                    ? 0
                    : 1 + static_cast<uint64_t>(static_cast<double>(sighting.distance_squared) * scale);
        }
        // Ties go by slot, so that a view does not flicker when rows move in storage.
        Sighting* const first_out = sightings.begin() + max_visible_;
        std::nth_element(
            sightings.begin(), first_out, sightings.end(), [](const Sighting& a, const Sighting& b) {
                return a.distance_squared != b.distance_squared ? a.distance_squared < b.distance_squared
                                                                : a.entity->slot < b.entity->slot;
            });
        reach = std::sqrt(static_cast<double>(first_out->distance_squared)) * margin * (1 << LPL_GRID_SHIFT);
        sightings.resize(max_visible_);
    }
    search_radius_ = std::min(static_cast<int64_t>(reach * search_growth) + search_slack, outer_radius_);
    return crowded;
}

} // namespace lpl
