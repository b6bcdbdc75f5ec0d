#include "mesh/membership/membership_client.hpp"

#include "core/host/signal_mask.hpp"

#include <algorithm>

namespace lpl {

const Enrolment* Roster::find(NodeId id) const {
    const auto found = std::ranges::find(living, id, [](const Enrolment& each) { return each.member.id; });
    return found != living.end() ? &*found : nullptr;
}

Registrar::Registrar(Etcd& etcd, const Clock& clock, const MeshSettings& settings, Enrolment own,
                     StoreLog log)
    : etcd_(etcd), clock_(clock), prefix_(fmt::format("lplserverd/{}/", settings.world)),
      lease_seconds_(settings.lease_seconds), own_(std::move(own)), log_(std::move(log)) {}

Registrar::~Registrar() {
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

void Registrar::start_thread() {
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

std::shared_ptr<const Roster> Registrar::roster() const {
    const std::lock_guard lock(mutex_);
    return roster_;
}

void Registrar::propose(Plan plan) {
    {
        const std::lock_guard lock(mutex_);
        proposal_ = std::move(plan);
    }
    woken_.notify_one();
}

void Registrar::lose_lease() {
    log_.warning("this node's lease in etcd has run out, so it enrols anew");
    (void)etcd_.revoke(std::to_underlying(std::exchange(own_.member.id, NodeId::none)));
    enrolled_ = false;
}

Result<Roster> Registrar::converse() {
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
    const std::string plan = prefix_ + "plan";
    Result<> done = then(seconds, [&](uint64_t) {
        return enrolled_ ? Result<>()
                         : etcd_.put_if({nodes + own_.member.name, to_text(own_)}, std::to_underlying(id));
    });
    std::unique_lock lock(mutex_);
    const std::optional<Plan> proposal = std::exchange(proposal_, std::nullopt);
    lock.unlock();
    if (done && proposal && enrolled_) {
        done = etcd_.put_if({plan, to_text(*proposal), proposal->revision}, 0);
    }
    const auto entries = then(done, [&] { return etcd_.read(prefix_); });
    if (!entries) {
        return std::unexpected(entries.error());
    }

    Roster roster;
    for (const Etcd::Entry& entry : *entries) {
        if (entry.key == plan) {
            roster.plan = read_plan(entry.value, entry.revision);
            roster.plan_revision = entry.revision;
        } else if (auto enrolment =
                       entry.key.starts_with(nodes) ? read_enrolment(entry.value) : std::nullopt) {
            roster.living.push_back(std::move(*enrolment));
        }
    }
    // A renewal alone proves nothing: etcd 3.4 can renew a lease that it has revoked.
    if (roster.find(id) != nullptr) {
        enrolled_ = ever_enrolled_ = true;
        roster.self = id;
        roster.lease_end_ns = asked_ns + *seconds * ns_per_second;
    } else if (enrolled_) {
        lose_lease();
    } else if (!ever_enrolled_ && asked_ns - granted_ns_ > (2 * *seconds + 1) * ns_per_second) {
        roster.refusal = Error{fmt::format(
            "another running node is called '{}' (give each its own mesh.node)", own_.member.name)};
    }
    return roster;
}

void Registrar::poll() {
    Result<Roster> roster = converse();
    if (std::exchange(failing_, !roster) != !roster) {
        roster ? log_.info("etcd answers again") : log_.warning(roster.error().message);
    }
    if (roster) {
        auto shared = std::make_shared<const Roster>(std::move(*roster));
        const std::lock_guard lock(mutex_);
        roster_.swap(shared);
    }
}

} // namespace lpl
