#include "scene/file/scene_file.hpp"

#include "core/parsing/spelling.hpp"
#include "core/parsing/text_file.hpp"
#include "level/import/level_file.hpp"
#include "scene/file/plan.hpp"
#include "sim/tiers/observers.hpp"

#include <algorithm>
#include <map>

namespace lpl {
namespace {

using namespace scene_file;

void read_spawns(Fields& top, Plan& plan, Faults& faults) {
    const size_t faults_before = faults.count();
    const std::span<const TomlValue> tables = top.tables("spawn");
    plan.has_spawn_tables = !tables.empty() || faults.count() != faults_before;
    for (const TomlValue& table : tables) {
        Fields fields(table, "[[spawn]]", faults);
        fields.require("base", "[0, 0, 0]");
        bool on_surface = false;
        const auto base = fields.base("base", on_surface);
        const WideVec3 size = fields.pair("size", {0, 8000, " m"}).value_or(WideVec3{});
        if (fields.finish()) {
            plan.spawns.push_back({table.line, {*base, narrow(size.x / 2), narrow(size.z / 2)}, on_surface});
        }
    }
}

void read_anchors(Fields& top, Plan& plan, Faults& faults) {
    std::map<std::string_view, uint32_t> lines;
    for (const TomlValue& table : top.tables("anchor")) {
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
        for (const TomlValue& table : top.tables(name)) {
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

/// So that a file of format 1 means the same to a server that knows no later one.
void refuse_format_2(Fields& top, Plan& plan, Faults& faults) {
    constexpr std::string_view remedy = "format 2 (write format = 2 at the top)";
    for (const std::string_view key : {"ground", "fall_limit", "level", "mesh", "terrain"}) {
        if (top.has(key)) {
            top.refuse(key, fmt::format("needs {}", remedy));
        }
    }
    const auto refuse_base = [&](const auto& table) {
        if (table.on_surface) {
            faults.add(table.line, "'base' must be three numbers, [x, y, z], unless the file is of {}",
                       remedy);
        }
    };
    std::ranges::for_each(plan.entries, refuse_base);
    std::ranges::for_each(plan.spawns, refuse_base);
}

SceneResult make_from_plan(Plan& plan, std::string_view file_name, const SimulationSettings& settings,
                           const SceneOptions& options, Faults& faults) {
    LevelReport report;
    Scene scene;
    scene.level = import_level(plan.level, options, report, faults);
    if (scene.level == nullptr) {
        return std::unexpected(faults.errors(file_name));
    }
    if (const Result<> laid_out = lay_out(plan, settings, scene, faults); !laid_out) {
        return std::unexpected(std::vector{laid_out.error()});
    }
    relate(plan, scene, faults);
    if (!options.level_only) {
        give_components(plan, settings.game.components, scene, faults);
    }
    if (faults.count() != 0) {
        return std::unexpected(faults.errors(file_name));
    }
    scene.anchors = std::move(plan.anchors);
    if (options.report != nullptr) {
        for (const std::string& hint : faults.hints()) {
            report.hints.push_back(fmt::format("{}: {}", printable(file_name), hint));
        }
        *options.report = std::move(report);
    }
    return scene;
}

} // namespace

SceneResult parse_scene(std::string_view text, std::string_view file_name, const SimulationSettings& settings,
                        const SceneOptions& options) {
    const Result<TomlValue> root = parse_toml(text, file_name);
    if (!root) {
        return std::unexpected(std::vector{root.error()});
    }
    Faults faults;
    Fields top(*root, "the top of a scene file", faults);
    top.require("format", "2");
    const int64_t format = top.integer("format", 1, INT32_MAX).value_or(0);
    if (format > scene_format) {
        // Its other keys may be right in that format, so they are not judged.
        top.refuse("format",
                   fmt::format("is {}, and this server reads only up to format {} (use a newer server)",
                               format, scene_format));
        return std::unexpected(faults.errors(file_name));
    }
    Plan plan = read_plan(top, faults);
    const size_t faults_before_level = faults.count();
    plan.level = read_level_plan(top, file_name, faults);
    const bool level_is_known = faults.count() == faults_before_level;
    if (format == 1) {
        refuse_format_2(top, plan, faults);
    }
    top.finish();
    number_bodies(plan, std::min(settings.world.max_entities, WorldSettings::most_entities), faults);
    check_rewindable(plan, settings.max_rewindable, faults);
    // Places cannot be judged on half a level.
    return level_is_known ? make_from_plan(plan, file_name, settings, options, faults)
                          : std::unexpected(faults.errors(file_name));
}

Result<SceneResult> read_scene(const std::string& path, const SimulationSettings& settings,
                               const SceneOptions& options) {
    Plan plan;
    switch (import::kind_of(path)) {
    case import::FileKind::unknown:
        return then(read_text_file(path, max_scene_file_bytes), [&](const std::string& text) {
            return Result<SceneResult>(std::in_place, parse_scene(text, path, settings, options));
        });
    case import::FileKind::png:
    case import::FileKind::raw:
        return fail(
            "{}: a height map does not say how large it is (write a scene file with format = 2, and under "
            "[[terrain]], file = \"{}\" and size = [x, y, z] in metres)",
            printable(path), printable(path.substr(path.rfind('/') + 1)));
    case import::FileKind::cooked:
        plan.level.cooked = {0, path};
        break;
    case import::FileKind::gltf:
    case import::FileKind::obj:
    case import::FileKind::other_model:
        plan.level.meshes.emplace_back(0, import::MeshFile{path});
        break;
    }
    Faults faults;
    SceneResult scene = make_from_plan(plan, path, settings, options, faults);
    if (!scene) {
        return std::unexpected(scene.error().front());
    }
    return Result<SceneResult>(std::in_place, std::move(scene));
}

} // namespace lpl
