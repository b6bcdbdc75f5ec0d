#include "plugin_host/dependencies.hpp"

#include "core/check.hpp"

#include <algorithm>

namespace lpl {
namespace {

struct Sorter {
    Result<> place(size_t item) {
        if (std::ranges::find(order, item) != order.end()) {
            return {};
        }
        if (const auto again = std::ranges::find(path, item); again != path.end()) {
            std::string cycle;
            std::for_each(again, path.end(),
                          [&](size_t member) { cycle += fmt::format("'{}' after ", items[member].name); });
            return fail("a dependency cycle: {}'{}'", cycle, items[item].name);
        }
        path.push_back(item);
        for (const size_t earlier : items[item].after) {
            if (Result<> placed = place(earlier); !placed) {
                return placed;
            }
        }
        path.pop_back();
        order.push_back(item);
        return {};
    }

    std::span<const Dependent> items;
    std::vector<size_t> order{};
    std::vector<size_t> path{};
};

} // namespace

std::vector<std::string> split_names(std::string_view list) {
    constexpr std::string_view gaps = " ,\t\n";
    std::vector<std::string> names;
    for (size_t end = 0, start = 0; (start = list.find_first_not_of(gaps, end)) != std::string_view::npos;) {
        end = std::min(list.find_first_of(gaps, start), list.size());
        names.emplace_back(list.substr(start, end - start));
    }
    return names;
}

Result<std::vector<size_t>> order_by_dependencies(std::span<const Dependent> items) {
    Sorter sorter{items};
    for (size_t item = 0; item < items.size(); ++item) {
        if (const Result<> placed = sorter.place(item); !placed) {
            return std::unexpected(placed.error());
        }
    }
    LPL_ASSERT(sorter.order.size() == items.size() && sorter.path.empty());
    return std::move(sorter.order);
}

} // namespace lpl
