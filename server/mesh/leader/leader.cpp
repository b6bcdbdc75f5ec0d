#include "mesh/leader/leader.hpp"

#include "core/check.hpp"

#include <algorithm>

namespace lpl {

Leader::Leader(const MeshSettings& settings, uint32_t tick_rate, const Clock& clock,
               MembershipClient& membership_client, CheckpointWriter& checkpoint_writer)
    : clock_(clock), membership_client_(membership_client), checkpoint_writer_(checkpoint_writer),
      interval_ns_(settings.checkpoint_ms * ns_per_ms),
      balancer_(settings.imbalance, ns_per_second / tick_rate), begun_ns_(clock.now_ns()) {}

const PartitionMap* Leader::direct(const Round& round, CheckpointProgress& checkpoint_progress) {
    LPL_ASSERT(round.statuses.size() == round.partition_map.members.size());
    const uint64_t now_ns = clock_.now_ns();
    if (checkpoint_progress.begun_serial != checkpoint_progress.committed_serial) {
        // One checkpoint is under way at a time, and this leader began it, with these members.
        LPL_ASSERT(checkpoint_progress.begun_serial == checkpoint_progress.committed_serial + 1);
        LPL_ASSERT(begun_.serial == checkpoint_progress.begun_serial &&
                   begun_.writers.size() == round.statuses.size());
        const auto has_saved = [&](const Status& status) { return status.saved_serial == begun_.serial; };
        if (std::ranges::all_of(round.statuses, has_saved) && !std::exchange(committing_, true)) {
            checkpoint_writer_.commit(begun_);
        }
        if (checkpoint_writer_.committed() != begun_.serial) {
            return nullptr;
        }
        LPL_ASSERT(checkpoint_progress.durable_tick < begun_.tick && begun_.tick <= round.tick);
        checkpoint_progress = {begun_.serial, begun_.serial, begun_.tick};
        took_ns_ = now_ns - begun_ns_;
    }
    // No checkpoint spans a change of the partition map, so each has the shards of one set of members, and
    // one leader.
    if (const std::optional<PartitionMap>& latest = round.membership.partition_map;
        latest && latest->fence == round.partition_map.fence &&
        latest->revision > round.partition_map.revision) {
        return &*latest;
    }
    // Even urgent checkpoints take at most half of the time.
    if (round.tick > checkpoint_progress.durable_tick &&
        now_ns - begun_ns_ >= (round.urgent ? std::min(interval_ns_, 2 * took_ns_) : interval_ns_)) {
        begun_ = {++checkpoint_progress.begun_serial, round.tick,
                  std::vector<std::string>(round.partition_map.members.size())};
        std::ranges::transform(round.partition_map.members, begun_.writers.begin(), &Member::name);
        begun_ns_ = now_ns;
        committing_ = false;
    }
    return nullptr;
}

void Leader::amend(const PartitionMap& partition_map, const MembershipView& membership,
                   std::span<const NodeLoad> loads, const PeerTransport& peer_transport) {
    const auto is_stopping = [](const NodeLoad& load) { return load.status.has(Status::stopping); };
    if (membership.partition_map_revision != partition_map.revision ||
        (partition_map.placed && std::ranges::all_of(loads, is_stopping))) {
        return;
    }
    PartitionMap next = partition_map;
    next.placed = true;
    if (partition_map.placed) {
        for (size_t rank = loads.size(); rank-- > 0;) {
            if (is_stopping(loads[rank]) && loads[rank].status.has(Status::vacant) &&
                partition_map.members[rank].first_key == partition_map.end_key(rank)) {
                next.members.erase(next.members.begin() + static_cast<ptrdiff_t>(rank));
                return membership_client_.propose(std::move(next));
            }
        }
        for (const auto& [member, configuration] : membership.living) {
            if (!partition_map.has(member.id) && peer_transport.is_ready(member.id) &&
                partition_map.members.size() < MeshSettings::most_nodes) {
                // A new member starts with no chunks, next to the busiest, whose chunks it can then take.
                const auto busiest =
                    std::ranges::max_element(loads, {},
                                             [](const NodeLoad& load) { return load.status.tick_ns; }) -
                    loads.begin();
                next.members.insert(next.members.begin() + busiest + 1, member)->first_key =
                    partition_map.end_key(static_cast<size_t>(busiest));
                return membership_client_.propose(std::move(next));
            }
        }
    }
    if (const auto keys = balancer_.next(partition_map, loads)) {
        for (size_t rank = 0; rank < keys->size(); ++rank) {
            next.members[rank].first_key = (*keys)[rank];
        }
        membership_client_.propose(std::move(next));
    }
}

} // namespace lpl
