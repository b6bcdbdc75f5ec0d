#include "audio/output.hpp"
#include "audio/soundscape.hpp"
#include "plugins/senses/sketch.hpp"
#include "plugins/senses/wav.hpp"
#include "support/scratch_folder.hpp"

#include <numbers>

using namespace lpl::audio;
using namespace lpl::test;
using Catch::Contains;

namespace {

/// A world, heard through OpenAL Soft.
struct Studio {
    /// `act` is called before each tick.
    Wav record(int ticks, const std::function<void(int)>& act) {
        const std::string path = folder.path("heard.wav");
        {
            const auto output = std::move(Output::open({.file = path}).value());
            REQUIRE(output->has_hrtf());
            Soundscape soundscape(settings);
            SensationDetector detector;
            for (int tick = 0; tick < ticks; ++tick) {
                act(tick);
                const lpl_picture& picture = world.next();
                dropped += soundscape.update(picture, detector.sense(picture));
                REQUIRE(output->advance(1.0 / Sketch::tick_rate));
            }
        }
        return Wav(path);
    }
    Wav hear(const std::vector<std::string>& messages) {
        return record(25, [&](int tick) {
            std::ranges::for_each(std::span(messages).first(tick == 1 ? messages.size() : 0),
                                  [&](const auto& text) { world.say(text); });
        });
    }
    void add_tone(const char* name, double hz, int priority) {
        Clip clip{.samples = std::vector<float>(48'000)};
        std::ranges::generate(clip.samples, [&, at = 0.0]() mutable {
            return static_cast<float>(0.5 * std::sin(at += 2 * std::numbers::pi * hz / clip.rate));
        });
        settings.sounds.push_back({name, clip, 1, priority});
    }

    ScratchFolder folder;
    Sketch world;
    SoundscapeSettings settings;
    size_t dropped = 0;
};

/// By how many samples the second is later than the first.
ptrdiff_t lag(std::span<const float> first, std::span<const float> second) {
    constexpr ptrdiff_t most = 60;
    std::vector<double> matches;
    for (ptrdiff_t shift = -most; shift <= most; ++shift) {
        matches.push_back(
            std::inner_product(first.begin() + most, first.end() - most, second.begin() + most + shift, 0.0));
    }
    return std::ranges::max_element(matches) - matches.begin() - most;
}

double highs(const std::vector<float>& samples) {
    std::vector<float> steps(samples.size());
    std::adjacent_difference(samples.begin(), samples.end(), steps.begin());
    return loudness(steps) / loudness(samples);
}

double pitch_hz(const std::vector<float>& samples) {
    int crossings = 0;
    for (size_t index = 4800; index < 14'400; ++index) {
        crossings += samples[index - 1] < 0 && samples[index] >= 0 ? 1 : 0;
    }
    return crossings * 5;
}

} // namespace

TEST_CASE("a source on the left is louder and earlier in the left ear, wherever the avatar is and faces") {
    Studio studio;
    const bool turned = GENERATE(false, true);
    const double far = GENERATE(0.0, 1e7);
    studio.world.avatar().position[0] = far;
    studio.world.avatar().rotation[turned ? 1 : 3] = 1;
    studio.world.avatar().rotation[turned ? 3 : 1] = 0;
    // Facing +z with +y up, +x is on the left.
    studio.world.add({far + (turned ? -3 : 3), 1.5, 0});
    const Wav heard = studio.hear({"shot 2 0 0 0"});
    CHECK(loudness(heard.left) > 1.5 * loudness(heard.right));
    const double later_ms = static_cast<double>(lag(heard.left, heard.right)) / 48;
    CHECK(later_ms == Approx(0.7).margin(0.25));
}

TEST_CASE("distance makes a sound quieter, and a wall muffles it") {
    Studio studio;
    lpl_entity& source = studio.world.add({0, 1.5, 16});
    const Wav far = studio.hear({"shot 2 0 0 0"});
    source.position[2] = 4;
    const Wav open = studio.hear({"shot 2 0 0 0"});
    CHECK(loudness(open.left) / loudness(far.left) == Approx(4).epsilon(0.05));

    lpl_entity& wall = studio.world.add({0, 2, 6}, {3, 2, 0.2}, LPL_ENTITY_STATIC);
    CHECK(studio.hear({"shot 2 0 0 0"}).left == open.left);
    wall.position[2] = 2;
    const Wav behind = studio.hear({"shot 2 0 0 0"});
    CHECK(loudness(behind.left) < 0.5 * loudness(open.left));
    CHECK(loudness(behind.left) > 0.05 * loudness(open.left));
    CHECK(highs(behind.left) < 0.5 * highs(open.left));
}

TEST_CASE("what comes nearer sounds higher") {
    Studio studio;
    studio.add_tone("siren", 1000, 0);
    const float speed = GENERATE(-30.0F, 0.0F, 30.0F);
    studio.world.add({0, 1.5, 25}).velocity[2] = speed;
    CHECK(pitch_hz(studio.hear({"siren 2 0 0 0"}).left) == Approx(1000 * 343.3 / (343.3 + speed)).margin(8));
}

TEST_CASE("when voices run out, the higher priority is heard") {
    Studio studio;
    studio.settings.voices = 1;
    studio.add_tone("hum", 300, 1);
    studio.add_tone("alarm", 900, 2);
    CHECK(pitch_hz(studio.hear({"hum", "alarm", "hum"}).left) == Approx(900).margin(8));
    CHECK(studio.dropped == 2);
}

TEST_CASE("steps and impacts sound, and a world at rest is silent") {
    Studio studio;
    lpl_entity& crate = studio.world.add({0, 5, 3});
    CHECK(loudness(studio.hear({}).left) < 1e-4);
    CHECK(loudness(studio.record(25, [&](int tick) { crate.velocity[1] = tick < 5 ? -8 : 0; }).left) > 5e-3);
    studio.world.avatar().velocity[2] = -5;
    CHECK(loudness(studio.hear({}).left) > 2e-3);
}

TEST_CASE("a game's WAV file is mixed down, and a broken one is named") {
    Studio studio;
    const Wav written = studio.hear({"blast"});
    const Clip clip = read_clip(studio.folder.path("heard.wav")).value();
    REQUIRE(clip.samples.size() == written.left.size());
    CHECK(clip.samples[3000] == Approx((written.left[3000] + written.right[3000]) / 2));
    CHECK(loudness(clip.samples) > 0.01);
    CHECK_THAT(read_clip(studio.folder.write("a.wav", "RIFF")).error(), Contains("a.wav' as a WAV file"));
    CHECK_THAT(read_clip(studio.folder.path("b.wav")).error(), Contains("b.wav"));
}
