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
    /// A WAV file to write, in place of using one.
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
    /// This much of the world's time has passed, which a file gets the sound of. It fails if that cannot be
    /// written, or the card has gone.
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
