#pragma once

#include "core/host/clock.hpp"
#include "core/ids.hpp"

#include <unordered_map>

namespace lpl {

/// The newest login of each player that any server of the world has lately reported. See lpl_hello::login.
class KnownLogins {
public:
    /// A server reports each of its sessions well within this time, at any tick rate.
    static constexpr uint64_t lifetime_ns = 10 * ns_per_second;

    void note(PlayerId player, uint64_t login, uint64_t now_ns) {
        if (now_ns >= next_sweep_ns_) {
            std::erase_if(logins_, [&](const auto& entry) { return now_ns >= entry.second.expiry_ns; });
            next_sweep_ns_ = now_ns + lifetime_ns;
        }
        if (login >= find(player, now_ns)) {
            logins_[player] = {login, now_ns + lifetime_ns};
        }
    }

    /// 0 if there is none.
    [[nodiscard]] uint64_t find(PlayerId player, uint64_t now_ns) const {
        const auto found = logins_.find(player);
        return found != logins_.end() && now_ns < found->second.expiry_ns ? found->second.login : 0;
    }

private:
    struct Entry {
        uint64_t login;
        uint64_t expiry_ns;
    };

    std::unordered_map<PlayerId, Entry> logins_;
    uint64_t next_sweep_ns_ = 0;
};

} // namespace lpl
