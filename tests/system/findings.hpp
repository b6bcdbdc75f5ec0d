#pragma once

#include "core/error.hpp"

#include <map>
#include <string>
#include <vector>

namespace lpl::test {

/// What a trial has found. Nothing here throws, since some checks run inside the daemon's calls.
struct Findings {
    template <class... Args>
    bool expect(bool holds, fmt::format_string<Args...> otherwise, Args&&... args) {
        if (!holds) {
            faults.push_back(fmt::format(otherwise, std::forward<Args>(args)...));
        }
        return holds;
    }

    template <class T>
    bool expect(const Result<T>& result, std::string_view what) {
        return result || expect(false, "{}: {}", what, result.error().message);
    }

    /// Invariants that did not hold.
    std::vector<std::string> faults;
    /// How often each thing really happened.
    std::map<std::string, uint64_t> exercised;
    /// The settings and the events, for whoever looks into a fault.
    std::string story;
};

} // namespace lpl::test
