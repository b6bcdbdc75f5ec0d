#pragma once

// From a studio's files to a level. docs/levels.md says what is read.

#include "level/import/height_map.hpp"
#include "level/import/transform.hpp"

#include <functional>

namespace lpl::import {

/// Told what is being done, and the share of it that is, from 0 to 1. The function may be empty.
using ImportProgress = std::function<void(std::string_view work, double share)>;

struct MeshFile {
    std::string path;
    /// Where the file's origin goes, after scale and yaw.
    WideVec3 position{};
    /// From -360 to 360.
    double yaw_degrees = 0;
    Point scale{1, 1, 1};
};

struct TerrainFile {
    std::string path;
    /// As in HeightField.
    WideVec3 position{};
    WideVec3 size{};
    RawFormat raw{};
};

/// Gathers models and height maps into one level. An error starts with its file, and leaves a part of that
/// file in the level.
class Importer {
public:
    explicit Importer(ImportProgress progress = {}) : progress_(std::move(progress)) {}

    /// Returns how many triangles and spawn points the model had.
    [[nodiscard]] Result<uint64_t> add(const MeshFile& mesh);
    [[nodiscard]] Result<> add(const TerrainFile& terrain);

    /// The level has no ground plane, and its spawn points are the models' markers as they were placed. An
    /// error names no file.
    [[nodiscard]] Result<std::shared_ptr<const Level>> build();

    [[nodiscard]] const LevelCounts& counts() const { return builder_.counts(); }
    /// What loads, but is unlikely to be meant. Each starts with its file.
    [[nodiscard]] const std::vector<std::string>& hints() const { return hints_; }

private:
    void report(std::string_view work, double share) const;

    ImportProgress progress_;
    LevelBuilder builder_;
    std::vector<WideVec3> markers_;
    std::vector<std::string> hints_;
};

/// Reads what write_cooked() gave. An error starts with the file.
[[nodiscard]] Result<std::shared_ptr<const Level>> read_cooked_file(const std::string& path);

/// The counts of a level whose sources are not at hand. They leave out the degenerate triangles.
[[nodiscard]] LevelCounts count_level(const Level& level);

/// The same tiles under another layout. It copies them, unless the layout is the level's own.
[[nodiscard]] Result<std::shared_ptr<const Level>> with_layout(std::shared_ptr<const Level> level,
                                                               LevelLayout layout);

} // namespace lpl::import
