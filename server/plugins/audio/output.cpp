#include "audio/output.hpp"

#include <AL/alext.h>

#include <array>
#include <cmath>

namespace lpl::audio {

Result<std::unique_ptr<Output>> Output::open(const OutputSettings& settings) {
    std::unique_ptr<Output> output(new Output(settings));
    const bool to_file = !settings.file.empty();
    output->device_ = to_file ? alcLoopbackOpenDeviceSOFT(nullptr)
                              : alcOpenDevice(settings.device.empty() ? nullptr : settings.device.c_str());
    // For a sound card the list ends after the first pair, at the 0.
    const std::array<ALCint, 9> wanted{ALC_HRTF_SOFT,
                                       settings.hrtf ? ALC_TRUE : ALC_FALSE,
                                       to_file ? ALC_FREQUENCY : 0,
                                       rate,
                                       ALC_FORMAT_CHANNELS_SOFT,
                                       ALC_STEREO_SOFT,
                                       ALC_FORMAT_TYPE_SOFT,
                                       ALC_SHORT_SOFT,
                                       0};
    output->context_ =
        output->device_ != nullptr ? alcCreateContext(output->device_, wanted.data()) : nullptr;
    if (output->context_ == nullptr) {
        return fail(
            "there is no sound card{} (plug one in, or set plugins.audio.out to write a WAV file instead)",
            settings.device.empty() ? "" : fmt::format(" called '{}'", settings.device));
    }
    alcSetThreadContext(output->context_);
    if (to_file) {
        SF_INFO format{};
        format.samplerate = rate;
        format.channels = 2;
        format.format = SF_FORMAT_WAV | SF_FORMAT_PCM_16;
        output->file_ = sf_open(settings.file.c_str(), SFM_WRITE, &format);
        if (output->file_ == nullptr) {
            return fail("cannot write '{}': {}", settings.file, sf_strerror(nullptr));
        }
        // The header is kept up to date, so that the file can be played however the process ends.
        sf_command(output->file_, SFC_SET_UPDATE_HEADER_AUTO, nullptr, SF_TRUE);
    }
    return output;
}

Output::~Output() {
    if (file_ != nullptr) {
        sf_close(file_);
    }
    if (context_ != nullptr) {
        alcSetThreadContext(nullptr);
        alcDestroyContext(context_);
    }
    if (device_ != nullptr) {
        alcCloseDevice(device_);
    }
}

bool Output::has_hrtf() const {
    ALCint on = ALC_FALSE;
    alcGetIntegerv(device_, ALC_HRTF_SOFT, 1, &on);
    return on == ALC_TRUE;
}

Result<> Output::advance(double seconds) {
    if (file_ == nullptr) {
        ALCint connected = ALC_TRUE;
        alcGetIntegerv(device_, ALC_CONNECTED, 1, &connected);
        return connected == ALC_TRUE ? Result<>() : fail("the sound card has gone (plug it in again)");
    }
    seconds_ += seconds;
    if (seconds_ > 60 * settings_.max_file_minutes) {
        return fail("'{}' ends here, at plugins.audio.max_minutes", settings_.file);
    }
    constexpr sf_count_t block = 1024;
    short frames[2 * block];
    for (const sf_count_t due = std::llround(seconds_ * rate); frames_ < due;) {
        const sf_count_t count = std::min(due - frames_, block);
        alcRenderSamplesSOFT(device_, frames, static_cast<ALCsizei>(count));
        if (sf_writef_short(file_, frames, count) != count) {
            return fail("cannot write '{}': {}", settings_.file, sf_strerror(file_));
        }
        frames_ += count;
    }
    return {};
}

} // namespace lpl::audio
