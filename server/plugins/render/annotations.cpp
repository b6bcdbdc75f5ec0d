#include "render/annotations.hpp"

#include <glm/vector_relational.hpp>

#include <cmath>

namespace lpl::render {
namespace {

// Only the nearest players are marked, since more labels would hide the picture.
constexpr size_t max_marked_players = 48;
constexpr Pixel white = rgb(0xffffff);

/// From two places relative to the eye.
void line_in_space(const Lens& lens, vec3 from, vec3 to, Pixel colour, Painter& painter) {
    from = lens.to_view(from);
    to = lens.to_view(to);
    if (from.z > to.z) {
        std::swap(from, to);
    }
    if (to.z > Lens::near_m) {
        from = from.z < Lens::near_m ? glm::mix(from, to, (Lens::near_m - from.z) / (to.z - from.z)) : from;
        painter.line(lens.to_pixel(from), lens.to_pixel(to), colour);
    }
}

void circle(const Lens& lens, vec3 centre, float radius, Pixel colour, Painter& painter) {
    constexpr int sides = 96;
    const auto corner = [&](int index) {
        const double angle = 360 * degree * index / sides;
        return centre + vec3(std::cos(angle), 0, std::sin(angle)) * radius;
    };
    for (int side = 0; side < sides; ++side) {
        line_in_space(lens, corner(side), corner(side + 1), colour, painter);
    }
}

void outline(const Lens& lens, const lpl_entity& entity, Painter& painter) {
    const mat3 rotation = to_matrix(entity.rotation);
    const auto corner = [&](size_t index) {
        return lens.relative(position_of(entity)) +
               rotation * (box_mesh()->positions[index] * to_vec3(entity.half_size));
    };
    for (size_t index = 0; index < 8; ++index) {
        for (size_t bit = 1; bit < 8; bit *= 2) {
            if ((index & bit) == 0) {
                line_in_space(lens, corner(index), corner(index | bit), white, painter);
            }
        }
    }
}

void mark_players(const View& view, const Lens& lens, const EntityDetails& details, Painter& painter) {
    std::vector<std::pair<double, size_t>> players;
    for (size_t index = 0; index < details.count(); ++index) {
        if (const lpl_entity& entity = details.entity(index); (entity.flags & LPL_ENTITY_AVATAR) != 0) {
            players.emplace_back(distance(position_of(entity), view.camera.target), index);
        }
    }
    std::ranges::sort(players);
    players.resize(std::min(players.size(), max_marked_players));
    std::vector<vec2> labelled;
    for (const auto& [metres, index] : players) {
        const lpl_entity& entity = details.entity(index);
        const vec3 centre = lens.relative(position_of(entity));
        if (view.display.radii && details.picture().view_radius != 0) {
            circle(lens, centre, static_cast<float>(details.picture().view_radius),
                   team_colour(details.team(index)), painter);
        }
        const vec3 head = lens.to_view(centre + vec3(0, entity.half_size[1], 0));
        if (const std::string name = details.name(index);
            view.display.names && !name.empty() && !entity.is_own_avatar && head.z > 1) {
            const float clearance = 4 + (lens.has_perspective ? 0 : entity.half_size[0] * lens.focal);
            const vec2 foot = lens.to_pixel(head) - vec2(0, clearance);
            const vec2 room = painter.size_of(name) + 6.0F;
            // The nearer one stays readable.
            if (std::ranges::none_of(labelled,
                                     [&](vec2 other) { return all(lessThan(abs(other - foot), room)); })) {
                painter.label(labelled.emplace_back(foot), name, white);
            }
        }
    }
}

void paint_legend(std::span<const Swatch> legend, Painter& painter) {
    const float height = painter.size_of("M").y;
    const vec2 margin(height * 0.7F);
    vec2 at(2 * height, painter.size().y - 3 * height);
    float width = -height;
    for (const Swatch& swatch : legend) {
        width += 2.5F * height + painter.size_of(swatch.meaning).x;
    }
    painter.fill(at - margin, at + vec2(width, height) + margin, rgb(0x0b0e14, 190));
    for (const Swatch& swatch : legend) {
        painter.fill(at, at + height, swatch.colour);
        painter.text(floor(at + vec2(1.5F * height, 0)), swatch.meaning, white);
        at.x += 2.5F * height + painter.size_of(swatch.meaning).x;
    }
}

} // namespace

void annotate(const View& view, const EntityDetails& details, Painter& painter) {
    const Lens lens = view.shown_camera().lens(static_cast<uint32_t>(painter.size().x),
                                               static_cast<uint32_t>(painter.size().y));
    mark_players(view, lens, details, painter);
    if (const auto selected = details.find(view.selected)) {
        outline(lens, details.entity(*selected), painter);
    }
    if (const std::span legend = legend_of(view.display.colour_by); !legend.empty()) {
        paint_legend(legend, painter);
    }
}

} // namespace lpl::render
