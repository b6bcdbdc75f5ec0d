#pragma once

#include "render/view.hpp"

namespace lpl::spectator {

/// What the page shows beside a frame, as one line of JSON. It lists the players whose names have `search` in
/// them.
[[nodiscard]] std::string report(const render::View& view, const render::EntityDetails& details,
                                 std::string_view search, double drawing_ms);

} // namespace lpl::spectator
