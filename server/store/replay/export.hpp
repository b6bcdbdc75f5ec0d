#pragma once

#include "store/records/archive.hpp"

namespace lpl {

/// Copies what it takes to replay the ticks from `first` to `last` into an empty store, with every page. So
/// the copy is a recording, and also a world that goes on from `last`. Each checksum is checked.
[[nodiscard]] Result<> export_ticks(Store& from, const Extent& extent, Tick first, Tick last, Store& to,
                                    const Progress& progress = no_progress, const StoreLog& log = {});

/// The format for a recording that ends at this tick. Ticks of release 0.1 get that release's, since no other
/// can replay them.
[[nodiscard]] uint32_t export_format(Store& from, const Extent& extent, Tick last);

} // namespace lpl
