#include "sim/players/spreader.hpp"

#include "core/check.hpp"
#include "physics/stages/step_params.hpp"

namespace lpl {
namespace {

// So wide that the solver makes no pair of two neighbours who stand still.
constexpr int64_t cell_gap = 3 * int64_t{normal_margin};
// A batch may visit enough cells to get out of a packed crowd that is 90 m wide, and more for each avatar.
constexpr size_t cells_per_batch = 1U << 14;
constexpr size_t cells_per_arrival = 16;
// An avatar that is at most this far over a floor is kept over one.
constexpr WideVec3 way_to_floor{0, -metres(2), 0};

WideVec3 cell_size(Vec3 half_size) {
    return widen(half_size) * 2 + WideVec3{cell_gap, 0, cell_gap};
}

// Avatars of another size or in other layers have other room, and so cells of their own.
uint64_t cell_key(WideVec3 place, Vec3 half_size, uint32_t layers) {
    const WideVec3 size = cell_size(half_size);
    uint64_t key = layers;
    for (int axis = 0; axis < 3; ++axis) {
        const int64_t index = (place[axis] + 2 * limits::edge) / size[axis];
        key = mix64(mix64(key + static_cast<uint64_t>(size[axis])) + static_cast<uint64_t>(index));
    }
    return key;
}

// How far a step may rise or drop: a slope of 45 degrees from one cell to the next.
int64_t climb_of(Vec3 half_size) {
    return std::max(cell_size(half_size).x, cell_size(half_size).z);
}

// Where a straight step ends, which may go over something low. Nothing if a wall is in the way.
std::optional<WideVec3> step_by(const FreeSpace& space, WideVec3 from, WideVec3 by, int64_t climb) {
    if (!position_fault(from + by + WideVec3{0, climb, 0}).empty()) {
        return std::nullopt;
    }
    if (space.move(from, by).end == from + by) {
        return from + by;
    }
    const WideVec3 raised = space.move(from, {0, climb, 0}).end;
    if (space.move(raised, by).end != raised + by) {
        return std::nullopt;
    }
    return space.move(raised + by, from - raised).end;
}

} // namespace

Spreader::Spreader(const World& world) : world_(world), occupancy_(world) {
    // Takes its memory now, since the first use may come in an otherwise steady tick.
    ids_.resize(1);
    blocked_.resize(1);
    cells_.resize(1);
    floods_.resize(1);
}

bool Spreader::is_taken(const Seeker& seeker, WideVec3 place) {
    return occupancy_.is_taken(Box::around(place, seeker.half_size), seeker.layers);
}

// The nearest of the places just outside all that the avatar is in.
std::optional<WideVec3> Spreader::step_aside(const Seeker& seeker, WideVec3 start, bool needs_floor) {
    const Box box = Box::around(start, seeker.half_size);
    Box blockers{box.max, box.min};
    bool is_in_avatar = false;
    occupancy_.for_each_in(box, seeker.layers, [&](const Occupancy::Occupant& occupant) {
        blockers = blockers.joined(occupant.box);
        is_in_avatar |= occupant.is_avatar;
        return true;
    });
    const std::array<WideVec3, 5> ways{{{0, blockers.max.y - box.min.y, 0},
                                        {blockers.max.x - box.min.x, 0, 0},
                                        {blockers.min.x - box.max.x, 0, 0},
                                        {0, 0, blockers.max.z - box.min.z},
                                        {0, 0, blockers.min.z - box.max.z}}};
    std::optional<WideVec3> nearest;
    int64_t shortest = INT64_MAX;
    for (const WideVec3 way : ways) {
        const int64_t length = std::abs(way.x + way.y + way.z);
        const bool goes_up = way.y != 0;
        // Nobody is put on another player's head.
        if (length >= shortest || (goes_up && is_in_avatar)) {
            continue;
        }
        const std::optional<WideVec3> place =
            step_by(seeker.space, start, way, goes_up ? 0 : climb_of(seeker.half_size));
        if (place && !is_taken(seeker, *place) &&
            (goes_up || !needs_floor || seeker.space.move(*place, way_to_floor).was_stopped)) {
            nearest = place;
            shortest = length;
        }
    }
    return nearest;
}

// The flood that has reached the cell, or `no_index`.
uint32_t Spreader::flood_at(uint64_t key) {
    const uint32_t cell = cell_index_.find(key, [this](uint32_t index) { return cells_[index].key; });
    if (cell == no_index) {
        return no_index;
    }
    uint32_t flood = cells_[cell].flood;
    while (floods_[flood].parent != flood) {
        flood = floods_[flood].parent = floods_[floods_[flood].parent].parent;
    }
    return flood;
}

void Spreader::enqueue(uint32_t flood, uint32_t first, uint32_t last) {
    Flood& queue = floods_[flood];
    LPL_ASSERT(queue.parent == flood && cells_[last].next == no_index);
    (queue.first == no_index ? queue.first : cells_[queue.last].next) = first;
    queue.last = last;
}

void Spreader::add_cell(const Cell& cell) {
    const auto index = static_cast<uint32_t>(cells_.size());
    cells_.push_back(cell);
    cell_index_.insert(index, [this](uint32_t each) { return cells_[each].key; });
    enqueue(cell.flood, index, index);
    ++visited_cells_;
}

void Spreader::visit_neighbours(const Seeker& seeker, const Cell& cell, uint32_t flood) {
    const WideVec3 size = cell_size(seeker.half_size);
    const int64_t climb = climb_of(seeker.half_size);
    for (const WideVec3 way :
         {WideVec3{size.x, 0, 0}, WideVec3{-size.x, 0, 0}, WideVec3{0, 0, size.z}, WideVec3{0, 0, -size.z}}) {
        if (flood_at(cell_key(cell.place + way, seeker.half_size, seeker.layers)) == flood) {
            continue;
        }
        const std::optional<WideVec3> place = step_by(seeker.space, cell.place, way, climb);
        if (!place) {
            continue;
        }
        const FreeSpace::Move landing =
            cell.needs_floor ? seeker.space.move(*place, {0, -climb, 0}) : FreeSpace::Move{*place, true};
        if (!landing.was_stopped) {
            continue;
        }
        const uint64_t key = cell_key(landing.end, seeker.half_size, seeker.layers);
        if (const uint32_t other = flood_at(key); other == no_index) {
            add_cell({key, landing.end, cell.needs_floor, flood, no_index});
        } else if (other != flood) {
            floods_[other].parent = flood;
            if (floods_[other].first != no_index) {
                enqueue(flood, floods_[other].first, floods_[other].last);
            }
        }
    }
}

std::optional<WideVec3> Spreader::flood_from(const Seeker& seeker, WideVec3 start, bool needs_floor) {
    const uint64_t key = cell_key(start, seeker.half_size, seeker.layers);
    uint32_t flood = flood_at(key);
    if (flood == no_index) {
        flood = static_cast<uint32_t>(floods_.size());
        floods_.push_back({no_index, no_index, flood});
        add_cell({key, start, needs_floor, flood, no_index});
    }
    cell_limit_ += cells_per_arrival;
    while (floods_[flood].first != no_index && cells_.size() < cell_limit_) {
        // A copy, since adding cells may move them.
        const Cell cell = cells_[floods_[flood].first];
        floods_[flood].first = cell.next;
        visit_neighbours(seeker, cell, flood);
        if (!is_taken(seeker, cell.place)) {
            return cell.place;
        }
    }
    return std::nullopt;
}

void Spreader::spread(std::span<Arrival> arrivals) {
    ids_.clear();
    int64_t longest_side = 0;
    for (const Arrival& arrival : arrivals) {
        const Vec3 half_size = arrival.avatar.half_size();
        ids_.push_back(arrival.avatar[column::id]);
        longest_side =
            std::max(longest_side, 2 * int64_t{std::max({half_size.x, half_size.y, half_size.z}).raw});
    }
    occupancy_.begin(ids_, longest_side);
    const auto room_of = [](const Arrival& arrival) {
        return Occupancy::Occupant{Box::around(arrival.place, arrival.avatar.half_size()),
                                   arrival.avatar[column::layers], true};
    };

    // Those whose places are free go first, so that nobody who gives way takes one of these.
    blocked_.clear();
    for (uint32_t index = 0; index < arrivals.size(); ++index) {
        if (const Occupancy::Occupant room = room_of(arrivals[index]);
            occupancy_.is_taken(room.box, room.layers)) {
            blocked_.push_back(index);
        } else {
            occupancy_.add(room);
        }
    }
    if (blocked_.empty()) {
        return;
    }

    cells_.clear();
    cell_index_.clear();
    floods_.clear();
    cell_limit_ = cells_per_batch;
    for (const uint32_t index : blocked_) {
        Arrival& arrival = arrivals[index];
        const Vec3 half_size = arrival.avatar.half_size();
        const uint32_t layers = arrival.avatar[column::layers];
        const Seeker seeker{
            {world_, half_size, layers, FreeSpace::Fixtures::kinematic_too}, half_size, layers};
        const auto [floor, needs_floor] = seeker.space.move(arrival.place, way_to_floor);
        std::optional<WideVec3> place = step_aside(seeker, arrival.place, needs_floor);
        if (!place) {
            place = flood_from(seeker, needs_floor ? floor : arrival.place, needs_floor);
        }
        // One who found no room is left out, or else each further one would have to look at all before.
        if (place) {
            arrival.place = *place;
            occupancy_.add(room_of(arrival));
        }
    }
}

} // namespace lpl
