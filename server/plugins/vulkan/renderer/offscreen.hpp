#pragma once

#include "render/stage.hpp"
#include "vulkan/renderer/device_settings.hpp"

namespace lpl::vulkan {

/// Draws with no window, and reads the image back.
[[nodiscard]] render::Result<std::unique_ptr<render::Renderer>>
open_offscreen(const DeviceSettings& settings);

} // namespace lpl::vulkan
