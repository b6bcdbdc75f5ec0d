#pragma once

#include "kit/link.hpp"
#include "render/assets/style_table.hpp"
#include "render/scene/shadow_map.hpp"

namespace lpl::render {

/// What a person does to a camera with a pointer and keys.
struct Steering {
    /// In radians, to the right and down.
    vec2 turn{};
    /// In shares of the image's height.
    vec2 drag{};
    /// Seconds of moving to the right, up and ahead. The farther the camera is from its target, the faster it
    /// goes.
    vec3 move{};
    double zoom = 1;
};

/// What one person sees: a camera, what it follows, and what they have picked.
class View {
public:
    /// All three must outlive it.
    View(const ViewSettings& settings, StyleTable& style_table, TileCache& tiles);

    Camera camera;
    Display display;
    /// An entity, or 0.
    uint64_t selected = 0;
    /// In `join` the server sends what is near one camera, which only one view may move.
    bool leads = true;

    /// Dragging or moving ends the following.
    void steer(const Steering& steering);
    /// To follow, it takes what is selected, or else what it followed last.
    void set_rig(Camera::Rig rig);
    /// With 0 the camera stays where it is.
    void follow(uint64_t entity);
    [[nodiscard]] uint64_t followed() const { return camera.rig == Camera::Rig::follow ? followed_ : 0; }
    /// Whether the camera has had the first place that the settings ask for.
    [[nodiscard]] bool is_placed() const { return placed_; }
    /// The settings name an entity to follow, and none has been seen.
    [[nodiscard]] bool is_searching() const { return !wanted_.empty(); }

    /// Asks the host for what the camera sees, and moves the camera with what it follows. The picture is good
    /// until the adapter takes another. Null if the host has none for the time being.
    [[nodiscard]] const lpl_picture* take_picture(const Link& link);
    /// Builds the stage for an image of this size. The stage is valid until the next call.
    const Stage& compose(const EntityDetails& details, uint32_t width, uint32_t height);
    /// As of the latest compose(): with `camera`, but in front of any wall that would hide the viewer's own
    /// avatar, and of any part of the level that would hide what it follows.
    [[nodiscard]] const Camera& shown_camera() const { return shown_; }
    /// Selects what the latest stage has at a place, whose parts go from 0 to 1.
    void pick(vec2 place);

private:
    [[nodiscard]] double sight_radius() const;
    [[nodiscard]] bool suits(const lpl_picture& picture) const;
    void place(const EntityDetails& details);
    void track(const EntityDetails& details);
    void add_level(const lpl_picture_level& level);

    const ViewSettings& settings_;
    StyleTable& style_table_;
    TileCache& tiles_;
    bool placed_ = false;
    bool is_remote_ = false;
    std::string wanted_;
    uint64_t followed_ = 0;
    Camera shown_;
    ShadowMapper shadows_;
    Stage stage_;
};

} // namespace lpl::render
