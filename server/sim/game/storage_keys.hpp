#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <string>

namespace lpl {

/// What a game keeps values under. Of a plugin, the world keeps whether its `start` has run.
enum class StateKind : uint8_t { plugin, component, field, timer, table };

inline constexpr std::array<std::string_view, 5> state_kind_names = {"plugin", "component", "field", "timer",
                                                                     "table"};

/// Names one part of a game's state.
struct StateName {
    StateKind kind;
    /// In full, such as "tank.fuel" or "arena.scores".
    std::string name;

    friend auto operator<=>(const StateName&, const StateName&) = default;
};

/// Records name each part of a game's state by its key, which is the name that it first had in this world.
/// A key outlasts renames and is never given twice. So a record needs no rewriting, however old it is.
struct StorageKeys {
    /// The key of each part whose key differs from its name.
    std::map<StateName, std::string> of_name;
    /// The keys of dropped parts, which old records may still hold.
    std::set<StateName> retired;

    [[nodiscard]] std::string key_of(const StateName& part) const {
        const auto found = of_name.find(part);
        return found != of_name.end() ? found->second : part.name;
    }
    [[nodiscard]] bool empty() const { return of_name.empty() && retired.empty(); }

    friend bool operator==(const StorageKeys&, const StorageKeys&) = default;
};

} // namespace lpl
