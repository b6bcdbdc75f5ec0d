#pragma once

#include "world/chunks/chunk.hpp"

#include <optional>
#include <string>

namespace lpl {

class Simulation;
class World;

/// Where two states differ, and the two values there.
struct StateDifference {
    /// `none` if the difference lies outside the entities.
    EntityId entity = EntityId::none;
    /// A column, "existence", or a part of the state such as "timers".
    std::string field;
    std::string left{};
    std::string right{};
};

/// The first differing column of the differing entity with the lowest id, or else the first differing
/// section. Nothing if the states have the same hash.
[[nodiscard]] std::optional<StateDifference> first_difference(Simulation& left, Simulation& right);

/// The entity's value in the column of that name, whatever its type. Zero where the entity has none, as in
/// the hash.
[[nodiscard]] int64_t value_of(const World& world, EntityView entity, std::string_view name);

/// The length, and in hexadecimal the first bytes from `from` on.
[[nodiscard]] std::string describe_bytes(ByteView bytes, size_t from = 0);

} // namespace lpl
