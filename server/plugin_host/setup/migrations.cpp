// What plugins declare about the schemas of their earlier versions.

#include "plugin_host/library.hpp"
#include "plugin_host/setup/declarations.hpp"

namespace lpl {
namespace {

static_assert(LPL_STATE_PLUGIN == static_cast<int>(StateKind::plugin) &&
              LPL_STATE_COMPONENT == static_cast<int>(StateKind::component) &&
              LPL_STATE_FIELD == static_cast<int>(StateKind::field) &&
              LPL_STATE_TIMER == static_cast<int>(StateKind::timer) &&
              LPL_STATE_TABLE == static_cast<int>(StateKind::table));

constexpr size_t max_renames = 4096;

/// Checks the name, and puts the plugin's before that of a timer or a table which has none.
Result<StateName> state_name(const lpl_instance& plugin, lpl_state_kind given, std::string_view name) {
    if (static_cast<uint32_t>(given) > LPL_STATE_TABLE) {
        return fail("its kind ({}) is not an LPL_STATE_", +given);
    }
    const auto kind = static_cast<StateKind>(given);
    const size_t dot = kind >= StateKind::field ? name.find('.') : std::string_view::npos;
    if (kind == StateKind::field && dot == std::string_view::npos) {
        return fail("a field is named as \"component.field\"");
    }
    for (const std::string_view part : {name.substr(0, dot), name.substr(dot + 1)}) {
        if (const std::string_view fault = name_fault(part); !fault.empty()) {
            return fail("a name {}", fault);
        }
    }
    const bool is_own = kind > StateKind::field && dot == std::string_view::npos;
    return StateName{kind, is_own ? fmt::format("{}.{}", plugin.name, name) : std::string(name)};
}

/// The name of the part's owner, with the dot. It is empty for a plugin or a component.
std::string owner_prefix(const StateName& part) {
    return part.name.substr(0, part.name.find('.') + 1);
}

/// Whether renames lead back from one name to the other.
bool descends_from(const Migrations& migrations, const StateName& part, const StateName& ancestor) {
    std::set<StateName> seen{part};
    for (std::vector<StateName> open{part}; !open.empty();) {
        const StateName next = std::move(open.back());
        open.pop_back();
        for (const auto& [renamed, former] : migrations.renames) {
            if (renamed != next) {
                continue;
            }
            StateName earlier{part.kind, former.contains('.') ? former : owner_prefix(next) + former};
            if (seen.insert(earlier).second) {
                open.push_back(std::move(earlier));
            }
        }
    }
    return seen.contains(ancestor);
}

} // namespace

Result<> Declarations::add_rename(const lpl_instance& plugin, lpl_state_kind kind,
                                  std::string_view former_name, std::string_view name) {
    const Result<StateName> part = state_name(plugin, kind, name);
    const Result<StateName> former = state_name(plugin, kind, former_name);
    if (!part || !former) {
        return std::unexpected(part ? former.error() : part.error());
    }
    if (kind == LPL_STATE_PLUGIN ? name != plugin.name : !parse_schema(state_of(plugin)).contains(*part)) {
        return fail("this plugin has not declared '{}' (declare it first, and give the former name first)",
                    name);
    }
    const std::string owner = owner_prefix(*part);
    const bool keeps_owner = owner == owner_prefix(*former);
    if (kind == LPL_STATE_FIELD && !keeps_owner) {
        return fail("a field cannot move to another component (start both names with '{}')", owner);
    }
    // Each start would find both names in the world, and could not tell whether they had been swapped yet.
    if (descends_from(migrations_, *former, *part)) {
        return fail("'{}' would be a former name of itself (to swap two names, give one a third name)", name);
    }
    if (migrations_.renames.size() == max_renames) {
        return fail("there are {} renames already, which is the limit", max_renames);
    }
    migrations_.renames.emplace_back(*part, former->name.substr(keeps_owner ? owner.size() : 0));
    return {};
}

Result<> Declarations::add_conversion(const lpl_instance& plugin, lpl_field_id id, lpl_type former_type) {
    const Field* field = (*this)[id];
    const Component* component = field != nullptr ? at(components_, field->component) : nullptr;
    if (component == nullptr || component->plugin != &plugin) {
        return fail("its field is not one that this plugin has added");
    }
    if (bytes_of(former_type) == 0) {
        return fail("its type ({}) is not an LPL_TYPE_", +former_type);
    }
    if (field->is_blob() || is_blob_type(former_type)) {
        return fail("text, bytes and arrays are not converted (give the field a new name, and drop the old)");
    }
    migrations_.conversions.emplace(field->name, name_of(former_type));
    return {};
}

Result<> Declarations::add_drop(const lpl_instance& plugin, lpl_state_kind kind, std::string_view name) {
    if (kind == LPL_STATE_PLUGIN) {
        return fail("a plugin is not dropped as a whole (name its components, timers and tables)");
    }
    return then(state_name(plugin, kind, name),
                [&](StateName part) { migrations_.drops.insert(std::move(part)); });
}

} // namespace lpl
