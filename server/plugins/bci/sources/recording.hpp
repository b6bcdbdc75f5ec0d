#pragma once

#include "bci/samples.hpp"
#include "kit/link.hpp"

namespace lpl::bci {

/// Each overrides what the file says, or fills in for what it does not.
struct RecordingSettings {
    double rate = 0;
    /// From 0.
    std::vector<size_t> columns{};
    /// '.', ',' or 0.
    char decimal = 0;
};

struct Recording {
    /// Such as "OpenBCI GUI".
    std::string_view kind;
    Samples samples;
};

/// Reads the OpenBCI GUI's text, BrainFlow's, OpenViBE's CSV or a plain one.
[[nodiscard]] Result<Recording> parse_recording(std::string_view bytes, const RecordingSettings& settings,
                                                const Warn& warn);
[[nodiscard]] Result<Recording> read_recording(const std::string& path, const RecordingSettings& settings,
                                               const Warn& warn);

} // namespace lpl::bci
