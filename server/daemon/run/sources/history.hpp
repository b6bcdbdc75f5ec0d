#pragma once

#include "daemon/run/sources/playback_options.hpp"
#include "store/records/archive.hpp"

namespace lpl {

/// A store that is open for reading, and the ticks that the command is about.
struct History {
    std::unique_ptr<Store> store;
    Extent extent;
    Tick first = 0;
    Tick last = 0;
};

/// `path` is a `storage.dir` or an exported recording. A torn end of the journal is left out, with a word on
/// standard error.
[[nodiscard]] Result<History> open_history(const std::string& path, const PlaybackOptions& range);

} // namespace lpl
