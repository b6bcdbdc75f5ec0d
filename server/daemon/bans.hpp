#pragma once

#include "core/ids.hpp"
#include "daemon/errands.hpp"
#include "daemon/report.hpp"

#include <map>

namespace lpl {

class Clock;

struct Ban {
    static constexpr uint64_t forever = UINT64_MAX;
    static constexpr size_t max_reason_bytes = 200;

    uint64_t until_unix_seconds = forever;
    std::string reason{};

    /// A time in UTC, or "forever".
    [[nodiscard]] std::string until_text() const;
};

using BanList = std::map<PlayerId, Ban>;

/// A file that does not exist holds none, and nor does an empty path. It may have been edited by hand.
[[nodiscard]] Result<BanList> read_bans(const std::string& path);

/// Keeps the list in its file, on a thread of its own. The sessions enforce the bans.
class Bans {
public:
    /// With an empty path they last only as long as the process.
    Bans(std::string path, BanList list, const Clock& clock)
        : path_(std::move(path)), list_(std::move(list)), clock_(clock) {}

    // Each is done when the change is on the disk.
    [[nodiscard]] Pending<Result<Report>> add(PlayerId player, const Ban& ban);
    [[nodiscard]] Pending<Result<Report>> remove(PlayerId player);
    [[nodiscard]] Pending<Result<Report>> list();

private:
    void forget_expired();
    [[nodiscard]] Result<> save() const;

    std::string path_;
    BanList list_;
    const Clock& clock_;
    Errands errands_;
};

} // namespace lpl
