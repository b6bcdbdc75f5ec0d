#pragma once

#include "bci/signal/processor.hpp"
#include "bci/sources/source.hpp"

namespace lpl::bci {

struct FeedSettings {
    SourceSettings source;
    SignalSettings signal;
    /// Whose calibration to use. Empty for none.
    std::string person;
    std::string calibration_dir;
};

/// Nothing if the settings name nobody.
[[nodiscard]] Result<std::optional<Calibration>> calibration_for(const FeedSettings& settings, Format format);

void warn_of_absent_forehead(const SignalSettings& settings, Format format, const Warn& warn);

/// A connected source, and what is made of its samples.
class Feed {
public:
    /// A calibration that cannot be used is a warning.
    [[nodiscard]] static Result<Feed> open(const FeedSettings& settings, const Warn& warn);

    [[nodiscard]] Format format() const { return samples_.format; }
    /// Waits a few milliseconds at most, and passes on what news there is. After an error it is of no more
    /// use.
    [[nodiscard]] Result<> update(const std::function<void(const Processor::News&)>& take);
    /// Since the last sample.
    [[nodiscard]] double silent_s() const;
    [[nodiscard]] bool has_ended() const { return source_->has_ended(); }
    [[nodiscard]] uint64_t lost_samples() const { return samples_.lost; }

private:
    Feed(std::unique_ptr<Source> source, double scale, Processor fresh);

    std::unique_ptr<Source> source_;
    double scale_;
    /// An unused processor, which replaces the other after a gap in the samples, since no filter may run
    /// across a gap.
    Processor fresh_;
    Processor processor_;
    Samples samples_;
    double heard_s_;
};

} // namespace lpl::bci
