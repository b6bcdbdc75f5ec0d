#include "world/sight.hpp"

#include <array>

namespace lpl {

size_t IdSet::rank_of(uint64_t id) const {
    size_t low = 0;
    for (size_t high = size(); low < high;) {
        if (const size_t middle = low + (high - low) / 2; (*this)[middle] < id) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

bool IdSet::intersects(const IdSet& other) const {
    const IdSet& smaller = size() <= other.size() ? *this : other;
    const IdSet& larger = size() <= other.size() ? other : *this;
    for (size_t index = 0; index < smaller.size(); ++index) {
        if (larger.contains(smaller[index])) {
            return true;
        }
    }
    return false;
}

BlobId IdSet::toggled(BlobPool& blobs, uint64_t id) const {
    const size_t rank = rank_of(id);
    const bool is_member = rank < size() && (*this)[rank] == id;
    LPL_CHECK(size() + (is_member ? 0 : 1) <= max_size);
    std::array<uint8_t, max_size * sizeof id> bytes;
    uint8_t* end = std::ranges::copy(blob_.first(rank * sizeof id), bytes.data()).out;
    if (!is_member) {
        std::memcpy(end, &id, sizeof id);
        end += sizeof id;
    }
    const size_t rest = rank + (is_member ? 1 : 0);
    end = std::ranges::copy(blob_.subspan(rest * sizeof id, (size() - rest) * sizeof id), end).out;
    return end == bytes.data() ? 0 : blobs.intern(std::span<const uint8_t>(bytes.data(), end));
}

bool has_valid_view_numbers(EntityView entity) {
    const auto is_valid = [&](Column<int32_t> place, int32_t least, int32_t most) {
        const int32_t value = entity.value(place);
        return value == 0 || (value >= least && value <= most);
    };
    return is_valid(column::view_distance, 0, limits::max_view_distance) &&
           is_valid(column::view_radius, 0, limits::max_view_distance) &&
           is_valid(column::view_priority, limits::min_view_priority, limits::max_view_priority);
}

Viewer::Viewer(const World& world, PlayerId player, uint32_t avatar_slot)
    : world_(&world), player_(player), avatar_slot_(avatar_slot) {
    if (avatar_slot == no_index) {
        return;
    }
    const EntityView avatar = world.at(avatar_slot);
    const BlobId groups = avatar.value(column::groups);
    view_radius_ = avatar.value(column::view_radius);
    if (groups != 0 || view_radius_ != 0) {
        groups_ = IdSet(avatar.blob(column::groups));
        stamp_ = mix64(mix64(groups) + static_cast<uint32_t>(view_radius_)) | 1U;
    }
}

bool Viewer::is_excluded_by(EntityView entity) const {
    if (!has_hiding_rules(entity)) {
        return false;
    }
    const uint64_t only = entity[column::shown_only_to];
    return (only != 0 && !in_group(only)) ||
           IdSet(entity.blob(column::hidden_from_players)).contains(static_cast<uint64_t>(player_)) ||
           (groups_.size() != 0 && groups_.intersects(IdSet(entity.blob(column::hidden_from_groups))));
}

bool Viewer::may_see_by_rules(EntityView entity) const {
    while (entity[column::slot] != avatar_slot_) {
        if (is_excluded_by(entity)) {
            return false;
        }
        if ((entity[column::traits] & trait::attached) == 0) {
            break;
        }
        // A family is paged, mirrored and handed over whole, so the parent is here.
        const Attachment* link = world_->relations().attachment_of(entity[column::id]);
        LPL_ASSERT(link != nullptr);
        entity = world_->find(link->parent);
        LPL_ASSERT(entity.chunk != nullptr);
    }
    return true;
}

} // namespace lpl
