#pragma once

#include "level/import/model.hpp"

namespace lpl::import {

/// Reads the faces of a Wavefront OBJ file. Errors start with `name` and the line.
[[nodiscard]] Result<> read_obj(std::string_view bytes, std::string_view name, ModelSink& sink);

} // namespace lpl::import
