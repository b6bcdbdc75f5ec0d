#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace lpl {

/// Turns a file's bytes into UTF-8 with no byte-order mark. Every reader of text files goes through here.
/// It takes UTF-8, UTF-16 and UTF-32, with or without a mark, and gives nothing for binary data.
///
/// The result points into `bytes` if those need no conversion, and otherwise into `storage`. Such bytes are
/// not validated, because a model or a table of numbers may have comments in any 8-bit code page.
[[nodiscard]] std::optional<std::string_view> as_utf8(std::string_view bytes, std::string& storage);

/// The offset of the first sequence that is not UTF-8, if there is one.
[[nodiscard]] std::optional<size_t> find_invalid_utf8(std::string_view text);

} // namespace lpl
