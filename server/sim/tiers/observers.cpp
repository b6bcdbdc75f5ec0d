#include "sim/tiers/observers.hpp"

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

void write_anchors(ByteWriter& out, std::span<const Anchor> anchors) {
    out.number(anchors.size());
    for (const Anchor& anchor : anchors) {
        out.list(anchor.name);
        out.put(anchor.position);
    }
}

std::vector<Anchor> read_anchors(ByteReader& in) {
    std::vector<Anchor> anchors(in.count(1 + sizeof(WideVec3)));
    for (Anchor& anchor : anchors) {
        anchor = {std::string(in.text()), in.get<WideVec3>()};
    }
    return anchors;
}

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
        return "its name must be from 1 to 47 bytes long";
    }
    if (anchors_.size() == max_anchors) {
        return "a world has at most 4,096 anchors";
    }
    anchors_.insert(place, {change.name, *change.position});
    return {};
}

bool TierObservers::avatars_changed(const World& world, std::span<const Players::Player> players) const {
    const Observer* seen = observers_.begin();
    for (const Players::Player& player : players) {
        if (const EntityView avatar = world.find(player.avatar)) {
            if (seen == observers_.end() || seen->avatar != player.avatar) {
                return true;
            }
            const WideVec3 drift = avatar.position() - (seen++)->position;
            if (std::max(std::abs(drift.x), std::abs(drift.z)) > max_drift) {
                return true;
            }
        }
    }
    return seen != observers_.end();
}

std::span<const WideVec3> TierObservers::look(const World& world, std::span<const Players::Player> players) {
    observers_.clear();
    positions_.clear();
    for (const Players::Player& player : players) {
        if (const EntityView avatar = world.find(player.avatar)) {
            observers_.push_back({player.avatar, avatar.position()});
            positions_.push_back(avatar.position());
        }
    }
    for (const Anchor& anchor : anchors_) {
        positions_.push_back(anchor.position);
    }
    return positions_;
}

bool TierObservers::any_in(const Box& box) const {
    const auto is_in = [&](const auto& seen) { return box.meets({seen.position, seen.position}); };
    return std::ranges::any_of(observers_, is_in) || std::ranges::any_of(anchors_, is_in);
}

void TierObservers::save(ByteWriter& out) const {
    write_anchors(out, anchors_);
    out.list(observers_);
}

void TierObservers::restore(ByteReader& in) {
    anchors_.clear();
    for (Anchor& anchor : read_anchors(in)) {
        in.require(apply({std::move(anchor.name), anchor.position}).empty());
    }
    in.list(observers_);
    in.require(std::ranges::all_of(observers_, [](const Observer& seen) {
        return Box{}.grown(limits::edge).meets({seen.position, seen.position});
    }));
}

uint64_t TierObservers::hash() const {
    uint64_t sum = 0;
    for (const Anchor& anchor : anchors_) {
        sum += hash_place(hash_text(anchor.name), anchor.position);
    }
    for (const Observer& observer : observers_) {
        sum += hash_place(static_cast<uint64_t>(observer.avatar), observer.position);
    }
    return sum;
}

} // namespace lpl
