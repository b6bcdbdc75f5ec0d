#include "daemon/config/setting_type.hpp"

#include "core/net/address.hpp"
#include "core/parsing/spelling.hpp"
#include "daemon/config/cpu_placement.hpp"

#include <algorithm>
#include <bit>

namespace lpl {
namespace {

using Kind = SettingType::Kind;
using TomlKind = TomlValue::Kind;

constexpr uint64_t largest_toml_integer = INT64_MAX;
constexpr size_t max_interface_name_bytes = 15;
constexpr size_t max_label_bytes = 64;

bool is_list(Kind kind) {
    return kind == Kind::choice_list || kind == Kind::address_list || kind == Kind::name_or_path_list ||
           kind == Kind::url_list;
}

bool is_text(Kind kind) {
    return kind == Kind::choice || kind == Kind::choice_or_path || kind == Kind::address ||
           kind == Kind::address_or_off || kind == Kind::path || kind == Kind::interface ||
           kind == Kind::cpu_list || kind == Kind::text || kind == Kind::label;
}

bool is_path_text(Kind kind, std::string_view text) {
    return kind == Kind::choice_or_path || kind == Kind::name_or_path_list
               ? text.find_first_of("./") != std::string_view::npos
               : kind == Kind::path;
}

std::string quote(std::string_view text) {
    std::string out = "\"";
    for (const char c : text) {
        if (static_cast<unsigned char>(c) < 0x20 || c == 0x7f) {
            out += fmt::format("\\u{:04x}", static_cast<int>(c));
        } else {
            out += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
        }
    }
    return printable_document(out) + '"';
}

template <class Items>
std::string quote_each(const Items& items) {
    std::string out;
    for (const auto& item : items) {
        out += (out.empty() ? "" : ", ") + quote(item);
    }
    return out;
}

std::unexpected<Error> refuse(const SettingType& type, const TomlValue& value) {
    return fail("must be {}, not {}", describe(type), describe(value));
}

/// Decimal, or hexadecimal after 0x.
std::optional<uint64_t> parse_uint64(std::string_view text) {
    const bool hex = text.starts_with("0x") || text.starts_with("0X");
    return hex ? parse_whole_number(text.substr(2), 16) : parse_whole_number(text);
}

Result<SettingValue> read_integer(const SettingType& type, const TomlValue& value) {
    std::optional<uint64_t> integer;
    if (const std::optional<int64_t> whole = whole_number(value); whole && *whole >= 0) {
        integer = static_cast<uint64_t>(*whole);
    } else if (value.kind == TomlKind::string && type.max_integer > largest_toml_integer) {
        integer = parse_uint64(trim(value.string));
    }
    if (!integer || *integer < type.min_integer || *integer > type.max_integer ||
        (type.kind == Kind::power_of_two && !std::has_single_bit(*integer))) {
        return refuse(type, value);
    }
    return *integer;
}

Result<SettingValue> read_number(const SettingType& type, const TomlValue& value) {
    const std::optional<double> number = number_within(value, type.min_number, type.max_number);
    return number ? Result<SettingValue>(*number) : refuse(type, value);
}

/// Reads a setting that is one string, or one item of a list.
Result<std::string> read_text(const SettingType& type, const TomlValue& value) {
    if (type.kind == Kind::address_or_off && value.kind == TomlKind::boolean && !value.boolean) {
        return "off";
    }
    if (value.kind != TomlKind::string || value.string.contains('\0')) {
        return refuse(type, value);
    }
    if (is_path_text(type.kind, value.string)) {
        return value.string;
    }
    const std::string_view text = trim(value.string);
    if (type.kind == Kind::cpu_list) {
        return parse_cpu_list(text) ? std::string(text) : Result<std::string>(refuse(type, value));
    }
    if (type.kind == Kind::text) {
        return std::string(text);
    }
    if (type.kind == Kind::label) {
        const auto is_allowed = [](unsigned char c) {
            return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_';
        };
        const bool valid = text.size() <= max_label_bytes && std::ranges::all_of(text, is_allowed);
        return valid ? std::string(text) : Result<std::string>(refuse(type, value));
    }
    if (type.kind == Kind::url_list) {
        if (text.contains('@')) {
            return fail("must hold no user or password, which have settings of their own");
        }
        const bool valid =
            (text.starts_with("http://") || text.starts_with("https://")) && !text.ends_with("//");
        return valid ? std::string(text) : Result<std::string>(refuse(type, value));
    }
    if (type.kind == Kind::interface) {
        const auto is_allowed = [](unsigned char c) { return c > ' ' && c != '/' && c != ':'; };
        const bool valid = text.size() <= max_interface_name_bytes && std::ranges::all_of(text, is_allowed);
        return valid ? std::string(text) : Result<std::string>(refuse(type, value));
    }
    if (type.kind == Kind::name_or_path_list) {
        // A plugin's name is in lower case.
        std::string name(text);
        std::ranges::transform(name, name.begin(), [](char c) {
            return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
        });
        return name.empty() ? Result<std::string>(refuse(type, value)) : name;
    }
    if (!type.choices.empty()) {
        if (const auto choice = match_name(text, type.choices)) {
            return std::string(*choice);
        }
        if (text.empty()) {
            return refuse(type, value);
        }
        return fail("must be {}, not {} (did you mean {}?)", describe(type), quote(text),
                    quote(nearest_name(text, type.choices)));
    }
    constexpr std::string_view off[] = {"off", ""};
    if (type.kind == Kind::address_or_off && match_name(text, off)) {
        return "off";
    }
    const auto address = parse_address(text);
    if (!address) {
        return fail("must be {}, not {} (write an address like \"127.0.0.1:7777\" or \"[::1]:7777\")",
                    describe(type), quote(text));
    }
    return to_string(*address);
}

Result<SettingValue> read_list(const SettingType& type, const TomlValue& value) {
    std::vector<std::string> items;
    for (const TomlValue& child : value.kind == TomlKind::array ? value.children : std::vector{value}) {
        auto item = read_text(type, child);
        if (!item) {
            return std::unexpected(item.error());
        }
        if (std::ranges::find(items, *item) != items.end()) {
            return fail("lists {} twice", quote(*item));
        }
        items.push_back(std::move(*item));
    }
    if (items.empty() && type.kind == Kind::choice_list) {
        return fail("must be {}, not an empty list", describe(type));
    }
    return items;
}

TomlValue string_value(std::string_view text) {
    TomlValue value;
    value.kind = TomlKind::string;
    value.string = text;
    return value;
}

TomlValue bare_list(std::string_view text) {
    // "[::1]:7777" also starts with a bracket, but does not end with one.
    if (text.starts_with('[') && text.ends_with(']')) {
        text = text.substr(1, text.size() - 2);
    }
    TomlValue list;
    list.kind = TomlKind::array;
    while (!text.empty()) {
        const size_t comma = std::min(text.find(','), text.size());
        list.children.push_back(string_value(trim(text.substr(0, comma))));
        text.remove_prefix(std::min(comma + 1, text.size()));
    }
    return list;
}

} // namespace

bool is_path(const SettingType& type, std::string_view text) {
    return !text.empty() && is_path_text(type.kind, text);
}

std::string describe(const SettingType& type) {
    switch (type.kind) {
    case Kind::boolean:
        return "true or false";
    case Kind::integer:
        if (type.max_integer == UINT64_MAX) {
            return fmt::format("an integer from {} to 2^64 - 1 (in quotes from 2^63 up)", type.min_integer);
        }
        return fmt::format("an integer from {} to {}", type.min_integer, type.max_integer);
    case Kind::power_of_two:
        return fmt::format("a power of two from {} to {}", type.min_integer, type.max_integer);
    case Kind::number:
        return fmt::format("a number from {} to {}", type.min_number, type.max_number);
    case Kind::choice:
        return "one of " + quote_each(type.choices);
    case Kind::choice_or_path:
        return "one of " + quote_each(type.choices) + ", or a path with a dot or a slash in it";
    case Kind::choice_list:
        return "a list of one or more of " + quote_each(type.choices);
    case Kind::address:
        return "an IP address and port";
    case Kind::address_or_off:
        return "an IP address and port, or \"off\"";
    case Kind::address_list:
        return "a list of IP addresses with ports";
    case Kind::path:
        return "a path";
    case Kind::cpu_list:
        return "a string of CPU numbers and ranges with none twice, such as \"2-5,8\"";
    case Kind::interface:
        return fmt::format("a network interface's name, of up to {} characters", max_interface_name_bytes);
    case Kind::name_or_path_list:
        return "a list of names, or of paths with a dot or a slash in them";
    case Kind::text:
        return "a string";
    case Kind::label:
        return fmt::format("up to {} letters, digits, dots, dashes and underscores", max_label_bytes);
    case Kind::url_list:
        return "a list of URLs that start with http:// or https://";
    }
    std::unreachable();
}

Result<SettingValue> read_value(const SettingType& type, const TomlValue& value) {
    if (is_list(type.kind)) {
        return read_list(type, value);
    }
    if (is_text(type.kind)) {
        return read_text(type, value);
    }
    if (type.kind == Kind::number) {
        return read_number(type, value);
    }
    if (type.kind != Kind::boolean) {
        return read_integer(type, value);
    }
    if (value.kind != TomlKind::boolean) {
        return refuse(type, value);
    }
    return value.boolean;
}

std::optional<TomlValue> parse_override(std::string_view text) {
    constexpr std::string_view booleans[] = {"true", "false"};
    const auto parsed =
        parse_toml(fmt::format("value = {}", match_name(text, booleans).value_or(text)), "", settings_limits);
    return parsed && parsed->children.size() == 1 ? std::optional(parsed->children.front()) : std::nullopt;
}

Result<SettingValue> read_value(const SettingType& type, std::string_view text) {
    text = trim(text);
    // A file or an interface may well be called 2024 or true.
    const bool any_word = type.kind == Kind::path || type.kind == Kind::interface ||
                          type.kind == Kind::cpu_list || type.kind == Kind::label || type.kind == Kind::text;
    if (const auto value = parse_override(text); value && (!any_word || value->kind == TomlKind::string)) {
        return read_value(type, *value);
    }
    return read_value(type, is_list(type.kind) ? bare_list(text) : string_value(text));
}

std::string to_toml(const SettingValue& value) {
    if (const auto* boolean = std::get_if<bool>(&value)) {
        return *boolean ? "true" : "false";
    }
    if (const auto* integer = std::get_if<uint64_t>(&value)) {
        return *integer > largest_toml_integer ? fmt::format("\"{:#x}\"", *integer)
                                               : std::to_string(*integer);
    }
    if (const auto* number = std::get_if<double>(&value)) {
        const std::string text = fmt::format("{}", *number);
        return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
    }
    if (const auto* text = std::get_if<std::string>(&value)) {
        return quote(*text);
    }
    return "[" + quote_each(std::get<std::vector<std::string>>(value)) + "]";
}

} // namespace lpl
