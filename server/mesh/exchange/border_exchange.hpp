#pragma once

#include "mesh/exchange/border_reader.hpp"
#include "mesh/exchange/border_writer.hpp"
#include "mesh/node/group_view.hpp"
#include "mesh/node/parts.hpp"
#include "mesh/peers/tick_message.hpp"
#include "replication/settings.hpp"

namespace lpl {

/// The entities of a round: ghosts and hand-overs, in both directions. Each node also says where its clients
/// look from, and in the next round gets ghosts of what lies around those places.
class BorderExchange {
public:
    /// The simulation and the sessions must outlive it.
    BorderExchange(Simulation& simulation, const Sessions& sessions, uint32_t border_m,
                   const ReplicationSettings& replication);

    /// Forgets all that has been sent and received, for a state that the node has loaded.
    void reset();

    /// Where this node's clients look from, which all members are told. The bytes last until the next call.
    [[nodiscard]] ByteView write_cameras(const GroupView& view);
    /// Makes each member's part. The entities that are handed over are ghosts from here on.
    void write(const GroupView& view);
    /// What write() made for one member, by rank in GroupView::coming_partition_map().
    [[nodiscard]] ByteView part_for(size_t rank) const { return parts_.at(rank); }

    /// The tick message's bytes must last until apply(). False if they are malformed.
    [[nodiscard]] bool read(const GroupView& view, NodeId from, const TickMessage& tick_message);
    /// Brings all that has been read into the world.
    [[nodiscard]] Result<> apply();

    /// Entities that have changed their owner, since the node's start.
    [[nodiscard]] uint64_t handed_in() const { return handed_in_; }
    [[nodiscard]] uint64_t handed_out() const { return handed_out_; }

private:
    const Simulation& simulation_;
    const Sessions& sessions_;
    BorderWriter writer_;
    BorderReader reader_;
    Bytes own_cameras_;
    std::map<NodeId, std::vector<WideVec3>> cameras_;
    std::vector<Bytes> parts_;
    uint64_t handed_in_ = 0;
    uint64_t handed_out_ = 0;
};

} // namespace lpl
