#include "render/assets/style_table.hpp"

#include <utility>

namespace lpl::render {
namespace {

constexpr uint32_t fixture_flags = LPL_ENTITY_STATIC | LPL_ENTITY_KINEMATIC | LPL_ENTITY_TRIGGER;

constexpr Swatch tiers[] = {
    {"active", rgb(0x35c46a)}, {"background", rgb(0xf2b134)}, {"hibernated", rgb(0x4a63b8)}};
constexpr Swatch sleep[] = {{"awake", rgb(0xf2762e)}, {"asleep", rgb(0x4a63b8)}};
constexpr Swatch nodes[] = {{"this node", rgb(0x35c46a)}, {"another", rgb(0xa04be0)}};
constexpr Swatch speeds[] = {{"0 m/s", rgb(0x31409e)},
                             {"2", rgb(0x1fa6a0)},
                             {"4", rgb(0x9bd13c)},
                             {"6", rgb(0xf7b32b)},
                             {"8 or more", rgb(0xe5372b)}};
constexpr float speed_step = 2;

constexpr Pixel teams[] = {rgb(0xe8392f), rgb(0x2474f0), rgb(0x2fc25b), rgb(0xf5d020),
                           rgb(0xa04be0), rgb(0xff8a1e), rgb(0x1fd0d6), rgb(0xf25cb0)};
constexpr Pixel stones[] = {rgb(0xcfc2aa), rgb(0xbfb6a8), rgb(0xc9ae92), rgb(0xb4b2ae), rgb(0xc79a80)};
constexpr Pixel woods[] = {rgb(0xc98a45), rgb(0xd9b25a), rgb(0x9c6238), rgb(0x5fa08a),
                           rgb(0x8e7cb0), rgb(0xb9603f), rgb(0xd9cfb8)};

uint32_t scrambled(uint64_t value) {
    constexpr uint64_t golden = 0x9e3779b97f4a7c15;
    value *= golden;
    return static_cast<uint32_t>((value ^ value >> 29) * golden >> 32);
}

BodyKind kind_of(uint32_t flags) {
    return (flags & LPL_ENTITY_AVATAR) != 0      ? BodyKind::avatar
           : (flags & LPL_ENTITY_TRIGGER) != 0   ? BodyKind::trigger
           : (flags & LPL_ENTITY_STATIC) != 0    ? BodyKind::fixed
           : (flags & LPL_ENTITY_KINEMATIC) != 0 ? BodyKind::kinematic
                                                 : BodyKind::dynamic;
}

/// Things of one size are mostly of one kind, and so get one colour. Neighbours still differ a little.
Material usual_material(const lpl_entity& entity) {
    const vec3 size = round(to_vec3(entity.half_size) * 16.0F);
    const uint32_t sort = scrambled(static_cast<uint64_t>(size.x + 37 * size.y + 1009 * size.z));
    const float shade = 0.85F + 0.3F * static_cast<float>(scrambled(entity.id) % 256) / 255;
    switch (kind_of(entity.flags)) {
    case BodyKind::avatar:
        return {to_linear(rgb(0xf0f0f0)), 0, 0.4F};
    case BodyKind::trigger:
        return {to_linear(rgb(0xffd24a)), 0.6F, 0.35F};
    case BodyKind::kinematic:
        return {to_linear(rgb(0x6fb7c9)), 0.5F, 0.4F};
    case BodyKind::fixed:
        return {to_linear(stones[sort % std::size(stones)]) * (0.45F + 0.35F * shade), 0, 0.9F};
    default:
        return {to_linear(woods[sort % std::size(woods)]) * shade, 0, 0.6F};
    }
}

vec3 coded_colour(const lpl_entity& entity, Colouring colouring) {
    if (colouring == Colouring::speed && (entity.flags & LPL_ENTITY_STATIC) == 0) {
        const float place =
            std::min(length(to_vec3(entity.velocity)) / speed_step, std::size(speeds) - 1.001F);
        const auto step = static_cast<size_t>(place);
        return glm::mix(to_linear(speeds[step].colour), to_linear(speeds[step + 1].colour),
                        glm::fract(place));
    }
    if (colouring == Colouring::node) {
        return to_linear(nodes[(entity.flags & LPL_ENTITY_GHOST) != 0 ? 1 : 0].colour);
    }
    if ((entity.flags & fixture_flags) != 0) {
        return vec3(0.4F);
    }
    if (colouring == Colouring::sleep) {
        return to_linear(sleep[(entity.flags & LPL_ENTITY_ASLEEP) != 0 ? 1 : 0].colour);
    }
    return to_linear(tiers[(entity.flags & LPL_ENTITY_HIBERNATED) != 0   ? 2
                           : (entity.flags & LPL_ENTITY_BACKGROUND) != 0 ? 1
                                                                         : 0]
                         .colour);
}

} // namespace

std::span<const Swatch> legend_of(Colouring colouring) {
    return std::array<std::span<const Swatch>, 5>{
        {{}, tiers, sleep, speeds, nodes}}[static_cast<size_t>(colouring)];
}

Pixel team_colour(uint64_t team) {
    return team != 0 ? teams[(team - 1) % std::size(teams)] : rgb(0xf0f0f0);
}

StyleTable::StyleTable(const std::vector<Style>& styles, Assets& assets) {
    for (Style style : styles) {
        std::shared_ptr<const Mesh> mesh = style.model.empty() ? box_mesh() : assets.model(style.model);
        std::shared_ptr<const Texture> texture =
            style.texture.empty() ? nullptr : assets.texture(style.texture);
        if (!mesh) {
            mesh = box_mesh();
            texture = assets.placeholder();
        }
        if (texture == assets.placeholder() || (texture && !style.colour)) {
            style.colour = rgb(0xffffff);
        }
        style.texture_metres = mesh == box_mesh() ? style.texture_metres : 0;
        resolved_styles_.push_back({std::move(style), graph_.look(mesh, texture)});
    }
}

const StyleTable::ResolvedStyle* StyleTable::resolved_style_of(const EntityDetails& details,
                                                               size_t index) const {
    const auto found = std::ranges::find_if(resolved_styles_, [&](const ResolvedStyle& resolved) {
        const Style& style = resolved.style;
        return (style.kind == BodyKind::any || style.kind == kind_of(details.entity(index).flags)) &&
               details.own_name(index).starts_with(style.name) &&
               (style.field.empty() || lpl_picture_value(&details.picture(), index, resolved.field) != 0);
    });
    return found != resolved_styles_.end() ? &*found : nullptr;
}

// A body, and a head whose visor shows which way it faces.
void StyleTable::add_avatar(Node body) {
    const vec3 half = body.half_size;
    const uint32_t look = std::exchange(body.look, Node::none);
    const uint32_t root = graph_.add(body);
    const auto add = [&](vec3 place, vec3 size, const Material& material) {
        graph_.add({.parent = root,
                    .position = place * half,
                    .half_size = size * half,
                    .look = look,
                    .material = material});
    };
    add({0, -0.3F, 0}, {1, 0.7F, 0.75F}, body.material);
    add({0, 0.7F, 0}, {0.7F, 0.3F, 0.7F}, {glm::mix(body.material.albedo, vec3(0.9F), 0.35F), 0, 0.4F});
    add({0, 0.72F, 0.7F}, {0.56F, 0.1F, 0.12F}, {vec3(0.03F, 0.04F, 0.06F), 0, 0.2F});
}

// It is not solid, so only its edges are drawn. A small one is something to pick up, and gets a gem.
void StyleTable::add_trigger(Node body) {
    const vec3 half = body.half_size;
    const float least = std::min({half.x, half.y, half.z});
    const float most = std::max({half.x, half.y, half.z});
    const uint32_t look = std::exchange(body.look, Node::none);
    const uint32_t root = graph_.add(body);
    for (int edge = 0; edge < 12; ++edge) {
        const int axis = edge / 4;
        Node bar{.parent = root,
                 .half_size = vec3(std::min(0.015F + 0.004F * most, least / 4)),
                 .look = look,
                 .material = body.material};
        const vec3 inner = half - bar.half_size;
        bar.position[(axis + 1) % 3] = inner[(axis + 1) % 3] * ((edge & 1) != 0 ? 1.0F : -1.0F);
        bar.position[(axis + 2) % 3] = inner[(axis + 2) % 3] * ((edge & 2) != 0 ? 1.0F : -1.0F);
        bar.half_size[axis] = half[axis];
        graph_.add(bar);
    }
    if (most <= 1) {
        graph_.add({.parent = root,
                    .rotation = to_matrix({0.33F, 0, 0.33F, 0.89F}),
                    .half_size = vec3(least * 0.45F),
                    .look = look,
                    .material = body.material});
    }
}

void StyleTable::apply_styles(const EntityDetails& details, Colouring colouring, uint64_t hidden,
                              Stage& stage) {
    for (ResolvedStyle& resolved : resolved_styles_) {
        resolved.field = lpl_picture_find_field(&details.picture(), resolved.style.field.c_str());
    }
    graph_.clear();
    for (size_t index = 0; index < details.count(); ++index) {
        const lpl_entity& entity = details.entity(index);
        if (entity.id == hidden) {
            continue;
        }
        Node node{.position = position_of(entity),
                  .rotation = to_matrix(entity.rotation),
                  .half_size = to_vec3(entity.half_size),
                  .look = box_,
                  .material = usual_material(entity),
                  .entity = entity.id};
        if (const ResolvedStyle* resolved = resolved_style_of(details, index)) {
            const Style& style = resolved->style;
            node.look = resolved->look;
            node.material = {style.colour ? to_linear(*style.colour) : node.material.albedo, style.metallic,
                             style.roughness, style.texture_metres != 0 ? 1 / style.texture_metres : 0};
        }
        if (colouring != Colouring::team) {
            node.material = {coded_colour(entity, colouring), 0, 0.7F, node.material.repeats_per_metre};
        } else if (const uint64_t team = details.team(index); team != 0) {
            node.material.albedo = to_linear(team_colour(team));
        }
        if (const BodyKind kind = kind_of(entity.flags); node.look == box_ && kind == BodyKind::avatar) {
            add_avatar(node);
        } else if (node.look == box_ && kind == BodyKind::trigger) {
            add_trigger(node);
        } else {
            graph_.add(node);
        }
    }
    graph_.flatten(stage);
}

} // namespace lpl::render
