#include "daemon/config/cpu_placement.hpp"

#include "core/parsing/spelling.hpp"

#include <algorithm>
#include <ranges>
#include <sched.h>

namespace lpl {
namespace {

std::optional<unsigned> parse_cpu(std::string_view text) {
    const std::optional<uint64_t> cpu = parse_whole_number(trim(text));
    return cpu && cpu < CPU_SETSIZE ? std::optional(static_cast<unsigned>(*cpu)) : std::nullopt;
}

} // namespace

std::optional<std::vector<unsigned>> parse_cpu_list(std::string_view text) {
    std::vector<unsigned> cpus;
    for (const auto part : text | std::views::split(',')) {
        const std::string_view range(part.begin(), part.end());
        const size_t dash = range.find('-');
        const std::optional<unsigned> first = parse_cpu(range.substr(0, dash));
        const std::optional<unsigned> last =
            dash == std::string_view::npos ? first : parse_cpu(range.substr(dash + 1));
        if (!first || !last || *last < *first) {
            return std::nullopt;
        }
        for (unsigned cpu = *first; cpu <= *last; ++cpu) {
            if (std::ranges::find(cpus, cpu) != cpus.end()) {
                return std::nullopt;
            }
            cpus.push_back(cpu);
        }
    }
    return cpus;
}

} // namespace lpl
