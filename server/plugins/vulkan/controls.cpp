#include "vulkan/controls.hpp"

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>
#include <imgui.h>

#include <cmath>
#include <utility>

namespace lpl::vulkan {

float Controls::axis(int positive_key, int negative_key) const {
    return static_cast<float>(glfwGetKey(window_, positive_key) - glfwGetKey(window_, negative_key));
}

// GLFW names keys by their places on a US keyboard.
vec3 Controls::movement() const {
    return clamp(vec3(axis(GLFW_KEY_D, GLFW_KEY_A) + axis(GLFW_KEY_RIGHT, GLFW_KEY_LEFT),
                      axis(GLFW_KEY_E, GLFW_KEY_Q),
                      axis(GLFW_KEY_W, GLFW_KEY_S) + axis(GLFW_KEY_UP, GLFW_KEY_DOWN)),
                 -1.0F, 1.0F);
}

void Controls::hold_mouse(bool held) {
    if (std::exchange(has_mouse_, held) == held) {
        return;
    }
    glfwSetInputMode(window_, GLFW_CURSOR, held ? GLFW_CURSOR_DISABLED : GLFW_CURSOR_NORMAL);
    if (glfwRawMouseMotionSupported() == GLFW_TRUE) {
        glfwSetInputMode(window_, GLFW_RAW_MOUSE_MOTION, held ? GLFW_TRUE : GLFW_FALSE);
    }
    ImGuiConfigFlags& flags = ImGui::GetIO().ConfigFlags;
    flags = held ? flags | ImGuiConfigFlags_NoMouse : flags & ~ImGuiConfigFlags_NoMouse;
    mouse_.reset();
    buttons_count_ = false;
}

void Controls::play(const Link& link, vec2 mouse_way, double zoom) {
    view_.steer({.turn = has_mouse_ ? mouse_way * radians_per_pixel_ : vec2(0), .zoom = zoom});
    lpl_input input = lpl_input_default();
    const Camera& camera = view_.camera;
    const vec3 keys = movement();
    const vec3 right = camera.lens(1, 1).right;
    const vec3 way =
        (right * keys.x + cross(vec3(0, 1, 0), right) * keys.z) / std::max(std::hypot(keys.x, keys.z), 1.0F);
    input.move_x = way.x;
    input.move_z = way.z;
    input.yaw = static_cast<float>(camera.yaw);
    input.pitch = static_cast<float>(camera.pitch);
    input.jump = glfwGetKey(window_, GLFW_KEY_SPACE) == GLFW_PRESS;
    input.sprint = glfwGetKey(window_, GLFW_KEY_LEFT_SHIFT) == GLFW_PRESS;
    input.crouch = glfwGetKey(window_, GLFW_KEY_C) == GLFW_PRESS;
    for (int button = 0; button <= GLFW_MOUSE_BUTTON_MIDDLE; ++button) {
        input.buttons |= glfwGetMouseButton(window_, button) == GLFW_PRESS ? 1U << button : 0;
    }
    buttons_count_ = has_mouse_ && (buttons_count_ || input.buttons == 0);
    input.buttons = buttons_count_ ? input.buttons : 0;
    link.host.supply_input(link.adapter, &input);
}

void Controls::watch(vec2 mouse_way, double zoom) {
    const ImGuiIO& io = ImGui::GetIO();
    Steering steering{.move = movement() * std::min(io.DeltaTime, 0.25F), .zoom = zoom};
    const vec2 size = max(vec2(io.DisplaySize.x, io.DisplaySize.y), 1.0F);
    if (!io.WantCaptureMouse) {
        const bool turns = ImGui::IsMouseDragging(ImGuiMouseButton_Left);
        if (ImGui::IsMouseDragging(ImGuiMouseButton_Right) ||
            (turns && (io.KeyShift || view_.camera.top_down))) {
            steering.drag = mouse_way / size.y;
        } else if (turns) {
            steering.turn = mouse_way * radians_per_pixel_;
        }
        if (ImGui::IsMouseDoubleClicked(ImGuiMouseButton_Left)) {
            view_.set_rig(Camera::Rig::follow);
        } else if (ImGui::IsMouseReleased(ImGuiMouseButton_Left) &&
                   io.MouseDragMaxDistanceSqr[0] < io.MouseDragThreshold * io.MouseDragThreshold &&
                   ImGui::IsMousePosValid() && io.MouseClickedLastCount[0] < 2) {
            view_.pick(vec2(io.MousePos.x, io.MousePos.y) / size);
        }
    }
    view_.steer(steering);
}

void Controls::update(const Link& link) {
    const ImGuiIO& io = ImGui::GetIO();
    const bool escapes = glfwGetKey(window_, GLFW_KEY_ESCAPE) == GLFW_PRESS;
    hold_mouse(playing && !escapes &&
               (has_mouse_ || (!io.WantCaptureMouse && ImGui::IsMouseClicked(ImGuiMouseButton_Left))));
    view_.selected = escapes ? 0 : view_.selected;
    glm::dvec2 mouse;
    glfwGetCursorPos(window_, &mouse.x, &mouse.y);
    const vec2 mouse_way = mouse - std::exchange(mouse_, mouse).value_or(mouse);
    const double zoom = io.WantCaptureMouse ? 1 : std::exp2(-io.MouseWheel / 4);
    if (playing) {
        play(link, mouse_way, zoom);
    } else {
        watch(mouse_way, zoom);
    }
}

void Controls::notice(const lpl_picture& picture) {
    constexpr double shoulder_distance_m = 5;
    if (picture.avatar == 0) {
        return;
    }
    const bool is_first = !std::exchange(has_had_avatar_, true);
    playing |= is_first && picture.connection != nullptr;
    if (playing && (is_first || view_.followed() != picture.avatar)) {
        view_.follow(picture.avatar);
        view_.camera.distance = keeps_distance_ ? view_.camera.distance : shoulder_distance_m;
        view_.camera.pitch = -12 * degree;
    }
}

} // namespace lpl::vulkan
