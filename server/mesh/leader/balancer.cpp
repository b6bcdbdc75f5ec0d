#include "mesh/leader/balancer.hpp"

#include "core/check.hpp"
#include "sim/simulation.hpp"

namespace lpl {
namespace {

// About what each costs a tick, in units of a body that is at rest.
constexpr uint32_t awake_weight = 32;
constexpr uint32_t avatar_weight = 250 * awake_weight;
constexpr size_t most_slices = 256;
// Under this share of a tick, times are mostly noise, and no difference is worth a hand-over.
constexpr uint64_t slight_share = 32;

struct Costed {
    uint64_t key;
    double cost;
    uint32_t entities;
};

std::vector<Costed> cost_slices(std::span<const NodeLoad> loads, bool by_time) {
    std::vector<Costed> all;
    for (const NodeLoad& load : loads) {
        double weight = 0;
        for (const Slice& slice : load.slices) {
            weight += slice.weight;
        }
        for (const Slice& slice : load.slices) {
            all.push_back({slice.key,
                           slice.weight * (by_time ? static_cast<double>(load.status.tick_ns) / weight : 1),
                           slice.entities});
        }
    }
    std::ranges::sort(all, {}, &Costed::key);
    return all;
}

double cost_between(std::span<const Costed> slices, uint64_t first, uint64_t end) {
    double cost = 0;
    for (const Costed& slice : slices) {
        cost += slice.key >= first && slice.key < end ? slice.cost : 0;
    }
    return cost;
}

double highest_cost(std::span<const Costed> slices, std::span<const uint64_t> keys) {
    double highest = 0;
    for (size_t rank = 0; rank < keys.size(); ++rank) {
        highest = std::max(
            highest, cost_between(slices, keys[rank], rank + 1 < keys.size() ? keys[rank + 1] : key_bound));
    }
    return highest;
}

// Which members take chunks. If all are draining, those that are not stopping have to keep them.
std::vector<std::pair<NodeId, bool>> list_takers(const PartitionMap& partition_map,
                                                 std::span<const NodeLoad> loads) {
    std::vector<std::pair<NodeId, bool>> takers(loads.size());
    for (const uint32_t excuse : {uint32_t{Status::draining}, uint32_t{Status::stopping}, 0U}) {
        for (size_t rank = 0; rank < loads.size(); ++rank) {
            takers[rank] = {partition_map.members[rank].id, (loads[rank].status.flags & excuse) == 0};
        }
        if (std::ranges::any_of(takers, &std::pair<NodeId, bool>::second)) {
            break;
        }
    }
    return takers;
}

std::vector<uint64_t> even_keys(std::span<const Costed> slices,
                                std::span<const std::pair<NodeId, bool>> takers) {
    const auto count = std::ranges::count(takers, true, &std::pair<NodeId, bool>::second);
    LPL_ASSERT(count > 0);
    const double each = cost_between(slices, 0, key_bound) / static_cast<double>(count);
    std::vector<uint64_t> keys;
    auto slice = slices.begin();
    double given = 0;
    int served = 0;
    for (const auto& [id, takes] : takers) {
        for (; slice != slices.end() && given + slice->cost / 2 < each * served; ++slice) {
            given += slice->cost;
        }
        keys.push_back(served == 0 ? 0 : served == count || slice == slices.end() ? key_bound : slice->key);
        served += takes ? 1 : 0;
    }
    return keys;
}

bool fits(std::span<const Costed> slices, std::span<const uint64_t> keys, std::span<const NodeLoad> loads) {
    std::vector<uint64_t> counts(keys.size());
    for (const Costed& slice : slices) {
        counts[static_cast<size_t>(std::ranges::upper_bound(keys, slice.key) - keys.begin()) - 1] +=
            slice.entities;
    }
    return std::ranges::equal(counts, loads, std::less_equal{}, {},
                              [](const NodeLoad& load) { return load.status.capacity; });
}

// Bodies at rest cost next to no time, so balancing by time may give a node more of them than it has room
// for. Each further attempt therefore weighs the number of entities more. If nothing fits, this gives the
// most even numbers, and false.
std::pair<std::vector<uint64_t>, bool> fitting_keys(std::vector<Costed> slices,
                                                    std::span<const std::pair<NodeId, bool>> takers,
                                                    std::span<const NodeLoad> loads) {
    double entities = 1;
    for (const Costed& slice : slices) {
        entities += slice.entities;
    }
    for (int attempt = 0;; ++attempt) {
        std::vector<uint64_t> keys = even_keys(slices, takers);
        if (const bool fit = fits(slices, keys, loads); fit || attempt == 16) {
            return {std::move(keys), fit};
        }
        const double each = cost_between(slices, 0, key_bound) / entities / 3;
        for (Costed& slice : slices) {
            slice.cost += each * slice.entities;
        }
    }
}

// Moves a border by about `budget` entities, but by at least one slice, so that a heavy chunk is no obstacle.
uint64_t step_toward(std::span<const Costed> slices, uint64_t from, uint64_t to, uint64_t budget) {
    const auto at = [&](uint64_t key) { return std::ranges::lower_bound(slices, key, {}, &Costed::key); };
    uint64_t moved = 0;
    const auto is_too_much = [&](const Costed& slice) {
        return std::exchange(moved, moved + slice.entities) != 0 && moved > budget;
    };
    if (from < to) {
        const auto stop = std::find_if(at(from), at(to), is_too_much);
        return stop != at(to) ? stop->key : to;
    }
    const auto stop =
        std::find_if(std::reverse_iterator(at(from)), std::reverse_iterator(at(to)), is_too_much);
    return stop.base() != at(to) ? stop.base()->key : to;
}

} // namespace

std::vector<Slice> measure_slices(const Simulation& simulation, const PartitionMap& partition_map,
                                  size_t own_rank, uint32_t& chunks) {
    const World& world = simulation.world();
    std::vector<Slice> each;
    uint64_t total = 0;
    world.for_each_chunk([&](const Chunk& chunk) {
        if (!partition_map.placed || partition_map.owner_of(chunk.coord()) == own_rank) {
            each.push_back({morton_key(chunk.coord()),
                            chunk.size() + chunk.end(Partition::kinematic) * awake_weight, chunk.size()});
            total += each.back().weight;
        }
    });
    chunks = static_cast<uint32_t>(each.size());
    std::ranges::sort(each, {}, &Slice::key);
    for (const Players::Player& player : simulation.players().all()) {
        if (const EntityView avatar = world.find(player.avatar)) {
            for (Slice& slice :
                 std::ranges::equal_range(each, morton_key(avatar.chunk->coord()), {}, &Slice::key)) {
                slice.weight += avatar_weight;
                total += avatar_weight;
            }
        }
    }
    std::vector<Slice> slices;
    for (const Slice& slice : each) {
        if (slices.empty() || slices.back().weight > total / (most_slices - 1)) {
            slices.push_back(slice);
        } else {
            slices.back().weight += slice.weight;
            slices.back().entities += slice.entities;
        }
    }
    return slices;
}

std::optional<std::vector<uint64_t>> Balancer::next(const PartitionMap& partition_map,
                                                    std::span<const NodeLoad> loads) {
    LPL_ASSERT(loads.size() == partition_map.members.size());
    std::vector<uint64_t> present(partition_map.members.size());
    std::ranges::transform(partition_map.members, present.begin(), &Member::first_key);
    const auto takers = list_takers(partition_map, loads);
    double sum_ns = 0;
    double highest_ns = 0;
    uint64_t budget = partition_map.placed ? step_entities : UINT64_MAX;
    for (const NodeLoad& load : loads) {
        sum_ns += static_cast<double>(load.status.tick_ns);
        highest_ns = std::max(highest_ns, static_cast<double>(load.status.tick_ns));
        // A node that is stopping cannot wait long, so it sheds its entities in larger steps.
        budget = std::max<uint64_t>(budget, load.status.has(Status::stopping) ? load.status.entities / 4 : 0);
    }
    const double slight_ns = static_cast<double>(period_ns_) / slight_share;
    const std::vector<Costed> slices = cost_slices(loads, partition_map.placed && highest_ns > 2 * slight_ns);
    const double mean_ns =
        sum_ns / static_cast<double>(std::ranges::count(takers, true, &std::pair<NodeId, bool>::second));
    const bool uneven = highest_ns > mean_ns * (1 + imbalance_) && highest_ns - mean_ns > slight_ns;
    uneven_reports_ = uneven && aim_ == present ? uneven_reports_ + 1 : 0;

    const bool is_new = std::exchange(aimed_for_, takers) != takers || !partition_map.placed;
    const bool is_full = aim_ == present && !fits(slices, present, loads);
    if (is_new || is_full || uneven_reports_ >= max_uneven_reports) {
        uneven_reports_ = 0;
        const auto [keys, fit] = fitting_keys(slices, takers, loads);
        const bool helps = highest_cost(slices, keys) < highest_cost(slices, present) / (1 + imbalance_ / 2);
        aim_ = !partition_map.placed || (fit && (is_new || is_full || helps)) ? keys : present;
    }
    // A change of members always leads to a new target.
    LPL_ASSERT(aim_.size() == present.size());
    if (aim_ == present && partition_map.placed) {
        return std::nullopt;
    }
    std::vector<uint64_t> keys(present.size());
    for (size_t rank = 1; rank < keys.size(); ++rank) {
        keys[rank] = std::max(keys[rank - 1], step_toward(slices, present[rank], aim_[rank], budget));
    }
    return keys;
}

} // namespace lpl
