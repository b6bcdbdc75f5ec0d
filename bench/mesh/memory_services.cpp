#include "mesh/memory_services.hpp"

namespace lpl::bench {

class MemoryServices::EtcdClient final : public Etcd {
public:
    EtcdClient(MemoryServices& all, const Reachability& reachability)
        : all_(all), reachability_(reachability) {}

    Result<uint64_t> grant(uint32_t seconds) override {
        return call<uint64_t>([&] {
            all_.leases_[++all_.last_lease_] = {seconds, all_.clock_.now_ns() + seconds * ns_per_second};
            return all_.last_lease_;
        });
    }
    Result<uint64_t> renew(uint64_t lease) override {
        return call<uint64_t>([&]() -> uint64_t {
            const auto found = all_.leases_.find(lease);
            if (found == all_.leases_.end()) {
                return 0;
            }
            found->second.end_ns = all_.clock_.now_ns() + found->second.seconds * ns_per_second;
            return found->second.seconds;
        });
    }
    Result<> revoke(uint64_t lease) override {
        return call<void>([&] { all_.leases_.erase(lease); });
    }
    Result<> put_if(const Entry& entry, uint64_t lease) override {
        return call<void>([&] {
            const auto found = all_.keys_.find(entry.key);
            if ((found != all_.keys_.end() ? found->second.entry.revision : 0) == entry.revision) {
                all_.keys_[entry.key] = {{entry.key, entry.value, ++all_.revision_}, lease};
            }
        });
    }
    Result<std::vector<Entry>> read(const std::string& prefix) override {
        return call<std::vector<Entry>>([&] {
            std::vector<Entry> entries;
            for (const auto& [name, key] : all_.keys_) {
                if (name.starts_with(prefix)) {
                    entries.push_back(key.entry);
                }
            }
            return entries;
        });
    }

private:
    template <class T>
    Result<T> call(auto work) {
        const std::lock_guard lock(all_.mutex_);
        return then(reachability_.etcd ? Result<>() : fail("cannot reach etcd"), [&] {
            std::erase_if(all_.leases_,
                          [&](const auto& each) { return each.second.end_ns <= all_.clock_.now_ns(); });
            std::erase_if(all_.keys_, [&](const auto& each) {
                return each.second.lease != 0 && !all_.leases_.contains(each.second.lease);
            });
            return work();
        });
    }

    MemoryServices& all_;
    const Reachability& reachability_;
};

class MemoryServices::StoreClient final : public SharedStore {
public:
    StoreClient(MemoryServices& all, const Reachability& reachability)
        : all_(all), reachability_(reachability) {}
    ~StoreClient() override { release(); }

    Result<> claim(Fence fence) override {
        release();
        return call<void>([&]() -> Result<> {
            if (fence.lineage == all_.fence_.lineage ? fence.epoch < all_.fence_.epoch
                                                     : all_.claimants_ != 0) {
                return fail("the store is another epoch's");
            }
            fence_ = all_.fence_ = fence;
            ++all_.claimants_;
            return {};
        });
    }
    void release() override {
        const std::lock_guard lock(all_.mutex_);
        all_.claimants_ -= std::exchange(fence_, std::nullopt) ? 1 : 0;
    }
    Result<> write(std::span<const Record> records, std::span<const RecordId> erased) override {
        return call<void>([&]() -> Result<> {
            if (fence_ != all_.fence_) {
                return fail("the store is another epoch's");
            }
            for (const RecordId& id : erased) {
                all_.records_.erase(id);
            }
            for (const Record& record : records) {
                all_.records_[record.id] = record.blob;
            }
            return {};
        });
    }
    Result<std::vector<Listed>> list(const Listing& which) override {
        return call<std::vector<Listed>>([&] {
            std::vector<Listed> listed;
            for (const auto& [id, blob] : all_.records_) {
                if (id.kind == which.kind && id.tick >= which.first && id.tick <= which.last) {
                    listed.push_back({id, blob.size()});
                }
            }
            if (which.newest_first) {
                std::ranges::reverse(listed);
            }
            listed.resize(std::min<size_t>(listed.size(), which.limit));
            return listed;
        });
    }
    Result<Bytes> read(const RecordId& id) override {
        return call<Bytes>([&] {
            return all_.records_.contains(id) ? Result<Bytes>(all_.records_[id])
                                              : fail("a record is missing");
        });
    }
    Result<uint64_t> size_bytes() override {
        return call<uint64_t>([&] {
            uint64_t bytes = 0;
            for (const auto& [id, blob] : all_.records_) {
                bytes += blob.size();
            }
            return bytes;
        });
    }

private:
    template <class T>
    Result<T> call(auto work) {
        const std::lock_guard lock(all_.mutex_);
        return then(reachability_.store ? Result<>() : fail("cannot reach the store"), work);
    }

    MemoryServices& all_;
    const Reachability& reachability_;
    std::optional<Fence> fence_;
};

std::unique_ptr<Etcd> MemoryServices::etcd(const Reachability& reachability) {
    return std::make_unique<EtcdClient>(*this, reachability);
}

std::unique_ptr<SharedStore> MemoryServices::store(const Reachability& reachability) {
    return std::make_unique<StoreClient>(*this, reachability);
}

void MemoryServices::restart_etcd() {
    const std::lock_guard lock(mutex_);
    for (auto& [id, lease] : leases_) {
        lease.end_ns = clock_.now_ns() + lease.seconds * ns_per_second;
    }
}

void MemoryServices::wipe_etcd() {
    const std::lock_guard lock(mutex_);
    revision_ = 1;
    leases_.clear();
    keys_.clear();
}

} // namespace lpl::bench
