#pragma once

#include "core/error.hpp"

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lpl {

/// The words of a list of names, as a plugin writes it: with spaces or commas between them.
[[nodiscard]] std::vector<std::string> split_names(std::string_view list);

/// A plugin or a system, as order_by_dependencies() sees it.
struct Dependent {
    std::string_view name;
    /// The indices of the items that must come earlier.
    std::vector<size_t> after{};
};

/// The indices in their given order, but each after what it depends on. An error lists a cycle.
[[nodiscard]] Result<std::vector<size_t>> order_by_dependencies(std::span<const Dependent> items);

} // namespace lpl
