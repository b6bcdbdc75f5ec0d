#pragma once

#include "daemon/config/settings_reader.hpp"
#include "daemon/telemetry/log.hpp"
#include "physics/backend_status.hpp"

namespace lpl {

/// Says at the start what the daemon runs on, and what of that an operator should mend.
void log_setup(Log& log, const LoadedSettings& loaded, const BackendStatus& backend,
               const OpenedTransport& opened);

} // namespace lpl
