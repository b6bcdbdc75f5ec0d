// Real recordings, from the folder that LPL_EEG_SAMPLES names, beside what SciPy and pyRiemann make of one.
#include "bci/signal/processor.hpp"
#include "bci/sources/recording.hpp"
#include "e2e/harness/process.hpp"

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

using namespace lpl::bci;
using namespace lpl::test;
using Json = nlohmann::json;

namespace {

std::string sample(const std::string& name) {
    const char* folder = std::getenv("LPL_EEG_SAMPLES");
    return std::string(folder != nullptr ? folder : "") + "/" + name;
}

Json analyze(const std::string& name, Arguments flags = {}) {
    flags.insert(flags.begin(), {"bci", "analyze", sample(name), "--json"});
    const Finished finished = run(lplserverd(flags));
    INFO(finished.err);
    REQUIRE(finished.status == 0);
    return Json::parse(finished.out);
}

Samples load(const std::string& name) {
    return read_recording(sample(name), {}, [](const std::string& warning) { FAIL(warning); })
        .value()
        .samples;
}

void check_close(const std::vector<double>& ours, const std::vector<double>& theirs) {
    REQUIRE(ours.size() == theirs.size());
    for (size_t index = 0; index < ours.size(); ++index) {
        CHECK(ours[index] == Approx(theirs[index]).epsilon(1e-6));
    }
}

const std::string main_sample = "gui_v4_blinks_jaw_alpha.txt";

Json reference() {
    return Json::parse(std::ifstream(sample("gui_v4_blinks_jaw_alpha.reference.json")));
}

} // namespace

TEST_CASE("every recording in the folder loads, and one recording is the same in three layouts") {
    size_t count = 0;
    for (const auto& entry : std::filesystem::directory_iterator(sample(""))) {
        if (entry.path().extension() == ".txt" || entry.path().extension() == ".csv") {
            CHECK(analyze(entry.path().filename()).at("rows") >= window_size);
            ++count;
        }
    }
    CHECK(count >= 4);

    const Samples whole = load(main_sample);
    CHECK(whole.rows() == reference().at("data_rows"));
    for (const auto& [name, rows] :
         {std::pair{"gui_v5_first4s.txt", 1000U}, {"brainflow_cyton_replayed.csv", 4500U}}) {
        const Samples part = load(name);
        REQUIRE(part.format == whole.format);
        REQUIRE(part.rows() == rows);
        CHECK(std::equal(part.values.begin(), part.values.end(), whole.values.begin(),
                         [](double a, double b) { return std::abs(a - b) < 0.02; }));
    }
}

TEST_CASE("band powers and Riemannian distances are SciPy's and pyRiemann's") {
    const Json all = reference();
    const Samples samples = load(main_sample);
    const auto row_of = [&](const std::string& name) {
        return all.at("windows").at(name).at("start_row").dump();
    };
    for (const auto& item : all.at("windows").items()) {
        CAPTURE(item.key());
        const Json& theirs = item.value();
        const Json raw = analyze(main_sample, {"--start-row", row_of(item.key()), "--notch", "off"});
        for (const char* key : {"alpha", "beta", "band_40_70", "concentration"}) {
            check_close(raw.at(key), theirs.at(key));
        }
        const Json notched = analyze(main_sample, {"--start-row", row_of(item.key())});
        CHECK(notched.at("mains_hz") == 60);
        check_close(notched.at("band_40_70"), theirs.at("band_40_70_without_mains"));
        const Spectrum spectrum(samples.windows(theirs.at("start_row")).front(), 250);
        check_close({spectrum.density.begin(), spectrum.density.end()}, theirs.at("psd_channel_0"));
    }
    for (const Json& pair : all.at("riemann")) {
        check_close({analyze(main_sample,
                             {"--start-row", row_of(pair.at("a")), "--against-row", row_of(pair.at("b"))})
                         .at("riemann")
                         .get<double>()},
                    {pair.at("distance").get<double>()});
    }
    const auto muscle = [&](const char* name) {
        return analyze(main_sample, {"--start-row", row_of(name)}).at("muscle_index").get<double>();
    };
    CHECK(std::min(muscle("jaw_a"), muscle("jaw_b")) >= 5 * muscle("blinks"));
}

TEST_CASE("real blinks are found and real clenches are not taken for them, nor for concentration") {
    // Model-labelled from the signal, at their peaks.
    const std::vector<size_t> peaks{1073, 1240, 1293, 1345, 1397, 1447, 1503, 1557,
                                    3471, 3858, 3913, 3960, 4013, 4063, 4117};
    const Samples samples = load(main_sample);
    Processor processor(samples.format, {});
    std::vector<size_t> found;
    std::vector<size_t> others;
    double before_clench = 0;
    double in_clench = 0;
    double unguarded = 0;
    bool alerted = false;
    for (size_t row = 0; row < samples.rows(); ++row) {
        const auto [blink, reading] = processor.add(samples.row(row));
        if (blink) {
            (std::ranges::any_of(peaks, [&](size_t peak) { return row <= peak && row + 25 > peak; }) ? found
                                                                                                     : others)
                .push_back(row);
        }
        if (reading != nullptr && row < 2150) {
            before_clench = reading->concentration;
        } else if (reading != nullptr && row < 3700) {
            in_clench = std::max(in_clench, reading->concentration);
            unguarded = std::max(unguarded, reading->window_concentration);
            alerted |= reading->muscle_alert;
        } else if (reading != nullptr) {
            CHECK_FALSE(reading->muscle_alert);
        }
    }
    CAPTURE(found, others);
    CHECK(found.size() >= 14);
    // At row 4431 the eyes move, which begins as a blink does.
    CHECK(others.size() <= 1);
    CHECK(alerted);
    CHECK(in_clench <= before_clench + 0.01);
    CHECK(unguarded > before_clench + 0.2);
}

TEST_CASE("a recording with railed and dead channels is read from the two that live") {
    const Json found = analyze("gui_2016_focus_railed.txt");
    CHECK(found.at("quality") == Json{"good", "good", "flat", "flat", "flat", "flat", "flat", "flat"});
    CHECK(found.at("lost_samples") > 0);
    CHECK(found.at("mean_concentration").is_number());
    const Json window = analyze("gui_2016_focus_railed.txt", {"--start-row", "500", "--against-row", "9000"});
    CHECK(window.at("quality")[2] == "railed");
    CHECK(window.at("covariance_channels") == Json{0, 1});
    CHECK(window.at("riemann").is_number());
}
