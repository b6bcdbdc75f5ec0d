#include "plugin_host/setup/system_plan.hpp"

#include "plugin_host/dependencies.hpp"

namespace lpl {
namespace {

std::unexpected<Error> blame(const DeclaredSystem& system, const Error& error) {
    return fail("plugin '{}': system '{}': {}", system.plugin->name, system.name, error.message);
}

void require(SystemPlan& plan, const Component& component) {
    if (std::ranges::count(plan.required, component.presence.group, &ColumnPlace::group) == 0) {
        plan.required.push_back(component.presence);
    }
}

Result<> add_uses(SystemPlan& plan, const Declarations& declarations, const std::string& name, bool writes) {
    const auto found = declarations.find_fields(*plan.declared->plugin, name);
    if (!found) {
        return std::unexpected(found.error());
    }
    for (const uint32_t index : *found) {
        const Field& field = *declarations[lpl_field_id{index}];
        if (writes && !field.is_writable()) {
            return fail("it cannot write '{}', which only physics and commands change", field.name);
        }
        // Only handlers and commands change such a field, so a system may read it with no declaration.
        if (field.is_blob() && writes && field.name == name) {
            return fail("it cannot write '{}' as a column (call set_bytes, and leave it out of writes)",
                        name);
        }
        if (field.is_blob()) {
            if (writes) {
                require(plan, *declarations[lpl_component_id{field.component}]);
            }
            continue;
        }
        SystemPlan::Use& use = plan.uses[index];
        use = {true, use.writes || writes, use.reads ? use.slot : plan.slot_count++};
        if (writes && field.component != 0) {
            require(plan, *declarations[lpl_component_id{field.component}]);
        }
    }
    return {};
}

Result<SystemPlan> plan_one(const Declarations& declarations, const DeclaredSystem& system) {
    SystemPlan plan{&system};
    plan.uses.resize(declarations.fields().size() + 1);
    for (const std::string& name : system.with) {
        const Result<uint32_t> component = declarations.find_component(*system.plugin, name);
        if (!component) {
            return std::unexpected(component.error());
        }
        require(plan, *declarations[lpl_component_id{*component}]);
    }
    for (const bool writes : {false, true}) {
        for (const std::string& name : writes ? system.writes : system.reads) {
            if (const Result<> added = add_uses(plan, declarations, name, writes); !added) {
                return std::unexpected(added.error());
            }
        }
    }
    return plan;
}

/// Notes that the system `self` comes after, or before, the one that it names.
Result<> add_edge(std::span<const DeclaredSystem> systems, std::vector<Dependent>& graph, size_t self,
                  const std::string& name, bool after) {
    const std::string full_name = name.contains('.') ? name : systems[self].plugin->name + "." + name;
    const auto other =
        static_cast<size_t>(std::ranges::find(systems, full_name, &DeclaredSystem::name) - systems.begin());
    if (other == systems.size()) {
        return fail("there is no system '{}' for it to come {}", full_name, after ? "after" : "before");
    }
    const auto [earlier, later] = after ? std::pair(other, self) : std::pair(self, other);
    if (systems[earlier].phase > systems[later].phase) {
        return fail("its phase does not let it come {} '{}'", after ? "after" : "before", full_name);
    }
    if (systems[earlier].phase == systems[later].phase) {
        graph[later].after.push_back(earlier);
    }
    return {};
}

} // namespace

Result<std::vector<SystemPlan>> plan_systems(const Declarations& declarations) {
    const std::span<const DeclaredSystem> systems = declarations.systems();
    std::vector<Dependent> graph(systems.size());
    for (size_t index = 0; index < systems.size(); ++index) {
        graph[index].name = systems[index].name;
        for (const bool after : {true, false}) {
            for (const std::string& name : after ? systems[index].after : systems[index].before) {
                if (const Result<> added = add_edge(systems, graph, index, name, after); !added) {
                    return blame(systems[index], added.error());
                }
            }
        }
    }
    const auto order = order_by_dependencies(graph);
    if (!order) {
        return fail("the plugins' systems have {}", order.error().message);
    }
    std::vector<SystemPlan> plans;
    for (const size_t index : *order) {
        Result<SystemPlan> plan = plan_one(declarations, systems[index]);
        if (!plan) {
            return blame(systems[index], plan.error());
        }
        plans.push_back(std::move(*plan));
    }
    return plans;
}

} // namespace lpl
