#include "render/settings.hpp"

#include "kit/files.hpp"
#include "kit/setting_reader.hpp"

#include <charconv>

namespace lpl::render {
namespace {

constexpr uint32_t max_styles = 256;

std::optional<Pixel> read_colour(const SettingReader& read, const char* key) {
    const std::string given = read.text(key);
    uint32_t code = 0;
    if (given.size() == 7 && given[0] == '#' &&
        std::from_chars(&given[1], &given[7], code, 16).ptr == &given[7]) {
        return rgb(code);
    }
    if (!given.empty()) {
        read.refuse(key, fmt::format("like \"#c08040\", not '{}'", given));
    }
    return std::nullopt;
}

void read_camera(const SettingReader& read, ViewSettings& settings) {
    constexpr double edge_m = 15'999'000;
    Camera& camera = settings.camera;
    camera.top_down = read.boolean("top_down", false);
    camera.yaw = read.number("yaw", 30, -360, 360) * degree;
    camera.pitch = read.number("pitch", -35, -90, 90) * degree;
    camera.field_of_view = read.number("field_of_view", 50, 10, 120) * degree;
    const double distance = read.number("distance", 0, 0, Camera::max_distance_m);
    settings.has_distance = distance != 0;
    camera.distance = settings.has_distance ? distance : camera.distance;
    settings.follow = read.text("follow");
    const uint32_t parts = read.count("target");
    settings.has_target = parts == 3;
    if (settings.has_target) {
        camera.target = {read.number("target.0", 0, -edge_m, edge_m),
                         read.number("target.1", 0, world_bottom_m, 16'000),
                         read.number("target.2", 0, -edge_m, edge_m)};
    } else if (parts != 0) {
        read.refuse("target", "three numbers");
    }
}

Style read_style(const SettingReader& read) {
    return {.name = read.text("name"),
            .field = read.text("field"),
            .kind = read.choice<BodyKind>("kind", body_kind_names),
            .model = read.path("model"),
            .texture = read.path("texture"),
            .texture_metres = static_cast<float>(read.number("texture_metres", 0, 0, 10'000)),
            .colour = read_colour(read, "colour"),
            .metallic = static_cast<float>(read.number("metallic", 0, 0, 1)),
            .roughness = static_cast<float>(read.number("roughness", 0.7, 0.1, 1))};
}

} // namespace

ViewSettings read_view_settings(const lpl_host& host, lpl_instance* self) {
    const SettingReader read(host, self, "");
    ViewSettings settings;
    settings.width = static_cast<uint32_t>(read.integer("width", settings.width, 16, Image::max_side));
    settings.height = static_cast<uint32_t>(read.integer("height", settings.height, 16, Image::max_side));
    settings.out = read.path("out");
    if (const std::string& out = settings.out; !out.empty() && !has_extension(out, ".png")) {
        read.refuse("out", fmt::format("the name of a .png file, not '{}'", out));
    }
    settings.out_seconds = read.number("out_seconds", 0, 0, 86'400);
    settings.display = {read.choice<Colouring>("colour_by", colouring_names),
                        read.boolean("show_chunks", false), read.boolean("show_radii", false),
                        read.boolean("show_names", true), read.boolean("shadows", true)};
    read_camera({host, self, "camera."}, settings);
    for (const SettingReader& style : read.items("styles", max_styles)) {
        settings.styles.push_back(read_style(style));
    }
    return settings;
}

} // namespace lpl::render
