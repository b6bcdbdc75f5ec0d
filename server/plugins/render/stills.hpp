#pragma once

#include "render/view.hpp"

namespace lpl::render {

/// Writes ViewSettings::out: once, or until the host stops. Where it fits, a pixel has four samples.
[[nodiscard]] Result<> write_stills(const Link& link, const ViewSettings& settings, Renderer& renderer);

} // namespace lpl::render
