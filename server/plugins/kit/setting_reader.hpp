#pragma once

#include "lpl/plugin.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <vector>

namespace lpl::kit {

/// Reads keys that share a prefix, during a plugin's setup, which a wrong value fails.
class SettingReader {
public:
    SettingReader(const lpl_host& host, lpl_instance* self, std::string prefix = "")
        : host_(host), self_(self), prefix_(std::move(prefix)) {}

    bool boolean(const char* key, bool usual) const {
        return host_.setting_bool(self_, full(key).c_str(), usual);
    }
    double number(const char* key, double usual, double least, double most) const {
        return host_.setting_number(self_, full(key).c_str(), usual, least, most);
    }
    int64_t integer(const char* key, int64_t usual, int64_t least, int64_t most) const {
        return host_.setting_integer(self_, full(key).c_str(), usual, least, most);
    }
    std::string text(const char* key, const char* usual = "") const {
        return host_.setting_text(self_, full(key).c_str(), usual);
    }
    std::string path(const char* key) const { return host_.setting_path(self_, full(key).c_str(), ""); }
    uint32_t count(const char* key) const { return host_.setting_count(self_, full(key).c_str()); }

    template <class Choice>
    Choice choice(const char* key, std::span<const char* const> names, Choice usual = {}) const {
        const std::string_view given =
            host_.setting_text(self_, full(key).c_str(), names[static_cast<size_t>(usual)]);
        const auto found = std::ranges::find(names, given);
        if (found == names.end()) {
            refuse(key, fmt::format("one of {}, not '{}'", fmt::join(names, ", "), given));
        }
        return static_cast<Choice>(found != names.end() ? found - names.begin() : 0);
    }

    void refuse(const char* key, std::string_view wanted) const {
        host_.fail(self_, fmt::format("'{}' must be {}", full(key), wanted).c_str());
    }

    /// For each item of an array of tables.
    [[nodiscard]] std::vector<SettingReader> items(const char* key, uint32_t most) const {
        const uint32_t given = count(key);
        if (given > most) {
            refuse(key, fmt::format("at most {}, not {}", most, given));
        }
        std::vector<SettingReader> readers;
        readers.reserve(std::min(given, most));
        for (uint32_t index = 0; index < std::min(given, most); ++index) {
            readers.emplace_back(host_, self_, fmt::format("{}.{}.", full(key), index));
        }
        return readers;
    }

private:
    [[nodiscard]] std::string full(const char* key) const { return prefix_ + key; }

    const lpl_host& host_;
    lpl_instance* self_;
    std::string prefix_;
};

} // namespace lpl::kit
