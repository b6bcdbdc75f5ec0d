#pragma once

#include "kit/result.hpp"

#include <AL/alc.h>
#include <sndfile.h>

#include <memory>

namespace lpl::audio {

using namespace kit;

struct OutputSettings {
    /// A sound card's name. Empty for the system's choice.
    std::string device{};
    /// A WAV file to write, in place of using a sound card.
    std::string file{};
    double max_file_minutes = 60;
    bool hrtf = true;
};

/// An OpenAL context, which is the calling thread's for as long as this lives.
class Output {
public:
    /// At lower rates OpenAL Soft turns HRTF off.
    static constexpr int rate = 48'000;

    [[nodiscard]] static Result<std::unique_ptr<Output>> open(const OutputSettings& settings);
    ~Output();

    [[nodiscard]] bool has_hrtf() const;
    /// Writes this much of the world's time to the file, if there is one. Fails if the file cannot be
    /// written, or the sound card has gone.
    [[nodiscard]] Result<> advance(double seconds);

private:
    explicit Output(OutputSettings settings) : settings_(std::move(settings)) {}

    OutputSettings settings_;
    ALCdevice* device_ = nullptr;
    ALCcontext* context_ = nullptr;
    SNDFILE* file_ = nullptr;
    double seconds_ = 0;
    sf_count_t frames_ = 0;
};

} // namespace lpl::audio
