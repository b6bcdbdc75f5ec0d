#pragma once

#include "render/view.hpp"

struct GLFWwindow;

namespace lpl::vulkan {

using namespace render;

struct ControlSettings {
    /// In the daemon: join as the local player. A player in `join` always does.
    bool play = false;
    /// Degrees for a pixel of the mouse's way.
    double mouse_sensitivity = 0.15;
};

/// Turns the keys and the mouse into an avatar's input, or into moves of the camera.
class Controls {
public:
    /// The view must outlive it.
    Controls(GLFWwindow* window, View& view, const ControlSettings& settings, bool keeps_distance)
        : playing(settings.play), window_(window), view_(view),
          radians_per_pixel_(static_cast<float>(settings.mouse_sensitivity * degree)),
          keeps_distance_(keeps_distance) {}

    bool playing;

    /// Once in each of ImGui's frames, whose panels have the first claim to the mouse.
    void update(const Link& link);
    /// Puts the camera behind the avatar, once there is one.
    void notice(const lpl_picture& picture);
    [[nodiscard]] bool has_mouse() const { return has_mouse_; }

private:
    [[nodiscard]] float axis(int positive_key, int negative_key) const;
    [[nodiscard]] vec3 movement() const;
    void hold_mouse(bool held);
    void play(const Link& link, vec2 mouse_way, double zoom);
    void watch(vec2 mouse_way, double zoom);

    GLFWwindow* window_;
    View& view_;
    float radians_per_pixel_;
    bool keeps_distance_;
    bool has_had_avatar_ = false;
    bool has_mouse_ = false;
    /// The click that takes the mouse is no shot.
    bool buttons_count_ = false;
    std::optional<glm::dvec2> mouse_;
};

} // namespace lpl::vulkan
