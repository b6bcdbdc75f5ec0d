#pragma once

// A scene file is read in two passes. The first makes a plan, whose size is in proportion to the file's. Only
// a plan that fits the world's limits is expanded into bodies.

#include "scene/file/fields.hpp"
#include "scene/file/scene_file.hpp"

#include <variant>

namespace lpl::scene_file {

/// Copies of a body on a lattice. One body, a stack and a grid are all this.
struct Lattice {
    WideVec3 counts{1, 1, 1};
    WideVec3 spacing;
    /// The most by which a copy strays on x and on z.
    int64_t jitter = 0;
};

/// Copies at random places within `range` of the body on each axis.
struct Scatter {
    uint32_t count = 0;
    WideVec3 range;
};

/// The body is the first step. Each next one is `advance` further on, and taller by the first one's height.
struct Stairs {
    uint32_t steps = 0;
    WideVec3 advance;
};

/// Text that other tables can refer to, and where it was written. The text is empty if the key was absent.
struct Label {
    std::string_view text;
    uint32_t line = 0;
};

/// One table that makes bodies.
struct Entry {
    uint32_t line = 0;
    std::string_view table;
    /// False if the table has a fault, and then only its name counts.
    bool sound = false;
    bool generator = false;
    /// The body is placed by its underside.
    bool has_base = false;
    /// The table's heights count from the surface at each body's place.
    bool on_surface = false;
    Label name;
    Label parent;
    BodyDef body;
    std::variant<Lattice, Scatter, Stairs> layout;
    std::optional<uint64_t> seed;
    std::optional<Fixed32> wander_speed;
    std::optional<Route> route;
    /// Null if the table gives no components.
    const TomlValue* components = nullptr;
    /// Its first body's place in the scene, and how many it makes.
    uint32_t first = 0;
    uint32_t count = 0;
};

struct Spawn {
    /// 0 for the spawn area at the origin, which a file without a [[spawn]] gets.
    uint32_t line = 0;
    SpawnArea area;
    /// The table gives no height, so the area follows the surface.
    bool on_surface = false;
};

/// A value, after the line that gives it. The line is 0 for a file that is a scene by itself.
template <class T>
using AtLine = std::pair<uint32_t, T>;

struct LevelPlan {
    /// Nothing if the file does not say whether there is a ground plane.
    std::optional<std::optional<Fixed32>> ground;
    std::optional<AtLine<Fixed32>> fall_limit;
    std::optional<AtLine<std::string>> cooked;
    std::vector<AtLine<import::MeshFile>> meshes;
    std::vector<AtLine<import::TerrainFile>> terrains;
};

/// What a scene file asks for, before any body is made. It points into the parsed file, which must outlive
/// it.
struct Plan {
    std::vector<Entry> entries;
    /// Only the [[spawn]] tables that have no fault.
    std::vector<Spawn> spawns;
    bool has_spawn_tables = false;
    LevelPlan level;
    std::vector<Anchor> anchors;
};

inline constexpr std::array<std::string_view, 9> entry_tables = {
    "box", "body", "npc", "trigger", "platform", "grid", "stack", "scatter", "stairs"};

/// `table` is one of `entry_tables`.
[[nodiscard]] Entry read_entry(std::string_view table, const TomlValue& value, Faults& faults);
/// Reads a key whose value is the name of a body or of an anchor.
[[nodiscard]] Label read_name(Fields& fields, std::string_view key);

/// Reads the keys at the top that make the level. Paths count from the folder of `scene_path`.
[[nodiscard]] LevelPlan read_level_plan(Fields& top, std::string_view scene_path, Faults& faults);
/// Reads the files of the level. Its layout is what those files say. Null if one has a fault.
[[nodiscard]] std::shared_ptr<const Level> import_level(const LevelPlan& plan, const SceneOptions& options,
                                                        LevelReport& report, Faults& faults);

/// Makes the bodies, wanderers, routes and spawn areas on the scene's level, and gives that level its final
/// layout. It fails only for lack of memory.
[[nodiscard]] Result<> lay_out(const Plan& plan, const SimulationSettings& settings, Scene& scene,
                               Faults& faults);
/// Makes the names and attachments.
void relate(const Plan& plan, Scene& scene, Faults& faults);
/// Makes the values of the game's columns. It needs the names.
void give_components(const Plan& plan, std::span<const ComponentSpec> specs, Scene& scene, Faults& faults);

} // namespace lpl::scene_file
