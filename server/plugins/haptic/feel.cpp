#include "haptic/feel.hpp"

#include <cmath>
#include <numbers>

namespace lpl::haptic {
namespace {

constexpr size_t max_playing = 32;
constexpr double forgotten_s = 0.5;
constexpr float smoothing_hz = 8;
// After a stall of our own, the limiters must not take it for time to rise in.
constexpr double longest_step_s = 0.02;

float share_taken(float hz, float seconds) {
    return 1 - std::exp(-2 * std::numbers::pi_v<float> * hz * seconds);
}

} // namespace

std::vector<Effect> usual_effects() {
    return {{.on = "landing", .strength = {1, 0.2F}, .release_s = 0.16F},
            {.on = "impact", .strength = {0.8F, 0.6F}},
            {.on = "damage", .strength = {0.7F, 1}, .hold_s = 0.08F, .release_s = 0.2F},
            {.on = "shot", .strength = {0.15F, 0.5F}, .hold_s = 0.02F, .release_s = 0.05F},
            {.on = "blast", .strength = {1, 0.5F}, .hold_s = 0.1F, .release_s = 0.4F, .reach_m = 12}};
}

Feel::Feel(FeelSettings settings) : settings_(std::move(settings)), limiters_(2, Limiter(settings_.rumble)) {
    limiters_.resize(5, Limiter(settings_.cue));
}

void Feel::start(const Sensation& sensation, const lpl_entity& avatar) {
    const auto effect = std::ranges::find(settings_.effects, sensation.name, &Effect::on);
    if (effect == settings_.effects.end() || playing_.size() == max_playing) {
        return;
    }
    const float nearness =
        effect->reach_m != 0 && sensation.place
            ? 1 - static_cast<float>(distance(*sensation.place, position_of(avatar))) / effect->reach_m
        : sensation.entity == avatar.id || sensation.entity == 0 ? 1.0F
                                                                 : 0.0F;
    if (nearness > 0) {
        playing_.push_back({&*effect, sensation.strength * nearness, now_s_});
    }
}

void Feel::take(const lpl_picture& picture) {
    // A client goes on making pictures for seconds after its server has died.
    if (const uint64_t pulse = picture.connection != nullptr ? picture.connection->received_datagrams -
                                                                   picture.connection->rejected_datagrams
                                                             : picture.tick;
        pulse != pulse_) {
        pulse_ = pulse;
        pulse_s_ = now_s_;
    }
    const std::span<const Sensation> sensations = detector_.sense(picture);
    const lpl_entity* avatar = find_entity(picture, picture.avatar);
    if (avatar == nullptr) {
        velocity_.reset();
        acceleration_ = {};
        return;
    }
    for (const Sensation& sensation : sensations) {
        start(sensation, *avatar);
    }
    if (const double moment = std::floor(moment_of(picture)); moment != moment_) {
        const vec3 velocity = to_vec3(avatar->velocity);
        const vec3 change = (velocity - velocity_.value_or(velocity)) *
                            static_cast<float>(moment > moment_ ? picture.tick_rate / (moment - moment_) : 0);
        const vec3 ahead = heading_of(*avatar);
        acceleration_ = {dot(change, ahead), dot(change, cross(vec3(0, 1, 0), ahead)), change.y};
        velocity_ = velocity;
        moment_ = moment;
    }
}

// Each takes a share of what the others have left, so that the sum stays under 1 and none is drowned.
vec2 Feel::mix() {
    vec2 left(1);
    std::erase_if(playing_, [&](const Playing& one) {
        const Effect& effect = *one.effect;
        const auto age = static_cast<float>(now_s_ - one.began_s);
        const float remaining = effect.attack_s + effect.hold_s + effect.release_s - age;
        if (remaining <= 0) {
            return true;
        }
        const float envelope = age < effect.attack_s          ? age / effect.attack_s
                               : remaining < effect.release_s ? remaining / effect.release_s
                                                              : 1;
        left *= 1.0F - effect.strength * (one.strength * envelope);
        return false;
    });
    return 1.0F - left;
}

vec3 Feel::wash_out(float seconds) {
    washout_.smooth += (acceleration_ - washout_.smooth) * share_taken(smoothing_hz, seconds);
    vec3 cue = washout_.smooth;
    for (vec3& lasting : washout_.lasting) {
        lasting += (cue - lasting) * share_taken(settings_.washout_hz, seconds);
        cue -= lasting;
    }
    return cue;
}

Output Feel::step(const lpl_picture* picture, double now_s) {
    const auto seconds = static_cast<float>(std::clamp(now_s - now_s_, 0.0, longest_step_s));
    now_s_ = now_s;
    if (picture != nullptr) {
        take(*picture);
    }
    if (now_s - pulse_s_ > silence_s) {
        // Effects outlast a lost snapshot, and only their output is cut.
        if (now_s - pulse_s_ > forgotten_s) {
            playing_.clear();
        }
        washout_ = {};
        acceleration_ = {};
        std::ranges::for_each(limiters_, &Limiter::cut);
        return {};
    }
    const vec2 rumble = mix();
    const vec3 cue = wash_out(seconds);
    return {{limiters_[0].step(rumble.x, seconds), limiters_[1].step(rumble.y, seconds)},
            {limiters_[2].step(cue.x, seconds), limiters_[3].step(cue.y, seconds),
             limiters_[4].step(cue.z, seconds)}};
}

} // namespace lpl::haptic
