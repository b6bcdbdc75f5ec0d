#pragma once

#include "core/error.hpp"

#include <string_view>

namespace lpl {

/// Makes a file that only its owner can read, and fails if the path exists.
[[nodiscard]] Result<> create_secret_file(const std::string& path, std::string_view bytes);

/// The same, but an existing regular file is replaced in one step.
[[nodiscard]] Result<> replace_secret_file(const std::string& path, std::string_view bytes);

/// Likewise, for a file that is no secret: the umask says who can read it. No other thread may make files
/// meanwhile.
[[nodiscard]] Result<> replace_public_file(const std::string& path, std::string_view bytes);

} // namespace lpl
