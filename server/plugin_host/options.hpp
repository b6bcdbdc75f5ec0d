#pragma once

#include "core/error.hpp"
#include "core/parsing/spelling.hpp"
#include "core/parsing/toml.hpp"

#include <deque>
#include <variant>

namespace lpl {

/// One value under [plugins.NAME]. Dots in its key lead into tables and arrays.
struct GivenOption {
    /// From the plugin's name on, such as "arena.npcs".
    std::string key;
    /// A table or an array only if that is empty.
    TomlValue value;
    /// "FILE:LINE" or "--set".
    std::string origin;
    /// What a relative path starts from.
    std::string folder;
    /// What followed the = of --set. A shell eats quotes, so this can be text whatever it looks like.
    std::string bare_text{};
};

/// One plugin's own settings. What it asks for defines which there are.
class Options {
public:
    struct Effective {
        std::string key;
        std::variant<bool, int64_t, double, std::string> value;
    };

    /// Takes the options in `all` that are the plugin's.
    Options(std::string_view plugin, const std::vector<GivenOption>& all);

    // After an error each gives `usual`.
    bool boolean(std::string_view key, bool usual);
    int64_t integer(std::string_view key, int64_t usual, int64_t min, int64_t max);
    double number(std::string_view key, double usual, double min, double max);
    /// The result lives as long as this object does.
    const std::string& text(std::string_view key, std::string_view usual, bool is_path);
    uint32_t count(std::string_view key);

    /// The wrong values, and with `unknown_keys` those that were never asked for.
    [[nodiscard]] std::vector<Error> errors(bool unknown_keys) const;
    /// What was asked for, in that order, each once.
    [[nodiscard]] const std::vector<Effective>& effective() const { return effective_; }

private:
    struct Given : GivenOption {
        bool asked = false;
    };

    /// Null if the key is not set, or holds more than one value.
    const Given* take(std::string_view key, std::string_view wanted);
    void refuse(const Given& given, std::string_view wanted);
    template <class T>
    T keep(std::string_view key, T value);

    std::string prefix_;
    std::vector<Given> given_;
    std::vector<std::string> known_keys_;
    std::vector<Effective> effective_;
    std::deque<std::string> texts_;
    std::vector<Error> errors_;
};

} // namespace lpl
