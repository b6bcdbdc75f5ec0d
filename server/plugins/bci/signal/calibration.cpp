#include "bci/signal/calibration.hpp"

#include "bci/signal/processor.hpp"
#include "kit/files.hpp"
#include "text/json_extent.hpp"

#include <nlohmann/json.hpp>

#include <filesystem>

namespace lpl::bci {
namespace {

using Json = nlohmann::json;

constexpr int format_version = 1;

/// NaN if it is not there.
double number(const Json& value) {
    return value.is_number() ? value.get<double>() : std::nan("");
}

std::vector<double> numbers(const Json& list) {
    std::vector<double> all(list.is_array() ? list.size() : 0);
    std::transform(list.begin(), list.begin() + std::ssize(all), all.begin(), number);
    return all;
}

} // namespace

Result<Calibration> Calibration::from(Format format, std::span<const Reading> readings) {
    Calibration made{format};
    const auto is_clean = [](const Reading& reading) { return reading.artefact == Artefact::none; };
    for (size_t channel = 0; channel < format.channels; ++channel) {
        const auto good = std::ranges::count_if(readings, [&](const Reading& reading) {
            return reading.channels[channel].quality == Quality::good;
        });
        if (5 * good > 4 * std::ssize(readings)) {
            made.channels.push_back(channel);
        }
    }
    if (made.channels.empty()) {
        return fail("no channel had a good signal (check the electrodes with `lplserverd bci monitor`)");
    }
    made.covariance = {made.channels.size(),
                       std::vector<double>(made.channels.size() * made.channels.size())};
    double count = 0;
    double squares = 0;
    for (const Reading& reading : readings) {
        if (is_clean(reading) && std::ranges::all_of(made.channels, [&](size_t channel) {
                return reading.channels[channel].quality == Quality::good;
            })) {
            const auto average = [&](double& mean, double value) { mean += (value - mean) / count; };
            ++count;
            average(made.concentration_mean, reading.window_concentration);
            average(squares, reading.window_concentration * reading.window_concentration);
            average(made.muscle, reading.muscle);
            const Covariance part = reading.covariance.among(made.channels);
            for (size_t index = 0; index < part.values.size(); ++index) {
                average(made.covariance.values[index], part.values[index]);
            }
        }
    }
    if (const double share = count / static_cast<double>(readings.size()); share < 0.25) {
        return fail("only {:.0f}% of the time was free of blinks and clenching (relax the jaw, blink less, "
                    "and try again)",
                    100 * share);
    }
    made.concentration_deviation =
        std::sqrt(std::max(squares - made.concentration_mean * made.concentration_mean, 0.0));
    return made;
}

Result<Calibration> Calibration::load(const std::string& path) {
    const Result<std::string> text = read_file(path, size_t{1} << 20);
    if (!text) {
        return fail("{} (make it with `lplserverd bci calibrate`)", text.error());
    }
    Json all =
        measure_json(*text).depth <= JsonExtent::safe_depth ? Json::parse(*text, nullptr, false) : Json();
    all = all.is_object() ? all : Json::object();
    if (number(all["format"]) > format_version) {
        return fail("'{}' is from a newer version (upgrade, or calibrate again)", path);
    }
    const double channel_count = number(all["channel_count"]);
    Calibration read{
        {channel_count >= 1 && channel_count <= Format::max_channels ? static_cast<size_t>(channel_count) : 0,
         number(all["rate"])},
        number(all["concentration_mean"]),
        number(all["concentration_deviation"]),
        number(all["muscle"])};
    bool is_sound = number(all["format"]) == format_version && read.format.check() &&
                    read.concentration_mean >= 0 && read.concentration_mean <= 1 &&
                    read.concentration_deviation >= 0 && read.muscle >= 0;
    for (const double channel : numbers(all["channels"])) {
        is_sound = is_sound && channel >= 0 && channel < channel_count && std::floor(channel) == channel;
        read.channels.push_back(is_sound ? static_cast<size_t>(channel) : 0);
    }
    read.covariance = {read.channels.size(), numbers(all["covariance"])};
    if (!is_sound || read.channels.size() > read.format.channels ||
        read.covariance.values.size() != read.channels.size() * read.channels.size() ||
        !distances(read.covariance.regularised(), read.covariance.regularised())) {
        return fail("'{}' is damaged, or is no calibration (make it again with `lplserverd bci calibrate`)",
                    path);
    }
    return read;
}

Result<> Calibration::save(const std::string& path) const {
    namespace fs = std::filesystem;
    if (std::error_code error; fs::create_directories(fs::path(path).parent_path(), error)) {
        fs::permissions(fs::path(path).parent_path(), fs::perms::owner_all, error);
    }
    const Json all{{"format", format_version},
                   {"channel_count", format.channels},
                   {"rate", format.rate},
                   {"concentration_mean", concentration_mean},
                   {"concentration_deviation", concentration_deviation},
                   {"muscle", muscle},
                   {"channels", channels},
                   {"covariance", covariance.values}};
    return replace_file(path, all.dump(1) + '\n');
}

Result<std::string> calibration_path(const std::string& folder, const std::string& person) {
    if (person.empty() || person.size() > 64 || person.starts_with('.') ||
        std::ranges::any_of(person, [](unsigned char c) { return c == '/' || c < ' '; })) {
        return fail("a person's name has 1 to 64 bytes, no '/', and no '.' first");
    }
    const char* configuration = std::getenv("XDG_CONFIG_HOME");
    const char* home = std::getenv("HOME");
    if (!folder.empty()) {
        return fmt::format("{}/{}.json", folder, person);
    }
    if (configuration != nullptr && *configuration != '\0') {
        return fmt::format("{}/lplserverd/bci/{}.json", configuration, person);
    }
    return home != nullptr
               ? Result<std::string>(fmt::format("{}/.config/lplserverd/bci/{}.json", home, person))
               : fail("there is no home folder for calibrations (give --calibration-dir, or set "
                      "calibration_dir)");
}

} // namespace lpl::bci
