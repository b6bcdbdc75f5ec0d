#pragma once

#include "bci/sources/recording.hpp"

#include <memory>

namespace lpl::bci {

/// A headset, or what stands in for one, while it is connected.
class Source {
public:
    virtual ~Source() = default;

    [[nodiscard]] virtual Format format() const = 0;
    /// Appends the samples that have come, waiting a few milliseconds if none has. After an error the source
    /// is of no more use.
    [[nodiscard]] virtual Result<> read(Samples& samples) = 0;
    /// Only a recording ends.
    [[nodiscard]] virtual bool has_ended() const { return false; }
};

using OpenedSource = Result<std::unique_ptr<Source>>;

enum class SourceKind : uint8_t { cyton, lsl, brainflow, synthetic, file };
inline constexpr std::array<const char*, 5> source_names{"cyton", "lsl", "brainflow", "synthetic", "file"};

struct SourceSettings {
    SourceKind kind = SourceKind::cyton;
    std::string port{};
    /// Without one, any stream of the type EEG.
    std::string stream{};
    std::string lsl_library{};
    int board = 0;
    std::string brainflow_library{};
    std::string mac_address{};
    std::string file{};
    RecordingSettings recording{};
    /// Microvolts for each of the source's units.
    double scale = 1;
    /// A recording and the synthetic source come at their rate, and otherwise as fast as they are read.
    bool paced = true;
};

// Each takes at most three seconds, but for BrainFlow, which decides for itself.
[[nodiscard]] OpenedSource open_cyton(const std::string& port);
[[nodiscard]] OpenedSource open_lsl(const SourceSettings& settings);
[[nodiscard]] OpenedSource open_brainflow(const SourceSettings& settings);
[[nodiscard]] OpenedSource open_synthetic(bool paced);
[[nodiscard]] OpenedSource open_recorded(Samples samples, bool paced);

} // namespace lpl::bci
