#pragma once

#include "core/maths/geometry.hpp"
#include "core/parsing/toml.hpp"

#include <map>
#include <span>

namespace lpl::scene_file {

/// What is wrong with one file.
class Faults {
public:
    static constexpr size_t most_listed = 100;

    template <class... Args>
    void add(uint32_t line, fmt::format_string<Args...> format, Args&&... args) {
        if (count_++ < most_listed) {
            listed_.emplace(line, fmt::format(format, std::forward<Args>(args)...));
        }
    }

    /// For what loads, but is unlikely to be meant.
    void hint(std::string what) { hints_.push_back(std::move(what)); }

    [[nodiscard]] size_t count() const { return count_; }
    /// Further faults are only counted, so they need no suggestion.
    [[nodiscard]] bool full() const { return count_ >= most_listed; }
    /// A fault on line 0 is of a model or a level that is a scene by itself, and names its own file.
    [[nodiscard]] std::vector<Error> errors(std::string_view file_name) const;
    [[nodiscard]] const std::vector<std::string>& hints() const { return hints_; }

private:
    std::multimap<uint32_t, std::string> listed_;
    size_t count_ = 0;
    std::vector<std::string> hints_;
};

/// The numbers that a key takes, with both ends included.
struct Range {
    double min = 0;
    double max = 0;
    std::string_view unit{};
};

/// For a value whose range has been checked.
constexpr Fixed32 narrow(int64_t q16) {
    return {static_cast<int32_t>(q16)};
}

constexpr Vec3 narrow(WideVec3 q16) {
    return {narrow(q16.x), narrow(q16.y), narrow(q16.z)};
}

/// Reads the keys of one table. Each reader gives nothing for a key that is absent, and also for one that is
/// wrong, which it reports. Numbers come out as Q.16. The keys that were asked for are the valid ones.
class Fields {
public:
    /// `title` names the table in errors.
    Fields(const TomlValue& table, std::string title, Faults& faults)
        : table_(table), title_(std::move(title)), faults_(faults), faults_before_(faults.count()) {}

    /// Null if it is absent.
    const TomlValue* find(std::string_view key);
    [[nodiscard]] bool has(std::string_view key) { return find(key) != nullptr; }
    /// Has finish() report the key if it is absent.
    void require(std::string_view key, std::string_view example);
    /// The line of the key, or else of the table.
    [[nodiscard]] uint32_t line_of(std::string_view key);
    /// `what` completes a sentence that starts with the key.
    void refuse(std::string_view key, std::string_view what);

    const TomlValue* table(std::string_view key);
    /// The tables under [[key]].
    std::span<const TomlValue> tables(std::string_view key);
    std::optional<bool> boolean(std::string_view key);
    std::optional<std::string_view> text(std::string_view key);
    /// The place of the value among `names`.
    std::optional<size_t> choice(std::string_view key, std::span<const std::string_view> names);
    std::optional<int64_t> integer(std::string_view key, int64_t min, int64_t max);
    std::optional<int64_t> number(std::string_view key, Range range);
    /// Not rounded, since it will multiply lengths.
    std::optional<double> real(std::string_view key, Range range);
    /// Likewise: [x, y, z], or one number for all three.
    std::optional<Triple<double>> factors(std::string_view key, Range range);
    /// [x, y, z]
    std::optional<WideVec3> triple(std::string_view key, Range range);
    /// [x, z], with 0 for y.
    std::optional<WideVec3> pair(std::string_view key, Range range);
    /// [x, y, z], as whole numbers from 1 up.
    std::optional<WideVec3> counts(std::string_view key, int64_t max);
    /// [x, z], as whole numbers, with 0 for y.
    std::optional<WideVec3> grid(std::string_view key, int64_t min, int64_t max);
    /// [x, y, z] within the world, or [x, z], which sets `on_surface` and has 0 for y.
    std::optional<WideVec3> base(std::string_view key, bool& on_surface);
    /// [x, y, z], within the world.
    std::optional<WideVec3> point(std::string_view key);
    std::optional<std::vector<WideVec3>> points(std::string_view key, size_t min_count, size_t max_count);
    /// A list of bit numbers, or "all".
    std::optional<uint16_t> mask(std::string_view key);

    /// Reports unknown and missing keys, and returns whether the table was free of faults.
    bool finish();

private:
    void refuse_value(std::string_view key, const TomlValue& value, std::string_view wanted);
    bool is_list(std::string_view key, const TomlValue& value, size_t size, std::string_view wanted);
    std::optional<int64_t> to_integer(std::string_view key, const TomlValue& value, int64_t min, int64_t max);
    std::optional<double> to_real(std::string_view key, const TomlValue& value, Range range);
    std::optional<int64_t> to_number(std::string_view key, const TomlValue& value, Range range);
    std::optional<WideVec3> to_triple(std::string_view key, const TomlValue& value, Triple<Range> ranges);

    const TomlValue& table_;
    std::string title_;
    Faults& faults_;
    size_t faults_before_;
    std::vector<std::string_view> known_;
    std::vector<std::pair<std::string_view, std::string_view>> missing_;
};

} // namespace lpl::scene_file
