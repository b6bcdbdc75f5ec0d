#pragma once

#include "plugin_host/instance.hpp"
#include "plugin_host/setup/field.hpp"
#include "sim/game/schema.hpp"
#include "sim/settings.hpp"

namespace lpl {

/// A group of fields that a plugin has declared, and that an entity has as a whole or not at all.
struct Component {
    std::string name;
    const lpl_instance* plugin = nullptr;
    /// 1 where the entity has the component. Where it has not, all the fields are 0 too.
    Column<uint8_t> presence{};
    std::vector<uint32_t> fields{};
    /// The group with which each entity's component is shared. Only if it, or a field, is LPL_GROUP_ONLY.
    std::optional<Column<uint64_t>> group_column{};
};

/// A system as its plugin declared it. system_plan.hpp makes sense of the lists.
struct DeclaredSystem {
    std::string name;
    lpl_instance* plugin;
    lpl_phase phase;
    lpl_tier tier;
    decltype(lpl_system_def::run) run;
    std::vector<std::string> with, reads, writes, after, before;
};

struct DeclaredTimer {
    std::string name;
    const lpl_instance* plugin;
    lpl_timer_fn* handler;
};

struct PluginMetric {
    std::string name;
    std::string help;
    lpl_metric_kind kind;
    std::atomic<int64_t> value = 0;

    void measure(int64_t measured) {
        if (kind == LPL_COUNTER) {
            value.fetch_add(measured, std::memory_order_relaxed);
        } else {
            value.store(measured, std::memory_order_relaxed);
        }
    }
};

/// All that the plugins have declared, checked as it comes. A handle's index counts from 1. An error
/// completes a line that names the plugin.
class Declarations {
public:
    static constexpr size_t max_systems = 192;
    /// For timers, tables and metrics, each.
    static constexpr size_t max_of_a_kind = 256;

    /// The schema and the avatar of `base` are where they start from.
    explicit Declarations(const SimulationSettings& base);

    Result<uint32_t> add_component(const lpl_instance& plugin, std::string_view name,
                                   lpl_visibility visibility);
    Result<uint32_t> add_field(const lpl_instance& plugin, lpl_component_id id, const lpl_field_def& def);
    Result<> add_system(lpl_instance& plugin, const lpl_system_def& def);
    Result<uint32_t> add_timer(const lpl_instance& plugin, std::string_view name, lpl_timer_fn* handler);
    Result<uint32_t> add_table(const lpl_instance& plugin, std::string_view name,
                               lpl_visibility visibility = LPL_SERVER_ONLY, uint32_t max_bytes = 0);
    Result<uint32_t> add_metric(const lpl_instance& plugin, std::string_view name, lpl_metric_kind kind,
                                std::string_view help);
    Result<> set_avatar(const lpl_instance& plugin, const lpl_avatar_def& def);
    /// `rules` may be null.
    Result<> set_movement(lpl_instance& plugin, const lpl_movement_rules* rules, lpl_movement_fn* function);
    Result<> set_bot(const lpl_instance& plugin, lpl_bot_fn* decide);
    Result<> add_revealed(uint32_t flags);

    // These three are in migrations.cpp.
    Result<> add_rename(const lpl_instance& plugin, lpl_state_kind kind, std::string_view former_name,
                        std::string_view name);
    Result<> add_conversion(const lpl_instance& plugin, lpl_field_id id, lpl_type former_type);
    Result<> add_drop(const lpl_instance& plugin, lpl_state_kind kind, std::string_view name);
    [[nodiscard]] const Migrations& migrations() const { return migrations_; }

    /// These search among the declarations that the plugin may use: its own, those of the plugins that it
    /// needs, and built-in ones.
    [[nodiscard]] Result<uint32_t> find_component(const lpl_instance& plugin, std::string_view name) const;
    [[nodiscard]] Result<uint32_t> find_field(const lpl_instance& plugin, std::string_view name) const;
    /// The same for each field whose name is this, or starts with it and a dot.
    [[nodiscard]] Result<std::vector<uint32_t>> find_fields(const lpl_instance& plugin,
                                                            std::string_view name) const;

    // Null for a handle that is not valid.
    [[nodiscard]] const Component* operator[](lpl_component_id id) const { return at(components_, id.index); }
    [[nodiscard]] const Field* operator[](lpl_field_id id) const { return at(fields_, id.index); }
    [[nodiscard]] const TableInfo* operator[](lpl_table_id id) const { return at(tables_, id.index); }
    [[nodiscard]] PluginMetric* operator[](lpl_metric_id id) { return at(metrics_, id.index); }
    [[nodiscard]] bool has(lpl_timer_id id) const { return id.index - 1 < timers_.size(); }
    [[nodiscard]] bool has(lpl_table_id id) const { return id.index - 1 < tables_.size(); }

    [[nodiscard]] std::span<const Component> components() const { return components_; }
    [[nodiscard]] std::span<const Field> fields() const { return fields_; }
    [[nodiscard]] std::span<const DeclaredSystem> systems() const { return systems_; }
    [[nodiscard]] std::span<const DeclaredTimer> timers() const { return timers_; }
    [[nodiscard]] const std::deque<PluginMetric>& metrics() const { return metrics_; }
    /// Both are null if no plugin has a bot.
    [[nodiscard]] std::pair<lpl_bot_fn*, const lpl_instance*> bot() const { return {bot_, bot_owner_}; }
    /// The function is null if no plugin has one.
    [[nodiscard]] std::pair<lpl_movement_fn*, lpl_instance*> movement() const {
        return {movement_, movement_owner_};
    }

    /// The plugin's components and their fields, its kinds of timer and its tables, such as "field tank.fuel
    /// (i32)".
    [[nodiscard]] std::vector<std::string> state_of(const lpl_instance& plugin) const;
    /// Whether the step would differ without the plugin.
    [[nodiscard]] bool takes_part(const lpl_instance& plugin) const;

    /// Gives the settings the columns, timers, tables and avatar.
    void apply_to(SimulationSettings& settings, const StorageKeys& keys = {}) const;

private:
    template <class Items>
    [[nodiscard]] static auto at(Items& items, uint32_t index) -> decltype(&items[0]) {
        return index - 1 < items.size() ? &items[index - 1] : nullptr;
    }

    Result<ColumnPlace> add_column(const std::string& name, ColumnGroup group, const lpl_field_def& def);
    /// The group column of the component that a column of this name belongs to, if it has one.
    [[nodiscard]] std::optional<Column<uint64_t>> find_group_column(std::string_view name) const;
    [[nodiscard]] Result<> check_use(const lpl_instance& plugin, uint32_t component_index) const;

    Schema schema_;
    AvatarSettings avatar_;
    const lpl_instance* avatar_owner_ = nullptr;
    /// These replace the rules in `avatar_`, whichever was declared first.
    std::optional<lpl_character_rules> movement_rules_;
    lpl_movement_fn* movement_ = nullptr;
    lpl_instance* movement_owner_ = nullptr;
    lpl_bot_fn* bot_ = nullptr;
    const lpl_instance* bot_owner_ = nullptr;
    uint32_t shared_columns_ = 0;
    std::vector<Component> components_;
    std::vector<Field> fields_;
    std::vector<DeclaredSystem> systems_;
    std::vector<DeclaredTimer> timers_;
    std::vector<TableInfo> tables_;
    std::deque<PluginMetric> metrics_;
    Migrations migrations_;
};

} // namespace lpl
