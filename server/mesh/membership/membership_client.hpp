#pragma once

#include "core/host/clock.hpp"
#include "mesh/membership/etcd.hpp"
#include "mesh/partition_map.hpp"
#include "store/store.hpp"

#include <condition_variable>
#include <mutex>
#include <thread>

namespace lpl {

/// What etcd held when it last answered.
struct MembershipView {
    /// `none` while this node is not registered.
    NodeId self = NodeId::none;
    /// By the node's clock, and never later than etcd's own deadline.
    uint64_t lease_end_ns = 0;
    /// In the order of their names.
    std::vector<Registration> living;
    std::optional<PartitionMap> partition_map;
    /// Set also where etcd's partition map cannot be read, so that a proposal can replace it.
    uint64_t partition_map_revision = 0;
    /// Why the node will never be registered.
    std::optional<Error> refusal;

    [[nodiscard]] const Registration* find(NodeId id) const;
};

/// Keeps a node registered in etcd, and follows the other nodes and the partition map there. It polls, since
/// Debian's etcd can lose a watch's events.
class MembershipClient {
public:
    static constexpr uint64_t period_ns = 150 * ns_per_ms;

    /// The references must outlive it.
    MembershipClient(Etcd& etcd, const Clock& clock, const MeshSettings& settings, Registration own,
                     StoreLog log);
    /// Gives the lease up, so that the others need not wait for its end.
    ~MembershipClient();

    /// One turn of work, which waits for etcd. Call it each period, or have a thread do so.
    void poll();
    void start_thread();

    // These two never wait for etcd.
    [[nodiscard]] std::shared_ptr<const MembershipView> membership() const;
    /// The proposal is tried once, and a later membership() shows whether it won.
    void propose(PartitionMap partition_map);

private:
    [[nodiscard]] Result<MembershipView> sync_with_etcd();
    void lose_lease();

    Etcd& etcd_;
    const Clock& clock_;
    std::string prefix_;
    uint32_t lease_seconds_;
    Registration own_;
    StoreLog log_;
    bool registered_ = false;
    bool ever_registered_ = false;
    uint64_t granted_ns_ = 0;
    bool failing_ = false;

    mutable std::mutex mutex_;
    std::condition_variable woken_;
    std::shared_ptr<const MembershipView> membership_ = std::make_shared<MembershipView>();
    std::optional<PartitionMap> proposal_;
    bool stopping_ = false;
    std::thread thread_;
};

} // namespace lpl
