#include "bci/cli/analyze.hpp"

#include "bci/cli/plot.hpp"
#include "kit/files.hpp"

#include <nlohmann/json.hpp>

namespace lpl::bci {
namespace {

using Json = nlohmann::ordered_json;

template <class Part>
Json each_channel(const Reading& reading, Part part) {
    Json list = Json::array();
    for (const ChannelReading& channel : reading.channels) {
        list.push_back(std::invoke(part, channel));
    }
    return list;
}

const char* quality_name(const ChannelReading& channel) {
    return quality_names[static_cast<size_t>(channel.quality)];
}

std::string to_text(const Json& value) {
    if (value.is_array()) {
        std::string text;
        for (const Json& item : value) {
            text += (text.empty() ? "" : " ") + to_text(item);
        }
        return text;
    }
    const bool is_unknown = value.is_null() || (value.is_number_float() && std::isnan(value.get<double>()));
    return is_unknown                ? "-"
           : value.is_string()       ? value.get<std::string>()
           : value.is_number_float() ? fmt::format("{:.5g}", value.get<double>())
                                     : value.dump();
}

Result<std::vector<Window>> windows_at(const Samples& samples, size_t row) {
    if (row + window_size > samples.rows()) {
        return fail("there are {} rows, so a window of {} starts at {} at the latest", samples.rows(),
                    window_size, samples.rows() - window_size);
    }
    return samples.windows(row);
}

/// Analyses one window of the unfiltered rows, so that any other program can check the result.
Result<> add_window(const Samples& samples, const SignalSettings& signal, const AnalyzeSettings& settings,
                    Json& all, std::vector<Chart>& charts) {
    const auto windows = windows_at(samples, *settings.start_row);
    const auto others = windows_at(samples, settings.against_row.value_or(0));
    if (!windows || !others) {
        return std::unexpected(windows ? others.error() : windows.error());
    }
    const double rate = samples.format.rate;
    const Reading reading = read_window(*windows, rate, signal);
    all.update({{"start_row", *settings.start_row},
                {"mains_hz", reading.mains_hz},
                {"quality", each_channel(reading, quality_name)},
                {"alpha", each_channel(reading, &ChannelReading::alpha)},
                {"beta", each_channel(reading, &ChannelReading::beta)},
                {"band_40_70", each_channel(reading, &ChannelReading::muscle)},
                {"concentration", each_channel(reading, &ChannelReading::concentration)},
                {"muscle_index", reading.muscle}});
    if (settings.against_row) {
        const Reading other = read_window(*others, rate, signal);
        std::vector<size_t> good = reading.good_channels();
        std::erase_if(good, [&](size_t channel) { return other.channels[channel].quality != Quality::good; });
        const auto apart =
            distances(Covariance::of(*others).among(good), Covariance::of(*windows).among(good));
        all.update({{"covariance_channels", good},
                    {"riemann", apart ? Json(apart->riemann) : Json()},
                    {"mahalanobis", apart ? Json(apart->mahalanobis) : Json()}});
    }
    Chart& chart = charts.emplace_back(
        Chart{"power density of each good channel, uV^2/Hz", "Hz", 0, rate / window_size, true});
    for (const size_t channel : reading.good_channels()) {
        const Spectrum spectrum((*windows)[channel], rate);
        chart.lines.emplace_back(spectrum.density.begin(), spectrum.density.end());
    }
    return {};
}

Result<> add_course(const Samples& samples, Processor processor, Json& all, std::vector<Chart>& charts) {
    std::vector<double> blink_s;
    std::vector<size_t> blink_rows;
    std::vector<double> lines[4];
    std::vector<std::array<size_t, quality_names.size()>> qualities(samples.format.channels);
    std::array<size_t, artefact_names.size()> artefacts{};
    double first_s = 0;
    double clean_sum = 0;
    size_t alerts = 0;
    int mains_hz = 0;
    for (size_t row = 0; row < samples.rows(); ++row) {
        const auto [blink, reading] = processor.add(samples.row(row));
        const double now_s = static_cast<double>(row) / samples.format.rate;
        if (blink) {
            blink_rows.push_back(row);
            blink_s.push_back(now_s);
        }
        if (reading == nullptr) {
            continue;
        }
        first_s = lines[0].empty() ? now_s : first_s;
        lines[0].push_back(reading->concentration);
        lines[1].push_back(reading->artefact == Artefact::none ? reading->window_concentration
                                                               : std::nan(""));
        lines[2].push_back(reading->muscle);
        lines[3].push_back(reading->distances ? reading->distances->stability : std::nan(""));
        ++artefacts[static_cast<size_t>(reading->artefact)];
        clean_sum += reading->artefact == Artefact::none ? reading->window_concentration : 0;
        alerts += reading->muscle_alert ? 1 : 0;
        mains_hz = reading->mains_hz != 0 ? reading->mains_hz : mains_hz;
        for (size_t channel = 0; channel < qualities.size(); ++channel) {
            ++qualities[channel][static_cast<size_t>(reading->channels[channel].quality)];
        }
    }
    if (lines[0].empty()) {
        return fail("{} rows at {} Hz are too few for one reading", samples.rows(), samples.format.rate);
    }
    const auto share = [&](size_t count) {
        return static_cast<double>(count) / static_cast<double>(lines[0].size());
    };
    all["mains_hz"] = mains_hz;
    for (const auto& counts : qualities) {
        all["quality"].push_back(
            quality_names[static_cast<size_t>(std::ranges::max_element(counts) - counts.begin())]);
    }
    for (const auto& counts : qualities) {
        all["good_share"].push_back(share(counts[0]));
    }
    all.update({{"clean_share", share(artefacts[0])},
                {"mean_concentration", clean_sum / static_cast<double>(artefacts[0])},
                {"muscle_alert_seconds", static_cast<double>(alerts) / Processor::readings_per_second},
                {"blink_rows", blink_rows}});
    constexpr double step_s = 1 / Processor::readings_per_second;
    charts = {{"concentration: smoothed, and of each clean window; blinks are marked",
               "s",
               first_s,
               step_s,
               false,
               {lines[0], lines[1]},
               blink_s},
              {"muscle index, uV^2", "s", first_s, step_s, true, {lines[2]}},
              {"stability", "s", first_s, step_s, false, {lines[3]}}};
    return {};
}

} // namespace

Result<std::string> analyze(const FeedSettings& feed, const AnalyzeSettings& settings, const Warn& warn) {
    Result<Recording> recording = read_recording(feed.source.file, feed.source.recording, warn);
    if (!recording) {
        return std::unexpected(recording.error());
    }
    Samples& samples = recording->samples;
    std::ranges::transform(samples.values, samples.values.begin(),
                           [&](double value) { return value * feed.source.scale; });
    warn_of_absent_forehead(feed.signal, samples.format, warn);
    const auto calibration = calibration_for(feed, samples.format);
    if (!calibration || samples.rows() < window_size) {
        return calibration ? fail("'{}' has {} rows, and a window takes {}", feed.source.file, samples.rows(),
                                  window_size)
                           : std::unexpected(calibration.error());
    }
    Json all{{"format", recording->kind},
             {"channels", samples.format.channels},
             {"rate", samples.format.rate},
             {"rows", samples.rows()},
             {"lost_samples", samples.lost}};
    std::vector<Chart> charts;
    Result<> done;
    if (settings.start_row) {
        done = add_window(samples, feed.signal, settings, all, charts);
    } else {
        done = add_course(samples, {samples.format, feed.signal, *calibration}, all, charts);
    }
    if (done && std::ranges::count(all["quality"], "flat") == std::ssize(all["quality"])) {
        warn("every channel is flat (if the file is in volts, give --scale 1e6)");
    }
    done = done && !settings.plot.empty() ? replace_file(settings.plot, plot(charts)) : done;
    if (!done) {
        return std::unexpected(done.error());
    }
    std::string text;
    for (const auto& item : all.items()) {
        text += fmt::format("{:<22}{}\n", item.key(), to_text(item.value()));
    }
    return settings.json ? all.dump() + '\n' : text;
}

std::string describe(const Reading& reading, uint64_t blinks, uint64_t lost_samples, bool json) {
    const char* artefact = artefact_names[static_cast<size_t>(reading.artefact)];
    const Distances apart = reading.distances.value_or(Distances{std::nan(""), std::nan(""), std::nan("")});
    if (!json) {
        return fmt::format("concentration {:.2f} ({:+.2f})  muscle {:5.0f}{}  stability {:.2f}  blinks {}  "
                           "lost {}  artefact {:<9}  {}",
                           reading.concentration, reading.normalised, reading.muscle,
                           reading.muscle_alert ? '!' : ' ', std::fmax(apart.stability, 0), blinks,
                           lost_samples, artefact, to_text(each_channel(reading, quality_name)));
    }
    return Json{{"concentration", reading.concentration},
                {"normalised", reading.normalised},
                {"muscle_index", reading.muscle},
                {"muscle_alert", reading.muscle_alert},
                {"riemann", apart.riemann},
                {"mahalanobis", apart.mahalanobis},
                {"stability", apart.stability},
                {"artefact", artefact},
                {"blinks", blinks},
                {"lost_samples", lost_samples},
                {"mains_hz", reading.mains_hz},
                {"quality", each_channel(reading, quality_name)},
                {"rms", each_channel(reading, &ChannelReading::rms)}}
        .dump();
}

} // namespace lpl::bci
