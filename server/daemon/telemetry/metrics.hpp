#pragma once

#include "daemon/telemetry/metric_values.hpp"

#include <prometheus/collectable.h>

#include <mutex>
#include <string>

namespace lpl {

class Plugins;
struct Settings;

/// Shows MetricValues to Prometheus. The tick only copies plain numbers, and the scraper's thread builds the
/// families from them: the library's own counters and histograms would put locks and look-ups in the tick,
/// and a scrape could see half of one.
class Metrics final : public prometheus::Collectable {
public:
    /// `first` fixes the list of systems, whose names must outlive this, as must the plugins.
    Metrics(const Settings& settings, std::string_view transport, MetricValues first,
            const Plugins* plugins = nullptr, std::vector<std::string> component_names = {});
    ~Metrics() override;

    /// Never waits. If a scraper is copying at this moment, these values are dropped, and the next tick
    /// publishes newer ones.
    void publish(const MetricValues& metric_values);
    /// Waits for a scraper if need be, since no later values will follow.
    void publish_last(const MetricValues& metric_values);

    /// All that there is to show before the world has loaded.
    [[nodiscard]] static std::vector<prometheus::MetricFamily> while_starting();
    /// For any thread.
    [[nodiscard]] MetricValues latest() const;
    [[nodiscard]] std::vector<prometheus::MetricFamily> Collect() const override;

private:
    std::vector<prometheus::MetricFamily> constants_;
    const Plugins* plugins_;
    std::vector<std::string> component_names_;
    std::vector<std::pair<const char*, uint64_t>> fixed_limits_;
    mutable std::mutex mutex_;
    MetricValues published_;
};

} // namespace lpl
