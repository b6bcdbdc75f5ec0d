#include "sim/game/schema.hpp"

#include "core/check.hpp"
#include "core/parsing/spelling.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace lpl {
namespace {

std::optional<StateKind> state_kind_named(std::string_view text) {
    const auto* found = std::ranges::find(state_kind_names, text);
    return found != state_kind_names.end()
               ? std::optional(static_cast<StateKind>(found - state_kind_names.begin()))
               : std::nullopt;
}

std::string_view word_for(StateKind kind) {
    return state_kind_names.at(std::to_underlying(kind));
}

std::string part_text(const StateName& part, std::string_view type = {}) {
    return fmt::format("the {} {}{}", word_for(part.kind), printable(part.name),
                       type.empty() ? "" : fmt::format(" ({})", printable(type)));
}

/// A field's component, and the plugin of a timer or a table.
std::optional<StateName> owner_of(const StateName& part) {
    if (part.kind < StateKind::field) {
        return std::nullopt;
    }
    return StateName{part.kind == StateKind::field ? StateKind::component : StateKind::plugin,
                     part.name.substr(0, part.name.find('.'))};
}

// The type of text, bytes or an array reads like "text up to 32".
constexpr std::string_view limit_words = " up to ";

bool either_is_bytes(std::string_view type, std::string_view earlier) {
    return type.contains(limit_words) || earlier.contains(limit_words);
}

bool holds_every_value(std::string_view type, std::string_view earlier) {
    if (either_is_bytes(type, earlier)) {
        const size_t end = type.find(limit_words);
        if (end == std::string_view::npos || !earlier.starts_with(type.substr(0, end + limit_words.size()))) {
            return false;
        }
        return parse_whole_number(type.substr(end + limit_words.size())).value_or(0) >=
               parse_whole_number(earlier.substr(end + limit_words.size())).value_or(0);
    }
    const auto bits_of = [](std::string_view integer) {
        return integer.starts_with('i') || integer.starts_with('u')
                   ? parse_whole_number(integer.substr(1)).value_or(0)
                   : 0;
    };
    const auto is_id = [](std::string_view each) { return each == "entity" || each == "u64"; };
    return type == earlier || (is_id(type) && is_id(earlier)) ||
           (bits_of(earlier) != 0 && bits_of(type) > bits_of(earlier) &&
            (type.starts_with('i') || earlier.starts_with('u')));
}

/// Finds which part of the earlier schema each later one continues.
class PartMatcher {
public:
    PartMatcher(const GameSchema& before, const GameSchema& now, const Migrations& migrations)
        : before_(before), migrations_(migrations) {
        // Owners sort first, so they are settled before what they own.
        for (const auto& [part, type] : now) {
            settle(part);
        }
    }

    [[nodiscard]] const StateName* earlier_of(const StateName& part) const { return find(earlier_, part); }
    [[nodiscard]] const StateName* later_of(const StateName& part) const { return find(later_, part); }

private:
    static const StateName* find(const std::map<StateName, StateName>& links, const StateName& part) {
        const auto found = links.find(part);
        return found != links.end() ? &found->second : nullptr;
    }

    /// The names that the part may have in the earlier schema. The first is the one that needs no rename.
    [[nodiscard]] std::vector<StateName> names_for(const StateName& part) const {
        std::string prefix;
        if (const std::optional<StateName> owner = owner_of(part)) {
            const StateName* earlier = earlier_of(*owner);
            // No part has an empty owner, so what a new owner has is new too.
            prefix = (earlier != nullptr ? earlier->name : "") + '.';
        }
        std::vector<StateName> names{{part.kind, prefix + part.name.substr(part.name.find('.') + 1)}};
        for (const auto& [renamed, former] : migrations_.renames) {
            if (renamed == part) {
                names.push_back({part.kind, former.contains('.') ? former : prefix + former});
            }
        }
        return names;
    }

    // A rename takes a name from a part that merely has it too, which then tries its own former names. One
    // rename never takes from another, so this ends.
    void settle(const StateName& part) {
        const std::vector<StateName> names = names_for(part);
        for (size_t index = 0; index < names.size(); ++index) {
            const StateName& name = names[index];
            const StateName* holder = later_of(name);
            if (!before_.contains(name) || (holder != nullptr && (index == 0 || renamed_.contains(name)))) {
                continue;
            }
            const std::optional<StateName> displaced =
                holder != nullptr ? std::optional(*holder) : std::nullopt;
            later_.insert_or_assign(name, part);
            earlier_.insert_or_assign(part, name);
            if (index != 0) {
                renamed_.insert(name);
            }
            if (displaced) {
                earlier_.erase(*displaced);
                settle(*displaced);
            }
            return;
        }
    }

    const GameSchema& before_;
    const Migrations& migrations_;
    std::map<StateName, StateName> earlier_;
    std::map<StateName, StateName> later_;
    /// The earlier names that a rename has taken.
    std::set<StateName> renamed_;
};

void note_fate(const StateName& part, const std::string& type, const GameSchema& now,
               const PartMatcher& matcher, const Migrations& migrations, SchemaChange& change) {
    const StateName* later = matcher.later_of(part);
    if (later == nullptr && part.kind == StateKind::plugin) {
        change.missing_plugins.push_back(part.name);
        return;
    }
    if (later == nullptr) {
        const std::optional<StateName> owner = owner_of(part);
        const StateName* later_owner = owner ? matcher.later_of(*owner) : nullptr;
        // The loss of a component stands for its fields.
        if (part.kind == StateKind::field && later_owner == nullptr) {
            return;
        }
        // A plugin declares a drop under the name that the part's owner has now. A component's group means
        // nothing once none of its fields is for a group.
        const bool is_intended = migrations.drops.contains(part) || part.name.ends_with(group_field_suffix) ||
                                 (later_owner != nullptr &&
                                  migrations.drops.contains(
                                      {part.kind, later_owner->name + part.name.substr(owner->name.size())}));
        change.losses.push_back({part, part_text(part, type) + " is no longer declared", is_intended});
        return;
    }
    if (*later != part) {
        change.notes.push_back(fmt::format("{} is now called {}", part_text(part), later->name));
    }
    const std::string& later_type = now.at(*later);
    if (!holds_every_value(later_type, type) && either_is_bytes(later_type, type)) {
        change.losses.push_back(
            {part,
             fmt::format("{} becomes {}, so it starts again without its values", part_text(part, type),
                         later_type.empty() ? "numbers" : later_type),
             migrations.drops.contains(part)});
    } else if (!holds_every_value(later_type, type)) {
        change.losses.push_back(
            {part,
             fmt::format("{} becomes {}, so each value is taken as an integer and clamped",
                         part_text(part, type), later_type),
             migrations.drops.contains(part) || migrations.conversions.contains({later->name, type})});
    } else if (later_type != type) {
        change.notes.push_back(fmt::format("{} becomes {}", part_text(part, type), later_type));
    }
}

} // namespace

GameSchema parse_schema(std::span<const std::string> lines) {
    GameSchema schema;
    for (const std::string_view line : lines) {
        const size_t space = line.find(' ');
        const std::optional<StateKind> kind = state_kind_named(line.substr(0, space));
        if (!kind || space == std::string_view::npos) {
            continue;
        }
        const std::string_view rest = line.substr(space + 1);
        const size_t bracket = rest.ends_with(')') ? rest.find(" (") : std::string_view::npos;
        schema[{*kind, std::string(rest.substr(0, bracket))}] =
            bracket != std::string_view::npos ? rest.substr(bracket + 2, rest.size() - bracket - 3) : "";
    }
    return schema;
}

Result<std::set<StateName>> parse_state_names(std::string_view list) {
    std::set<StateName> names;
    while (!list.empty()) {
        const std::string_view item = list.substr(0, list.find_first_of(", "));
        list.remove_prefix(std::min(item.size() + 1, list.size()));
        if (item.empty()) {
            continue;
        }
        const size_t colon = item.find(':');
        const std::optional<StateKind> kind = state_kind_named(item.substr(0, colon));
        if (!kind || *kind == StateKind::plugin || colon >= item.size() - 1) {
            return fail("has '{}' (write component:, field:, timer: or table: and then a name, as in "
                        "field:tank.fuel)",
                        printable(item));
        }
        names.insert({*kind, std::string(item.substr(colon + 1))});
    }
    return names;
}

bool SchemaChange::has_unintended_loss() const {
    return !std::ranges::all_of(losses, &Loss::is_intended);
}

Error SchemaChange::refusal() const {
    std::vector<std::string> causes;
    std::vector<std::string> names;
    for (const Loss& loss : losses) {
        if (!loss.is_intended) {
            causes.push_back(loss.cause);
        }
        // A value that is given with --set replaces the file's, so it must have these too.
        names.push_back(fmt::format("{}:{}", word_for(loss.part.kind), printable(loss.part.name)));
    }
    std::string plugins;
    for (const std::string& plugin : missing_plugins) {
        plugins += fmt::format("the world has the state of the plugin '{}', which is not loaded (add it to "
                               "plugins.load), so ",
                               printable(plugin));
    }
    return {
        fmt::format("{}saved values would be lost: {} (load the plugins that saved them; or have the plugin "
                    "call `renamed`, `retyped` or `dropped` in its setup; or to give the values up, make a "
                    "backup and start once with --set storage.drop={})",
                    plugins, fmt::join(causes, "; "), fmt::join(names, ","))};
}

SchemaChange compare_schemas(const GameSchema& before, const StorageKeys& keys, const GameSchema& now,
                             const Migrations& migrations) {
    const PartMatcher matcher(before, now, migrations);
    SchemaChange change;
    change.keys.retired = keys.retired;
    std::set<StateName> taken = keys.retired;
    // Bytes are never converted or cut. A new key leaves them behind in every record, however old.
    const auto keeps_values = [&](const StateName& earlier, const StateName& later) {
        const std::string& old_type = before.at(earlier);
        return !either_is_bytes(now.at(later), old_type) || holds_every_value(now.at(later), old_type);
    };
    for (const auto& [part, type] : before) {
        const StateName key{part.kind, keys.key_of(part)};
        taken.insert(key);
        if (const StateName* later = matcher.later_of(part);
            later == nullptr || !keeps_values(part, *later)) {
            change.keys.retired.insert(key);
        }
        note_fate(part, type, now, matcher, migrations, change);
    }
    for (const auto& [part, type] : now) {
        std::string key = part.name;
        if (const StateName* earlier = matcher.earlier_of(part);
            earlier != nullptr && keeps_values(*earlier, part)) {
            LPL_CHECK(*matcher.later_of(*earlier) == part);
            key = keys.key_of(*earlier);
        } else {
            // No declared name contains '#', so the key cannot clash with a later name.
            for (int number = 2; !taken.insert({part.kind, key}).second; ++number) {
                key = fmt::format("{}#{}", part.name, number);
            }
            change.notes.push_back("the game now has " + part_text(part, type));
        }
        if (key != part.name) {
            change.keys.of_name[part] = std::move(key);
        }
    }
    return change;
}

} // namespace lpl
