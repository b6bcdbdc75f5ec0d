#pragma once

// Reads JSON that nobody vouches for, with no exception: what is missing or of another type is empty.

#include "text/json_extent.hpp"

#include <charconv>
#include <nlohmann/json.hpp>

namespace lpl {

using Json = nlohmann::json;

[[nodiscard]] inline Json parse_json(std::string_view text) {
    constexpr size_t max_values = 1'000'000;
    if (const JsonExtent extent = measure_json(text);
        extent.depth > JsonExtent::safe_depth || extent.values > max_values) {
        return Json::object();
    }
    Json parsed = Json::parse(text, nullptr, false);
    return parsed.is_object() ? parsed : Json::object();
}

[[nodiscard]] inline std::string to_text(const Json& value) {
    return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

[[nodiscard]] inline const Json& field_at(const Json& object, const std::string& key) {
    static const Json missing;
    const auto found = object.find(key);
    return found != object.end() ? *found : missing;
}

[[nodiscard]] inline std::string text_at(const Json& object, const std::string& key) {
    const Json& value = field_at(object, key);
    return value.is_string() ? value.get<std::string>() : std::string();
}

/// Reads a number that is written as a string, as all of etcd's 64-bit numbers are.
[[nodiscard]] inline uint64_t number_at(const Json& object, const std::string& key) {
    const std::string text = text_at(object, key);
    uint64_t value = 0;
    (void)std::from_chars(text.data(), text.data() + text.size(), value);
    return value;
}

} // namespace lpl
