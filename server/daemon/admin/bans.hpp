#pragma once

#include "core/ids.hpp"
#include "daemon/admin/task_queue.hpp"
#include "daemon/output/report.hpp"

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

inline constexpr size_t max_ban_file_bytes = size_t{128} << 20;

using BanList = std::map<PlayerId, Ban>;

/// Reads a file of bans, which may have been edited by hand. A missing file or an empty path gives an empty
/// list.
[[nodiscard]] Result<BanList> read_bans(const std::string& path);

/// Replaces the file in one step.
[[nodiscard]] Result<> write_bans(const std::string& path, const BanList& list);

/// Keeps the list in its file, on a thread of its own. The sessions enforce the bans.
///
/// The wall clock may be ahead for a moment, so a ban that seems to have ended is only left out of the list.
/// It is erased once the monotonic clock bears that out, or when a full list needs its place.
class Bans {
public:
    /// With an empty path the bans last only as long as the process.
    Bans(std::string path, BanList list, const Clock& clock);

    // Each result is ready once the change is on the disk.
    [[nodiscard]] Pending<Result<Report>> add(PlayerId player, const Ban& ban);
    [[nodiscard]] Pending<Result<Report>> remove(PlayerId player);
    [[nodiscard]] Pending<Result<Report>> list();

private:
    struct Now {
        uint64_t unix_seconds;
        /// A lower bound on the true time, unless the wall clock has been ahead at every reading for a day.
        uint64_t sure_unix_seconds;
    };

    [[nodiscard]] Now read_clock();
    void forget_expired(const Now& now);
    [[nodiscard]] Result<> save() const;

    std::string path_;
    BanList list_;
    const Clock& clock_;
    uint64_t started_ns_;
    /// The earliest start time of the process that any reading of the wall clock has implied.
    uint64_t started_unix_seconds_;
    TaskQueue task_queue_;
};

} // namespace lpl
