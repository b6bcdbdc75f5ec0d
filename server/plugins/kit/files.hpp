#pragma once

#include "kit/result.hpp"

namespace lpl::kit {

/// Only a regular file, since a pipe could hold up the caller for ever.
[[nodiscard]] Result<std::string> read_file(const std::string& path, size_t max_bytes);
/// A reader sees the old file or the new one, and never a part.
[[nodiscard]] Result<> replace_file(const std::string& path, std::string_view bytes);
/// Ignores case. A file that is replaced without a question must have its usual extension, so that a mistyped
/// path cannot name a key or a world.
[[nodiscard]] bool has_extension(const std::string& path, std::string_view extension);

} // namespace lpl::kit
