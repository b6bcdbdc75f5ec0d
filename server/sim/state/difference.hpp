#pragma once

#include "world/chunks/chunk.hpp"

#include <optional>
#include <string>

namespace lpl {

class Simulation;
class World;

struct StateDifference {
    /// `none` if it lies outside the entities.
    EntityId entity = EntityId::none;
    /// A column, "existence", or a part of the state such as "timers".
    std::string field;
    std::string left{};
    std::string right{};
};

/// Of the entity with the lowest id that differs, its first column that does; or else the first section.
/// Nothing if the states have the same hash.
[[nodiscard]] std::optional<StateDifference> first_difference(Simulation& left, Simulation& right);

/// The column of that name, whatever its type. Zero where the entity has none, as in the hash.
[[nodiscard]] int64_t value_of(const World& world, EntityView entity, std::string_view name);

} // namespace lpl
