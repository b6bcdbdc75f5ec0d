#include "sim/scene_file.hpp"

#include "sim/scene_file_plan.hpp"
#include "sim/tier_observers.hpp"

#include <algorithm>
#include <map>

namespace lpl {
namespace {

using namespace scene_file;
using Kind = TomlValue::Kind;

std::span<const TomlValue> tables_under(Fields& top, std::string_view key) {
    const TomlValue* list = top.find(key);
    if (list == nullptr) {
        return {};
    }
    if (list->kind != Kind::array || !std::ranges::all_of(list->children, [](const TomlValue& item) {
            return item.kind == Kind::table;
        })) {
        top.refuse(key,
                   fmt::format("must be a list of tables (write [[{}]], in double brackets, above the keys "
                               "of each)",
                               key));
        return {};
    }
    return list->children;
}

void read_spawns(Fields& top, Plan& plan, Faults& faults) {
    const size_t faults_before = faults.count();
    const std::span<const TomlValue> tables = tables_under(top, "spawn");
    for (const TomlValue& table : tables) {
        Fields fields(table, "[[spawn]]", faults);
        fields.require("base", "[0, 0, 0]");
        const auto base = fields.point("base");
        const WideVec3 size = fields.pair("size", {0, 8000, " m"}).value_or(WideVec3{});
        if (fields.finish()) {
            plan.spawns.push_back({table.line, {*base, narrow(size.x / 2), narrow(size.z / 2)}});
        }
    }
    if (tables.empty() && faults.count() == faults_before) {
        plan.spawns.emplace_back();
    }
}

void read_anchors(Fields& top, Plan& plan, Faults& faults) {
    std::map<std::string_view, uint32_t> lines;
    for (const TomlValue& table : tables_under(top, "anchor")) {
        Fields fields(table, "[[anchor]]", faults);
        fields.require("name", "\"market\"");
        fields.require("position", "[0, 0, 0]");
        const Label name = read_name(fields, "name");
        const auto position = fields.point("position");
        if (const auto [first, fresh] = lines.emplace(name.text, name.line); !fresh && !name.text.empty()) {
            faults.add(name.line, "the anchor of line {} is named '{}' too (rename one)", first->second,
                       name.text);
        }
        if (position && !position_fault(*position).empty()) {
            fields.refuse("position", "is on the world's edge (move it inward)");
        }
        if (fields.finish()) {
            plan.anchors.push_back({std::string(name.text), *position});
            if (plan.anchors.size() == TierObservers::max_anchors + 1) {
                faults.add(table.line, "a world has at most {} anchors (remove some)",
                           TierObservers::max_anchors);
            }
        }
    }
}

/// Stops counting above any limit, so that it cannot overflow.
int64_t count_of(const Entry& entry) {
    if (const auto* lattice = std::get_if<Lattice>(&entry.layout)) {
        const WideVec3 counts = lattice->counts;
        return std::min<int64_t>(counts.x * counts.z, INT32_MAX) * counts.y;
    }
    const auto* scatter = std::get_if<Scatter>(&entry.layout);
    return scatter != nullptr ? scatter->count : std::get<Stairs>(entry.layout).steps;
}

/// Gives each entry its run of bodies, which is empty for one that has a fault or does not fit.
void number_bodies(Plan& plan, uint32_t max_entities, Faults& faults) {
    uint32_t total = 0;
    for (Entry& entry : plan.entries) {
        if (entry.sound && total + count_of(entry) > max_entities) {
            faults.add(
                entry.line,
                "this [[{}]] takes the scene past world.max_entities, which is {} (make fewer bodies, or "
                "raise it)",
                entry.table, max_entities);
            entry.sound = false;
        }
        entry.first = total;
        entry.count = entry.sound ? static_cast<uint32_t>(count_of(entry)) : 0;
        total += entry.count;
    }
}

void check_rewindable(const Plan& plan, uint32_t limit, Faults& faults) {
    uint32_t total = 0;
    for (const Entry& entry : plan.entries) {
        total += (entry.body.traits & trait::rewindable) != 0 ? entry.count : 0;
        if (total > limit) {
            faults.add(entry.line,
                       "this [[{}]] takes the scene past sim.max_rewindable, which is {} (make fewer bodies "
                       "rewindable, or raise it)",
                       entry.table, limit);
            return;
        }
    }
}

Plan read_plan(Fields& top, Faults& faults) {
    // TOML gathers the tables of one name, but ids follow the order of the file.
    std::multimap<uint32_t, std::pair<std::string_view, const TomlValue*>> by_line;
    for (const std::string_view name : entry_tables) {
        for (const TomlValue& table : tables_under(top, name)) {
            by_line.emplace(table.line, std::pair(name, &table));
        }
    }
    Plan plan;
    for (const auto& [line, table] : by_line) {
        plan.entries.push_back(read_entry(table.first, *table.second, faults));
    }
    read_spawns(top, plan, faults);
    read_anchors(top, plan, faults);
    return plan;
}

} // namespace

SceneResult parse_scene(std::string_view text, std::string_view file_name,
                        const SimulationSettings& settings) {
    const Result<TomlValue> root = parse_toml(text, file_name);
    if (!root) {
        return std::unexpected(std::vector{root.error()});
    }
    Faults faults;
    Fields top(*root, "the top of a scene file", faults);
    top.require("format", "1");
    if (const int64_t format = top.integer("format", 1, INT32_MAX).value_or(0); format > scene_format) {
        // Its other keys may be right in that format, so they are not judged.
        top.refuse("format", fmt::format("is {}, and this server reads only format {} (use a newer server)",
                                         format, scene_format));
        return std::unexpected(faults.errors(file_name));
    }
    Plan plan = read_plan(top, faults);
    top.finish();
    number_bodies(plan, std::min(settings.world.max_entities, WorldSettings::most_entities), faults);
    check_rewindable(plan, settings.max_rewindable, faults);

    Scene scene;
    if (const Result<> laid_out = lay_out(plan, settings, scene, faults); !laid_out) {
        return std::unexpected(std::vector{laid_out.error()});
    }
    relate(plan, scene, faults);
    give_components(plan, settings.game.components, scene, faults);
    if (faults.count() != 0) {
        return std::unexpected(faults.errors(file_name));
    }
    scene.anchors = std::move(plan.anchors);
    return scene;
}

} // namespace lpl
