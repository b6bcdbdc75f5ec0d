#pragma once

#include <string>
#include <string_view>

// Text from a player or a file must not be able to forge a line, drive a terminal or reorder what is read. So
// these escape C0 and C1 controls, DEL, line and paragraph separators, bidirectional embeddings, overrides
// and isolates, and whatever is not UTF-8. All other text stays as it is, in any script.
namespace lpl {

/// For a value or one line. Each byte that must be escaped becomes \xNN.
[[nodiscard]] std::string printable(std::string_view text);

/// For a whole output, whose line ends stay. Each character that must be escaped becomes \uNNNN, so JSON and
/// TOML keep their meaning. A byte that is not UTF-8 becomes \ufffd.
[[nodiscard]] std::string printable_document(std::string_view text);

/// The start of `text`, of at most `max_bytes`, without half a character at its end.
[[nodiscard]] std::string_view cut_to_bytes(std::string_view text, size_t max_bytes);

} // namespace lpl
