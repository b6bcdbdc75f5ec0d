#pragma once

#include "level/builder.hpp"
#include "level/import/transform.hpp"

namespace lpl::import {

/// What a designer's name for a node or an object makes of it. A child has at least its parent's.
enum class Role : uint8_t { solid, not_solid, spawn_point };

/// docs/levels.md lists the names.
[[nodiscard]] Role role_of(std::string_view name);

/// The most that one model may have. By default only the level's own limits apply: the default range lies far
/// outside the world.
struct ModelLimits {
    uint64_t triangles = LevelBuilder::max_mesh_triangles;
    /// From the origin, on each axis. A corner that is further out is moved in to this.
    double range_m = 1e9;
};

/// Takes what a reader finds in one model, places it in the world, and rounds it. Floats end here. An error
/// names no file.
class ModelSink {
public:
    /// The builder and `progress` must outlive the sink. `progress` is told the share of the triangles that
    /// has come.
    ModelSink(LevelBuilder& builder, const Transform& placement, FunctionRef<void(double)> progress,
              ModelLimits limits = {})
        : builder_(builder), placement_(placement), mirrored_(placement.mirrors()), progress_(progress),
          limits_(limits) {}

    /// A reader calls this before it adds a triangle, so that a model which is too large takes no memory.
    [[nodiscard]] Result<> expect(uint64_t triangles);
    [[nodiscard]] Result<> add_triangle(Point a, Point b, Point c);
    [[nodiscard]] Result<> add_spawn_point(Point feet);

    [[nodiscard]] uint64_t triangles() const { return triangles_; }
    [[nodiscard]] const std::vector<WideVec3>& spawn_points() const { return spawn_points_; }
    /// Whether the model has walls, and they and its details are all far larger than a person.
    [[nodiscard]] bool seems_in_centimetres() const;

private:
    void measure(const std::array<Point, 3>& corners);

    LevelBuilder& builder_;
    Transform placement_;
    bool mirrored_;
    FunctionRef<void(double)> progress_;
    ModelLimits limits_;
    uint64_t expected_ = 0;
    uint64_t triangles_ = 0;
    uint64_t long_triangles_ = 0;
    uint64_t upright_triangles_ = 0;
    double lowest_ = 0;
    double highest_ = 0;
    std::vector<WideVec3> spawn_points_;
};

} // namespace lpl::import
