#pragma once

#include "render/painter.hpp"
#include "render/view.hpp"

namespace lpl::render {

/// Paints what lies over a view's latest stage: players' names and view radii, the selection and the legend.
void annotate(const View& view, const EntityDetails& details, Painter& painter);

} // namespace lpl::render
