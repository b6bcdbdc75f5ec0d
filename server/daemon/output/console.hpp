#pragma once

#include "core/error.hpp"

#include <span>

// What a command prints. Those that give a number give the process's exit status.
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

/// Errors in settings start with their own place, as a compiler's do.
int report(std::span<const Error> errors);
/// Any other starts with the program's name.
[[nodiscard]] Error from_program(const Error& error);
int report(const Error& error);
int exit_status(const Result<>& result);

} // namespace lpl
