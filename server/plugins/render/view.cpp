#include "render/view.hpp"

#include "render/framing.hpp"

#include <cmath>

namespace lpl::render {
namespace {

constexpr uint32_t contents =
    LPL_CONTENT_AVATARS | LPL_CONTENT_HIBERNATED | LPL_CONTENT_NAMES | LPL_CONTENT_LOAD;
constexpr double following_distance_m = 10;
// Between the eye and a wall that the camera has backed into.
constexpr float wall_margin_m = 0.15F;
// A client's view fills over its first snapshots.
constexpr uint64_t snapshots_to_fill = 10;

std::optional<double> ground_of(const lpl_picture_level* level) {
    return level == nullptr ? 0 : level->has_ground ? std::optional(level->ground) : std::nullopt;
}

double floor_of(const lpl_picture_level* level) {
    return ground_of(level).value_or(level != nullptr && level->tile_count != 0 ? level->low[1]
                                                                                : world_bottom_m);
}

/// How far the camera can back away from its target before a static box is in between.
double room_behind(const Camera& camera, const EntityDetails& details) {
    double room = camera.distance;
    for (size_t index = 0; index < details.count(); ++index) {
        if (const lpl_entity& entity = details.entity(index);
            (entity.flags & (LPL_ENTITY_STATIC | LPL_ENTITY_TRIGGER)) == LPL_ENTITY_STATIC) {
            const vec3 half = to_vec3(entity.half_size) + wall_margin_m;
            const mat3 rotation = to_matrix(entity.rotation);
            const auto entry = enter_unit_box({vec3(camera.target - position_of(entity)) * rotation / half,
                                               vec3(-camera.forward()) * rotation / half});
            room = entry && entry->distance >= 0 ? std::min<double>(room, entry->distance) : room;
        }
    }
    return room;
}

} // namespace

View::View(const ViewSettings& settings, StyleTable& style_table, TileCache& tiles)
    : camera(settings.camera), display(settings.display), settings_(settings), style_table_(style_table),
      tiles_(tiles), wanted_(settings.follow) {}

void View::steer(const Steering& steering) {
    if (steering.drag != vec2(0) || steering.move != vec3(0)) {
        follow(0);
        camera.drag(steering.drag.x, steering.drag.y);
        camera.move(dvec3(steering.move) * std::max(camera.distance, following_distance_m));
    }
    if (!camera.top_down) {
        camera.turn(-steering.turn.x, -steering.turn.y);
    }
    if (steering.zoom != 1) {
        camera.zoom(steering.zoom);
    }
}

void View::set_rig(Camera::Rig rig) {
    follow(rig != Camera::Rig::follow ? 0 : selected != 0 ? selected : followed_);
    camera.rig = rig != Camera::Rig::follow ? rig : camera.rig;
}

void View::follow(uint64_t entity) {
    wanted_.clear();
    if (entity != 0) {
        followed_ = entity;
        camera.rig = Camera::Rig::follow;
    } else if (camera.rig == Camera::Rig::follow) {
        camera.rig = Camera::Rig::orbit;
    }
}

double View::sight_radius() const {
    return placed_ ? std::min(200 + 4 * camera.distance, max_sight_m) : max_sight_m;
}

// The host extracts pictures ahead of time, and for other viewers too, so a picture may be of another place.
bool View::suits(const lpl_picture& picture) const {
    const double slack_m = 8 + camera.distance / 4;
    return picture.connection != nullptr ||
           (picture.contents == contents && distance(to_dvec3(picture.centre), camera.target) <= slack_m &&
            picture.radius >= sight_radius() * 0.75);
}

void View::place(const EntityDetails& details) {
    const lpl_picture& picture = details.picture();
    if (picture.connection != nullptr && picture.connection->snapshots < snapshots_to_fill &&
        picture.avatar == 0) {
        return;
    }
    placed_ = true;
    const Camera fitted =
        framed(details, tiles_, camera, static_cast<double>(settings_.width) / settings_.height);
    camera.target = settings_.has_target ? camera.target : fitted.target;
    camera.distance = settings_.has_distance ? camera.distance : fitted.distance;
    if (wanted_.empty() && !settings_.has_target && picture.avatar != 0) {
        wanted_ = std::to_string(picture.avatar);
    }
}

void View::track(const EntityDetails& details) {
    if (const auto found = placed_ && !wanted_.empty() ? details.find(wanted_) : std::nullopt) {
        const lpl_entity& entity = details.entity(*found);
        follow(entity.id);
        if (!settings_.has_distance) {
            camera.distance = std::min(following_distance_m + 3 * length(to_vec3(entity.half_size)),
                                       Camera::max_distance_m);
        }
    }
    if (const auto found = details.find(followed())) {
        const lpl_entity& entity = details.entity(*found);
        // An avatar's eyes, or from behind just over its head, which would otherwise hide what it aims at.
        const double raised = (entity.flags & LPL_ENTITY_AVATAR) == 0 ? 0 : camera.distance == 0 ? 0.67 : 1.3;
        camera.target = position_of(entity) + dvec3(0, raised * entity.half_size[1], 0);
    }
}

const lpl_picture* View::take_picture(const Link& link) {
    constexpr int most_tries = 8;
    constexpr uint32_t timeout_ms = 250;
    link.host.ask_for(link.adapter, contents);
    for (int tries = 1;; ++tries) {
        if (leads || !is_remote_) {
            link.host.look(link.adapter, &camera.target.x, sight_radius());
        }
        const lpl_picture* picture = link.host.next_picture(link.adapter, timeout_ms);
        if (picture == nullptr) {
            return nullptr;
        }
        is_remote_ = picture->connection != nullptr;
        camera.floor = floor_of(picture->level);
        const EntityDetails details(*picture);
        if (!placed_ && suits(*picture)) {
            place(details);
        }
        track(details);
        // What it follows may be too fast to catch.
        if (suits(*picture) || tries == most_tries) {
            return picture;
        }
    }
}

const Stage& View::compose(const EntityDetails& details, uint32_t width, uint32_t height) {
    constexpr double inside_m = 1;
    // Whoever has backed away farther wants an overview.
    constexpr double farthest_indoors_m = 40;
    // A client is not told of tiers or of sleep.
    if (is_remote_ && display.colour_by != Colouring::speed) {
        display.colour_by = Colouring::team;
    }
    shown_ = camera;
    if (!camera.top_down && followed() != 0 && followed() == details.picture().avatar) {
        shown_.distance = room_behind(camera, details);
    }
    const lpl_picture_level* level = details.picture().level;
    if (level != nullptr && !camera.top_down && followed() != 0 && camera.distance <= farthest_indoors_m) {
        const double max_distance = shown_.distance + wall_margin_m;
        if (const double room = tiles_.cast(*level, camera.target, -camera.forward(), max_distance);
            room < max_distance) {
            shown_.distance = std::max(room - wall_margin_m, 0.0);
        }
    }
    stage_.lens = shown_.lens(width, height);
    stage_.ground = ground_of(level);
    stage_.scenery = daylight(stage_.lens, static_cast<float>(sight_radius() * 2), stage_.ground);
    stage_.scenery.chunk_metres = display.chunks ? static_cast<float>(details.picture().chunk_metres) : 0;
    if (display.colour_by != Colouring::team) {
        // So that every colour in the image has a meaning.
        stage_.scenery.ground_albedo = vec3(0.07F);
    }
    stage_.has_shadows = display.shadows;
    style_table_.apply_styles(details, display.colour_by,
                              !camera.top_down && shown_.distance < inside_m ? followed() : 0, stage_);
    stage_.shadow_map.clear();
    if (level != nullptr) {
        add_level(*level);
    }
    return stage_;
}

void View::add_level(const lpl_picture_level& level) {
    // At four times the sight radius the haze hides most, and for a camera that is far back this shows all.
    const double range_m = std::min(4 * sight_radius(), max_sight_m + camera.distance);
    tiles_.place(level, range_m, camera.target, display.shadows ? ShadowMapper::side_m(camera) : 0, stage_);
    if (display.shadows && (!stage_.tiles.empty() || !stage_.ground)) {
        shadows_.draw(camera, level.hash, stage_);
    }
}

void View::pick(vec2 place) {
    selected = stage_.lens.width != 0 ? stage_.pick(place * vec2(stage_.lens.width, stage_.lens.height)) : 0;
}

} // namespace lpl::render
