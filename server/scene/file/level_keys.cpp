// The keys that make a scene's level, and the reading of the files that they name.

#include "scene/file/plan.hpp"

#include "core/parsing/spelling.hpp"
#include "level/import/level_file.hpp"

namespace lpl::scene_file {
namespace {

constexpr Range any_height{to_double(limits::bottom), to_double(limits::top), " m"};

/// A file's name counts from the scene file's folder.
std::string read_path(Fields& fields, std::string_view key, std::string_view scene_path) {
    const std::string_view path = fields.text(key).value_or("");
    if (printable(path) != path) {
        fields.refuse(key, "has a control character in it (write / between folders)");
        return {};
    }
    const bool is_relative = !path.empty() && !path.starts_with('/');
    return std::string(is_relative ? scene_path.substr(0, scene_path.rfind('/') + 1) : "").append(path);
}

void read_mesh(const TomlValue& table, std::string_view scene_path, LevelPlan& plan, Faults& faults) {
    Fields fields(table, "[[mesh]]", faults);
    fields.require("file", "\"town.glb\"");
    const import::MeshFile mesh{.path = read_path(fields, "file", scene_path),
                                .position = fields.point("position").value_or(WideVec3{}),
                                .yaw_degrees = fields.real("yaw", {-360, 360, " degrees"}).value_or(0),
                                .scale =
                                    fields.factors("scale", {-1e6, 1e6}).value_or(import::Point{1, 1, 1})};
    if (mesh.scale.x == 0 || mesh.scale.y == 0 || mesh.scale.z == 0) {
        fields.refuse("scale", "must not be 0 on any axis (1 keeps the size)");
    }
    if (fields.finish()) {
        plan.meshes.emplace_back(fields.line_of("file"), mesh);
    }
}

void read_terrain(const TomlValue& table, std::string_view scene_path, LevelPlan& plan, Faults& faults) {
    constexpr std::string_view byte_orders[] = {"little", "big"};
    Fields fields(table, "[[terrain]]", faults);
    fields.require("file", "\"hills.r16\"");
    fields.require("size", "[510, 40, 510]");
    import::TerrainFile terrain{.path = read_path(fields, "file", scene_path),
                                .position = fields.point("position").value_or(WideVec3{}),
                                .size = fields.triple("size", {0, 1'000'000, " m"}).value_or(WideVec3{})};
    if (const auto samples = fields.grid("samples", 2, LevelBuilder::max_terrain_side)) {
        terrain.raw.columns = static_cast<uint32_t>(samples->x);
        terrain.raw.rows = static_cast<uint32_t>(samples->z);
    }
    terrain.raw.big_endian = fields.choice("byte_order", byte_orders).value_or(0) == 1;
    for (const std::string_view key : {"samples", "byte_order"}) {
        if (fields.has(key) && import::extension_of(terrain.path) == ".png") {
            fields.refuse(key, "is for a RAW file, and a PNG file has its own (remove it)");
        }
    }
    if (fields.finish()) {
        plan.terrains.emplace_back(fields.line_of("file"), terrain);
    }
}

void read_ground(Fields& top, LevelPlan& plan) {
    const TomlValue* value = top.find("ground");
    if (value != nullptr && value->kind == TomlValue::Kind::boolean) {
        plan.ground.emplace(value->boolean ? std::optional(Fixed32{}) : std::nullopt);
    } else if (value != nullptr && !number_within(*value, any_height.min, any_height.max)) {
        top.refuse("ground", fmt::format("must be false, or a height from {} to {} m, not {}", any_height.min,
                                         any_height.max, describe(*value)));
    } else if (const auto height = top.number("ground", any_height)) {
        plan.ground.emplace(narrow(*height));
    }
}

} // namespace

LevelPlan read_level_plan(Fields& top, std::string_view scene_path, Faults& faults) {
    LevelPlan plan;
    read_ground(top, plan);
    if (const auto height = top.number("fall_limit", any_height)) {
        plan.fall_limit = {top.line_of("fall_limit"), narrow(*height)};
    }
    if (std::string path = read_path(top, "level", scene_path); !path.empty()) {
        plan.cooked = {top.line_of("level"), std::move(path)};
        if (top.has("mesh") || top.has("terrain")) {
            top.refuse("level",
                       "is a whole level, and cannot go with [[mesh]] or [[terrain]] (cook those into it)");
        }
    }
    for (const TomlValue& table : top.tables("mesh")) {
        read_mesh(table, scene_path, plan, faults);
    }
    for (const TomlValue& table : top.tables("terrain")) {
        read_terrain(table, scene_path, plan, faults);
    }
    return plan;
}

std::shared_ptr<const Level> import_level(const LevelPlan& plan, const SceneOptions& options,
                                          LevelReport& report, Faults& faults) {
    const size_t faults_before = faults.count();
    const auto went_well = [&](uint32_t line, const auto& result) {
        if (!result) {
            faults.add(line, "{}", result.error().message);
        }
        return result.has_value();
    };
    if (plan.cooked) {
        const auto level = import::read_cooked_file(plan.cooked->second);
        if (!went_well(plan.cooked->first, level)) {
            return nullptr;
        }
        report.counts = options.report != nullptr ? import::count_level(**level) : LevelCounts{};
        return *level;
    }
    if (plan.meshes.empty() && plan.terrains.empty()) {
        return Level::flat();
    }
    import::Importer importer(options.progress);
    for (const auto& [line, mesh] : plan.meshes) {
        const uint64_t degenerate_before = importer.counts().degenerate_triangles;
        const Result<uint64_t> added = importer.add(mesh);
        const uint64_t degenerate = importer.counts().degenerate_triangles - degenerate_before;
        // A file of markers is of use beside others, but not by itself.
        if (went_well(line, added) && (line == 0 ? importer.counts().triangles : *added) == degenerate) {
            const std::string_view what =
                degenerate == 0
                    ? "it has no triangles (export meshes with faces, and not all marked as not solid)"
                    : "it has no triangles of a millimetre or more (check its scale)";
            if (line == 0 && options.level_only) {
                report.hints.push_back(fmt::format("{}: {}", printable(mesh.path), what));
            } else {
                faults.add(line, "{}: {}", printable(mesh.path), what);
            }
        }
    }
    for (const auto& [line, terrain] : plan.terrains) {
        went_well(line, importer.add(terrain));
    }
    if (faults.count() != faults_before) {
        return nullptr;
    }
    const auto level = importer.build();
    if (!level && plan.meshes.size() == 1 && plan.terrains.empty()) {
        faults.add(plan.meshes.front().first, "{}: {}", printable(plan.meshes.front().second.path),
                   level.error().message);
    } else {
        went_well(1, level);
    }
    report.counts = importer.counts();
    report.hints.insert(report.hints.end(), importer.hints().begin(), importer.hints().end());
    return level.value_or(nullptr);
}

} // namespace lpl::scene_file
