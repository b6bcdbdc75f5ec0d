#pragma once

#include "render/result.hpp"

namespace lpl::render {

/// Only a regular file, since a pipe could hold up the caller for ever.
[[nodiscard]] Result<std::string> read_file(const std::string& path, size_t max_bytes);
/// A reader sees the old file or the new one, and never a part.
[[nodiscard]] Result<> replace_file(const std::string& path, std::string_view bytes);

} // namespace lpl::render
