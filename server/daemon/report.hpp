#pragma once

#include "daemon/setting_type.hpp"

namespace lpl {

/// What a command has to say: as a table for people, or as one JSON object.
class Report {
public:
    using Row = std::pair<std::string, SettingValue>;

    Report& add(std::string key, SettingValue value);
    /// As text, since most readers of JSON would round it.
    Report& add_hash(std::string key, uint64_t hash) {
        return add(std::move(key), fmt::format("{:016x}", hash));
    }

    [[nodiscard]] std::span<const Row> rows() const { return rows_; }
    [[nodiscard]] std::string to_text(bool json) const;

private:
    std::vector<Row> rows_;
};

} // namespace lpl
