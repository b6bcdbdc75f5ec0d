#pragma once

#include "haptic/limiter.hpp"
#include "senses/sensations.hpp"

#include <array>

namespace lpl::haptic {

using namespace senses;

struct Effect {
    /// A Sensation's name.
    std::string on;
    /// Of the heavy motor and the light one.
    vec2 strength;
    float attack_s = 0.01F;
    float hold_s = 0.04F;
    float release_s = 0.1F;
    /// With 0, it is felt if it befalls the own avatar, or nobody in particular. Otherwise it fades out to
    /// this far from its place.
    float reach_m = 0;
};

/// The built-in effects. An effect in the settings takes the place of one with the same name.
[[nodiscard]] std::vector<Effect> usual_effects();

struct FeelSettings {
    std::vector<Effect> effects = usual_effects();
    Limits rumble{.amplitude = 0.8F, .slew = 40, .duty = 0.5F};
    /// The amplitude is in m/s².
    Limits cue{.amplitude = 3, .slew = 10, .duty = 0.5F};
    float washout_hz = 0.3F;
};

struct Output {
    vec2 rumble{};
    /// The avatar's acceleration ahead, to the left and up, in m/s².
    vec3 cue{};
};

/// Turns pictures into what the motors and a motion rig are to do.
class Feel {
public:
    /// All is 0 once the world has been silent for this long. A snapshot comes each 50 ms.
    static constexpr double silence_s = 0.08;

    explicit Feel(FeelSettings settings);

    /// `picture` is null if there is no new one. The time is from any origin.
    [[nodiscard]] Output step(const lpl_picture* picture, double now_s);

private:
    struct Playing {
        const Effect* effect;
        float strength;
        double began_s;
    };

    /// Two stages that each take away what has lasted, after one that smooths the ticks' steps. So a steady
    /// push fades, and the rig's speed comes back to 0 with it.
    struct Washout {
        vec3 smooth{};
        std::array<vec3, 2> lasting{};
    };

    void take(const lpl_picture& picture);
    void start(const Sensation& sensation, const lpl_entity& avatar);
    [[nodiscard]] vec2 mix();
    [[nodiscard]] vec3 wash_out(float seconds);

    FeelSettings settings_;
    SensationDetector detector_;
    std::vector<Playing> playing_;
    std::vector<Limiter> limiters_;
    double now_s_ = 0;
    /// What last showed that the world is there, and when.
    uint64_t pulse_ = 0;
    double pulse_s_ = -HUGE_VAL;

    std::optional<vec3> velocity_;
    double moment_ = 0;
    vec3 acceleration_{};
    Washout washout_;
};

} // namespace lpl::haptic
