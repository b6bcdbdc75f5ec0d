#include "render/settings.hpp"

#include <fmt/format.h>

#include <charconv>
#include <span>
#include <strings.h>

namespace lpl::render {
namespace {

constexpr uint32_t max_styles = 256;

class Reader {
public:
    Reader(const lpl_host& host, lpl_instance* self, std::string prefix)
        : host_(host), self_(self), prefix_(std::move(prefix)) {}

    bool boolean(const char* key, bool usual) const {
        return host_.setting_bool(self_, full(key).c_str(), usual);
    }
    double number(const char* key, double usual, double least, double most) const {
        return host_.setting_number(self_, full(key).c_str(), usual, least, most);
    }
    uint32_t side(const char* key, uint32_t usual) const {
        return static_cast<uint32_t>(
            host_.setting_integer(self_, full(key).c_str(), usual, 16, Image::max_side));
    }
    std::string text(const char* key) const { return host_.setting_text(self_, full(key).c_str(), ""); }
    std::string path(const char* key) const { return host_.setting_path(self_, full(key).c_str(), ""); }
    uint32_t count(const char* key) const { return host_.setting_count(self_, full(key).c_str()); }

    /// The first is the default.
    template <class Choice>
    Choice choice(const char* key, std::span<const char* const> names) const {
        const std::string_view given = host_.setting_text(self_, full(key).c_str(), names.front());
        const auto found = std::ranges::find(names, given);
        if (found == names.end()) {
            refuse(key, fmt::format("one of {}, not '{}'", fmt::join(names, ", "), given));
        }
        return static_cast<Choice>(found != names.end() ? found - names.begin() : 0);
    }

    std::optional<Pixel> colour(const char* key) const {
        const std::string given = text(key);
        uint32_t code = 0;
        if (given.size() == 7 && given[0] == '#' &&
            std::from_chars(&given[1], &given[7], code, 16).ptr == &given[7]) {
            return rgb(code);
        }
        if (!given.empty()) {
            refuse(key, fmt::format("like \"#c08040\", not '{}'", given));
        }
        return std::nullopt;
    }

    void refuse(const char* key, std::string_view wanted) const {
        host_.fail(self_, fmt::format("'{}' must be {}", full(key), wanted).c_str());
    }

private:
    [[nodiscard]] std::string full(const char* key) const { return prefix_ + key; }

    const lpl_host& host_;
    lpl_instance* self_;
    std::string prefix_;
};

void read_camera(const Reader& read, ViewSettings& settings) {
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
        camera.target = {read.number("target.0", 0, -edge_m, edge_m), read.number("target.1", 0, 0, 16'000),
                         read.number("target.2", 0, -edge_m, edge_m)};
    } else if (parts != 0) {
        read.refuse("target", "three numbers");
    }
}

Style read_style(const Reader& read) {
    return {.name = read.text("name"),
            .field = read.text("field"),
            .kind = read.choice<BodyKind>("kind", body_kind_names),
            .model = read.path("model"),
            .texture = read.path("texture"),
            .texture_metres = static_cast<float>(read.number("texture_metres", 0, 0, 10'000)),
            .colour = read.colour("colour"),
            .metallic = static_cast<float>(read.number("metallic", 0, 0, 1)),
            .roughness = static_cast<float>(read.number("roughness", 0.7, 0.1, 1))};
}

} // namespace

ViewSettings read_view_settings(const lpl_host& host, lpl_instance* self) {
    const Reader read(host, self, "");
    ViewSettings settings;
    settings.width = read.side("width", settings.width);
    settings.height = read.side("height", settings.height);
    settings.out = read.path("out");
    // It is replaced without a question, so a slip of the pen must not name a key or a world.
    if (const std::string& out = settings.out;
        !out.empty() && (out.size() < 4 || strcasecmp(&out[out.size() - 4], ".png") != 0)) {
        read.refuse("out", fmt::format("the name of a .png file, not '{}'", out));
    }
    settings.out_seconds = read.number("out_seconds", 0, 0, 86'400);
    settings.display = {read.choice<Colouring>("colour_by", colouring_names),
                        read.boolean("show_chunks", false), read.boolean("show_radii", false),
                        read.boolean("show_names", true), read.boolean("shadows", true)};
    read_camera({host, self, "camera."}, settings);
    const uint32_t styles = read.count("styles");
    if (styles > max_styles) {
        read.refuse("styles", fmt::format("at most {}, not {}", max_styles, styles));
    }
    for (uint32_t index = 0; index < std::min(styles, max_styles); ++index) {
        settings.styles.push_back(read_style({host, self, fmt::format("styles.{}.", index)}));
    }
    return settings;
}

} // namespace lpl::render
