#include "senses/sensations.hpp"

#include <charconv>
#include <cmath>

namespace lpl::senses {
namespace {

// In metres a second.
constexpr float least_knock = 1.5F;
constexpr float fullest_knock = 10;
// What steers itself turns at once, which looks like a knock, and seldom goes faster than this.
constexpr float least_sideways_knock = 5;
// An avatar does not brake this hard by itself, in m/s².
constexpr float hardest_braking = 100;
constexpr float fullest_damage = 50;
constexpr float stride_m = 1.7F;
constexpr double numb_s = 0.12;
// Over longer, two pictures do not show what happened in between.
constexpr double longest_gap_s = 0.5;

} // namespace

const lpl_entity* find_entity(const lpl_picture& picture, uint64_t id) {
    const size_t index = lpl_picture_find_entity(&picture, id);
    return index < picture.entity_count ? lpl_picture_entity(&picture, index) : nullptr;
}

vec3 heading_of(const lpl_entity& entity) {
    const float yaw = 2 * std::atan2(entity.rotation[1], entity.rotation[3]);
    return {std::sin(yaw), 0, std::cos(yaw)};
}

std::optional<Sensation> from_message(std::string_view message) {
    const std::string_view name = message.substr(0, message.find_first_of(" \n"));
    if (name.empty() || name.size() > 31 || !std::ranges::all_of(name, [](unsigned char c) {
            return (c < 128 && std::isalnum(c) != 0) || c == '_';
        })) {
        return std::nullopt;
    }
    const char* next = message.begin() + name.size();
    const auto read = [&](auto& number) {
        if (next == message.end() || *next != ' ') {
            return false;
        }
        const auto [end, error] = std::from_chars(next + 1, message.end(), number);
        next = end;
        return error == std::errc();
    };
    uint64_t entity = 0;
    int32_t at[3];
    if (read(entity) && read(at[0]) && read(at[1]) && read(at[2]) && next == message.end()) {
        return Sensation{std::string(name), entity, dvec3(at[0], at[1], at[2]) / 100.0};
    }
    return Sensation{std::string(name)};
}

void SensationDetector::knock(const char* name, const lpl_entity& entity, Body& body, float speed) {
    if (now_s_ >= body.numb_until_s) {
        body.numb_until_s = now_s_ + numb_s;
        found_.push_back({name, entity.id, position_of(entity), std::min(speed / fullest_knock, 1.0F)});
    }
}

void SensationDetector::compare(const lpl_entity& entity, Body& body, float seconds) {
    const bool is_avatar = (entity.flags & LPL_ENTITY_AVATAR) != 0;
    const vec3 velocity = to_vec3(entity.velocity);
    const vec2 along(body.velocity.x, body.velocity.z);
    const float lost = length(along) > 0 ? dot(along - vec2(velocity.x, velocity.z), normalize(along)) : 0;
    if (const float fall = -body.velocity.y;
        fall >= least_knock && velocity.y - body.velocity.y >= std::max(least_knock, fall / 4)) {
        knock(is_avatar ? "landing" : "impact", entity, body, fall);
    } else if (is_avatar ? entity.is_own_avatar && lost >= std::max(least_knock, hardest_braking * seconds)
                         : length(along) >= least_sideways_knock && lost >= length(along) / 2) {
        knock("impact", entity, body, std::min(lost, length(along)));
    }
    if (is_avatar && std::abs(velocity.y) < 0.2F && std::abs(body.velocity.y) < 0.2F) {
        body.walked_m += length(along) * seconds;
        if (body.walked_m >= stride_m) {
            body.walked_m = std::fmod(body.walked_m, stride_m);
            found_.push_back({"step", entity.id, position_of(entity) - dvec3(0, entity.half_size[1], 0)});
        }
    }
    if (entity.health < body.health) {
        found_.push_back(
            {"damage", entity.id, position_of(entity),
             std::min((static_cast<float>(body.health) - static_cast<float>(entity.health)) / fullest_damage,
                      1.0F)});
    }
}

std::span<const Sensation> SensationDetector::sense(const lpl_picture& picture) {
    found_.clear();
    // A client's velocities change with its ticks, however many pictures lie between those.
    const double moment = std::floor(moment_of(picture));
    const double seconds = (moment - moment_) / picture.tick_rate;
    if (seconds != 0) {
        moment_ = moment;
        now_s_ += std::abs(seconds);
        before_.swap(bodies_);
        bodies_.clear();
        auto known = seconds > 0 && seconds <= longest_gap_s ? before_.begin() : before_.end();
        for (size_t index = 0; index < picture.entity_count; ++index) {
            const lpl_entity& entity = *lpl_picture_entity(&picture, index);
            known =
                std::find_if(known, before_.end(), [&](const Body& body) { return body.id >= entity.id; });
            Body& body = bodies_.emplace_back(Body{entity.id, {}, 0});
            if (known != before_.end() && known->id == entity.id &&
                (entity.flags & (LPL_ENTITY_STATIC | LPL_ENTITY_KINEMATIC | LPL_ENTITY_TRIGGER)) == 0) {
                compare(entity, body = *known, static_cast<float>(seconds));
            }
            body.velocity = to_vec3(entity.velocity);
            body.health = entity.health;
        }
    }
    for (size_t index = 0; index < picture.notice_count; ++index) {
        const lpl_notice& notice = *lpl_picture_notice(&picture, index);
        if (notice.type == LPL_NOTICE_MESSAGE) {
            if (auto event = from_message({reinterpret_cast<const char*>(notice.bytes), notice.byte_count})) {
                found_.push_back(std::move(*event));
            }
        } else if (notice.type == LPL_NOTICE_CONTACT && notice.began && notice.speed >= least_knock) {
            for (const uint64_t id : {notice.a, notice.b}) {
                const auto body = std::ranges::lower_bound(bodies_, id, {}, &Body::id);
                if (const lpl_entity* entity = find_entity(picture, id);
                    entity != nullptr && body != bodies_.end() && body->id == id &&
                    (entity->flags & LPL_ENTITY_STATIC) == 0) {
                    knock("impact", *entity, *body, notice.speed);
                }
            }
        }
    }
    return found_;
}

} // namespace lpl::senses
