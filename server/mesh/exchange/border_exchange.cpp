#include "mesh/exchange/border_exchange.hpp"

#include "mesh/exchange/session_handoffs.hpp"
#include "sim/simulation.hpp"

namespace lpl {

BorderExchange::BorderExchange(Simulation& simulation, const Sessions& sessions, uint32_t border_m,
                               const ReplicationSettings& replication)
    : simulation_(simulation), sessions_(sessions),
      writer_(simulation, border_m, replication.view_radius_m, replication.view_margin_percent),
      reader_(simulation) {}

void BorderExchange::reset() {
    cameras_.clear();
    writer_.reset();
    reader_.reset();
}

ByteView BorderExchange::write_cameras(const GroupView& view) {
    const World& world = simulation_.world();
    const PartitionMap& partition_map = view.coming_partition_map();
    std::vector<WideVec3> cameras;
    sessions_.for_each_session([&](const Session& session) {
        if (session.is_spectator()) {
            // A camera may be anywhere, and the ghosts around it must not fill the node.
            if (world.entity_count() < spawn_limit_of(simulation_.settings().world.max_entities)) {
                cameras.push_back(session.camera());
            }
        } else if (const EntityView avatar = world.find(simulation_.avatar_of(session.player()));
                   avatar &&
                   partition_map.members[rank_of_avatar(simulation_, partition_map, session.player())].id !=
                       view.self) {
            // The session has yet to follow its avatar to the other node.
            cameras.push_back(avatar.position());
        }
    });
    own_cameras_.clear();
    ByteWriter(own_cameras_).list(cameras);
    return own_cameras_;
}

void BorderExchange::write(const GroupView& view) {
    const PartitionMap& partition_map = view.coming_partition_map();
    parts_.resize(partition_map.members.size());
    std::vector<std::vector<WideVec3>> cameras(partition_map.members.size());
    for (size_t rank = 0; rank < parts_.size(); ++rank) {
        parts_[rank].clear();
        cameras[rank] = std::exchange(cameras_[partition_map.members[rank].id], {});
    }
    cameras_.clear();
    if (partition_map.placed) {
        writer_.write(partition_map, partition_map.rank_of(view.self), cameras, parts_);
        handed_out_ += writer_.handed_over().size();
    }
}

bool BorderExchange::read(const GroupView& view, NodeId from, const TickMessage& tick_message) {
    ByteReader in(tick_message.cameras);
    in.list(cameras_[from]);
    std::erase_if(cameras_[from], [](WideVec3 at) { return !position_fault({at.x, 0, at.z}).empty(); });
    const PartitionMap& partition_map = view.coming_partition_map();
    const bool has_part = partition_map.has(view.self) && partition_map.placed && from != view.self;
    return in.finished() && (!has_part || reader_.read(from, tick_message.border));
}

Result<> BorderExchange::apply() {
    const Result<uint32_t> taken = reader_.apply(writer_.handed_over());
    if (!taken) {
        return std::unexpected(taken.error());
    }
    handed_in_ += *taken;
    return {};
}

} // namespace lpl
