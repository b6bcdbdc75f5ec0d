#pragma once

// For files that are built with exceptions: CLI11 reports by throwing.

#include "core/parsing/spelling.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>

namespace lpl::bench {

inline constexpr int exit_failure = 1;
inline constexpr int exit_usage = 2;

/// CLI11's own conversion reads -1 as a huge number and 010 as eight.
template <class Target>
void add_integer(CLI::App& app, const std::string& name, const std::string& help, uint64_t low, uint64_t high,
                 Target& target) {
    const auto store = [=, &target](const std::string& text) {
        const std::optional<uint64_t> value = parse_whole_number(text);
        if (!value || value < low || value > high) {
            throw CLI::ValidationError(
                name, fmt::format("'{}' is not a whole number from {} to {}", text, low, high));
        }
        const uint64_t number = *value;
        target = number;
    };
    app.add_option_function<std::string>(name, store, help)->type_name("N");
}

void add_choice(CLI::App& app, const std::string& name, const std::string& help,
                const std::vector<std::string>& choices, auto& target) {
    app.add_option_function<std::string>(
           name, [&target](const std::string& text) { target = text; }, help)
        ->transform(CLI::IsMember(choices, CLI::ignore_case));
}

} // namespace lpl::bench
