#include "vulkan/panels.hpp"

#include "render/annotations.hpp"

#include <imgui.h>

namespace lpl::vulkan {
namespace {

constexpr float margin = 10;
constexpr float field_width = 190;
constexpr ImGuiWindowFlags panel_flags =
    ImGuiWindowFlags_AlwaysAutoResize | ImGuiWindowFlags_NoFocusOnAppearing;

/// Under the panels.
class WindowPainter final : public Painter {
public:
    [[nodiscard]] vec2 size() const override {
        return max(vec2(ImGui::GetIO().DisplaySize.x, ImGui::GetIO().DisplaySize.y), 1.0F);
    }
    void fill(vec2 low, vec2 high, Pixel colour) override {
        list_.AddRectFilled({low.x, low.y}, {high.x, high.y}, colour);
    }
    void line(vec2 from, vec2 to, Pixel colour) override {
        list_.AddLine({from.x, from.y}, {to.x, to.y}, colour, 1.5F);
    }
    void text(vec2 top_left, std::string_view text, Pixel colour) override {
        list_.AddText({top_left.x, top_left.y}, colour, text.begin(), text.end());
    }
    [[nodiscard]] vec2 size_of(std::string_view text) const override {
        const ImVec2 size = ImGui::CalcTextSize(text.begin(), text.end());
        return {size.x, size.y};
    }

private:
    ImDrawList& list_ = *ImGui::GetBackgroundDrawList();
};

void show_rows(const char* table, const std::vector<EntityDetail>& details) {
    if (!details.empty() && ImGui::BeginTable(table, 2, ImGuiTableFlags_SizingFixedFit)) {
        for (const EntityDetail& detail : details) {
            ImGui::TableNextColumn();
            ImGui::TextDisabled("%s", detail.name.c_str());
            ImGui::TableNextColumn();
            ImGui::TextUnformatted(detail.value.c_str());
        }
        ImGui::EndTable();
    }
}

template <class Choice>
std::optional<Choice> choose(const char* label, Choice now, std::span<const char* const> names) {
    auto index = static_cast<int>(now);
    ImGui::SetNextItemWidth(field_width / 2);
    return ImGui::Combo(label, &index, names.data(), static_cast<int>(names.size()))
               ? std::optional(static_cast<Choice>(index))
               : std::nullopt;
}

void show_switches(View& view, Controls& controls, const lpl_picture& picture) {
    const bool is_remote = picture.connection != nullptr;
    if (!is_remote || picture.avatar != 0) {
        ImGui::Checkbox("Play", &controls.playing);
    }
    if (const auto rig = controls.playing ? std::nullopt : choose("Camera", view.camera.rig, rig_names)) {
        view.set_rig(*rig);
    }
    Colouring& colouring = view.display.colour_by;
    if (!is_remote) {
        colouring = choose("Colour", colouring, colouring_names).value_or(colouring);
    } else if (bool by_speed = colouring == Colouring::speed; ImGui::Checkbox("Colour by speed", &by_speed)) {
        colouring = by_speed ? Colouring::speed : Colouring::team;
    }
    ImGui::Checkbox("Top-down", &view.camera.top_down);
    ImGui::Checkbox("Shadows", &view.display.shadows);
    ImGui::Checkbox("Names", &view.display.names);
    if (!is_remote) {
        ImGui::Checkbox("Chunks", &view.display.chunks);
        ImGui::Checkbox("View radii", &view.display.radii);
    }
}

void show_figures(View& view, Controls& controls, const EntityDetails& details) {
    const lpl_picture& picture = details.picture();
    ImGui::SetNextWindowPos({margin, margin}, ImGuiCond_Once);
    if (ImGui::Begin("lplserverd", nullptr, panel_flags)) {
        if (picture.load != nullptr) {
            ImGui::PlotHistogram("##ticks", picture.load->tick_ms, static_cast<int>(picture.load->tick_count),
                                 0, nullptr, 0, 1000.0F / static_cast<float>(picture.tick_rate),
                                 {ImGui::GetContentRegionAvail().x, 44});
        }
        std::vector<EntityDetail> status = details.status();
        status.push_back({"frames/s", fmt::format("{:.0f}", ImGui::GetIO().Framerate)});
        show_rows("status", status);
        if (picture.load != nullptr && ImGui::CollapsingHeader("Slowest systems")) {
            show_rows("systems", details.slowest_systems());
        }
        if (ImGui::CollapsingHeader("View",
                                    picture.connection == nullptr ? ImGuiTreeNodeFlags_DefaultOpen : 0)) {
            show_switches(view, controls, picture);
        }
    }
    ImGui::End();
}

void show_inspector(View& view, const Controls& controls, const EntityDetails& details) {
    const std::optional<size_t> index =
        details.find(view.selected != 0 ? view.selected : details.picture().avatar);
    if (!index) {
        return;
    }
    ImGui::SetNextWindowPos({ImGui::GetIO().DisplaySize.x - margin, margin}, ImGuiCond_Always, {1, 0});
    ImGui::SetNextWindowSizeConstraints({field_width, 0}, {FLT_MAX, FLT_MAX});
    if (ImGui::Begin("Inspector", nullptr, panel_flags)) {
        show_rows("fields", details.inspect(*index));
        const uint64_t id = details.entity(*index).id;
        if (bool follows = view.followed() == id; !controls.playing && ImGui::Checkbox("Follow", &follows)) {
            view.follow(follows ? id : 0);
        }
    }
    ImGui::End();
}

} // namespace

void show_panels(View& view, Controls& controls, const EntityDetails& details) {
    constexpr Pixel white = rgb(0xffffff);
    WindowPainter painter;
    const vec2 middle = painter.size() / 2.0F;
    if (details.picture().tick_rate == 0) {
        return painter.label(middle, "Waiting for the world", white);
    }
    annotate(view, details, painter);
    if (controls.has_mouse()) {
        painter.line(middle - vec2(6, 0), middle + vec2(6, 0), white);
        painter.line(middle - vec2(0, 6), middle + vec2(0, 6), white);
    } else {
        painter.label(
            {middle.x, painter.size().y - margin},
            controls.playing
                ? "WASD walks, space jumps, shift sprints, C crouches. Click takes the mouse; Esc frees it."
                : "Drag turns, right-drag pans, the wheel zooms, WASDQE moves. Click picks.",
            white);
    }
    show_figures(view, controls, details);
    show_inspector(view, controls, details);
}

} // namespace lpl::vulkan
