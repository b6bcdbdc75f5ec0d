#pragma once

#include "plugin_host/adapter/picture.hpp"

namespace lpl {

/// Copies what a client sees into a picture, whose names last until the client connects again or is
/// destroyed. False until the first snapshot.
[[nodiscard]] bool extract_scene(Picture& picture, const lpl_client* client);

} // namespace lpl
