#include "spectator/renderers/geometry.hpp"

#include <cmath>
#include <utility>

namespace lpl::spectator {
namespace {

constexpr int32_t subpixels = 1 << Outline::fraction_bits;

} // namespace

Slope nearness_of(const Scenery& scenery, vec3 normal, float offset) {
    if (scenery.perspective != 0) {
        const vec3 scaled = normal / offset;
        return {dot(scaled, scenery.direction), dot(scaled, scenery.direction_across),
                dot(scaled, scenery.direction_down)};
    }
    const float scale = 1 / dot(normal, scenery.direction);
    return {(dot(normal, scenery.origin) - offset) * scale, dot(normal, scenery.origin_across) * scale,
            dot(normal, scenery.origin_down) * scale};
}

void Geometry::begin(const Stage& stage) {
    stage_ = &stage;
    lens_ = stage.lens;
    axes_ = {lens_.right, lens_.down, lens_.forward};
    shadows_.clear();
    polygons_.clear();
    bins_.resize(Tile::count(lens_));
    for (Bin& bin : bins_) {
        bin.shadows.clear();
        bin.polygons.clear();
    }
}

// It goes by the cube around the sphere, in the view's axes.
Geometry::Containment Geometry::containment_of(vec3 centre, float radius) const {
    const vec3 view = lens_.to_view(centre);
    const vec2 aside = abs(vec2(view));
    const auto span_at = [&](float depth) { return lens_.has_perspective ? depth : 1.0F; };
    const vec2 beyond = (aside - radius) * lens_.focal - lens_.middle() * span_at(view.z + radius);
    if (view.z + radius < Lens::near_m || beyond.x > 0 || beyond.y > 0) {
        return Containment::outside;
    }
    const bool fits = view.z - radius > Lens::near_m && (std::max(aside.x, aside.y) + radius) * lens_.focal <
                                                            Outline::guard_band * span_at(view.z - radius);
    return fits ? Containment::inside : Containment::needs_clipping;
}

[[gnu::always_inline]] inline Geometry::Corner Geometry::project(vec3 view) const {
    const float nearness = nearness_of(lens_, view.z);
    const vec2 at =
        (lens_.middle() + vec2(view) * (lens_.has_perspective ? lens_.focal * nearness : lens_.focal)) *
        float{subpixels};
    return {static_cast<int32_t>(std::lrint(at.x)), static_cast<int32_t>(std::lrint(at.y)), nearness};
}

// In doubles, since a floor can be 8 km wide and the near plane is 5 cm away.
template <class Emit>
void Geometry::clip(std::span<const vec3> face, Emit emit) const {
    constexpr int planes = 5;
    // Each plane adds one at most, unless rounding has bent the shape.
    constexpr size_t most_corners = 16;
    std::array<dvec3, most_corners> corners;
    size_t count = face.size();
    for (size_t index = 0; index < count; ++index) {
        corners[index] = dvec3(face[index]) * axes_;
    }
    const double slope = Outline::guard_band / lens_.focal;
    for (int plane = 0; plane < planes && count >= 3; ++plane) {
        const auto inside = [&](dvec3 point) {
            const double aside = point[(plane - 1) / 2];
            return plane == 0
                       ? point.z - Lens::near_m
                       : slope * (lens_.has_perspective ? point.z : 1) - (plane % 2 == 0 ? aside : -aside);
        };
        const std::array before = corners;
        const size_t count_before = std::exchange(count, 0);
        for (size_t index = 0; index < count_before && count + 2 <= most_corners; ++index) {
            dvec3 from = before[index];
            dvec3 to = before[(index + 1) % count_before];
            if (inside(from) >= 0) {
                corners[count++] = from;
            }
            if ((inside(from) >= 0) != (inside(to) >= 0)) {
                // The face on the edge's other side must get the same point.
                if (inside(from) < 0) {
                    std::swap(from, to);
                }
                corners[count++] = from + (to - from) * (inside(from) / (inside(from) - inside(to)));
            }
        }
    }
    for (size_t index = 1; index + 1 < count; ++index) {
        const Corner last = project(corners[index + 1]);
        emit({project(corners[0]), project(corners[index]), last, last});
    }
}

template <class Place, class Faces, class Emit>
void Geometry::outline_faces(const Mesh& mesh, Containment containment, Place place, Faces is_drawn,
                             Emit emit) {
    if (containment == Containment::inside) {
        corners_.resize(mesh.positions.size());
        std::ranges::transform(mesh.positions, corners_.begin(),
                               [&](vec3 position) { return project(lens_.to_view(place(position))); });
    }
    for (const Mesh::Face& face : mesh.faces) {
        if (!is_drawn(face)) {
            continue;
        }
        if (const auto& at = face.positions; containment == Containment::inside) {
            emit(face, {corners_[at[0]], corners_[at[1]], corners_[at[2]], corners_[at[3]]});
        } else {
            std::array<vec3, 4> corners{};
            std::ranges::transform(at, corners.begin(),
                                   [&](uint32_t index) { return place(mesh.positions[index]); });
            clip(std::span(corners).first(face.corner_count()),
                 [&](const std::array<Corner, 4>& piece) { emit(face, piece); });
        }
    }
}

[[gnu::always_inline]] inline bool Geometry::file(const Outline& outline, std::vector<uint32_t> Bin::* list,
                                                  size_t index) {
    const auto pixels = [](const int32_t(&at)[4], uint32_t size) {
        const int32_t first =
            (std::min({at[0], at[1], at[2], at[3]}) + subpixels / 2 - 1) >> Outline::fraction_bits;
        const int32_t last =
            (std::max({at[0], at[1], at[2], at[3]}) - subpixels / 2) >> Outline::fraction_bits;
        return std::pair(std::max(first, 0), std::min(last, static_cast<int32_t>(size) - 1));
    };
    const auto [left, right] = pixels(outline.x, lens_.width);
    const auto [top, bottom] = pixels(outline.y, lens_.height);
    if (left > right || top > bottom) {
        return false;
    }
    for (int row = top / Tile::height; row <= bottom / Tile::height; ++row) {
        for (int column = left / Tile::width; column <= right / Tile::width; ++column) {
            (bins_[static_cast<size_t>(row) * Tile::across(lens_) + static_cast<size_t>(column)].*list)
                .push_back(static_cast<uint32_t>(index));
        }
    }
    return true;
}

void Geometry::add_body(const Batch& batch, const Instance& instance, const mat3& duals,
                        Containment containment) {
    // The eye in the mesh's frame. With no perspective it is infinitely far away, and only a direction.
    const vec3 eye = -(lens_.has_perspective ? instance.centre : lens_.forward) * duals;
    const float weight = stage_->scenery.perspective;
    outline_faces(
        *batch.mesh, containment, [&](vec3 position) { return instance.to_stage(position); },
        [&](const Mesh::Face& face) { return dot(face.normal, eye) > face.offset * weight; },
        [&](const Mesh::Face& face, const std::array<Corner, 4>& at) {
            const Outline outline{{at[0].x, at[1].x, at[2].x, at[3].x}, {at[0].y, at[1].y, at[2].y, at[3].y}};
            if (file(outline, &Bin::polygons, polygons_.size())) {
                const vec3 normal = duals * face.normal;
                polygons_.push_back(
                    {outline,
                     nearness_of(stage_->scenery, normal, dot(normal, instance.centre) + face.offset),
                     std::min({at[0].nearness, at[1].nearness, at[2].nearness, at[3].nearness}),
                     std::max({at[0].nearness, at[1].nearness, at[2].nearness, at[3].nearness}),
                     normal,
                     {&batch, &instance, &face}});
            }
        });
}

void Geometry::add_level_face(const PlacedTile& tile, const LevelFace& face, Containment containment) {
    std::array corners{stage_->to_stage(tile, face.corners[0]), stage_->to_stage(tile, face.corners[1]),
                       stage_->to_stage(tile, face.corners[2])};
    if (containment == Containment::needs_clipping) {
        const Bounds box{min(min(corners[0], corners[1]), corners[2]),
                         max(max(corners[0], corners[1]), corners[2])};
        containment =
            lens_.may_see(box) ? containment_of(box.middle(), length(box.half_size())) : Containment::outside;
    }
    const float away = dot(face.normal, lens_.has_perspective ? corners[0] : lens_.forward);
    if (containment == Containment::outside || away == 0) {
        return;
    }
    const vec3 normal = away < 0 ? face.normal : -face.normal;
    if (away > 0) {
        std::swap(corners[1], corners[2]);
    }
    const auto emit = [&](const std::array<Corner, 4>& at) {
        const Outline outline{{at[0].x, at[1].x, at[2].x, at[3].x}, {at[0].y, at[1].y, at[2].y, at[3].y}};
        if (file(outline, &Bin::polygons, polygons_.size())) {
            polygons_.push_back({outline,
                                 nearness_of(stage_->scenery, normal, dot(normal, corners[0])),
                                 std::min({at[0].nearness, at[1].nearness, at[2].nearness}),
                                 std::max({at[0].nearness, at[1].nearness, at[2].nearness}),
                                 normal,
                                 {nullptr, nullptr, nullptr, &face}});
        }
    };
    if (containment == Containment::needs_clipping) {
        clip(corners, emit);
        return;
    }
    // Rounded as in clip(), which a neighbour may have gone through.
    const Corner last = project(dvec3(corners[2]) * axes_);
    emit({project(dvec3(corners[0]) * axes_), project(dvec3(corners[1]) * axes_), last, last});
}

void Geometry::add(const PlacedTile& tile, size_t first, size_t last) {
    for (size_t cluster = first; cluster < last; ++cluster) {
        const Bounds& own = tile.mesh->clusters()[cluster];
        const Bounds box{stage_->to_stage(tile, own.low), stage_->to_stage(tile, own.high)};
        if (lens_.may_see(box)) {
            const Containment containment = containment_of(box.middle(), length(box.half_size()));
            for (const LevelFace& face : tile.mesh->faces_of(cluster)) {
                add_level_face(tile, face, containment);
            }
        }
    }
}

void Geometry::add_shadow(const Mesh& mesh, const Instance& instance, const mat3& duals,
                          Containment containment) {
    const Scenery& scenery = stage_->scenery;
    const vec3 sun = scenery.to_sun * duals;
    outline_faces(
        mesh, containment, [&](vec3 position) { return shadow_of(scenery, instance.to_stage(position)); },
        [&](const Mesh::Face& face) { return dot(face.normal, sun) > 0; },
        [&](const Mesh::Face&, const std::array<Corner, 4>& at) {
            const Outline outline{{at[0].x, at[1].x, at[2].x, at[3].x}, {at[0].y, at[1].y, at[2].y, at[3].y}};
            if (file(outline, &Bin::shadows, shadows_.size())) {
                shadows_.push_back(outline);
            }
        });
}

void Geometry::add(const Batch& batch, std::span<const Instance> instances) {
    const Scenery& scenery = stage_->scenery;
    for (const Instance& instance : instances) {
        const float radius = instance.radius();
        const Containment body = containment_of(instance.centre, radius);
        const Containment shadow =
            stage_->has_planar_shadows()
                ? containment_of(shadow_of(scenery, instance.centre), radius / scenery.to_sun.y)
                : Containment::outside;
        if (body == Containment::outside && shadow == Containment::outside) {
            continue;
        }
        const mat3 duals = instance.duals();
        if (body != Containment::outside) {
            add_body(batch, instance, duals, body);
        }
        if (shadow != Containment::outside) {
            add_shadow(*batch.mesh, instance, duals, shadow);
        }
    }
}

} // namespace lpl::spectator
