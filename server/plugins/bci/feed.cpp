#include "bci/feed.hpp"

#include "kit/entry.hpp"

namespace lpl::bci {
namespace {

constexpr double lost_after_s = 2;
// A longer gap restarts the filters. A radio drops a few samples at a time, and the filters ride those out.
constexpr double longest_gap_s = 0.1;

OpenedSource open_source(const SourceSettings& settings, const Warn& warn) {
    switch (settings.kind) {
    case SourceKind::cyton:
        return open_cyton(settings.port.empty() ? "/dev/ttyUSB0" : settings.port);
    case SourceKind::lsl:
        return open_lsl(settings);
    case SourceKind::brainflow:
        return open_brainflow(settings);
    case SourceKind::synthetic:
        return open_synthetic(settings.paced);
    default:
        Result<Recording> recording = read_recording(settings.file, settings.recording, warn);
        return recording ? open_recorded(std::move(recording->samples), settings.paced)
                         : std::unexpected(recording.error());
    }
}

} // namespace

Result<std::optional<Calibration>> calibration_for(const FeedSettings& settings, Format format) {
    if (settings.person.empty()) {
        return std::nullopt;
    }
    const Result<std::string> path = calibration_path(settings.calibration_dir, settings.person);
    const Result<Calibration> loaded = path ? Calibration::load(*path) : std::unexpected(path.error());
    if (loaded && loaded->format != format) {
        return fail("'{}' is for {} channels at {} Hz, and this is {} at {} (calibrate again)", *path,
                    loaded->format.channels, loaded->format.rate, format.channels, format.rate);
    }
    return loaded;
}

void warn_of_absent_forehead(const SignalSettings& settings, Format format, const Warn& warn) {
    if (!settings.forehead.empty() && std::ranges::min(settings.forehead) >= format.channels) {
        warn(fmt::format("no blink can be found, since blink_channels names none of the channels 0 to {}",
                         format.channels - 1));
    }
}

Feed::Feed(std::unique_ptr<Source> source, double scale, Processor fresh)
    : source_(std::move(source)), scale_(scale), fresh_(std::move(fresh)), processor_(fresh_),
      samples_{source_->format()}, heard_s_(now_s()) {}

Result<Feed> Feed::open(const FeedSettings& settings, const Warn& warn) {
    OpenedSource source = open_source(settings.source, warn);
    if (!source) {
        return std::unexpected(source.error());
    }
    const Format format = (*source)->format();
    warn_of_absent_forehead(settings.signal, format, warn);
    const Result<std::optional<Calibration>> calibration = calibration_for(settings, format);
    if (!calibration) {
        warn(calibration.error() + "; going on without a calibration");
    }
    return Feed(std::move(*source), settings.source.scale,
                {format, settings.signal, calibration.value_or(std::nullopt)});
}

double Feed::silent_s() const {
    return now_s() - heard_s_;
}

Result<> Feed::update(const std::function<void(const Processor::News&)>& take) {
    const uint64_t lost_before = samples_.lost;
    samples_.values.clear();
    if (Result<> read = source_->read(samples_); !read) {
        return read;
    }
    if (samples_.values.empty()) {
        return silent_s() < lost_after_s || has_ended()
                   ? Result<>()
                   : fail("no sample has come for {} s (is the headset on, and in range?)", lost_after_s);
    }
    heard_s_ = now_s();
    if (static_cast<double>(samples_.lost - lost_before) > longest_gap_s * format().rate) {
        processor_ = fresh_;
    }
    std::ranges::transform(samples_.values, samples_.values.begin(),
                           [&](double value) { return value * scale_; });
    for (size_t row = 0; row < samples_.rows(); ++row) {
        if (const Processor::News news = processor_.add(samples_.row(row));
            news.blink || news.reading != nullptr) {
            take(news);
        }
    }
    return {};
}

} // namespace lpl::bci
