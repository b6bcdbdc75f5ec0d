#pragma once

// What becomes of a world's values when its game declares other components, fields, timers or tables.

#include "core/error.hpp"
#include "sim/game/storage_keys.hpp"

#include <span>
#include <vector>

namespace lpl {

/// The parts of a game's state. A field has its type, such as "i32" or "text up to 32", and so has a table of
/// bytes. Any other part has "".
using GameSchema = std::map<StateName, std::string>;

/// Ends the name of the field that the host adds to a component, for the group with which it is shared. No
/// name of a game's starts with `_`.
inline constexpr std::string_view group_field_suffix = "._group";

/// `lines` read like "field tank.fuel (i32)" or "table arena.scores".
[[nodiscard]] GameSchema parse_schema(std::span<const std::string> lines);
/// Reads a list like "field:tank.fuel, table:arena.scores". An error completes a sentence about the list.
[[nodiscard]] Result<std::set<StateName>> parse_state_names(std::string_view list);

/// What the plugins and the operator say about earlier schemas.
struct Migrations {
    /// A part, and a name that it has had. A field's former name leaves out the component, and the former
    /// name of a timer or a table may leave out the plugin.
    std::vector<std::pair<StateName, std::string>> renames;
    /// The parts whose values may be lost. A component stands for its fields too.
    std::set<StateName> drops;
    /// A field, and an earlier type from which its values may be converted.
    std::set<std::pair<std::string, std::string>> conversions;
};

/// The result of compare_schemas().
struct SchemaChange {
    struct Loss {
        /// As the earlier schema names it.
        StateName part;
        /// Such as "the field tank.fuel (i32) is no longer declared".
        std::string cause;
        /// Whether the migrations allow the loss.
        bool is_intended;
    };

    /// The storage keys under the later schema.
    StorageKeys keys;
    std::vector<Loss> losses;
    /// A sentence for each change that loses nothing.
    std::vector<std::string> notes;
    /// The plugins that only the earlier schema has.
    std::vector<std::string> missing_plugins;

    [[nodiscard]] bool has_unintended_loss() const;
    /// Lists each unintended loss, and the ways to go on.
    [[nodiscard]] Error refusal() const;
};

/// Works out what a change of schema keeps and loses. It reads no record, so a part counts as lost whether or
/// not any entity has a value in it. `keys` are the storage keys of `before`.
[[nodiscard]] SchemaChange compare_schemas(const GameSchema& before, const StorageKeys& keys,
                                           const GameSchema& now, const Migrations& migrations);

} // namespace lpl
