#pragma once

#include "kit/result.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>
#include <vector>

namespace lpl::bci {

/// A command's arguments, read as settings are: `--start-row 5` is the key "start_row". What is asked for
/// defines which there are.
class Flags {
public:
    explicit Flags(std::span<const char* const> arguments);

    /// `--json` and `--help` take no value.
    [[nodiscard]] bool has(const char* key);
    [[nodiscard]] std::string text(const char* key, const char* usual);
    [[nodiscard]] std::string path(const char* key) { return text(key, ""); }
    [[nodiscard]] double number(const char* key, double usual, double least, double most);
    [[nodiscard]] int64_t integer(const char* key, int64_t usual, int64_t least, int64_t most);

    template <class Choice>
    [[nodiscard]] Choice choice(const char* key, std::span<const char* const> names, Choice usual = {}) {
        const std::string given = text(key, names[static_cast<size_t>(usual)]);
        const auto found = std::ranges::find(names, given);
        if (found == names.end()) {
            refuse(key, fmt::format("one of {}, not '{}'", fmt::join(names, ", "), given));
        }
        return found != names.end() ? static_cast<Choice>(found - names.begin()) : usual;
    }

    void refuse(const char* key, std::string_view wanted);
    /// The first mistake, or else a flag that was never asked for.
    [[nodiscard]] kit::Result<> verdict() const;

private:
    std::map<std::string, std::string> unread_;
    std::string error_;
};

} // namespace lpl::bci
