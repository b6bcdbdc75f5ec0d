#pragma once

#include "core/error.hpp"
#include "mesh/settings.hpp"

#include <memory>

namespace lpl {

/// What a node asks of etcd. Each call may block for a short while, and one that fails may have taken effect.
class Etcd {
public:
    struct Entry {
        std::string key;
        std::string value;
        /// The revision of etcd in which the key last changed.
        uint64_t revision = 0;
    };

    virtual ~Etcd() = default;

    /// Gives the lease's number.
    [[nodiscard]] virtual Result<uint64_t> grant(uint32_t seconds) = 0;
    /// Gives the seconds that the lease now has, or 0 if it has run out.
    [[nodiscard]] virtual Result<uint64_t> renew(uint64_t lease) = 0;
    [[nodiscard]] virtual Result<> revoke(uint64_t lease) = 0;
    /// Does nothing unless the key is at `entry.revision`, which is 0 for none. With a lease, the key ends
    /// with it.
    [[nodiscard]] virtual Result<> put_if(const Entry& entry, uint64_t lease) = 0;
    /// Every key that starts with `prefix`, all as of one revision.
    [[nodiscard]] virtual Result<std::vector<Entry>> read(const std::string& prefix) = 0;
};

/// A client of the JSON gateway. It connects when it is first asked.
[[nodiscard]] Result<std::unique_ptr<Etcd>> open_etcd(const EtcdSettings& settings);

} // namespace lpl
