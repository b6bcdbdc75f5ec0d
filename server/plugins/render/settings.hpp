#pragma once

#include "lpl/plugin.h"
#include "render/assets/image.hpp"
#include "render/scene/camera.hpp"

#include <array>

namespace lpl::render {

enum class Colouring : uint8_t { team, tier, sleep, speed, node };
inline constexpr std::array<const char*, 5> colouring_names{"team", "tier", "sleep", "speed", "node"};
inline constexpr std::array<const char*, 3> rig_names{"orbit", "free", "follow"};

enum class BodyKind : uint8_t { any, dynamic, fixed, kinematic, trigger, avatar };
inline constexpr std::array<const char*, 6> body_kind_names{"any",       "dynamic", "static",
                                                            "kinematic", "trigger", "avatar"};

/// What a viewer can switch.
struct Display {
    Colouring colour_by = Colouring::team;
    bool chunks = false;
    bool radii = false;
    bool names = true;
    bool shadows = true;
};

/// How the entities look that have all of `name`, `field` and `kind`.
struct Style {
    /// A prefix of the entity's name.
    std::string name;
    /// A field that must not be 0, such as the one that marks a component.
    std::string field;
    BodyKind kind = BodyKind::any;

    std::string model;
    std::string texture;
    float texture_metres = 0;
    std::optional<Pixel> colour;
    float metallic = 0;
    float roughness = 0.7F;
};

/// The settings that both views have. docs/views.md lists them.
struct ViewSettings {
    uint32_t width = 1280;
    uint32_t height = 720;
    /// A PNG file, to write in place of showing anything. With `out_seconds` that is done again and again.
    std::string out;
    double out_seconds = 0;

    Camera camera;
    /// Whichever is not given is fitted to the first picture.
    bool has_target = false;
    bool has_distance = false;
    std::string follow;
    Display display;
    std::vector<Style> styles;
};

/// For a plugin's setup, which it fails where one is wrong.
[[nodiscard]] ViewSettings read_view_settings(const lpl_host& host, lpl_instance* self);

} // namespace lpl::render
