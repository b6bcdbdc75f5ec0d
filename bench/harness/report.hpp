#pragma once

#include "harness/harness.hpp"
#include "harness/host.hpp"

#include <optional>
#include <string>
#include <variant>

namespace lpl::bench {

/// A setting or a result, under its JSON key.
struct Figure {
    std::string key;
    std::variant<uint64_t, double, std::string> value;
};

struct StageTime {
    std::string name;
    double median_ms = 0;
};

struct PeerResult {
    std::string name;
    Timing timing;
    /// In JSON each key gets the prefix `peer_`.
    std::vector<Figure> figures;
    /// How the peer's job differs from ours. It is printed wherever the ratio is.
    std::string caveat;
};

/// What every benchmark reports, and one row of the table.
struct Measurement {
    std::string benchmark;
    std::string variant; ///< Tells it from the benchmark's other rows.
    std::vector<Figure> settings;
    Timing timing;
    uint64_t hash = 0;
    std::vector<Figure> figures;
    std::vector<StageTime> stages;
    std::optional<PeerResult> peer;
    /// The chief figures in words, for the table. May be empty.
    std::string summary{};
};

[[nodiscard]] std::string format_table(std::span<const Measurement> measurements, const Host& host);
/// The settings, figures and stages, which the table leaves out.
[[nodiscard]] std::string format_details(const Measurement& measurement);

/// One flat object.
[[nodiscard]] std::string format_json(const Measurement& measurement, const Host& host);
/// One object, with the measurements under `results`.
[[nodiscard]] std::string format_json(std::span<const Measurement> measurements, const Host& host);

} // namespace lpl::bench
