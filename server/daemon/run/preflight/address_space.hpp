#pragma once

#include "daemon/config/settings_reader.hpp"

namespace lpl {

/// Where address space is limited, reserves for a moment what the server needs to start: the tables of an
/// empty world, and an allowance for its bodies, threads and working memory. Elsewhere it does nothing.
[[nodiscard]] Result<> check_address_space(const LoadedSettings& loaded);

/// Where address space is limited, keeps malloc from taking 64 MiB of it for each thread. Call it before any
/// thread starts.
void limit_malloc_arenas();

} // namespace lpl
