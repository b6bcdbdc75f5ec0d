#pragma once

#include "daemon/settings_reader.hpp"

namespace lpl {

/// Runs the server until SIGTERM, SIGINT or `max_ticks`. `loaded` must have passed preflight(). When it
/// fails to start, it has logged nothing.
[[nodiscard]] Result<> serve(LoadedSettings loaded, uint64_t max_ticks, bool status_line);

} // namespace lpl
