#pragma once

// etcd and the shared store in memory, on any clock, for nodes in one process.

#include "core/host/clock.hpp"
#include "mesh/checkpoints/shared_store.hpp"
#include "mesh/membership/etcd.hpp"

#include <atomic>
#include <mutex>

namespace lpl::bench {

class MemoryServices {
public:
    /// Whether one node's calls get through.
    struct Reachability {
        std::atomic<bool> etcd = true;
        std::atomic<bool> store = true;
    };

    explicit MemoryServices(const Clock& clock) : clock_(clock) {}

    // `reachability` and the services must outlive the results.
    [[nodiscard]] std::unique_ptr<Etcd> etcd(const Reachability& reachability);
    [[nodiscard]] std::unique_ptr<SharedStore> store(const Reachability& reachability);

    /// As after a restart, which gives each lease its whole time again.
    void restart_etcd();
    /// As after the loss of its disk.
    void wipe_etcd();
    /// For a test to damage. No node may be at work meanwhile.
    [[nodiscard]] std::map<RecordId, Bytes>& records() { return records_; }

private:
    class EtcdClient;
    class StoreClient;
    struct Lease {
        uint32_t seconds;
        uint64_t end_ns;
    };
    struct Key {
        Etcd::Entry entry;
        uint64_t lease;
    };

    const Clock& clock_;
    std::mutex mutex_;
    uint64_t revision_ = 1;
    uint64_t last_lease_ = 0;
    std::map<uint64_t, Lease> leases_;
    std::map<std::string, Key> keys_;
    Fence fence_;
    uint32_t claimants_ = 0;
    std::map<RecordId, Bytes> records_;
};

} // namespace lpl::bench
