#include "core/toml.hpp"

// Debian's shared toml++ is built with exceptions and does not link into code without them.
#define TOML_HEADER_ONLY 1
#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
// Some of the parser's assertions fail on malformed input that it goes on to report properly, and with
// NDEBUG it would turn them into assumptions.
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)
#include <toml++/toml.h>

#include <algorithm>

namespace lpl {
namespace {

/// The parser limits the nesting of arrays but recurses freely on the parts of a dotted key.
constexpr ptrdiff_t max_dots_in_key = 256;

TomlValue convert(const toml::node& node) {
    TomlValue value;
    value.line = node.source().begin.line;
    if (const auto* table = node.as_table()) {
        for (const auto& [key, child] : *table) {
            value.children.push_back(convert(child));
            value.children.back().key = key.str();
        }
        std::ranges::sort(value.children, {},
                          [](const TomlValue& child) { return std::tie(child.line, child.key); });
    } else if (const auto* array = node.as_array()) {
        value.kind = TomlValue::Kind::array;
        for (const toml::node& child : *array) {
            value.children.push_back(convert(child));
        }
    } else if (const auto* string = node.as_string()) {
        value.kind = TomlValue::Kind::string;
        value.string = string->get();
    } else if (const auto* integer = node.as_integer()) {
        value.kind = TomlValue::Kind::integer;
        value.integer = integer->get();
    } else if (const auto* real = node.as_floating_point()) {
        value.kind = TomlValue::Kind::real;
        value.real = real->get();
    } else if (const auto* boolean = node.as_boolean()) {
        value.kind = TomlValue::Kind::boolean;
        value.boolean = boolean->get();
    } else {
        value.kind = TomlValue::Kind::date;
    }
    return value;
}

/// What to do about the mistakes that the parser describes in its own terms.
std::string_view advice(std::string_view description, std::string_view line) {
    if (description.contains("not representable in 64 bits")) {
        return " (put an integer above 2^63 - 1 in quotes)";
    }
    if (line.contains("“") || line.contains("”") || line.contains("‘") || line.contains("’")) {
        return " (replace the curly quotes with straight ones)";
    }
    if (line.contains("\u00a0")) {
        return " (replace the no-break space with a plain one)";
    }
    if (description.contains("escape sequence") || description.contains("unicode scalar")) {
        return " (put text with backslashes in single quotes)";
    }
    // Bare text fails as whichever kind of value it begins like.
    constexpr std::string_view kinds[] = {"parsing value", "parsing boolean", "parsing floating-point",
                                          "parsing time"};
    const bool in_value = std::ranges::any_of(kinds, [&](auto kind) { return description.contains(kind); });
    if (in_value && !line.contains('"')) {
        return " (text and addresses go in quotes; true and false are lower case)";
    }
    return "";
}

std::vector<std::string_view> split_lines(std::string_view text) {
    std::vector<std::string_view> lines;
    for (size_t start = 0; start <= text.size(); start += lines.back().size() + 1) {
        lines.push_back(text.substr(start, text.find('\n', start) - start));
    }
    return lines;
}

/// Counts the dots that could be in one key: a comma ends a key, so a long list of numbers passes.
bool nests_too_deeply(std::string_view line) {
    ptrdiff_t dots = 0;
    char quote = '\0';
    for (size_t i = 0; i < line.size() && dots <= max_dots_in_key; ++i) {
        const char c = line[i];
        if (quote != '\0') {
            i += quote == '"' && c == '\\' ? 1 : 0;
            quote = c == quote ? '\0' : quote;
        } else if (c == '#') {
            break;
        } else {
            quote = c == '"' || c == '\'' ? c : '\0';
            dots = c == ',' ? 0 : dots + (c == '.' ? 1 : 0);
        }
    }
    return dots > max_dots_in_key;
}

} // namespace

std::string_view describe(TomlValue::Kind kind) {
    constexpr std::string_view names[] = {"a table",          "a list",    "a string",      "an integer",
                                          "a decimal number", "a boolean", "a date or time"};
    return names[static_cast<size_t>(kind)];
}

Result<TomlValue> parse_toml(std::string_view text, std::string_view name) {
    const std::vector<std::string_view> lines = split_lines(text);
    if (const auto deep = std::ranges::find_if(lines, nests_too_deeply); deep != lines.end()) {
        return fail("{}:{}: this key has too many parts", name, deep - lines.begin() + 1);
    }
    const toml::parse_result parsed = toml::parse(text);
    if (parsed) {
        return convert(parsed.table());
    }
    const size_t line = std::clamp<size_t>(parsed.error().source().begin.line, 1, lines.size());
    std::string_view description = parsed.error().description();
    const std::string_view hint = advice(description, lines[line - 1]);
    if (constexpr std::string_view prefix = "Error "; description.starts_with(prefix)) {
        description.remove_prefix(prefix.size());
    }
    return fail("{}:{}: syntax error {}{}", name, line, description, hint);
}

} // namespace lpl
