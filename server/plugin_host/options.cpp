#include "plugin_host/options.hpp"

#include "core/parsing/spelling.hpp"

#include <algorithm>
#include <filesystem>

namespace lpl {
namespace {

using ValueKind = TomlValue::Kind;

} // namespace

Options::Options(std::string_view plugin, const std::vector<GivenOption>& all)
    : prefix_(fmt::format("plugins.{}.", plugin)) {
    for (const GivenOption& option : all) {
        if (is_under(option.key, plugin) && option.key != plugin) {
            given_.push_back({option});
            given_.back().key.erase(0, plugin.size() + 1);
        }
    }
}

const Options::Given* Options::take(std::string_view key, std::string_view wanted) {
    known_keys_.emplace_back(key);
    const Given* found = nullptr;
    bool complained = false;
    for (Given& given : given_) {
        if (!is_under(given.key, key)) {
            given.asked |= given.value.kind == ValueKind::table && is_under(key, given.key);
            continue;
        }
        given.asked = true;
        if (given.key == key) {
            found = &given;
        } else if (!std::exchange(complained, true)) {
            errors_.push_back({fmt::format("{}: '{}{}' must be {}, not an array or a table", given.origin,
                                           prefix_, key, wanted)});
        }
    }
    return found;
}

void Options::refuse(const Given& given, std::string_view wanted) {
    errors_.push_back({fmt::format("{}: '{}{}' must be {}, not {}", given.origin, prefix_, given.key, wanted,
                                   describe(given.value))});
}

template <class T>
T Options::keep(std::string_view key, T value) {
    if (std::ranges::find(effective_, key, &Effective::key) == effective_.end()) {
        effective_.push_back({std::string(key), value});
    }
    return value;
}

bool Options::boolean(std::string_view key, bool usual) {
    constexpr std::string_view wanted = "true or false";
    if (const Given* given = take(key, wanted)) {
        if (given->value.kind == ValueKind::boolean) {
            return keep(key, given->value.boolean);
        }
        refuse(*given, wanted);
    }
    return keep(key, usual);
}

int64_t Options::integer(std::string_view key, int64_t usual, int64_t min, int64_t max) {
    const std::string wanted = fmt::format("an integer from {} to {}", min, max);
    if (const Given* given = take(key, wanted)) {
        if (const std::optional<int64_t> whole = whole_number(given->value);
            whole && *whole >= min && *whole <= max) {
            return keep(key, *whole);
        }
        refuse(*given, wanted);
    }
    return keep(key, usual);
}

double Options::number(std::string_view key, double usual, double min, double max) {
    const std::string wanted = fmt::format("a number from {} to {}", min, max);
    if (const Given* given = take(key, wanted)) {
        if (const std::optional<double> number = number_within(given->value, min, max)) {
            return keep(key, *number);
        }
        refuse(*given, wanted);
    }
    return keep(key, usual);
}

const std::string& Options::text(std::string_view key, std::string_view usual, bool is_path) {
    const std::string_view wanted = is_path ? "a path" : "a string";
    std::string text(usual);
    if (const Given* given = take(key, wanted)) {
        const bool is_string = given->value.kind == ValueKind::string;
        if (is_string ? given->value.string.contains('\0') : given->bare_text.empty()) {
            refuse(*given, wanted);
        } else {
            text = is_string ? given->value.string : given->bare_text;
        }
        if (std::error_code ignored; is_path && !text.empty()) {
            text = std::filesystem::absolute(std::filesystem::path(given->folder) / text, ignored);
        }
    }
    return texts_.emplace_back(keep(key, std::move(text)));
}

uint32_t Options::count(std::string_view key) {
    known_keys_.emplace_back(key);
    if (const auto single = std::ranges::find(given_, key, &Given::key); single != given_.end()) {
        single->asked = true;
        if (single->value.kind != ValueKind::array) {
            refuse(*single, "an array");
        }
    }
    uint32_t count = 0;
    for (std::string item;
         item = fmt::format("{}.{}", key, count),
         std::ranges::any_of(given_, [&](const Given& given) { return is_under(given.key, item); });) {
        ++count;
    }
    return count;
}

std::vector<Error> Options::errors(bool unknown_keys) const {
    std::vector<Error> errors = errors_;
    const std::vector<std::string_view> known(known_keys_.begin(), known_keys_.end());
    for (const Given& given : given_) {
        if (unknown_keys && !given.asked) {
            errors.push_back({fmt::format("{}: unknown key '{}{}' ({})", given.origin, prefix_, given.key,
                                          known.empty() ? "the plugin has no settings"
                                                        : fmt::format("did you mean '{}{}'?", prefix_,
                                                                      nearest_name(given.key, known)))});
        }
    }
    return errors;
}

} // namespace lpl
