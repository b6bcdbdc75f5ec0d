#pragma once

#include "daemon/run/sources/world_source.hpp"

namespace lpl {

struct ServeOptions {
    uint64_t max_ticks = UINT64_MAX;
    bool status_line = false;
    /// Where a reload reads the settings. Nothing for a recording.
    std::optional<SettingsSource> reload_from{};
};

/// Runs the server on what `open` gives, until SIGTERM, SIGINT, `max_ticks` or the source's end. `loaded`
/// must have passed preflight().
[[nodiscard]] Result<> serve(const LoadedSettings& loaded, const ServeOptions& options,
                             FunctionRef<OpenedSource(const WorldSource::Host&)> open);

} // namespace lpl
