#include "mesh/membership/membership_client.hpp"

#include "core/check.hpp"
#include "core/host/signal_mask.hpp"

#include <algorithm>

namespace lpl {

const Registration* MembershipView::find(NodeId id) const {
    const auto found = std::ranges::find(living, id, [](const Registration& each) { return each.member.id; });
    return found != living.end() ? &*found : nullptr;
}

MembershipClient::MembershipClient(Etcd& etcd, const Clock& clock, const MeshSettings& settings,
                                   Registration own, StoreLog log)
    : etcd_(etcd), clock_(clock), prefix_(fmt::format("lplserverd/{}/", settings.world)),
      lease_seconds_(settings.lease_seconds), own_(std::move(own)), log_(std::move(log)) {}

MembershipClient::~MembershipClient() {
    if (thread_.joinable()) {
        {
            const std::lock_guard lock(mutex_);
            stopping_ = true;
        }
        woken_.notify_one();
        thread_.join();
    }
    if (own_.member.id != NodeId::none) {
        (void)etcd_.revoke(std::to_underlying(own_.member.id));
    }
}

void MembershipClient::start_thread() {
    const SignalsBlocked blocked;
    thread_ = std::thread([this] {
        pthread_setname_np(pthread_self(), "lpl-etcd");
        for (std::unique_lock lock(mutex_); !stopping_;) {
            lock.unlock();
            poll();
            lock.lock();
            woken_.wait_for(lock, std::chrono::nanoseconds(period_ns),
                            [&] { return stopping_ || (proposal_ && !failing_); });
        }
    });
}

std::shared_ptr<const MembershipView> MembershipClient::membership() const {
    const std::lock_guard lock(mutex_);
    return membership_;
}

void MembershipClient::propose(PartitionMap partition_map) {
    // No node could read any other map back from etcd.
    LPL_ASSERT(!partition_map.members.empty() && partition_map.members.size() <= MeshSettings::most_nodes);
    LPL_ASSERT(partition_map.members.front().first_key == 0);
    LPL_ASSERT(std::ranges::is_sorted(partition_map.members, {}, &Member::first_key));
    {
        const std::lock_guard lock(mutex_);
        proposal_ = std::move(partition_map);
    }
    woken_.notify_one();
}

void MembershipClient::lose_lease() {
    log_.warning("this node's lease in etcd has run out, so it registers again");
    (void)etcd_.revoke(std::to_underlying(std::exchange(own_.member.id, NodeId::none)));
    registered_ = false;
}

Result<MembershipView> MembershipClient::sync_with_etcd() {
    NodeId& id = own_.member.id;
    const uint64_t asked_ns = clock_.now_ns();
    Result<uint64_t> seconds = id != NodeId::none ? etcd_.renew(std::to_underlying(id)) : 0;
    if (seconds && *seconds == 0) {
        if (id != NodeId::none) {
            lose_lease();
        }
        seconds = then(etcd_.grant(lease_seconds_), [&](uint64_t lease) {
            id = NodeId{lease};
            granted_ns_ = asked_ns;
            return uint64_t{lease_seconds_};
        });
    }
    const std::string nodes = prefix_ + "nodes/";
    const std::string map_key = prefix_ + "plan";
    Result<> done = then(seconds, [&](uint64_t) {
        return registered_ ? Result<>()
                           : etcd_.put_if({nodes + own_.member.name, to_text(own_)}, std::to_underlying(id));
    });
    std::unique_lock lock(mutex_);
    const std::optional<PartitionMap> proposal = std::exchange(proposal_, std::nullopt);
    lock.unlock();
    if (done && proposal && registered_) {
        done = etcd_.put_if({map_key, to_text(*proposal), proposal->revision}, 0);
    }
    const auto entries = then(done, [&] { return etcd_.read(prefix_); });
    if (!entries) {
        return std::unexpected(entries.error());
    }

    MembershipView membership;
    for (const Etcd::Entry& entry : *entries) {
        if (entry.key == map_key) {
            membership.partition_map = read_partition_map(entry.value, entry.revision);
            membership.partition_map_revision = entry.revision;
        } else if (auto registration =
                       entry.key.starts_with(nodes) ? read_registration(entry.value) : std::nullopt) {
            membership.living.push_back(std::move(*registration));
        }
    }
    // A renewal alone proves nothing: etcd 3.4 can renew a lease that it has revoked.
    if (membership.find(id) != nullptr) {
        registered_ = ever_registered_ = true;
        membership.self = id;
        membership.lease_end_ns = asked_ns + *seconds * ns_per_second;
    } else if (registered_) {
        lose_lease();
    } else if (!ever_registered_ && asked_ns - granted_ns_ > (2 * *seconds + 1) * ns_per_second) {
        membership.refusal = Error{fmt::format(
            "another running node is called '{}' (give each its own mesh.node)", own_.member.name)};
    }
    return membership;
}

void MembershipClient::poll() {
    Result<MembershipView> membership = sync_with_etcd();
    if (std::exchange(failing_, !membership) != !membership) {
        membership ? log_.info("etcd answers again") : log_.warning(membership.error().message);
    }
    if (membership) {
        auto shared = std::make_shared<const MembershipView>(std::move(*membership));
        const std::lock_guard lock(mutex_);
        membership_.swap(shared);
    }
}

} // namespace lpl
