// Sound from where things happen. docs/senses.md is its manual.

#include "audio/output.hpp"
#include "audio/soundscape.hpp"
#include "kit/entry.hpp"
#include "kit/files.hpp"
#include "kit/setting_reader.hpp"

#include <utility>

namespace lpl::audio {
namespace {

class Audio {
public:
    Audio(const lpl_host& host, lpl_instance* self) {
        const SettingReader read(host, self);
        // A WAV file holds at most 4 GiB.
        output_ = {read.text("device"), read.path("out"), read.number("max_minutes", 60, 0.001, 360),
                   read.boolean("hrtf", true)};
        if (!output_.file.empty() && !has_extension(output_.file, ".wav")) {
            read.refuse("out", fmt::format("the name of a .wav file, not '{}'", output_.file));
        }
        scape_.voices = static_cast<size_t>(read.integer("voices", 32, 1, 256));
        scape_.volume = static_cast<float>(read.number("volume", 1, 0, 4));
        if (const uint32_t parts = read.count("listener"); parts == 3) {
            scape_.listener = {read.number("listener.0", 0, -16e6, 16e6),
                               read.number("listener.1", 0, 0, 16e3),
                               read.number("listener.2", 0, -16e6, 16e6)};
        } else if (parts != 0) {
            read.refuse("listener", "three numbers");
        }
        for (const SettingReader& sound : read.items("sounds", 256)) {
            own_.emplace_back(Sound{sound.text("on"),
                                    {},
                                    static_cast<float>(sound.number("gain", 1, 0, 1)),
                                    static_cast<int>(sound.integer("priority", 2, 0, 100)),
                                    sound.boolean("follows", true)},
                              sound.path("file"));
            if (own_.back().first.on.empty()) {
                sound.refuse("on", "the name of an event");
            }
        }
        dropped_ = host.add_metric(self, "dropped_sounds_total", LPL_COUNTER,
                                   "Sounds that were left out or cut short for lack of a voice.");
    }

    [[nodiscard]] Result<> run(const Link& link) const {
        const SoundscapeSettings scape = load_sounds(link);
        if (!output_.file.empty()) {
            return play(link, scape);
        }
        // A card may be plugged in later.
        for (Result<> before; !link.is_stopping();) {
            if (Result<> played = play(link, scape); !played && played != before) {
                link.log(LPL_LOG_WARNING, played.error());
                before = std::move(played);
            }
            for (const double again_s = now_s() + 10; now_s() < again_s && !link.is_stopping();) {
                // Pictures are taken and dropped, or the events of the wait would all sound at once.
                (void)link.host.next_picture(link.adapter, 50);
            }
        }
        return {};
    }

private:
    [[nodiscard]] SoundscapeSettings load_sounds(const Link& link) const {
        SoundscapeSettings scape = scape_;
        for (auto [sound, path] : own_) {
            Result<Clip> clip = path.empty() ? synthesise(sound.on) : read_clip(path);
            if (!clip) {
                link.log(LPL_LOG_WARNING, clip.error() + "; a synthesised sound is played instead");
            }
            sound.clip = clip ? std::move(*clip) : synthesise(sound.on);
            scape.sounds.insert(scape.sounds.begin(), std::move(sound));
        }
        return scape;
    }

    [[nodiscard]] Result<> play(const Link& link, const SoundscapeSettings& scape) const {
        // A seek in a recording is not a silence of that length.
        constexpr double longest_step_s = 1;
        const auto output = Output::open(output_);
        if (!output) {
            return std::unexpected(output.error());
        }
        if (output_.hrtf && !(*output)->has_hrtf()) {
            link.log(LPL_LOG_WARNING, "HRTF is off, so sounds are only panned (it needs stereo at 44.1 or 48 "
                                      "kHz, and libopenal-data)");
        }
        Soundscape soundscape(scape);
        SensationDetector detector;
        link.host.look(link.adapter, &scape.listener.x, 0);
        for (std::optional<double> moment; !link.is_stopping();) {
            const lpl_picture* picture = link.host.next_picture(link.adapter, 100);
            if (picture == nullptr) {
                continue;
            }
            link.host.look(link.adapter, picture->avatar != 0 ? nullptr : &scape.listener.x, 0);
            const double now = picture->connection != nullptr ? picture->connection->view_tick
                                                              : static_cast<double>(picture->tick);
            if (Result<> advanced = (*output)->advance(
                    std::clamp((now - std::exchange(moment, now).value_or(now)) / picture->tick_rate, 0.0,
                               longest_step_s));
                !advanced) {
                return advanced;
            }
            link.host.measure_now(
                link.self, dropped_,
                static_cast<int64_t>(soundscape.update(*picture, detector.sense(*picture))));
        }
        return {};
    }

    OutputSettings output_;
    SoundscapeSettings scape_;
    /// The sounds that the settings add, each with the file from which its clip is yet to be loaded.
    std::vector<std::pair<Sound, std::string>> own_;
    lpl_metric_id dropped_{};
};

} // namespace
} // namespace lpl::audio

LPL_PLUGIN = lpl::kit::device_entry<lpl::audio::Audio>("audio");
