#include "bci/signal/processor.hpp"
#include "bci/sources/synthetic.hpp"
#include "support/scratch_folder.hpp"

#include <catch2/catch.hpp>

#include <complex>

using namespace lpl::bci;
using Catch::Contains;

namespace {

constexpr double turn = 2 * std::numbers::pi;
constexpr Format cyton{8, 250};

Window tone(double amplitude, double hz, double offset = 0) {
    Window window;
    for (size_t index = 0; index < window_size; ++index) {
        window[index] =
            offset + amplitude * std::sin(turn * hz * static_cast<double>(index) / cyton.rate + 1);
    }
    return window;
}

Window noise(std::mt19937& random) {
    Window window;
    std::ranges::generate(window, [&] { return std::normal_distribution()(random); });
    return window;
}

/// A person in a headset.
struct Wearer {
    explicit Wearer(double rate = 250, const SignalSettings& settings = {},
                    std::optional<Calibration> calibration = {})
        : signal{.rate = rate}, processor({8, rate}, settings, std::move(calibration)) {}

    const Reading& run(double seconds) {
        for (const double end_s = signal.now_s() + seconds; signal.now_s() < end_s;) {
            auto sample = signal.next();
            spoil(sample);
            const Processor::News news = processor.add(sample);
            if (news.blink) {
                blink_delays_s.push_back(signal.now_s() - signal.blink_at_s);
            }
            if (news.reading != nullptr) {
                readings.push_back(*news.reading);
            }
        }
        return readings.back();
    }
    void blink() { signal.blink_at_s = signal.now_s(); }
    [[nodiscard]] double highest() const {
        return std::ranges::max(readings, {}, &Reading::concentration).concentration;
    }

    Synthetic signal;
    Processor processor;
    std::function<void(std::span<double>)> spoil = [](std::span<double>) {};
    std::vector<Reading> readings;
    std::vector<double> blink_delays_s;
};

} // namespace

TEST_CASE("the spectrum is the periodogram of its definition") {
    std::mt19937 random(1);
    const Window window = noise(random);
    const Spectrum spectrum(window, cyton.rate);
    const double mean = std::accumulate(window.begin(), window.end(), 0.0) / window_size;
    for (size_t bin = 0; bin <= 128; ++bin) {
        std::complex<double> sum;
        double energy = 0;
        for (size_t index = 0; index < window_size; ++index) {
            const double angle = turn * static_cast<double>(index) / window_size;
            const double weight = std::pow(std::sin(angle / 2), 2);
            sum += (window[index] - mean) * weight * std::polar(1.0, -angle * static_cast<double>(bin));
            energy += weight * weight;
        }
        CHECK(spectrum.density[bin] ==
              Approx((bin % 128 == 0 ? 1 : 2) * std::norm(sum) / (cyton.rate * energy)).epsilon(1e-9));
    }
}

TEST_CASE("a tone's power is half its squared amplitude, in its own band, whatever the offset and the hum") {
    const int mains_hz = GENERATE(50, 60);
    Window window = tone(1000, mains_hz, 60'000);
    for (const Window& part : {tone(20, 10.5), tone(10, 21), tone(30, mains_hz == 50 ? 64 : 46)}) {
        std::ranges::transform(window, part, window.begin(), std::plus{});
    }
    const Reading reading = read_window({&window, 1}, cyton.rate, {});
    CHECK(reading.mains_hz == mains_hz);
    CHECK(reading.channels[0].alpha == Approx(200).epsilon(0.01));
    CHECK(reading.channels[0].beta == Approx(50).epsilon(0.01));
    CHECK(reading.window_concentration == Approx(0.2).epsilon(0.01));
    CHECK(reading.muscle == Approx(450).epsilon(0.05));
    CHECK(read_window({&window, 1}, cyton.rate, {.mains_hz = 0}).muscle == Approx(5e5).epsilon(0.01));
}

TEST_CASE("the distances match their formulas, and do not change when the channels are mixed") {
    const Distances plain = distances({2, {1, 0, 0, 4}}, {2, {3, 0, 0, 2}}).value();
    CHECK(plain.riemann == Approx(std::hypot(std::log(3), std::log(0.5))));
    CHECK(plain.mahalanobis == Approx(std::sqrt((3 + 0.5) / 2)));
    CHECK(plain.stability < 0.7);

    std::mt19937 random(2);
    std::vector<Window> a{noise(random), noise(random), noise(random)};
    std::vector<Window> b{noise(random), tone(3, 9), noise(random)};
    const double before = distances(Covariance::of(a), Covariance::of(b)).value().riemann;
    CHECK(distances(Covariance::of(b), Covariance::of(a)).value().riemann == Approx(before));
    CHECK(distances(Covariance::of(a), Covariance::of(a)).value().stability == Approx(1));
    for (std::vector<Window>* windows : {&a, &b}) {
        std::ranges::transform((*windows)[0], (*windows)[1], (*windows)[0].begin(),
                               [](double x, double y) { return 7 * x - 2 * y + 1000; });
    }
    CHECK(distances(Covariance::of(a), Covariance::of(b)).value().riemann == Approx(before));

    b[2] = b[0];
    CHECK_FALSE(distances(Covariance::of(a), Covariance::of(b)));
    CHECK(distances(Covariance::of(a), Covariance::of(b).regularised()));
}

TEST_CASE("concentration follows beta's share smoothly at any rate, and the RMS leaves out offset and hum") {
    Wearer wearer(GENERATE(125.0, 250.0, 512.0, 2000.0));
    wearer.signal.beta = 5;
    const Reading& calm = wearer.run(8);
    CHECK(calm.concentration == Approx(0.2).margin(0.02));
    CHECK(calm.normalised == Approx(-0.6).margin(0.04));
    CHECK(calm.channels[3].rms == Approx(std::sqrt(50 + 12.5 + 4)).epsilon(0.1));
    CHECK(calm.distances.value().stability > 0.5);
    wearer.signal.beta = 20;
    CHECK(wearer.run(0.5).concentration < 0.5);
    CHECK(wearer.run(6).concentration == Approx(0.8).margin(0.02));
    CHECK(wearer.blink_delays_s.empty());
}

TEST_CASE("each blink is found once and early, and neither it nor a clench counts as concentration") {
    Wearer wearer(GENERATE(250.0, 1000.0));
    wearer.signal.blink_uv = GENERATE(120, -180, 500);
    wearer.signal.beta = 5;
    const double before = wearer.run(8).concentration;
    wearer.readings.clear();
    for (int blink = 0; blink < 6; ++blink) {
        wearer.blink();
        wearer.run(blink < 3 ? 2 : 0.35);
    }
    REQUIRE(wearer.blink_delays_s.size() == 6);
    CHECK(std::ranges::max(wearer.blink_delays_s) < (wearer.signal.blink_uv == 120 ? 0.11 : 0.1));
    CHECK(std::ranges::min(wearer.readings, {}, &Reading::concentration).concentration > before - 0.03);
    CHECK_FALSE(wearer.run(2).muscle_alert);

    wearer.signal.noise = 60 * std::sqrt(wearer.signal.rate / 250);
    CHECK(wearer.run(2).muscle_alert);
    CHECK(wearer.readings.back().artefact == Artefact::muscle);
    CHECK(wearer.readings.back().distances.value().stability < 0.2);
    wearer.signal.noise = 2;
    CHECK_FALSE(wearer.run(3).muscle_alert);
    CHECK(wearer.highest() < before + 0.03);
    CHECK(wearer.blink_delays_s.size() == 6);
}

TEST_CASE("bad channels are named and left out, and with none left the values are neutral") {
    Wearer wearer;
    wearer.signal.beta = 20;
    wearer.spoil = [&](std::span<double> sample) {
        sample[2] = -187'500.02;
        sample[3] = 0;
        sample[4] = std::nan("");
        sample[5] += 2000 * std::sin(turn * 7 * wearer.signal.now_s());
    };
    const Reading& reading = wearer.run(8);
    CHECK(reading.channels[2].quality == Quality::railed);
    CHECK(reading.channels[3].quality == Quality::flat);
    CHECK(reading.channels[5].quality == Quality::noisy);
    CHECK(reading.good_channels() == std::vector<size_t>{0, 1, 6, 7});
    CHECK(reading.concentration == Approx(0.8).margin(0.02));
    CHECK(reading.distances.value().stability > 0.5);

    wearer.spoil = [](std::span<double> sample) { std::ranges::fill(sample, 187'500); };
    CHECK(wearer.run(0.2).normalised == 0);
    CHECK(wearer.readings.back().artefact == Artefact::no_signal);
    wearer.spoil = [](std::span<double>) {};
    CHECK(wearer.run(8).concentration == Approx(0.8).margin(0.02));
    CHECK(wearer.blink_delays_s.empty());
}

TEST_CASE("a calibration makes its person's rest neutral, and is saved whole") {
    Wearer resting;
    resting.signal.beta = 5;
    resting.run(12);
    const lpl::test::ScratchFolder folder;
    const std::string path = calibration_path(folder.path("new/folder"), "Zoë").value();
    const Calibration made = Calibration::from(cyton, resting.readings).value();
    REQUIRE(made.save(path));
    CHECK(Calibration::load(path).value().covariance.values == made.covariance.values);

    Wearer playing(250, {}, Calibration::load(path).value());
    playing.signal.beta = 5;
    CHECK(playing.run(6).normalised == Approx(0).margin(0.2));
    CHECK(playing.readings.back().distances.value().stability > 0.5);
    playing.signal.beta = 7;
    CHECK(playing.run(6).normalised == 1);

    resting.readings.clear();
    resting.signal.noise = 60;
    resting.run(10);
    CHECK_THAT(Calibration::from(cyton, resting.readings).error(), Contains("relax the jaw"));
    CHECK_FALSE(calibration_path("here", "../key"));
}

TEST_CASE("a calibration of format 1 opens, and a newer or damaged one is refused") {
    const Calibration kept = Calibration::load(LPL_FIXTURES "/format-1/calibration.json").value();
    CHECK(kept.format == Format{4, 200});
    CHECK(kept.concentration_mean == 0.375);
    CHECK(kept.concentration_deviation == 0.0625);
    CHECK(kept.muscle == 21.5);
    CHECK(kept.channels == std::vector<size_t>{0, 3});
    CHECK(kept.covariance.values == std::vector<double>{90, 12, 12, 70});

    const lpl::test::ScratchFolder folder;
    CHECK_THAT(Calibration::load(folder.write("a", R"({"format": 2})")).error(), Contains("newer"));
    CHECK_THAT(Calibration::load(folder.path("absent")).error(), Contains("bci calibrate"));
    for (const char* text :
         {"", "[1]", R"({"format": 1})", R"({"format": 1, "channels": [-1], "covariance": "x"})"}) {
        CHECK_THAT(Calibration::load(folder.write("a", text)).error(), Contains("damaged"));
    }
}
