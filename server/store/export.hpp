#pragma once

#include "store/archive.hpp"

namespace lpl {

/// Copies what it takes to replay the ticks from `first` to `last` into an empty store, with every page. So
/// the copy is a recording, and also a world that goes on from `last`. Each checksum is checked.
[[nodiscard]] Result<> export_ticks(Store& from, const Extent& extent, Tick first, Tick last, Store& to,
                                    const Progress& progress = no_progress);

} // namespace lpl
