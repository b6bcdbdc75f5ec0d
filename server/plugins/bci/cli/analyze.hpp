#pragma once

#include "bci/feed.hpp"

namespace lpl::bci {

struct AnalyzeSettings {
    /// Of the one window to look at, and of one to measure its distance from.
    std::optional<size_t> start_row;
    std::optional<size_t> against_row;
    /// A PNG file to write.
    std::string plot;
    bool json = false;
};

/// Gives what to print of the settings' file.
[[nodiscard]] Result<std::string> analyze(const FeedSettings& feed, const AnalyzeSettings& settings,
                                          const Warn& warn);
/// One line, of JSON or of text.
[[nodiscard]] std::string describe(const Reading& reading, uint64_t blinks, uint64_t lost_samples, bool json);

} // namespace lpl::bci
