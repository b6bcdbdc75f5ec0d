#include "haptic/gamepad.hpp"

#include <SDL.h>
#include <fmt/core.h>

#include <utility>

namespace lpl::haptic {

Gamepad::Gamepad(const Link& link, std::string wanted) : link_(link), wanted_(std::move(wanted)) {
    SDL_SetHint(SDL_HINT_NO_SIGNAL_HANDLERS, "1");
    SDL_SetHint(SDL_HINT_JOYSTICK_ALLOW_BACKGROUND_EVENTS, "1");
    // Through the kernel's own drivers, since those stop the motors when a process dies.
    SDL_SetHint(SDL_HINT_JOYSTICK_HIDAPI, "0");
    started_ = SDL_InitSubSystem(SDL_INIT_JOYSTICK) == 0;
    if (started_) {
        SDL_JoystickEventState(SDL_IGNORE);
    } else {
        link_.log(LPL_LOG_WARNING, fmt::format("SDL cannot look for gamepads: {}", SDL_GetError()));
    }
}

Gamepad::~Gamepad() {
    if (joystick_ != nullptr) {
        SDL_JoystickRumble(joystick_, 0, 0, 0);
        SDL_JoystickClose(joystick_);
    }
    if (started_) {
        SDL_QuitSubSystem(SDL_INIT_JOYSTICK);
    }
    // SDL does that by itself only for threads that it has started.
    SDL_TLSCleanup();
}

void Gamepad::look() {
    for (int index = 0; joystick_ == nullptr && index < SDL_NumJoysticks(); ++index) {
        const char* name = SDL_JoystickNameForIndex(index);
        joystick_ =
            name != nullptr && std::string_view(name).contains(wanted_) ? SDL_JoystickOpen(index) : nullptr;
        if (joystick_ != nullptr && SDL_JoystickHasRumble(joystick_) == SDL_TRUE) {
            said_missing_ = false;
            return link_.log(LPL_LOG_INFO, fmt::format("rumbling on '{}'", SDL_JoystickName(joystick_)));
        }
        if (joystick_ != nullptr) {
            SDL_JoystickClose(std::exchange(joystick_, nullptr));
        }
    }
    if (!std::exchange(said_missing_, true)) {
        link_.log(LPL_LOG_WARNING,
                  fmt::format("there is no gamepad that can rumble{} (plug one in at any time; this user "
                              "must be allowed to write to its /dev/input/event*)",
                              wanted_.empty() ? "" : fmt::format(" with '{}' in its name", wanted_)));
    }
}

void Gamepad::rumble(vec2 strength, double now_s) {
    constexpr Uint32 lasts_ms = 60;
    if (!started_) {
        return;
    }
    SDL_JoystickUpdate();
    if (joystick_ != nullptr && SDL_JoystickGetAttached(joystick_) == SDL_FALSE) {
        SDL_JoystickClose(std::exchange(joystick_, nullptr));
    }
    if (joystick_ == nullptr && now_s >= next_look_s_) {
        next_look_s_ = now_s + 1;
        look();
    }
    if (const glm::uvec2 level = clamp(strength, 0.0F, 1.0F) * float{UINT16_MAX}; joystick_ != nullptr) {
        SDL_JoystickRumble(joystick_, static_cast<Uint16>(level.x), static_cast<Uint16>(level.y), lasts_ms);
    }
}

} // namespace lpl::haptic
