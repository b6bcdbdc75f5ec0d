#pragma once

#include "kit/link.hpp"
#include "kit/vectors.hpp"

#include <SDL_joystick.h>

namespace lpl::haptic {

using namespace kit;

/// Drives the first gamepad that can rumble and has `wanted` in its name, whenever one is plugged in. The
/// destructor stops its motors.
class Gamepad {
public:
    Gamepad(const Link& link, std::string wanted);
    Gamepad(const Gamepad&) = delete;
    ~Gamepad();

    /// Call it many times a second, since that is also when SDL notices what is plugged in.
    void rumble(vec2 strength, double now_s);

private:
    void look();

    Link link_;
    std::string wanted_;
    bool started_ = false;
    bool said_missing_ = false;
    double next_look_s_ = 0;
    SDL_Joystick* joystick_ = nullptr;
};

} // namespace lpl::haptic
