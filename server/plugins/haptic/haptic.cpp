// Rumble on a gamepad, and cues for a motion rig. docs/senses.md is its manual.

#include "haptic/feel.hpp"
#include "haptic/gamepad.hpp"
#include "kit/entry.hpp"
#include "kit/setting_reader.hpp"
#include "senses/lsl.hpp"

#include <csignal>

namespace lpl::haptic {
namespace {

constexpr int steps_per_second = 200;

float fraction(const SettingReader& read, const char* key, float usual, double least, double most) {
    return static_cast<float>(read.number(key, std::round(usual * 1e4) / 1e4, least, most));
}

Limits read_limits(const SettingReader& read, const Limits& usual, double most_amplitude) {
    return {fraction(read, "max_amplitude", usual.amplitude, 0, most_amplitude),
            fraction(read, "max_slew", usual.slew, 0.1, 100), fraction(read, "max_duty", usual.duty, 0, 1)};
}

Effect read_effect(const SettingReader& read) {
    const auto seconds = [&](const char* key, double usual_ms) {
        return static_cast<float>(read.number(key, usual_ms, 0, 10'000) / 1000);
    };
    Effect effect{read.text("on"),
                  {fraction(read, "heavy", 0, 0, 1), fraction(read, "light", 0, 0, 1)},
                  seconds("attack_ms", 10),
                  seconds("hold_ms", 40),
                  seconds("release_ms", 100),
                  fraction(read, "reach", 0, 0, 1000)};
    if (effect.on.empty()) {
        read.refuse("on", "the name of an event");
    }
    return effect;
}

class Haptic {
public:
    Haptic(const lpl_host& host, lpl_instance* self) {
        const SettingReader read(host, self);
        uses_gamepad_ = read.boolean("rumble", true);
        gamepad_ = read.text("gamepad");
        feel_.rumble = read_limits(read, feel_.rumble, 1);
        for (const SettingReader& effect : read.items("effects", 256)) {
            feel_.effects.insert(feel_.effects.begin(), read_effect(effect));
        }
        const SettingReader cues(host, self, "cues.");
        stream_ = cues.text("stream");
        feel_.cue = read_limits(cues, feel_.cue, 10);
        feel_.washout_hz = fraction(cues, "washout_hz", feel_.washout_hz, 0.05, 5);
        lsl_library_ = read.path("lsl_library");
    }

    [[nodiscard]] Result<> run(const Link& link) const {
        // Ctrl-Z would leave the motors as they are, for up to a minute.
        (void)std::signal(SIGTSTP, SIG_IGN);
        const std::optional<Outlet> outlet = open_outlet(link);
        std::optional<Gamepad> gamepad;
        if (uses_gamepad_) {
            gamepad.emplace(link, gamepad_);
        }
        Feel feel(feel_);
        constexpr std::chrono::microseconds period(1'000'000 / steps_per_second);
        for (auto due = std::chrono::steady_clock::now(); !link.is_stopping();
             std::this_thread::sleep_until(due)) {
            const Output output = feel.step(link.host.next_picture(link.adapter, 0), now_s());
            if (gamepad) {
                gamepad->rumble(output.rumble, now_s());
            }
            if (outlet) {
                outlet->push(std::array{output.cue.x, output.cue.y, output.cue.z});
            }
            due = std::max(due + period, std::chrono::steady_clock::now());
        }
        gamepad.reset();
        // A stream that ends at once may not deliver its last samples.
        for (int step = 0; outlet && step < 10; ++step) {
            outlet->push(std::array{0.0F, 0.0F, 0.0F});
            std::this_thread::sleep_for(period);
        }
        return {};
    }

private:
    [[nodiscard]] std::optional<Outlet> open_outlet(const Link& link) const {
        if (stream_.empty()) {
            return std::nullopt;
        }
        const Result<Lsl> lsl = Lsl::load(lsl_library_);
        Result<Outlet> outlet =
            lsl ? Outlet::open(*lsl, {stream_, "Vestibular", steps_per_second, Lsl::Format::floats,
                                      std::array{"surge", "sway", "heave"}})
                : std::unexpected(lsl.error());
        if (!outlet) {
            link.log(LPL_LOG_ERROR, "there are no cues: " + outlet.error());
            return std::nullopt;
        }
        return std::move(*outlet);
    }

    FeelSettings feel_;
    bool uses_gamepad_;
    std::string gamepad_;
    std::string stream_;
    std::string lsl_library_;
};

} // namespace
} // namespace lpl::haptic

LPL_PLUGIN = lpl::kit::device_entry<lpl::haptic::Haptic>("haptic");
