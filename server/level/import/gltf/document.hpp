#pragma once

#include "core/bytes.hpp"
#include "core/error.hpp"

#include <tiny_gltf.h>

namespace lpl::import {

/// The parts of a glTF or GLB file that hold geometry, with their buffers. Each value is of its type and
/// length, but an index may be out of range. Buffers are read only from `folder` or below. An error names no
/// model.
[[nodiscard]] Result<tinygltf::Model> read_gltf_document(ByteView bytes, const std::string& folder);

} // namespace lpl::import
