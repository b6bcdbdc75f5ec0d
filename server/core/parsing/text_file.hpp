#pragma once

#include "core/error.hpp"

#include <cstddef>
#include <string>
#include <string_view>

namespace lpl {

/// The bytes of a file, or of a pipe such as /dev/stdin. Anything longer than `max_bytes` is refused.
[[nodiscard]] Result<std::string> read_file(const std::string& path, size_t max_bytes);

/// as_utf8() for formats that must be valid Unicode throughout, with line ends turned into LF. Errors start
/// with `name` and never quote the text, which may be a secret.
[[nodiscard]] Result<std::string> decode_text(std::string_view bytes, std::string_view name);

/// read_file(), then decode_text().
[[nodiscard]] Result<std::string> read_text_file(const std::string& path, size_t max_bytes);

} // namespace lpl
