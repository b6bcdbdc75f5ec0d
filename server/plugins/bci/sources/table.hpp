#pragma once

#include "kit/result.hpp"

#include <optional>
#include <vector>

namespace lpl::bci {

using namespace kit;

/// Rows of numbers in a text file, as a recorder wrote them or a spreadsheet saved them again.
class Table {
public:
    using Cells = std::vector<std::string>;

    struct Row {
        /// From 1.
        size_t line;
        std::string_view text;
    };

    /// `decimal` is '.' or ',', or 0 to find out. The text must outlive the table.
    [[nodiscard]] static Result<Table> parse(std::string_view text, char decimal);

    /// Without quotes, spaces, and empty ones at the end.
    [[nodiscard]] Cells cells(std::string_view line) const;
    [[nodiscard]] std::optional<double> number(std::string_view cell) const;

    /// The lines before the first row, but for empty ones.
    std::vector<std::string_view> preamble;
    std::vector<Row> rows;
    bool ends_with_line_end = false;

private:
    [[nodiscard]] bool is_row(std::string_view line) const;
    [[nodiscard]] Result<> find_decimal_mark();

    char separator_ = ',';
    char decimal_ = '.';
};

} // namespace lpl::bci
