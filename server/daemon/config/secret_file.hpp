#pragma once

#include "core/error.hpp"

#include <string_view>

namespace lpl {

/// Makes a file that only its owner can read, and fails if the path exists.
[[nodiscard]] Result<> create_secret_file(const std::string& path, std::string_view bytes);

/// Writes a file that only its owner can read. An existing regular file is replaced in one step.
[[nodiscard]] Result<> replace_secret_file(const std::string& path, std::string_view bytes);

/// As replace_secret_file(), but the umask says who can read the file. Reading the umask changes it for a
/// moment, so no other thread may make files meanwhile.
[[nodiscard]] Result<> replace_public_file(const std::string& path, std::string_view bytes);

} // namespace lpl
