#pragma once

#include "daemon/config/settings_reader.hpp"

namespace lpl {

/// Checks the table [mesh] against the other settings, and fills in the node's name and its secrets.
void prepare_mesh(LoadedSettings& loaded, std::vector<Error>& errors);

} // namespace lpl
