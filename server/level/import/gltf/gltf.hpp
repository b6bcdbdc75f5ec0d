#pragma once

#include "level/import/model.hpp"

namespace lpl::import {

/// Reads the default scene of a glTF or GLB file, whose buffers may be in `folder` or below. Errors start
/// with `name`.
[[nodiscard]] Result<> read_gltf(ByteView bytes, std::string_view name, const std::string& folder,
                                 ModelSink& sink);

} // namespace lpl::import
