#include "spectator/renderers/ray_tracer.hpp"

#include "spectator/renderers/box_tree.hpp"
#include "spectator/renderers/facet.hpp"

#include <cmath>
#include <map>

namespace lpl::spectator {
namespace {

constexpr int sun_rays = 4;
constexpr int sky_rays = 6;
// Four times the real one's, in radians, since softer shadows read better.
constexpr float sun_radius = 0.02F;
// What is farther away than this keeps no ambient light off.
constexpr float sky_range_m = 3;

BoxTree tree_of(const Mesh& mesh) {
    // A ray along a flat box's plane would make 0 times infinity.
    constexpr float margin = 1e-5F;
    std::vector<Bounds> faces(mesh.faces.size());
    for (size_t face = 0; face < faces.size(); ++face) {
        for (const uint32_t position : mesh.faces[face].positions) {
            faces[face].add({mesh.positions[position] - margin, mesh.positions[position] + margin});
        }
    }
    return BoxTree(faces);
}

/// The distance along the ray to a face, or infinity.
float meet(const Mesh& mesh, const Mesh::Face& face, const Ray& ray) {
    const auto corner = [&](size_t index) { return mesh.positions[face.positions[index]] - ray.origin; };
    bool is_left = false;
    bool is_right = false;
    for (size_t edge = 0; edge < face.corner_count(); ++edge) {
        const float side =
            dot(ray.direction,
                cross(corner(edge), mesh.positions[face.positions[(edge + 1) % face.corner_count()]] -
                                        mesh.positions[face.positions[edge]]));
        is_left |= side > 0;
        is_right |= side < 0;
    }
    return is_left != is_right ? dot(face.normal, corner(0)) / dot(face.normal, ray.direction) : INFINITY;
}

/// A stage, made ready for rays.
class Scene {
public:
    enum class Aim : uint8_t {
        nearest, ///< Of the level's faces, and those of bodies that are turned toward the ray.
        any,
    };

    explicit Scene(const Stage& stage)
        : bodies_(list_bodies(stage)), tree_(bounds_of(bodies_)), level_(list_faces(stage)),
          level_tree_(bounds_of(level_)) {}

    /// Lowers `max_distance` to the distance of what it finds.
    [[nodiscard]] std::optional<Facet> trace(const Ray& ray, float least, float& max_distance,
                                             Aim aim) const {
        std::optional<Facet> found;
        tree_.search(ray, max_distance, [&](uint32_t index) {
            const Body& body = bodies_[index];
            const Mesh& mesh = *body.batch->mesh;
            const Ray local{(ray.origin - body.instance->centre) * body.duals, ray.direction * body.duals};
            const auto consider = [&](uint32_t face, float distance) {
                if (distance >= least && distance < max_distance) {
                    max_distance = distance;
                    found = {body.batch, body.instance, &mesh.faces[face]};
                }
                return found && aim == Aim::any;
            };
            if (body.faces == nullptr) {
                const std::optional<Entry> entry = enter_unit_box(local);
                return entry && consider(entry->face, entry->distance);
            }
            return body.faces->search(local, max_distance, [&](uint32_t face) {
                return (aim == Aim::any || dot(mesh.faces[face].normal, local.direction) < 0) &&
                       consider(face, meet(mesh, mesh.faces[face], local));
            });
        });
        if (found && aim == Aim::any) {
            return found;
        }
        level_tree_.search(ray, max_distance, [&](uint32_t index) {
            if (const float distance = level_[index].meet(ray);
                distance >= least && distance < max_distance) {
                max_distance = distance;
                found = {nullptr, nullptr, nullptr, &level_[index]};
            }
            return found && aim == Aim::any;
        });
        return found;
    }

private:
    struct Body {
        const Batch* batch;
        const Instance* instance;
        mat3 duals;
        /// Null for a box.
        const BoxTree* faces;
    };

    std::vector<Body> list_bodies(const Stage& stage) {
        std::vector<Body> bodies;
        for (const Batch& batch : stage.batches) {
            const bool is_model = batch.mesh != box_mesh();
            if (is_model && !models_.contains(batch.mesh.get())) {
                models_.emplace(batch.mesh.get(), tree_of(*batch.mesh));
            }
            for (const Instance& instance : batch.instances) {
                bodies.push_back({&batch, &instance, instance.duals(),
                                  is_model ? &models_.at(batch.mesh.get()) : nullptr});
            }
        }
        return bodies;
    }

    static std::vector<Bounds> bounds_of(const std::vector<Body>& bodies) {
        std::vector<Bounds> bounds;
        for (const Body& body : bodies) {
            const Instance& instance = *body.instance;
            const vec3 half = abs(instance.axes[0]) + abs(instance.axes[1]) + abs(instance.axes[2]) + 1e-3F;
            bounds.push_back({instance.centre - half, instance.centre + half});
        }
        return bounds;
    }

    static std::vector<LevelFace> list_faces(const Stage& stage) {
        std::vector<LevelFace> faces;
        for (const PlacedTile& tile : stage.tiles) {
            for (const LevelFace& face : tile.mesh->faces()) {
                for (vec3& corner : faces.emplace_back(face).corners) {
                    corner = stage.to_stage(tile, corner);
                }
            }
        }
        return faces;
    }

    static std::vector<Bounds> bounds_of(const std::vector<LevelFace>& faces) {
        std::vector<Bounds> bounds(faces.size());
        for (size_t index = 0; index < faces.size(); ++index) {
            for (const vec3 corner : faces[index].corners) {
                bounds[index].add({corner - 1e-3F, corner + 1e-3F});
            }
        }
        return bounds;
    }

    std::map<const Mesh*, BoxTree> models_;
    std::vector<Body> bodies_;
    BoxTree tree_;
    /// From the eye.
    std::vector<LevelFace> level_;
    BoxTree level_tree_;
};

/// Directions about an axis, by points of the unit disc that lie on a sunflower's spiral. The four samples of
/// each 2 by 2 pixels share one spiral, since a still averages them, and its turn changes from one such block
/// to the next.
class Fan {
public:
    Fan(vec3 axis, glm::ivec2 pixel) : axis_(axis), share_(pixel.x % 2 + 2 * (pixel.y % 2)) {
        sides_[0] = normalize(cross(axis, std::abs(axis.x) < 0.7F ? vec3(1, 0, 0) : vec3(0, 1, 0)));
        sides_[1] = cross(axis, sides_[0]);
        const glm::ivec2 block = pixel / 2;
        turn_ = static_cast<float>(glm::fract(0.7548776662 * block.x + 0.5698402910 * block.y));
    }

    /// With a radius of 1 they fall as Lambert's law weighs them.
    [[nodiscard]] vec3 direction(int ray, int rays, float radius) const {
        constexpr float golden_turn = 0.381966F;
        const auto index = static_cast<float>(4 * ray + share_);
        const float aside = radius * std::sqrt((index + 0.5F) / static_cast<float>(4 * rays));
        const float angle = 2 * std::numbers::pi_v<float> * (turn_ + index * golden_turn);
        return (sides_[0] * std::cos(angle) + sides_[1] * std::sin(angle)) * aside +
               axis_ * std::sqrt(1 - aside * aside);
    }

private:
    vec3 axis_;
    int share_;
    vec3 sides_[2];
    float turn_;
};

float sunlit_at(const Scene& scene, vec3 point, const Fan& fan) {
    int clear = 0;
    for (int ray = 0; ray < sun_rays; ++ray) {
        float max_distance = INFINITY;
        clear +=
            scene.trace({point, fan.direction(ray, sun_rays, sun_radius)}, 0, max_distance, Scene::Aim::any)
                ? 0
                : 1;
    }
    return static_cast<float>(clear) / sun_rays;
}

// What is in the way gives some light back.
float openness_at(const Scene& scene, vec3 point, const Fan& fan, float ground_y) {
    float sum = 0;
    for (int ray = 0; ray < sky_rays; ++ray) {
        const vec3 direction = fan.direction(ray, sky_rays, 1);
        float max_distance =
            direction.y < 0 ? std::clamp((ground_y - point.y) / direction.y, 0.0F, sky_range_m) : sky_range_m;
        (void)scene.trace({point, direction}, 0, max_distance, Scene::Aim::nearest);
        sum += 0.2F + 0.8F * max_distance / sky_range_m;
    }
    return sum / sky_rays;
}

void trace_sample(const Scene& scene, const Stage& stage, Tile& tile, int column, int row) {
    const Scenery& scenery = stage.scenery;
    const Ray ray = stage.lens.ray(tile.place(column, row));
    float depth = stage.distance_to_ground(ray);
    vec3 normal(0, 1, 0);
    // How far a smooth surface may bulge over its facets, whose own shadows would otherwise show.
    float bulge = 0;
    tile.seen[row][column] = Tile::background;
    if (const std::optional<Facet> facet = scene.trace(ray, Lens::near_m, depth, Scene::Aim::nearest)) {
        const LevelFace* level = facet->level_face;
        const Surface flat =
            facet->flat(level != nullptr ? faceforward(level->normal, ray.direction, level->normal)
                                         : facet->instance->duals() * facet->face->normal);
        tile.seen[row][column] = static_cast<int32_t>(tile.surfaces.size());
        tile.surfaces.push_back(facet->varies() ? FacetDetail(*facet).at(ray, depth, scenery) : flat);
        normal = flat.normal;
        bulge = level == nullptr && facet->batch->mesh->is_smooth ? 0.01F * facet->instance->radius() : 0;
    }
    tile.nearness[row][column] = nearness_of(stage.lens, depth);
    tile.sunlit[row][column] = 1;
    tile.openness[row][column] = 1;
    if (depth != INFINITY && stage.has_shadows) {
        // The ground is drawn low, and light must not get in under what stands on it.
        const float ground_y = static_cast<float>(stage.ground.value_or(world_bottom_m) - stage.lens.eye.y);
        depth =
            tile.seen[row][column] == Tile::background ? (ground_y - ray.origin.y) / ray.direction.y : depth;
        const vec3 point = ray.at(depth) + normal * (1e-3F + 1e-5F * depth + bulge);
        const glm::ivec2 pixel(tile.left + column, tile.top + row);
        const bool may_be_lit = bulge != 0 || dot(normal, scenery.to_sun) > 0;
        tile.sunlit[row][column] = may_be_lit ? sunlit_at(scene, point, {scenery.to_sun, pixel}) : 0;
        tile.openness[row][column] = openness_at(scene, point, {normal, pixel}, ground_y);
    }
}

} // namespace

Result<> RayTracer::draw(const Stage& stage, Image& image) {
    image.resize(stage.lens.width, stage.lens.height);
    const Scene scene(stage);
    std::vector<Tile> tiles(workers_.worker_count());
    std::atomic<bool> gave_up = false;
    workers_.parallel_for(Tile::count(stage.lens), [&](size_t index, unsigned worker) {
        if (gives_up_()) {
            gave_up = true;
            return;
        }
        Tile& tile = tiles[worker];
        tile.begin(stage.lens, index);
        tile.is_traced = true;
        for (int row = 0; row < tile.rows; ++row) {
            for (int column = 0; column < tile.columns; ++column) {
                trace_sample(scene, stage, tile, column, row);
            }
        }
        shade(tile, stage, image);
    });
    return gave_up ? fail("stopped before the picture was finished") : Result<>();
}

} // namespace lpl::spectator
