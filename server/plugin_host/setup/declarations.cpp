#include "plugin_host/setup/declarations.hpp"

#include "core/parsing/spelling.hpp"
#include "plugin_host/abi.hpp"
#include "plugin_host/dependencies.hpp"
#include "plugin_host/library.hpp"
#include "proto/messages/snapshot.h"
#include "sdk/src/prediction/game_movement.h"

namespace lpl {
namespace {

/// The simulation adds columns under each of these names, after the game's.
constexpr std::string_view later_groups[] = {"wander", "platform"};
constexpr size_t max_components = max_column_groups - built_in_column_groups;
constexpr size_t max_fields_of_component = 1024;
constexpr uint32_t max_shared_columns = LPL_MAX_FIELDS - LPL_BUILT_IN_FIELDS;

template <class Items, class Name>
Result<> check_new(const Items& items, Name name_of, std::string_view name, const std::string& full_name,
                   size_t limit) {
    if (const std::string_view fault = name_fault(name); !fault.empty()) {
        return fail("its name {}", fault);
    }
    if (std::ranges::find(items, full_name, name_of) != items.end()) {
        return fail("it is declared twice");
    }
    return items.size() < limit ? Result<>() : fail("there are {} already, which is the limit", limit);
}

template <class Items>
std::string hint(const Items& items, std::string_view name) {
    std::vector<std::string_view> names;
    names.reserve(items.size());
    for (const auto& item : items) {
        names.emplace_back(item.name);
    }
    return names.empty() ? "" : fmt::format(" (did you mean '{}'?)", nearest_name(name, names));
}

std::string qualified(const lpl_instance& plugin, std::string_view name) {
    return fmt::format("{}.{}", plugin.name, name);
}

/// `name` is that of a component or of one of its fields.
std::string group_column_name(std::string_view name) {
    return fmt::format("{}{}", name.substr(0, name.find('.')), group_field_suffix);
}

ComponentSpec::Field for_scenes(const Field& field, std::string own_name) {
    using Form = ComponentSpec::Field::Form;
    if (field.is_blob()) {
        return {std::move(own_name),
                field.place,
                field.type == LPL_TYPE_TEXT ? Form::text : Form::bytes,
                0,
                field.max_bytes,
                0};
    }
    const Form form = field.type == LPL_TYPE_FIXED      ? Form::number
                      : field.type == LPL_TYPE_ENTITY   ? Form::body_name
                      : field.type == LPL_TYPE_ROTATION ? Form::none
                                                        : Form::integer;
    const int64_t least = field.type == LPL_TYPE_U64 ? 0 : limit_to(field.type, INT64_MIN);
    return {std::move(own_name), field.place, form, least, limit_to(field.type, INT64_MAX), field.initial};
}

/// The most that the field holds, with the default filled in. 0 for a number.
uint32_t max_bytes_of(const lpl_field_def& def) {
    if (!is_blob_type(def.type)) {
        return 0;
    }
    return def.max_bytes != 0 ? def.max_bytes
                              : max_blob_bytes - max_blob_bytes % std::max(def.element_bytes, 1U);
}

Result<> check_lengths(const lpl_field_def& def) {
    if (def.max_bytes > (is_blob_type(def.type) ? max_blob_bytes : 0)) {
        return fail("its max_bytes must be at most {}, and 0 for a number", max_blob_bytes);
    }
    if ((def.type == LPL_TYPE_ARRAY) != (def.element_bytes != 0)) {
        return fail("an array needs element_bytes, and no other type takes it");
    }
    if (def.element_bytes != 0 &&
        (def.element_bytes > max_blob_bytes || def.max_bytes % def.element_bytes != 0)) {
        return fail("its max_bytes must hold a whole number of elements, and at least one");
    }
    if (is_blob_type(def.type) && (def.initial != 0 || def.dropped_bits != 0)) {
        return fail(
            "text, bytes and arrays start empty and are sent exactly (leave initial and dropped_bits 0)");
    }
    return {};
}

// The tangent of an angle from 0 to 80 degrees, of which 0 stands for the default.
Fixed32 slope_for(lpl_fixed degrees) {
    if (degrees == 0) {
        return {LPL_DEFAULT_MAX_SLOPE};
    }
    const SinCos both = sin_cos({static_cast<uint32_t>((int64_t{degrees} << LPL_FIXED_BITS) / 360)});
    return {std::clamp<int32_t>((both.sin / both.cos).raw, 1, LPL_STEEPEST_MAX_SLOPE)};
}

} // namespace

Declarations::Declarations(const SimulationSettings& base) : schema_(base.schema), avatar_(base.avatar) {
    using Kind = Field::Kind;
    constexpr std::tuple<std::string_view, lpl_type, Kind> built_in[] = {
        {"position", LPL_TYPE_FIXED, Kind::position},  {"velocity", LPL_TYPE_FIXED, Kind::velocity},
        {"half_size", LPL_TYPE_FIXED, Kind::constant}, {"mass", LPL_TYPE_FIXED, Kind::constant},
        {"drive", LPL_TYPE_FIXED, Kind::drive},        {"rotation", LPL_TYPE_ROTATION, Kind::rotation},
        {"health", LPL_TYPE_I32, Kind::health}};
    for (const auto& [name, type, kind] : built_in) {
        for (const ColumnSpec& spec : schema_.columns(ColumnGroup::dense)) {
            if (is_under(spec.name, name)) {
                fields_.push_back({spec.name, spec.place, type, kind});
            }
        }
    }
}

Result<ColumnPlace> Declarations::add_column(const std::string& name, ColumnGroup group,
                                             const lpl_field_def& def) {
    if (static_cast<uint32_t>(def.visibility) > LPL_GROUP_ONLY) {
        return fail("its visibility ({}) is none of the four", +def.visibility);
    }
    const bool shared = def.visibility != LPL_SERVER_ONLY;
    if (shared && ++shared_columns_ > max_shared_columns) {
        return fail("clients can be sent at most {} fields and components", max_shared_columns);
    }
    const Result<ColumnPlace> place =
        is_blob_type(def.type) ? then(schema_.add_blob(name, group), [](ColumnPlace added) { return added; })
                               : schema_.add(name, group, bytes_of(def.type));
    if (!place) {
        return place;
    }
    // A column that is never sent still has its type noted, for whoever inspects it.
    Sharing sharing{!shared                        ? Visibility::server
                    : def.visibility == LPL_PUBLIC ? Visibility::everyone
                                                   : Visibility::owner,
                    value_type_of(def.type), static_cast<uint8_t>(shared ? def.dropped_bits : 0)};
    sharing.max_bytes = max_bytes_of(def);
    sharing.element_bytes = def.element_bytes;
    if (def.visibility == LPL_GROUP_ONLY) {
        if (!find_group_column(name)) {
            if (const auto added = schema_.add<uint64_t>(group_column_name(name), group); !added) {
                return std::unexpected(added.error());
            }
        }
        sharing.visibility = Visibility::group;
        sharing.group_column = ColumnPlace(*find_group_column(name));
    }
    return then(schema_.share(name, sharing), [&] { return *place; });
}

std::optional<Column<uint64_t>> Declarations::find_group_column(std::string_view name) const {
    const ColumnSpec* spec = schema_.find(group_column_name(name));
    return spec != nullptr ? std::optional(Column<uint64_t>{spec->place}) : std::nullopt;
}

Result<uint32_t> Declarations::add_component(const lpl_instance& plugin, std::string_view name,
                                             lpl_visibility visibility) {
    if (const auto other = std::ranges::find(components_, name, &Component::name);
        other != components_.end() && other->plugin != &plugin) {
        return fail("plugin '{}' has one of that name", other->plugin->name);
    }
    Component component{std::string(name), &plugin};
    if (Result<> fresh = check_new(components_, &Component::name, name, component.name, max_components);
        !fresh) {
        return std::unexpected(fresh.error());
    }
    if (schema_.find(name) != nullptr || schema_.find(component.name + ".x") != nullptr ||
        std::ranges::count(later_groups, name) != 0) {
        return fail("the server has a column of that name");
    }
    lpl_field_def presence{};
    presence.type = LPL_TYPE_U8;
    presence.visibility = visibility;
    return then(then(schema_.add_group(),
                     [&](ColumnGroup group) { return add_column(component.name, group, presence); }),
                [&](ColumnPlace place) {
                    component.presence = {place};
                    component.group_column = find_group_column(component.name);
                    components_.push_back(std::move(component));
                    return static_cast<uint32_t>(components_.size());
                });
}

Result<uint32_t> Declarations::add_field(const lpl_instance& plugin, lpl_component_id id,
                                         const lpl_field_def& def) {
    Component* component = at(components_, id.index);
    if (component == nullptr || component->plugin != &plugin) {
        return fail("its component is not one that this plugin has added");
    }
    const std::string name = fmt::format("{}.{}", component->name, text_of(def.name));
    if (Result<> fresh = check_new(fields_, &Field::name, text_of(def.name), name, SIZE_MAX); !fresh) {
        return std::unexpected(fresh.error());
    }
    if (component->fields.size() == max_fields_of_component) {
        return fail("a component has at most {} fields", max_fields_of_component);
    }
    if (bytes_of(def.type) == 0) {
        return fail("its type ({}) is not an LPL_TYPE_", +def.type);
    }
    if (Result<> sound = check_lengths(def); !sound) {
        return std::unexpected(sound.error());
    }
    const bool is_number = def.type != LPL_TYPE_ENTITY && def.type != LPL_TYPE_ROTATION;
    if (def.dropped_bits >= (is_number ? 8U * bytes_of(def.type) : 1)) {
        return fail("its type cannot have {} bits dropped", def.dropped_bits);
    }
    if (limit_to(def.type, def.initial) != def.initial) {
        return fail("its type cannot hold the initial value {}", def.initial);
    }
    const bool is_unturned = def.type == LPL_TYPE_ROTATION && def.initial == 0;
    return then(add_column(name, component->presence.group, def), [&](ColumnPlace place) {
        fields_.push_back({name, place, def.type, Field::Kind::game, id.index,
                           is_unturned ? std::bit_cast<int64_t>(PackedQuat{}) : def.initial,
                           def.visibility != LPL_SERVER_ONLY, max_bytes_of(def), def.element_bytes});
        component->fields.push_back(static_cast<uint32_t>(fields_.size()));
        component->group_column = find_group_column(name);
        return component->fields.back();
    });
}

Result<> Declarations::add_system(lpl_instance& plugin, const lpl_system_def& def) {
    const std::string_view name = text_of(def.name);
    if (Result<> fresh =
            check_new(systems_, &DeclaredSystem::name, name, qualified(plugin, name), max_systems);
        !fresh) {
        return fresh;
    }
    if (name.starts_with("on_")) {
        return fail("names that start with 'on_' are for handlers");
    }
    if (def.run == nullptr) {
        return fail("it has no run function");
    }
    if ((def.phase != LPL_BEFORE_PHYSICS && def.phase != LPL_AFTER_PHYSICS) ||
        (def.tier != LPL_TIER_ACTIVE && def.tier != LPL_TIER_BACKGROUND)) {
        return fail("its phase ({}) or its tier ({}) does not exist", +def.phase, +def.tier);
    }
    const auto names = [](const char* list) { return split_names(text_of(list)); };
    systems_.push_back({qualified(plugin, name), &plugin, def.phase, def.tier, def.run, names(def.with),
                        names(def.reads), names(def.writes), names(def.after), names(def.before)});
    return {};
}

Result<uint32_t> Declarations::add_timer(const lpl_instance& plugin, std::string_view name,
                                         lpl_timer_fn* handler) {
    if (handler == nullptr) {
        return fail("it has no handler");
    }
    return then(check_new(timers_, &DeclaredTimer::name, name, qualified(plugin, name), max_of_a_kind), [&] {
        timers_.push_back({qualified(plugin, name), &plugin, handler});
        return static_cast<uint32_t>(timers_.size());
    });
}

Result<uint32_t> Declarations::add_table(const lpl_instance& plugin, std::string_view name,
                                         lpl_visibility visibility, uint32_t max_bytes) {
    if (visibility != LPL_SERVER_ONLY && visibility != LPL_PUBLIC && visibility != LPL_GROUP_ONLY) {
        return fail("its visibility must be LPL_SERVER_ONLY, LPL_PUBLIC or LPL_GROUP_ONLY");
    }
    if (max_bytes > max_blob_bytes) {
        return fail("its max_bytes must be at most {}", max_blob_bytes);
    }
    return then(check_new(tables_, &TableInfo::name, name, qualified(plugin, name), max_of_a_kind), [&] {
        tables_.push_back({qualified(plugin, name),
                           visibility == LPL_PUBLIC       ? Visibility::everyone
                           : visibility == LPL_GROUP_ONLY ? Visibility::group
                                                          : Visibility::server,
                           max_bytes});
        return static_cast<uint32_t>(tables_.size());
    });
}

Result<uint32_t> Declarations::add_metric(const lpl_instance& plugin, std::string_view name,
                                          lpl_metric_kind kind, std::string_view help) {
    if (kind != LPL_COUNTER && kind != LPL_GAUGE) {
        return fail("its kind ({}) does not exist", +kind);
    }
    const std::string full_name = fmt::format("{}_{}", plugin.name, name);
    if (full_name.starts_with("lpl_")) {
        return fail("names like '{}' are the server's", full_name);
    }
    return then(check_new(metrics_, &PluginMetric::name, name, full_name, max_of_a_kind), [&] {
        PluginMetric& metric = metrics_.emplace_back();
        metric.name = full_name;
        metric.kind = kind;
        // The exposition format gives both a line break and a backslash a meaning.
        metric.help = printable(help);
        std::ranges::replace(metric.help, '\\', '/');
        return static_cast<uint32_t>(metrics_.size());
    });
}

Result<> Declarations::set_avatar(const lpl_instance& plugin, const lpl_avatar_def& def) {
    if (const lpl_instance* other = std::exchange(avatar_owner_, &plugin)) {
        return fail("plugin '{}' has set it already", other->name);
    }
    if ((def.flags & ~(trait::reports | trait::always_visible)) != 0) {
        return fail("its flags can only be LPL_BODY_REPORTS and LPL_BODY_ALWAYS_VISIBLE");
    }
    BodyDef body;
    body.half_size = from_abi(def.half_size);
    body.mass = {def.mass};
    if (const std::string_view fault = body_fault(body); !fault.empty()) {
        return fail("{}", fault);
    }
    for (const lpl_fixed rule :
         {def.walk_speed, def.ground_acceleration, def.air_acceleration, def.jump_speed, def.step_height}) {
        if (rule < 0 || rule > limits::max_speed) {
            return fail("its speeds, accelerations and step height must be from 0 to 1,000");
        }
    }
    if (def.concentration_effect < 0 || def.concentration_effect > LPL_MOST_CONCENTRATION_EFFECT) {
        return fail("its concentration_effect must be from 0 to 0.3");
    }
    if (def.max_slope_degrees < 0 || def.max_slope_degrees > (80_fx).raw) {
        return fail("its max_slope_degrees must be from 0 to 80");
    }
    lpl_character_rules rules = lpl_usual_rules();
    rules.walk_speed = def.walk_speed;
    rules.ground_acceleration = def.ground_acceleration;
    rules.air_acceleration = def.air_acceleration;
    rules.jump_speed = def.jump_speed;
    rules.step_height = def.step_height;
    rules.concentration_effect = def.concentration_effect;
    rules.max_slope = slope_for(def.max_slope_degrees).raw;
    avatar_ = {body.half_size, body.mass, rules, def.flags, def.layers, def.collides_with};
    return {};
}

Result<> Declarations::set_movement(lpl_instance& plugin, const lpl_movement_rules* rules,
                                    lpl_movement_fn* function) {
    if (const lpl_instance* other = std::exchange(movement_owner_, &plugin)) {
        return fail("plugin '{}' has set it already", other->name);
    }
    movement_ = function;
    if (rules != nullptr) {
        const lpl_character_rules given = lpl_private_rules(rules);
        if (const char* fault = lpl_rules_fault(&given)) {
            return fail("its {}", fault);
        }
        movement_rules_ = given;
    }
    return {};
}

Result<> Declarations::set_bot(const lpl_instance& plugin, lpl_bot_fn* decide) {
    if (decide == nullptr) {
        return fail("it is null");
    }
    if (const lpl_instance* other = std::exchange(bot_owner_, &plugin)) {
        return fail("plugin '{}' has set it already", other->name);
    }
    bot_ = decide;
    return {};
}

Result<> Declarations::add_revealed(uint32_t flags) {
    if ((flags & ~reveal::all) != 0) {
        return fail("its flags ({}) are not all LPL_REVEAL_ flags", flags);
    }
    schema_.add_revealed(flags);
    return {};
}

Result<> Declarations::check_use(const lpl_instance& plugin, uint32_t component_index) const {
    const Component* component = at(components_, component_index);
    if (component == nullptr || component->plugin == &plugin ||
        std::ranges::count(plugin.needs, component->plugin) != 0) {
        return {};
    }
    return fail("'{}' belongs to plugin '{}' (add that to this one's needs)", component->name,
                component->plugin->name);
}

Result<uint32_t> Declarations::find_component(const lpl_instance& plugin, std::string_view name) const {
    const auto found = std::ranges::find(components_, name, &Component::name);
    if (found == components_.end()) {
        return fail("there is no component '{}'{}", name, hint(components_, name));
    }
    const auto index = static_cast<uint32_t>(found - components_.begin() + 1);
    return then(check_use(plugin, index), [&] { return index; });
}

Result<uint32_t> Declarations::find_field(const lpl_instance& plugin, std::string_view name) const {
    const auto found = std::ranges::find(fields_, name, &Field::name);
    if (found == fields_.end()) {
        return fail("there is no field '{}'{}", name, hint(fields_, name));
    }
    return then(check_use(plugin, found->component),
                [&] { return static_cast<uint32_t>(found - fields_.begin() + 1); });
}

Result<std::vector<uint32_t>> Declarations::find_fields(const lpl_instance& plugin,
                                                        std::string_view name) const {
    std::vector<uint32_t> found;
    for (uint32_t index = 0; index < fields_.size(); ++index) {
        if (is_under(fields_[index].name, name)) {
            found.push_back(index + 1);
        }
    }
    if (found.empty()) {
        return std::unexpected(find_field(plugin, name).error());
    }
    return then(check_use(plugin, fields_[found.front() - 1].component), [&] { return found; });
}

std::vector<std::string> Declarations::state_of(const lpl_instance& plugin) const {
    std::vector<std::string> parts;
    for (const Component& component : components_) {
        if (component.plugin != &plugin) {
            continue;
        }
        parts.push_back("component " + component.name);
        if (component.group_column) {
            parts.push_back(fmt::format("field {} (u64)", group_column_name(component.name)));
        }
        for (const uint32_t index : component.fields) {
            parts.push_back(
                fmt::format("field {} ({})", fields_[index - 1].name, type_name_of(fields_[index - 1])));
        }
    }
    for (const DeclaredTimer& timer : timers_) {
        if (timer.plugin == &plugin) {
            parts.push_back("timer " + timer.name);
        }
    }
    for (const TableInfo& table : tables_) {
        if (is_under(table.name, plugin.name)) {
            parts.push_back(table.max_bytes != 0
                                ? fmt::format("table {} (bytes up to {})", table.name, table.max_bytes)
                                : "table " + table.name);
        }
    }
    return parts;
}

bool Declarations::takes_part(const lpl_instance& plugin) const {
    return plugin.handlers || avatar_owner_ == &plugin || movement_owner_ == &plugin ||
           !state_of(plugin).empty() || std::ranges::count(systems_, &plugin, &DeclaredSystem::plugin) != 0;
}

void Declarations::apply_to(SimulationSettings& settings, const StorageKeys& keys) const {
    settings.game.keys = keys;
    settings.schema = schema_;
    settings.game.components.clear();
    // The host marks each change that it makes itself. Only a system writes behind its back.
    for (const Component& component : components_) {
        ComponentSpec& spec = settings.game.components.emplace_back(component.name, component.presence);
        settings.schema.watch(component.name, {false, component.presence});
        settings.schema.store_as(component.name, keys.key_of({StateKind::component, component.name}));
        if (component.group_column) {
            const std::string name = group_column_name(component.name);
            settings.schema.watch(name, {false, component.presence});
            settings.schema.store_as(name, keys.key_of({StateKind::field, name}));
        }
        for (const uint32_t index : component.fields) {
            const std::string& name = fields_[index - 1].name;
            const auto writes_it = [&](const DeclaredSystem& system) {
                return std::ranges::any_of(system.writes,
                                           [&](const std::string& listed) { return is_under(name, listed); });
            };
            settings.schema.watch(name,
                                  {!fields_[index - 1].is_blob() && std::ranges::any_of(systems_, writes_it),
                                   component.presence});
            settings.schema.store_as(name, keys.key_of({StateKind::field, name}));
            const Field& field = fields_[index - 1];
            const ValueType type = value_type_of(field.type);
            settings.schema.keep(
                name, {type == ValueType::signed_integer || type == ValueType::fixed_point, field.initial});
            spec.fields.push_back(for_scenes(field, name.substr(component.name.size() + 1)));
        }
    }
    settings.avatar = avatar_;
    settings.avatar.rules = movement_rules_.value_or(avatar_.rules);
    settings.game.table_infos = tables_;
    settings.game.tables.resize(tables_.size());
    std::ranges::transform(tables_, settings.game.tables.begin(), [&](const TableInfo& table) {
        return keys.key_of({StateKind::table, table.name});
    });
    settings.game.timers.resize(timers_.size());
    std::ranges::transform(timers_, settings.game.timers.begin(), [&](const DeclaredTimer& timer) {
        return keys.key_of({StateKind::timer, timer.name});
    });
}

} // namespace lpl
