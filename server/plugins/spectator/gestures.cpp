#include "spectator/gestures.hpp"

#include <charconv>

namespace lpl::spectator {
namespace {

constexpr double radians_per_height = 3;

class Reader {
public:
    explicit Reader(const Query& query) : query_(query) {}

    template <class Number>
    std::optional<Number> number(const char* name, Number least, Number most) {
        const std::optional<std::string> text = query_[name];
        if (!text) {
            return std::nullopt;
        }
        Number value{};
        const auto [end, problem] = std::from_chars(text->data(), text->data() + text->size(), value);
        if (problem != std::errc() || end != text->data() + text->size() ||
            !(value >= least && value <= most)) {
            error = fmt::format("'{}' must be a number from {} to {}", name, least, most);
        }
        return value;
    }

    std::optional<vec2> pair(const std::string& name, float least, float most) {
        const std::optional<float> x = number((name + "_x").c_str(), least, most);
        const std::optional<float> y = number((name + "_y").c_str(), least, most);
        return x || y ? std::optional(vec2(x.value_or(0), y.value_or(0))) : std::nullopt;
    }

    template <class Choice>
    std::optional<Choice> choice(const char* name, std::span<const char* const> choices) {
        const std::optional<std::string> text = query_[name];
        const auto found = std::ranges::find(choices, text.value_or(""));
        if (text && found == choices.end()) {
            error = fmt::format("'{}' has no such choice", name);
        }
        return found != choices.end() ? std::optional(static_cast<Choice>(found - choices.begin()))
                                      : std::nullopt;
    }

    std::optional<bool> flag(const char* name) { return choice<bool>(name, std::array{"false", "true"}); }

    std::string error;

private:
    const Query& query_;
};

} // namespace

Result<Gestures> Gestures::read(const Query& query) {
    constexpr float most = 1000;
    Reader read(query);
    Gestures gestures{.viewer = query["viewer"].value_or(""),
                      .size = {read.number("width", 1, 65'535).value_or(640),
                               read.number("height", 1, 65'535).value_or(360)},
                      .gaze = read.pair("gaze", 0, 1),
                      .pick = read.pair("pick", 0, 1),
                      .turn = read.pair("turn", -most, most).value_or(vec2(0)),
                      .drag = read.pair("drag", -most, most).value_or(vec2(0)),
                      .move = {read.pair("move", -most, most).value_or(vec2(0)),
                               read.number("move_z", -most, most).value_or(0)},
                      .zoom = std::exp2(read.number("zoom", -most, most).value_or(0)),
                      .select = read.number<uint64_t>("select", 0, UINT64_MAX),
                      .follow = read.number<uint64_t>("follow", 0, UINT64_MAX),
                      .rig = read.choice<Camera::Rig>("rig", rig_names),
                      .colour_by = read.choice<Colouring>("colour_by", colouring_names),
                      .top_down = read.flag("top_down"),
                      .chunks = read.flag("chunks"),
                      .radii = read.flag("radii"),
                      .names = read.flag("names"),
                      .shadows = read.flag("shadows"),
                      .search = query["search"].value_or("")};
    if (gestures.viewer.empty()) {
        return fail("'viewer' is missing");
    }
    return read.error.empty() ? Result<Gestures>(std::move(gestures)) : std::unexpected(read.error);
}

void Gestures::apply_to(View& view) const {
    Camera& camera = view.camera;
    if (pick) {
        view.pick(*pick);
    }
    view.selected = select.value_or(view.selected);
    if (follow) {
        view.follow(*follow);
    } else if (rig) {
        view.set_rig(*rig);
    }
    camera.top_down = top_down.value_or(camera.top_down);
    view.display = {colour_by.value_or(view.display.colour_by), chunks.value_or(view.display.chunks),
                    radii.value_or(view.display.radii), names.value_or(view.display.names),
                    shadows.value_or(view.display.shadows)};
    view.steer({.turn = turn * float{radians_per_height}, .drag = drag, .move = move, .zoom = zoom});
}

} // namespace lpl::spectator
