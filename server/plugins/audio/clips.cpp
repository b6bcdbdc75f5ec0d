#include "audio/clips.hpp"

#include <sndfile.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <memory>
#include <numbers>
#include <random>

namespace lpl::audio {
namespace {

constexpr sf_count_t max_seconds = 30;

/// A tone that slides, and filtered noise, which die away together.
struct Recipe {
    std::string_view name;
    double seconds;
    double first_hz;
    double last_hz;
    double noise_share;
    double noise_up_to_hz;
};

constexpr Recipe recipes[] = {{"impact", 0.22, 240, 110, 0.55, 4000},
                              {"landing", 0.28, 120, 50, 0.4, 1500},
                              {"step", 0.11, 150, 90, 0.75, 2600},
                              {"damage", 0.3, 420, 160, 0.2, 2000},
                              {"shot", 0.25, 700, 90, 0.8, 9000},
                              {"blast", 1.2, 80, 28, 0.7, 900},
                              {"", 0.5, 880, 880, 0, 1}};

} // namespace

Clip synthesise(std::string_view name) {
    constexpr double turn = 2 * std::numbers::pi;
    const Recipe& recipe = *std::ranges::find_if(
        recipes, [&](const Recipe& one) { return one.name == name || one.name.empty(); });
    Clip clip;
    clip.samples.resize(static_cast<size_t>(recipe.seconds * clip.rate));
    std::minstd_rand random(1);
    const double taken = 1 - std::exp(-turn * recipe.noise_up_to_hz / clip.rate);
    double phase = 0;
    double noise = 0;
    for (size_t index = 0; index < clip.samples.size(); ++index) {
        const double done = static_cast<double>(index) / static_cast<double>(clip.samples.size());
        phase += turn * recipe.first_hz * std::pow(recipe.last_hz / recipe.first_hz, done) / clip.rate;
        noise += taken * (2.0 * static_cast<double>(random()) / std::minstd_rand::max() - 1 - noise);
        // It starts and ends at 0, or it would click.
        const double envelope =
            std::min(done * recipe.seconds / 0.002, 1.0) * std::exp(-4 * done) * (1 - done);
        clip.samples[index] = static_cast<float>(
            envelope * std::lerp(std::sin(phase), noise / std::sqrt(taken), recipe.noise_share));
    }
    const float peak =
        std::abs(std::ranges::max(clip.samples, {}, [](float sample) { return std::abs(sample); }));
    std::ranges::transform(clip.samples, clip.samples.begin(),
                           [&](float sample) { return 0.8F * sample / peak; });
    return clip;
}

Result<Clip> read_clip(const std::string& path) {
    if (std::error_code error; !std::filesystem::is_regular_file(path, error)) {
        return fail("cannot read '{}': {}", path, error ? error.message() : "it is not a file");
    }
    SF_INFO about{};
    const std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file(sf_open(path.c_str(), SFM_READ, &about), sf_close);
    if (!file) {
        return fail("cannot read '{}' as a WAV file: {}", path, sf_strerror(nullptr));
    }
    if (about.channels > 8 || about.samplerate > 192'000 || about.frames > max_seconds * about.samplerate) {
        return fail("'{}' is over the limits of {} seconds, 8 channels and 192 kHz", path, max_seconds);
    }
    const auto channels = static_cast<size_t>(about.channels);
    std::vector<float> all(static_cast<size_t>(about.frames) * channels);
    all.resize(static_cast<size_t>(sf_readf_float(file.get(), all.data(), about.frames)) * channels);
    if (all.empty()) {
        return fail("'{}' holds no sound", path);
    }
    Clip clip{about.samplerate, std::vector<float>(all.size() / channels)};
    for (size_t index = 0; index < all.size(); ++index) {
        clip.samples[index / channels] +=
            std::isfinite(all[index]) ? std::clamp(all[index], -1.0F, 1.0F) / static_cast<float>(channels)
                                      : 0;
    }
    return clip;
}

} // namespace lpl::audio
