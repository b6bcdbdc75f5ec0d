#pragma once

#include "mesh/partition_map.hpp"
#include "mesh/peers/tick_message.hpp"

namespace lpl {

class Simulation;

/// A run of one node's chunks, from a Morton key up to the next slice's.
struct Slice {
    uint64_t key;
    /// An estimate of the slice's cost, by which the node's measured time is divided among its slices.
    uint32_t weight;
    uint32_t entities;
};

/// What the leader knows of a member.
struct NodeLoad {
    Status status;
    std::vector<Slice> slices;
};

/// Divides the node's chunks into up to 256 slices of about equal weight, and counts them in `chunks`. Under
/// a partition map that is not placed, every chunk that the node holds counts as its own.
[[nodiscard]] std::vector<Slice> measure_slices(const Simulation& simulation,
                                                const PartitionMap& partition_map, size_t own_rank,
                                                uint32_t& chunks);

/// Moves the borders between the members' ranges, so that their ticks take about equally long.
///
/// The balancer chooses target borders, and then moves toward them a few thousand entities at a time. It
/// chooses anew when a member joins, leaves or drains, and otherwise only for a lasting imbalance that is
/// large enough to matter and that it can lessen. It chooses no target that a member has no room for, so a
/// drain may have to wait for another node.
class Balancer {
public:
    static constexpr uint32_t reports_per_second = 4;
    static constexpr uint32_t max_uneven_reports = 2 * reports_per_second;
    static constexpr uint32_t step_entities = 8192;

    Balancer(double imbalance, uint64_t period_ns) : imbalance_(imbalance), period_ns_(period_ns) {}

    /// Call it once for each report, with the loads by rank. Gives each rank's first key, if any is to
    /// change.
    [[nodiscard]] std::optional<std::vector<uint64_t>> next(const PartitionMap& partition_map,
                                                            std::span<const NodeLoad> loads);

private:
    double imbalance_;
    uint64_t period_ns_;
    /// Each member, and whether it takes chunks, when the aim was taken.
    std::vector<std::pair<NodeId, bool>> aimed_for_;
    std::vector<uint64_t> aim_;
    uint32_t uneven_reports_ = 0;
};

} // namespace lpl
