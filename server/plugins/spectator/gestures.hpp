#pragma once

#include "render/view.hpp"
#include "spectator/web_server.hpp"

namespace lpl::spectator {

using namespace render;

/// What the page says in asking for a frame: all that its viewer has done since the last.
struct Gestures {
    /// The page makes it up, and keeps it for as long as it is open.
    std::string viewer;
    vec2 size;
    /// Places go from 0 to 1, across the image and down it.
    std::optional<vec2> gaze;
    std::optional<vec2> pick;
    /// In shares of the image's height.
    vec2 turn;
    vec2 drag;
    /// Seconds of moving to the right, up and ahead.
    vec3 move;
    double zoom = 1;
    std::optional<uint64_t> select;
    std::optional<uint64_t> follow;
    std::optional<Camera::Rig> rig;
    std::optional<Colouring> colour_by;
    std::optional<bool> top_down, chunks, radii, names, shadows;
    /// A part of the names of the players to list.
    std::string search;

    [[nodiscard]] static Result<Gestures> read(const Query& query);
    void apply_to(View& view) const;
};

} // namespace lpl::spectator
