#pragma once

#include "vulkan/controls.hpp"

namespace lpl::vulkan {

/// Tells ImGui of all that lies over the view: its annotations, the figures, the switches and the inspector.
void show_panels(View& view, Controls& controls, const EntityDetails& details);

} // namespace lpl::vulkan
