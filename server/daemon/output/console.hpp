#pragma once

#include "core/error.hpp"

#include <span>

// Writes to standard output and standard error. The functions that return an int give the process's exit
// status.
namespace lpl {

inline constexpr int exit_failed = 1;
inline constexpr int exit_usage = 2;

/// Whether standard error goes to systemd's journal, which keeps the time itself and reads a priority from
/// the start of each line.
[[nodiscard]] bool stderr_is_journal();

/// Clears a terminal's current line, so that a status line can be redrawn.
inline constexpr const char* erase_line = "\r\x1b[K";

/// Writes printable_document() of the text, so that no command can pass a control on by mistake.
[[nodiscard]] Result<> print(std::string_view text);
/// For binary data, and for our own commands to a terminal.
[[nodiscard]] Result<> print_raw(std::string_view bytes);
void print_error(std::string_view line);

/// Prints errors that start with their own file and line, as a compiler's do.
int report(std::span<const Error> errors);
/// Puts the program's name before an error that has no file and line.
[[nodiscard]] Error from_program(const Error& error);
int report(const Error& error);
int exit_status(const Result<>& result);

} // namespace lpl
