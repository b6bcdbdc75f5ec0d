#include "sim/tier_observers.hpp"

#include "world/hash.hpp"

#include <cstdlib>

namespace lpl {
namespace {

uint64_t hash_place(uint64_t subject, WideVec3 position) {
    for (int axis = 0; axis < 3; ++axis) {
        subject = mix64(subject) + static_cast<uint64_t>(position[axis]);
    }
    return mix64(subject);
}

} // namespace

std::string_view TierObservers::apply(const AnchorChange& change) {
    const auto place = std::ranges::lower_bound(anchors_, change.name, {}, &Anchor::name);
    const bool exists = place != anchors_.end() && place->name == change.name;
    if (!change.position) {
        if (!exists) {
            return "there is no anchor of that name";
        }
        anchors_.erase(place);
        return {};
    }
    if (const std::string_view fault = position_fault(*change.position); !fault.empty()) {
        return fault;
    }
    if (exists) {
        place->position = *change.position;
        return {};
    }
    if (change.name.empty() || change.name.size() > max_name_bytes) {
        return "its name must be from 1 to 64 bytes long";
    }
    if (anchors_.size() == max_anchors) {
        return "a world has at most 4,096 anchors";
    }
    anchors_.insert(place, {change.name, *change.position});
    return {};
}

bool TierObservers::avatars_changed(const World& world, std::span<const Players::Player> players) const {
    const Sighting* seen = sightings_.begin();
    for (const Players::Player& player : players) {
        if (const EntityView avatar = world.find(player.avatar)) {
            if (seen == sightings_.end() || seen->avatar != player.avatar) {
                return true;
            }
            const WideVec3 drift = avatar.position() - (seen++)->position;
            if (std::max(std::abs(drift.x), std::abs(drift.z)) > max_drift) {
                return true;
            }
        }
    }
    return seen != sightings_.end();
}

std::span<const WideVec3> TierObservers::look(const World& world, std::span<const Players::Player> players) {
    sightings_.clear();
    positions_.clear();
    for (const Players::Player& player : players) {
        if (const EntityView avatar = world.find(player.avatar)) {
            sightings_.push_back({player.avatar, avatar.position()});
            positions_.push_back(avatar.position());
        }
    }
    for (const Anchor& anchor : anchors_) {
        positions_.push_back(anchor.position);
    }
    return positions_;
}

uint64_t TierObservers::hash() const {
    uint64_t sum = 0;
    for (const Anchor& anchor : anchors_) {
        sum += hash_place(hash_text(anchor.name), anchor.position);
    }
    for (const Sighting& sighting : sightings_) {
        sum += hash_place(static_cast<uint64_t>(sighting.avatar), sighting.position);
    }
    return sum;
}

} // namespace lpl
