#pragma once

#include "bci/feed.hpp"

namespace lpl::bci {

struct AnalyzeSettings {
    /// The first rows of the one window to analyse, and of a window to measure its distance from.
    std::optional<size_t> start_row;
    std::optional<size_t> against_row;
    /// A PNG file to write.
    std::string plot;
    bool json = false;
};

/// Analyses the recording that `feed` names, and gives the text to print.
[[nodiscard]] Result<std::string> analyze(const FeedSettings& feed, const AnalyzeSettings& settings,
                                          const Warn& warn);
/// One line, of JSON or of text.
[[nodiscard]] std::string describe(const Reading& reading, uint64_t blinks, uint64_t lost_samples, bool json);

} // namespace lpl::bci
