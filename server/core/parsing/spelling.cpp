#include "core/parsing/spelling.hpp"

#include "core/check.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace lpl {
namespace {

char fold(char c) {
    if (c >= 'A' && c <= 'Z') {
        return static_cast<char>(c - 'A' + 'a');
    }
    return c == '-' ? '_' : c;
}

size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), size_t{0});
    for (const char c : a) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j < row.size(); ++j) {
            const size_t replaced = diagonal + (fold(c) == fold(b[j - 1]) ? 0 : 1);
            diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
        }
    }
    return row.back();
}

std::string_view last_part(std::string_view name) {
    return name.substr(name.rfind('.') + 1);
}

} // namespace

std::optional<std::string_view> match_name(std::string_view text, std::span<const std::string_view> names) {
    for (const std::string_view name : names) {
        if (std::ranges::equal(text, name, {}, fold, fold)) {
            return name;
        }
    }
    return std::nullopt;
}

std::string_view nearest_name(std::string_view text, std::span<const std::string_view> names) {
    LPL_CHECK(!names.empty());
    // The time grows with the text, and no name is near a longer one.
    text = text.substr(0, 128);
    return std::ranges::min(names, {}, [text](std::string_view name) {
        const size_t whole = edit_distance(text, name);
        const size_t moved = 1 + 2 * edit_distance(last_part(text), last_part(name));
        return std::pair(std::min(whole, moved), whole);
    });
}

std::string_view trim(std::string_view text) {
    constexpr std::string_view space = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
    return text.substr(0, text.find_last_not_of(space) + 1);
}

} // namespace lpl
