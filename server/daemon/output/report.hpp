#pragma once

#include "core/error.hpp"

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace lpl {

/// What a command has to say: as a table for people, or as one JSON object.
class Report {
public:
    using Value = std::variant<bool, uint64_t, int64_t, double, std::string, std::vector<std::string>,
                               std::vector<double>>;
    using Row = std::pair<std::string, Value>;

    /// In JSON, an array of objects.
    struct Table {
        std::string key;
        std::vector<std::string> columns;
        std::vector<std::vector<Value>> rows{};
    };

    /// A report whose text is made only when it is written out, which the daemon does off the tick's thread.
    /// So `make` must own all that it reads.
    [[nodiscard]] static Report later(std::function<std::string(bool json)> make);

    Report& add(std::string key, Value value);
    // Hashes and ids are text, since most readers of JSON would round a 64-bit number.
    Report& add_hash(std::string key, uint64_t hash) {
        return add(std::move(key), fmt::format("{:016x}", hash));
    }
    Report& add_id(std::string key, auto id) { return add(std::move(key), id_text(id)); }
    Report& add(Table table);

    [[nodiscard]] static std::string id_text(auto id) { return std::to_string(static_cast<uint64_t>(id)); }

    [[nodiscard]] std::span<const Row> rows() const { return rows_; }
    [[nodiscard]] std::span<const Table> tables() const { return tables_; }
    [[nodiscard]] std::string to_text(bool json) const;

private:
    std::vector<Row> rows_;
    std::vector<Table> tables_;
    std::function<std::string(bool)> make_;
};

/// To a thousandth, which is as much as a person wants to read.
[[nodiscard]] double rounded(double value);

} // namespace lpl
