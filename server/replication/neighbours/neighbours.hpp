#pragma once

#include "proto/messages/neighbours.h"
#include "replication/view.hpp"

namespace lpl {

/// Tells a client about its *neighbours*: the dynamic bodies that can change its avatar's path within the
/// ticks that it predicts from one snapshot. Each worker has one.
class NeighbourWriter {
public:
    struct Request {
        const View& view;
        /// It must not be empty.
        const NearBodies& near;
        /// Places count from the avatar. `steered` is the avatar too, or the body that its player controls.
        EntityView avatar;
        EntityView steered;
        /// The game predicts these by itself.
        std::span<const uint16_t> marked_handles;
        /// The snapshot's, and how many ticks the client predicts from there at most.
        Tick tick;
        uint32_t span_ticks;
    };

    NeighbourWriter(const Simulation& simulation, const Tracker& tracker);

    /// What the welcome must say, for the sections to make sense.
    [[nodiscard]] static lpl_physics_rules rules_of(const Simulation& simulation);

    /// The section, which is empty if there is no neighbour. It lasts until the next call.
    [[nodiscard]] std::span<const uint8_t> write(const Request& request);

private:
    /// Adds the body to the list, unless the client may not or need not know of it.
    [[nodiscard]] bool add(const Request& request, uint32_t slot);
    void describe_walker(EntityView body, uint32_t span_ticks, lpl_neighbour_body& out) const;
    [[nodiscard]] lpl_material material_of(EntityView body) const;

    const Simulation& simulation_;
    const Tracker& tracker_;
    lpl_physics_rules rules_;
    lpl_neighbour_list list_{};
    std::array<uint8_t, LPL_NEIGHBOURS_SECTION_MAX_BYTES> bytes_{};
};

} // namespace lpl
