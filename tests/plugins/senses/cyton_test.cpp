#include "bci/sources/cyton.hpp"
#include "bci/sources/source.hpp"
#include "cyton/simulated_cyton.hpp"
#include "support/scratch_folder.hpp"

#include <catch2/catch.hpp>

using namespace lpl::bci;
using Catch::Contains;

TEST_CASE("a Cyton's values are signed and scaled") {
    std::array<uint8_t, 66> bytes{0xa0, 255, 0x7f, 0xff, 0xff, 0x80, 0, 0, 0xff, 0xff, 0xff, 0, 1, 0};
    bytes[32] = 0xc0;
    bytes[33] = 0xa0;
    bytes[65] = 0xc6;
    Samples samples{CytonDecoder::format};
    CytonDecoder().add(bytes, samples);
    REQUIRE(samples.rows() == 1);
    CHECK(samples.values[0] == Approx(187'500).margin(0.001).epsilon(0));
    CHECK(samples.values[1] == Approx(-187'500.022).margin(0.001).epsilon(0));
    CHECK(samples.values[2] == Approx(-0.0223517));
    CHECK(samples.values[3] == Approx(256 * 0.0223517));
    CHECK(samples.lost == 0);
}

TEST_CASE("the decoder finds its way back after noise, makes up no sample, and counts those that are lost") {
    std::mt19937 random(GENERATE(1U, 2U, 3U, 4U));
    constexpr size_t count = 3000;
    // The second channel's bytes are the packet's own marks.
    const double marks = static_cast<int32_t>(0xffc0a0c0) * CytonDecoder::microvolts_per_count;
    std::vector<uint8_t> bytes;
    size_t faults = 0;
    for (size_t index = 0; index < count; ++index) {
        const auto packet = lpl::bench::cyton_packet(
            static_cast<uint8_t>(index),
            std::array<double, 8>{static_cast<double>(index), marks, 0, 0, 0, 0, 0, -7});
        const size_t fault = index > 5 && index < count - 5 ? random() % 90 : 99;
        faults += fault < 3 ? 1 : 0;
        bytes.insert(bytes.end(), packet.begin(),
                     packet.end() - (fault == 0   ? 33
                                     : fault == 1 ? 1 + random() % 32
                                                  : 0));
        std::generate_n(std::back_inserter(bytes), fault == 2 ? random() % 100 : 0,
                        [&] { return static_cast<uint8_t>(random()); });
    }
    Samples samples{CytonDecoder::format};
    CytonDecoder decoder;
    for (std::span<const uint8_t> rest = bytes; !rest.empty();) {
        const size_t taken = std::min<size_t>(rest.size(), random() % 200);
        decoder.add(rest.first(taken), samples);
        rest = rest.subspan(taken);
    }
    CHECK(samples.rows() + samples.lost == count - 1);
    CHECK(samples.lost <= 2 * faults);
    size_t wrong = 0;
    for (size_t row = 1; row < samples.rows(); ++row) {
        const std::span now = samples.row(row);
        wrong += now[0] < samples.row(row - 1)[0] + 0.9 || std::abs(now[1] - marks) > 0.02 ||
                         std::abs(now[7] + 7) > 0.02
                     ? 1
                     : 0;
    }
    CHECK(wrong == 0);
}

TEST_CASE("what is no Cyton is named, and is not written to") {
    const lpl::test::ScratchFolder folder;
    CHECK_THAT(open_cyton(folder.path("ttyUSB0")).error(), Contains("plug in the Cyton's dongle"));
    CHECK_THAT(open_cyton(folder.write("notes", "")).error(), Contains("not a serial port"));
    CHECK(std::filesystem::is_empty(folder.path("notes")));
}
