#include "sim/players/occupancy.hpp"

#include "core/check.hpp"
#include "world/query/search.hpp"

namespace lpl {
namespace {

// Cubes are at least 4 m wide, so the world has under 2^24 of them on x and on z, and under 2^16 on y.
constexpr int least_cube_shift = LPL_FIXED_BITS + 2;

uint64_t cube_key(WideVec3 coord) {
    const auto low_bits = [](int64_t part, int bits) {
        return static_cast<uint64_t>(part) & ((uint64_t{1} << bits) - 1);
    };
    return low_bits(coord.x, 24) << 40 | low_bits(coord.z, 24) << 16 | low_bits(coord.y, 16);
}

// A cube's occupants are in one group for each value of the layers, so that a search passes over a crowd
// which it does not collide with in one step. A group is kept like a cube, under this key. The cube itself
// lists only the first occupant of each group.
uint64_t group_key(uint64_t cube, uint32_t layers) {
    return mix64(mix64(cube + 1) + layers);
}

} // namespace

Occupancy::Occupancy(const World& world) : world_(world) {
    // Takes its memory now, since the first use may come in an otherwise steady tick.
    cubes_.resize(1);
    entries_.resize(1);
    begin({}, 0);
}

void Occupancy::begin(std::span<const EntityId> absent, int64_t longest_side) {
    LPL_ASSERT(std::ranges::is_sorted(absent));
    absent_ = absent;
    shift_ = std::max(least_cube_shift, lpl_bit_width(static_cast<uint64_t>(longest_side)));
    cubes_.clear();
    index_.clear();
    entries_.clear();
}

void Occupancy::list(uint32_t cube, const Occupant& occupant) {
    const auto key_of = [this](uint32_t each) { return cubes_[each].key; };
    const auto prepend_to = [&](uint32_t owner) {
        entries_.push_back({occupant, cubes_[owner].first_entry});
        cubes_[owner].first_entry = static_cast<uint32_t>(entries_.size() - 1);
    };
    const uint64_t key = group_key(cubes_[cube].key, occupant.layers);
    uint32_t group = index_.find(key, key_of);
    if (group == no_index) {
        group = static_cast<uint32_t>(cubes_.size());
        cubes_.push_back({key, no_index});
        index_.insert(group, key_of);
        prepend_to(cube);
    }
    prepend_to(group);
}

uint32_t Occupancy::cube_at(WideVec3 coord) {
    const auto key_of = [this](uint32_t cube) { return cubes_[cube].key; };
    if (const uint32_t known = index_.find(cube_key(coord), key_of); known != no_index) {
        return known;
    }
    const auto cube = static_cast<uint32_t>(cubes_.size());
    cubes_.push_back({cube_key(coord), no_index});
    index_.insert(cube, key_of);
    const int64_t side = int64_t{1} << shift_;
    const Box space{coord * side, coord * side + WideVec3{side, side, side}};
    for_each_body_meeting(world_, space, {}, [&](EntityId id, const Box& box, PackedQuat) {
        const EntityView body = world_.find(id);
        const uint32_t traits = body[column::traits];
        const bool is_avatar = (traits & trait::character) != 0;
        if ((traits & (trait::fixture | trait::attached)) == 0 &&
            !(is_avatar && std::ranges::binary_search(absent_, id))) {
            list(cube, {box, body[column::layers], is_avatar});
        }
    });
    return cube;
}

void Occupancy::for_each_cube(const Box& box, FunctionRef<bool(uint32_t)> visit) {
    for (int64_t z = box.min.z >> shift_; z <= box.max.z >> shift_; ++z) {
        for (int64_t y = box.min.y >> shift_; y <= box.max.y >> shift_; ++y) {
            for (int64_t x = box.min.x >> shift_; x <= box.max.x >> shift_; ++x) {
                if (!visit(cube_at({x, y, z}))) {
                    return;
                }
            }
        }
    }
}

void Occupancy::add(const Occupant& occupant) {
    for_each_cube(occupant.box, [&](uint32_t cube) {
        list(cube, occupant);
        return true;
    });
}

void Occupancy::for_each_in(const Box& box, uint32_t layers, FunctionRef<bool(const Occupant&)> visit) {
    const Box inside = box.grown(-1);
    for_each_cube(inside, [&](uint32_t cube) {
        for (uint32_t first = cubes_[cube].first_entry; first != no_index; first = entries_[first].next) {
            const uint32_t theirs = entries_[first].occupant.layers;
            if (!layers_meet(layers, theirs)) {
                continue;
            }
            const uint32_t group = index_.find(group_key(cubes_[cube].key, theirs),
                                               [this](uint32_t each) { return cubes_[each].key; });
            for (uint32_t entry = cubes_[group].first_entry; entry != no_index;
                 entry = entries_[entry].next) {
                if (const Occupant& occupant = entries_[entry].occupant;
                    occupant.box.meets(inside) && !visit(occupant)) {
                    return false;
                }
            }
        }
        return true;
    });
}

bool Occupancy::is_taken(const Box& box, uint32_t layers) {
    bool found = false;
    for_each_in(box, layers, [&](const Occupant&) {
        found = true;
        return false;
    });
    return found;
}

} // namespace lpl
