#include "render/view.hpp"

#include <cmath>

namespace lpl::render {
namespace {

constexpr uint32_t contents =
    LPL_CONTENT_AVATARS | LPL_CONTENT_HIBERNATED | LPL_CONTENT_NAMES | LPL_CONTENT_LOAD;
constexpr double max_sight_m = 4096;
constexpr double following_distance_m = 10;
// From farther away a person is too small to make out.
constexpr double farthest_fit_m = 140;
constexpr double nearest_fit_m = 8;
// A client's view fills over its first snapshots.
constexpr uint64_t snapshots_to_fill = 10;

dvec3 centre_of(const lpl_picture& picture) {
    return {picture.centre[0], picture.centre[1], picture.centre[2]};
}

/// Takes in all that is near, or where that is too much, a body in the midst of it. With nothing near, any
/// avatar will do.
Camera fitted_to(const Facts& facts, Camera camera, double aspect) {
    dvec3 low(HUGE_VAL);
    dvec3 high(-HUGE_VAL);
    std::vector<dvec3> places;
    std::optional<dvec3> far_avatar;
    for (size_t index = 0; index < facts.count(); ++index) {
        const lpl_entity& entity = facts.entity(index);
        const dvec3 place = position_of(entity);
        if (const dvec3 half = to_vec3(entity.half_size); length(half) > farthest_fit_m) {
            continue;
        } else if (distance(place, camera.target) > max_sight_m) {
            far_avatar = place;
        } else {
            low = min(low, place - half);
            high = max(high, place + half);
            places.push_back(place);
        }
    }
    if (places.empty()) {
        camera.target = far_avatar.value_or(camera.target);
        return camera;
    }
    camera.fit({low.x, std::max(low.y, 0.0), low.z}, {high.x, std::max(high.y, 0.0), high.z}, aspect);
    // With perspective the nearest corner decides, and is mostly empty.
    camera.distance *= camera.top_down ? 1.05 : 0.85;
    if (camera.distance > farthest_fit_m) {
        camera.target =
            std::ranges::min(places, {}, [&](dvec3 place) { return distance(place, camera.target); });
    }
    camera.distance = std::clamp(camera.distance, nearest_fit_m, farthest_fit_m);
    return camera;
}

/// How far the camera can back away from its target before a static box is in between.
double room_behind(const Camera& camera, const Facts& facts) {
    constexpr float margin_m = 0.15F;
    double room = camera.distance;
    for (size_t index = 0; index < facts.count(); ++index) {
        if (const lpl_entity& entity = facts.entity(index);
            (entity.flags & (LPL_ENTITY_STATIC | LPL_ENTITY_TRIGGER)) == LPL_ENTITY_STATIC) {
            const vec3 half = to_vec3(entity.half_size) + margin_m;
            const auto entry = enter_unit_box(
                {vec3(camera.target - position_of(entity)) / half, vec3(-camera.forward()) / half});
            room = entry && entry->distance >= 0 ? std::min<double>(room, entry->distance) : room;
        }
    }
    return room;
}

} // namespace

View::View(const ViewSettings& settings, Wardrobe& wardrobe)
    : camera(settings.camera), display(settings.display), settings_(settings), wardrobe_(wardrobe),
      wanted_(settings.follow) {}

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

// The host paints ahead, and for other viewers too, so a picture may be of another place.
bool View::suits(const lpl_picture& picture) const {
    const double slack_m = 8 + camera.distance / 4;
    return picture.connection != nullptr ||
           (picture.contents == contents && distance(centre_of(picture), camera.target) <= slack_m &&
            picture.radius >= sight_radius() * 0.75);
}

void View::place(const Facts& facts) {
    const lpl_picture& picture = facts.picture();
    if (picture.connection != nullptr && picture.connection->snapshots < snapshots_to_fill &&
        picture.avatar == 0) {
        return;
    }
    placed_ = true;
    const Camera fitted = fitted_to(facts, camera, static_cast<double>(settings_.width) / settings_.height);
    camera.target = settings_.has_target ? camera.target : fitted.target;
    camera.distance = settings_.has_distance ? camera.distance : fitted.distance;
    if (wanted_.empty() && !settings_.has_target && picture.avatar != 0) {
        wanted_ = std::to_string(picture.avatar);
    }
}

void View::track(const Facts& facts) {
    if (const auto found = placed_ && !wanted_.empty() ? facts.find(wanted_) : std::nullopt) {
        const lpl_entity& entity = facts.entity(*found);
        follow(entity.id);
        if (!settings_.has_distance) {
            camera.distance = std::min(following_distance_m + 3 * length(to_vec3(entity.half_size)),
                                       Camera::max_distance_m);
        }
    }
    if (const auto found = facts.find(followed())) {
        const lpl_entity& entity = facts.entity(*found);
        // An avatar's eyes, or from behind just over its head, which would otherwise hide what it aims at.
        const double raised = (entity.flags & LPL_ENTITY_AVATAR) == 0 ? 0 : camera.distance == 0 ? 0.67 : 1.3;
        camera.target = position_of(entity) + dvec3(0, raised * entity.half_size[1], 0);
    }
}

const lpl_picture* View::take_picture(const Link& link) {
    constexpr int most_tries = 8;
    constexpr uint32_t patience_ms = 250;
    link.host.ask_for(link.adapter, contents);
    for (int tries = 1;; ++tries) {
        if (leads || !is_remote_) {
            link.host.look(link.adapter, &camera.target.x, sight_radius());
        }
        const lpl_picture* picture = link.host.next_picture(link.adapter, patience_ms);
        if (picture == nullptr) {
            return nullptr;
        }
        is_remote_ = picture->connection != nullptr;
        const Facts facts(*picture);
        if (!placed_ && suits(*picture)) {
            place(facts);
        }
        track(facts);
        // What it follows may be too fast to catch.
        if (suits(*picture) || tries == most_tries) {
            return picture;
        }
    }
}

const Stage& View::compose(const Facts& facts, uint32_t width, uint32_t height) {
    constexpr double inside_m = 1;
    // A client is not told of tiers or of sleep.
    if (is_remote_ && display.colour_by != Colouring::speed) {
        display.colour_by = Colouring::team;
    }
    shown_ = camera;
    if (!camera.top_down && followed() != 0 && followed() == facts.picture().avatar) {
        shown_.distance = room_behind(camera, facts);
    }
    stage_.lens = shown_.lens(width, height);
    stage_.scenery = daylight(stage_.lens, static_cast<float>(sight_radius() * 2));
    stage_.scenery.chunk_metres = display.chunks ? static_cast<float>(facts.picture().chunk_metres) : 0;
    if (display.colour_by != Colouring::team) {
        // So that every colour in the image has a meaning.
        stage_.scenery.ground_albedo = vec3(0.07F);
    }
    stage_.has_shadows = display.shadows;
    wardrobe_.dress(facts, display.colour_by, !camera.top_down && shown_.distance < inside_m ? followed() : 0,
                    stage_);
    return stage_;
}

void View::pick(vec2 place) {
    selected = stage_.lens.width != 0 ? stage_.pick(place * vec2(stage_.lens.width, stage_.lens.height)) : 0;
}

} // namespace lpl::render
