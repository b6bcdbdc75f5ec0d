#pragma once

#include "core/ids.hpp"

#include <array>
#include <string_view>

namespace lpl {

enum class NodeState : uint8_t {
    outside, ///< The node is in no partition map, and so has no world.
    loading,
    running,
    held,    ///< The rounds go on, but some node allows no step.
    waiting, ///< For a tick message that is overdue.
};

inline constexpr std::array<std::string_view, 5> node_state_names{"outside", "loading", "running", "held",
                                                                  "waiting"};

/// One node's view of itself. The counts of events are since its start.
struct MeshMetricValues {
    NodeState state = NodeState::outside;
    bool leads = false;
    bool store_failing = false;
    uint32_t nodes = 0;
    uint32_t chunks = 0;
    uint32_t entities = 0;
    uint32_t ghosts = 0;
    uint64_t epoch = 0;
    Tick durable_tick = 0;
    /// The epochs that the node began by loading a checkpoint.
    uint64_t loads = 0;
    uint64_t handed_in = 0;
    uint64_t handed_out = 0;
    uint64_t sent_bytes = 0;
    uint64_t received_bytes = 0;
    uint64_t waited_ns = 0;
};

} // namespace lpl
