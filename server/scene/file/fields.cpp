#include "scene/file/fields.hpp"

#include "core/parsing/spelling.hpp"
#include "world/chunks/traits.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace lpl::scene_file {
namespace {

using Kind = TomlValue::Kind;

constexpr Range along_ground{-to_double(limits::edge), to_double(limits::edge), " m"};
constexpr Triple<Range> in_world{
    along_ground, {to_double(limits::bottom), to_double(limits::top), " m"}, along_ground};

std::string on_axis(std::string_view key, int axis) {
    return fmt::format("{}.{}", key, "xyz"[axis]);
}

} // namespace

std::vector<Error> Faults::errors(std::string_view file_name) const {
    std::vector<Error> errors;
    errors.reserve(listed_.size() + 1);
    for (const auto& [line, what] : listed_) {
        errors.push_back({line == 0 ? what : fmt::format("{}:{}: {}", file_name, line, what)});
    }
    if (count_ > listed_.size()) {
        errors.push_back({fmt::format("{}: and {} more errors", file_name, count_ - listed_.size())});
    }
    return errors;
}

const TomlValue* Fields::find(std::string_view key) {
    if (std::ranges::find(known_, key) == known_.end()) {
        known_.push_back(key);
    }
    const auto found = std::ranges::find(table_.children, key, &TomlValue::key);
    return found == table_.children.end() ? nullptr : &*found;
}

void Fields::require(std::string_view key, std::string_view example) {
    if (!has(key)) {
        missing_.emplace_back(key, example);
    }
}

uint32_t Fields::line_of(std::string_view key) {
    const TomlValue* value = find(key);
    return value != nullptr ? value->line : table_.line;
}

void Fields::refuse(std::string_view key, std::string_view what) {
    faults_.add(line_of(key), "'{}' {}", key, what);
}

void Fields::refuse_value(std::string_view key, const TomlValue& value, std::string_view wanted) {
    faults_.add(value.line, "'{}' must be {}, not {}", key, wanted, describe(value));
}

bool Fields::is_list(std::string_view key, const TomlValue& value, size_t size, std::string_view wanted) {
    if (value.kind != Kind::array || value.children.size() != size) {
        refuse_value(key, value, wanted);
        return false;
    }
    return true;
}

std::optional<int64_t> Fields::to_integer(std::string_view key, const TomlValue& value, int64_t min,
                                          int64_t max) {
    const std::optional<int64_t> whole = whole_number(value);
    if (!whole || *whole < min || *whole > max) {
        refuse_value(key, value, fmt::format("an integer from {} to {}", min, max));
        return std::nullopt;
    }
    return whole;
}

std::optional<double> Fields::to_real(std::string_view key, const TomlValue& value, Range range) {
    const std::optional<double> number = number_within(value, range.min, range.max);
    if (!number) {
        refuse_value(key, value, fmt::format("a number from {} to {}{}", range.min, range.max, range.unit));
    }
    return number;
}

std::optional<int64_t> Fields::to_number(std::string_view key, const TomlValue& value, Range range) {
    const std::optional<double> number = to_real(key, value, range);
    return number ? to_q16(*number, std::max(-range.min, range.max)) : std::nullopt;
}

std::optional<WideVec3> Fields::to_triple(std::string_view key, const TomlValue& value,
                                          Triple<Range> ranges) {
    if (!is_list(key, value, 3, "three numbers, [x, y, z]")) {
        return std::nullopt;
    }
    const auto x = to_number(on_axis(key, axis_x), value.children[0], ranges.x);
    const auto y = to_number(on_axis(key, axis_y), value.children[1], ranges.y);
    const auto z = to_number(on_axis(key, axis_z), value.children[2], ranges.z);
    return x && y && z ? std::optional(WideVec3{*x, *y, *z}) : std::nullopt;
}

const TomlValue* Fields::table(std::string_view key) {
    const TomlValue* value = find(key);
    if (value != nullptr && value->kind != Kind::table) {
        refuse_value(key, *value, "a table, in { }");
        return nullptr;
    }
    return value;
}

std::span<const TomlValue> Fields::tables(std::string_view key) {
    const TomlValue* list = find(key);
    if (list == nullptr) {
        return {};
    }
    if (list->kind != Kind::array || !std::ranges::all_of(list->children, [](const TomlValue& item) {
            return item.kind == Kind::table;
        })) {
        refuse(key, fmt::format("must be a list of tables (write [[{}]], in double brackets, above the keys "
                                "of each)",
                                key));
        return {};
    }
    return list->children;
}

std::optional<bool> Fields::boolean(std::string_view key) {
    const TomlValue* value = find(key);
    if (value != nullptr && value->kind != Kind::boolean) {
        refuse_value(key, *value, "true or false");
        return std::nullopt;
    }
    return value != nullptr ? std::optional(value->boolean) : std::nullopt;
}

std::optional<std::string_view> Fields::text(std::string_view key) {
    const TomlValue* value = find(key);
    if (value != nullptr && (value->kind != Kind::string || trim(value->string).empty())) {
        refuse_value(key, *value, "some text in quotes");
        return std::nullopt;
    }
    return value != nullptr ? std::optional(trim(value->string)) : std::nullopt;
}

std::optional<size_t> Fields::choice(std::string_view key, std::span<const std::string_view> names) {
    const TomlValue* value = find(key);
    if (value == nullptr) {
        return std::nullopt;
    }
    if (const auto name = match_name(trim(value->string), names)) {
        return static_cast<size_t>(std::ranges::find(names, *name) - names.begin());
    }
    refuse_value(key, *value, fmt::format("one of \"{}\"", fmt::join(names, "\", \"")));
    return std::nullopt;
}

std::optional<int64_t> Fields::integer(std::string_view key, int64_t min, int64_t max) {
    const TomlValue* value = find(key);
    return value != nullptr ? to_integer(key, *value, min, max) : std::nullopt;
}

std::optional<int64_t> Fields::number(std::string_view key, Range range) {
    const TomlValue* value = find(key);
    return value != nullptr ? to_number(key, *value, range) : std::nullopt;
}

std::optional<double> Fields::real(std::string_view key, Range range) {
    const TomlValue* value = find(key);
    return value != nullptr ? to_real(key, *value, range) : std::nullopt;
}

std::optional<Triple<double>> Fields::factors(std::string_view key, Range range) {
    const TomlValue* value = find(key);
    if (value == nullptr || value->kind != Kind::array) {
        const auto all = real(key, range);
        return all ? std::optional(Triple<double>{*all, *all, *all}) : std::nullopt;
    }
    if (!is_list(key, *value, 3, "one number, or three, [x, y, z]")) {
        return std::nullopt;
    }
    const auto x = to_real(on_axis(key, axis_x), value->children[0], range);
    const auto y = to_real(on_axis(key, axis_y), value->children[1], range);
    const auto z = to_real(on_axis(key, axis_z), value->children[2], range);
    return x && y && z ? std::optional(Triple<double>{*x, *y, *z}) : std::nullopt;
}

std::optional<WideVec3> Fields::triple(std::string_view key, Range range) {
    const TomlValue* value = find(key);
    return value != nullptr ? to_triple(key, *value, {range, range, range}) : std::nullopt;
}

std::optional<WideVec3> Fields::pair(std::string_view key, Range range) {
    const TomlValue* value = find(key);
    if (value == nullptr || !is_list(key, *value, 2, "two numbers, [x, z]")) {
        return std::nullopt;
    }
    const auto x = to_number(on_axis(key, axis_x), value->children[0], range);
    const auto z = to_number(on_axis(key, axis_z), value->children[1], range);
    return x && z ? std::optional(WideVec3{*x, 0, *z}) : std::nullopt;
}

std::optional<WideVec3> Fields::counts(std::string_view key, int64_t max) {
    const TomlValue* value = find(key);
    if (value == nullptr || !is_list(key, *value, 3, "three integers, [x, y, z]")) {
        return std::nullopt;
    }
    const auto x = to_integer(on_axis(key, axis_x), value->children[0], 1, max);
    const auto y = to_integer(on_axis(key, axis_y), value->children[1], 1, max);
    const auto z = to_integer(on_axis(key, axis_z), value->children[2], 1, max);
    return x && y && z ? std::optional(WideVec3{*x, *y, *z}) : std::nullopt;
}

std::optional<WideVec3> Fields::grid(std::string_view key, int64_t min, int64_t max) {
    const TomlValue* value = find(key);
    if (value == nullptr || !is_list(key, *value, 2, "two integers, [x, z]")) {
        return std::nullopt;
    }
    const auto x = to_integer(on_axis(key, axis_x), value->children[0], min, max);
    const auto z = to_integer(on_axis(key, axis_z), value->children[1], min, max);
    return x && z ? std::optional(WideVec3{*x, 0, *z}) : std::nullopt;
}

std::optional<WideVec3> Fields::base(std::string_view key, bool& on_surface) {
    const TomlValue* value = find(key);
    on_surface = value != nullptr && value->kind == Kind::array && value->children.size() == 2;
    return on_surface ? pair(key, along_ground) : point(key);
}

std::optional<WideVec3> Fields::point(std::string_view key) {
    const TomlValue* value = find(key);
    return value != nullptr ? to_triple(key, *value, in_world) : std::nullopt;
}

std::optional<std::vector<WideVec3>> Fields::points(std::string_view key, size_t min_count,
                                                    size_t max_count) {
    const TomlValue* value = find(key);
    if (value == nullptr) {
        return std::nullopt;
    }
    const size_t count = value->children.size();
    if (value->kind != Kind::array || count < min_count || count > max_count) {
        refuse_value(key, *value,
                     fmt::format("a list of {} to {} points, [[x, y, z], ...]", min_count, max_count));
        return std::nullopt;
    }
    std::vector<WideVec3> points;
    for (const TomlValue& child : value->children) {
        if (const auto point = to_triple(key, child, in_world)) {
            points.push_back(*point);
        }
    }
    return points.size() == count ? std::optional(std::move(points)) : std::nullopt;
}

std::optional<uint16_t> Fields::mask(std::string_view key) {
    const TomlValue* value = find(key);
    if (value == nullptr) {
        return std::nullopt;
    }
    if (constexpr std::string_view all[] = {"all"}; match_name(trim(value->string), all)) {
        return UINT16_MAX;
    }
    // A bare number could mean a layer or a mask, so it is not taken as either.
    if (value->kind != Kind::array) {
        refuse_value(key, *value, "a list of layers, such as [0, 3], or \"all\"");
        return std::nullopt;
    }
    uint32_t bits = 0;
    for (const TomlValue& child : value->children) {
        bits |= 1U << to_integer(key, child, 0, 15).value_or(0);
    }
    return static_cast<uint16_t>(bits);
}

bool Fields::finish() {
    for (const TomlValue& child : table_.children) {
        if (known_.empty()) {
            faults_.add(child.line, "{} takes no key, and has '{}'", title_, printable(child.key));
        } else if (std::ranges::find(known_, child.key) == known_.end()) {
            const std::string_view meant = faults_.full() ? "" : nearest_name(child.key, known_);
            faults_.add(child.line, "{} takes no key '{}' (did you mean '{}'?)", title_, printable(child.key),
                        meant);
            // One typo is one error.
            std::erase_if(missing_, [&](const auto& missing) { return missing.first == meant; });
        }
    }
    for (const auto& [key, example] : missing_) {
        faults_.add(std::max(table_.line, 1U), "{} needs '{}' (such as {} = {})", title_, key, key, example);
    }
    return faults_.count() == faults_before_;
}

} // namespace lpl::scene_file
