// `level info` and `level cook`.

#include "daemon/cli/commands.hpp"

#include "core/parsing/spelling.hpp"
#include "daemon/config/secret_file.hpp"
#include "daemon/config/settings_reader.hpp"
#include "daemon/output/console.hpp"
#include "daemon/output/fraction_line.hpp"
#include "daemon/output/json_output.hpp"
#include "daemon/output/report.hpp"
#include "level/import/level_file.hpp"
#include "scene/file/scene_file.hpp"

#include <fmt/format.h>

#include <filesystem>

namespace lpl {
namespace {

/// To the millimetre, which is about the lattice's step.
std::string metres_text(int64_t length) {
    return fmt::format("{}", rounded(to_double(length)) + 0.0);
}

std::string point_text(WideVec3 point) {
    return fmt::format("[{}, {}, {}]", metres_text(point.x), metres_text(point.y), metres_text(point.z));
}

template <class Items, class ToText>
std::string json_list(const Items& items, ToText to_text) {
    std::string text;
    for (const auto& item : items) {
        text += (text.empty() ? "" : ", ") + to_text(item);
    }
    return "[" + text + "]";
}

std::string describe_level(const Scene& scene, const LevelReport& learnt, bool json) {
    const Level& level = *scene.level;
    const LevelLayout& layout = level.layout();
    const std::optional<Box>& bounds = learnt.counts.bounds;
    const std::string none = json ? "null" : "none";
    const std::string hash = fmt::format("{:016x}", level.hash());
    const std::vector<WideVec3>& points = layout.spawn_points;
    std::vector<std::pair<std::string_view, std::string>> rows = {
        {"triangles", std::to_string(learnt.counts.triangles)},
        {"degenerate_triangles", std::to_string(learnt.counts.degenerate_triangles)},
        {"bounds", !bounds ? none
                   : json  ? json_list(std::array{bounds->min, bounds->max}, point_text)
                           : point_text(bounds->min) + " to " + point_text(bounds->max)},
        {"tiles", std::to_string(level.tiles().size())},
        {"memory_bytes", std::to_string(level.memory_bytes())},
        {"hash", json ? json_string(hash) : hash},
        {"ground", layout.ground ? metres_text(layout.ground->raw) : none},
        {"fall_limit", metres_text(layout.fall_limit.raw)},
        {"spawn_points", json ? json_list(points, point_text)
                         : points.empty()
                             ? none
                             : fmt::format("{}, the first at {}", points.size(), point_text(points[0]))},
    };
    if (json) {
        rows.emplace_back("hints", json_list(learnt.hints, json_string));
    }
    std::string text;
    for (const auto& [key, value] : rows) {
        text += json ? fmt::format("{}\"{}\": {}", text.empty() ? "{" : ", ", key, value)
                     : fmt::format("{:<20}  {}\n", key, value);
    }
    return json ? text + "}\n" : text;
}

SceneResult read_for_level(const LevelCommand& command, LevelReport& learnt) {
    const SettingsResult loaded = read_settings(command.settings);
    if (!loaded) {
        return std::unexpected(loaded.error());
    }
    // Whether the bodies fit is for `check` to say.
    SimulationSettings settings = loaded->settings.simulation;
    settings.world.max_entities = WorldSettings::most_entities;
    settings.max_rewindable = WorldSettings::most_entities;
    FractionLine line;
    Result<SceneResult> scene = read_scene(
        *command.path, settings, {.progress = line.progress(), .report = &learnt, .level_only = true});
    return scene ? std::move(*scene) : std::unexpected(std::vector{from_program(scene.error())});
}

/// Only a cooked level is overwritten, so that a mistyped --out cannot destroy a model.
Result<> check_replaceable(const std::string& path) {
    std::error_code ignored;
    if (std::filesystem::is_regular_file(path, ignored) && !std::filesystem::is_empty(path, ignored) &&
        import::kind_of(path) != import::FileKind::cooked) {
        return fail("'{}' exists and is not a cooked level, so it is left as it is (choose another --out)",
                    printable(path));
    }
    return {};
}

Result<> write_level(const Level& level, const LevelCommand& command) {
    if (level.empty()) {
        return fail(
            "{}: there are no triangles to cook (name a model, or a scene with a [[mesh]] or a [[terrain]])",
            printable(*command.path));
    }
    return replace_public_file(*command.out, import::as_text(write_cooked(level)));
}

} // namespace

int run(const LevelCommand& command) {
    const auto refuse = [&](std::span<const Error> errors) {
        if (command.json) {
            exit_status(print(to_json(errors)));
        }
        return report(errors);
    };
    if (const Result<> allowed = command.out ? check_replaceable(*command.out) : Result<>(); !allowed) {
        return refuse(std::array{from_program(allowed.error())});
    }
    LevelReport learnt;
    const SceneResult scene = read_for_level(command, learnt);
    if (!scene) {
        return refuse(scene.error());
    }
    if (const Result<> written = command.out ? write_level(*scene->level, command) : Result<>(); !written) {
        return refuse(std::array{from_program(written.error())});
    }
    for (const std::string& hint : learnt.hints) {
        print_error(hint);
    }
    return exit_status(print(describe_level(*scene, learnt, command.json)));
}

} // namespace lpl
