#include "spectator/report.hpp"

#include <nlohmann/json.hpp>

namespace lpl::spectator {
namespace {

using namespace render;
using Json = nlohmann::json;

constexpr size_t max_listed_players = 50;

Json rows_of(const std::vector<EntityDetail>& details) {
    Json rows = Json::array();
    for (const EntityDetail& detail : details) {
        rows.push_back(Json::array({detail.name, detail.value}));
    }
    return rows;
}

// Ids are text, since JavaScript's numbers have only 53 bits.
void add_players(const EntityDetails& details, std::string_view search, Json& all) {
    Json& players = all["players"] = Json::array();
    size_t count = 0;
    for (size_t index = 0; index < details.count(); ++index) {
        if ((details.entity(index).flags & LPL_ENTITY_AVATAR) == 0) {
            continue;
        }
        ++count;
        const std::string id = std::to_string(details.entity(index).id);
        const std::string name = details.name(index).empty() ? id : details.name(index);
        if (const Pixel colour = team_colour(details.team(index));
            players.size() < max_listed_players && name.contains(search)) {
            players.push_back(
                {{"id", id}, {"name", name}, {"colour", fmt::format("#{:06x}", rgb(colour & 0xffffff, 0))}});
        }
    }
    all["player_count"] = count;
}

} // namespace

std::string report(const View& view, const EntityDetails& details, std::string_view search,
                   double drawing_ms) {
    const lpl_picture& picture = details.picture();
    const Camera& camera = view.camera;
    const std::optional<size_t> selected = details.find(view.selected);
    Json all{{"tick", picture.tick},
             {"period_ms", 1000.0 / picture.tick_rate},
             {"drawing_ms", drawing_ms},
             {"is_remote", picture.connection != nullptr},
             {"camera",
              {{"target", {camera.target.x, camera.target.y, camera.target.z}},
               {"distance", camera.distance},
               {"yaw", camera.yaw / degree},
               {"pitch", camera.pitch / degree}}},
             {"controls",
              {{"rig", rig_names[static_cast<size_t>(camera.rig)]},
               {"top_down", camera.top_down},
               {"colour_by", colouring_names[static_cast<size_t>(view.display.colour_by)]},
               {"chunks", view.display.chunks},
               {"radii", view.display.radii},
               {"names", view.display.names},
               {"shadows", view.display.shadows}}},
             {"followed", std::to_string(view.followed())},
             {"selected", std::to_string(view.selected)},
             {"fields", rows_of(selected ? details.inspect(*selected) : std::vector<EntityDetail>())},
             {"status", rows_of(details.status())},
             {"systems", rows_of(details.slowest_systems())}};
    Json& ticks = all["tick_us"] = Json::array();
    for (size_t index = 0; picture.load != nullptr && index < picture.load->tick_count; ++index) {
        ticks.push_back(std::lrint(picture.load->tick_ms[index] * 1000));
    }
    add_players(details, search, all);
    // A name need not be UTF-8.
    return all.dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace lpl::spectator
