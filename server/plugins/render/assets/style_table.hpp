#pragma once

#include "render/assets/assets.hpp"
#include "render/scene/entity_details.hpp"
#include "render/scene/scene_graph.hpp"
#include "render/settings.hpp"

#include <span>

namespace lpl::render {

struct Swatch {
    std::string_view meaning;
    Pixel colour;
};

/// What the colours stand for. Teams have none.
[[nodiscard]] std::span<const Swatch> legend_of(Colouring colouring);
[[nodiscard]] Pixel team_colour(uint64_t team);

/// Decides how each entity looks.
class StyleTable {
public:
    /// Loads what the styles name.
    StyleTable(const std::vector<Style>& styles, Assets& assets);

    /// Replaces the stage's batches, for the lens that it has. The entity `hidden` is left out.
    void apply_styles(const EntityDetails& details, Colouring colouring, uint64_t hidden, Stage& stage);

private:
    struct ResolvedStyle {
        Style style;
        uint32_t look;
        /// In the current picture.
        size_t field = 0;
    };

    [[nodiscard]] const ResolvedStyle* resolved_style_of(const EntityDetails& details, size_t index) const;
    void add_avatar(Node body);
    void add_trigger(Node body);

    SceneGraph graph_;
    uint32_t box_ = graph_.look(box_mesh(), nullptr);
    std::vector<ResolvedStyle> resolved_styles_;
};

} // namespace lpl::render
