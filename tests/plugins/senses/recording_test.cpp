#include "bci/sources/recording.hpp"

#include <catch2/catch.hpp>
#include <fmt/format.h>

using namespace lpl::bci;
using Catch::Contains;

namespace {

constexpr size_t rows = 40;

double value_at(size_t row, size_t channel) {
    return (channel % 2 == 0 ? 1 : -1) *
           (1234.25 * static_cast<double>(channel + 1) + static_cast<double>(row * 7 % 5) / 2);
}

/// Each row is the format filled with its number, its eight values, and its time in seconds.
std::string table(std::string text, std::string_view row_format, const char* separator = ", ") {
    for (size_t row = 0; row < rows; ++row) {
        std::vector<double> values;
        while (values.size() < 8) {
            values.push_back(value_at(row, values.size()));
        }
        text +=
            fmt::format(fmt::runtime(row_format), row, fmt::format("{:.2f}", fmt::join(values, separator)),
                        static_cast<double>(row) / 250);
    }
    return text;
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
    for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
        text.replace(at, from.size(), to);
    }
    return text;
}

std::string as_utf16(std::string_view text) {
    std::string wide = "\xff\xfe";
    for (const char letter : text) {
        wide += {letter, '\0'};
    }
    return wide;
}

struct Read {
    explicit Read(const std::string& text, const RecordingSettings& settings = {})
        : result(parse_recording(text, settings, [&](const std::string& warning) { warnings += warning; })) {}

    void check(std::string_view kind, size_t count = rows) const {
        INFO((result ? "" : result.error()));
        REQUIRE(result);
        CHECK(result->kind == kind);
        REQUIRE(result->samples.format == Format{8, 250});
        std::vector<double> wanted;
        while (wanted.size() < 8 * count) {
            wanted.push_back(value_at(wanted.size() / 8, wanted.size() % 8));
        }
        CHECK(result->samples.values == wanted);
        CHECK(result->samples.lost == 0);
    }

    std::string warnings;
    Result<Recording> result;
};

const std::string gui_v4 = table(
    "%OpenBCI Raw EEG Data\n%Number of channels = 8\n%Sample Rate = 250.0 Hz\n%First Column = SampleIndex\n",
    "{0}, {1}, 0.040, 0.420, 0.238, 12:00:53.329, 1557936053329\n");

} // namespace

TEST_CASE("each recorder's layout gives the same samples, also as a spreadsheet saves it again") {
    const std::string zeros = replaced("0000000000000", "0", ", 0.0");
    const auto [kind, text] = GENERATE_COPY(Catch::Generators::table<std::string, std::string>(
        {{"OpenBCI GUI",
          table("%OpenBCI Raw EEG Data\n%\n%Sample Rate = 250.0 Hz\n", "{0}, {1}, 0.00, 0.00, 0.00\n")},
         {"OpenBCI GUI", gui_v4},
         {"OpenBCI GUI", table("%OpenBCI Raw EEG Data\n%Number of channels = 8\n%Sample Rate = 250 Hz\n0, 0, "
                               "0, 0, 0, 0, 0, 0, 0, 0, 0" +
                                   zeros + "\n",
                               "{0}.0, {1}" + zeros + ", 1.557936053329E12, 2019-05-15 12:00:53.329\n")},
         {"OpenBCI GUI", table("%OpenBCI Raw EXG Data\n%Number of channels = 8\n%Sample Rate = 250 "
                               "Hz\n%Board = OpenBCI_GUI$BoardCytonSerial\n"
                               "Sample Index, EXG Channel 0, EXG Channel 1, Other, Timestamp, Marker "
                               "Channel, Timestamp (Formatted)\n",
                               "{0}.0, {1}" + zeros + ", {2}, 0.0, 2019-05-15 12:00:53.329\n")},
         {"BrainFlow",
          table("", "{0}.000000, {1}, 0, 0, 0, 192.000000, 0, 0, 0, 0, 0, 0, 0, 0, 0, {2}, 0\n")},
         {"OpenViBE",
          table("Time:250Hz, Epoch, Fp1, Fp2, C3, C4, T5, T6, O1, O2, Event Id, Event Date, Event Duration\n",
                "{2}, 0, {1}, , , \n")},
         {"CSV", table("time, Fp1, Fp2, C3, C4, T5, T6, O1, O2, marker\n", "{2}, {1}, 0\n")}}));
    const std::string german = replaced(replaced(text, ", ", ";"), ".", ",");
    for (const std::string& saved : {text, replaced(text, ", ", "\t"), replaced(text, "\n", "\r\n"),
                                     "\xef\xbb\xbf" + replaced(text, "\n", ",,,\n") + ",,,,\n\n", german,
                                     as_utf16(replaced(german, ";", "\t")),
                                     '"' + replaced(replaced(german, ";", "\",\""), "\n", "\"\n\"") + '"'}) {
        CAPTURE(saved.substr(0, 500));
        const Read read(saved);
        read.check(kind);
        CHECK(read.warnings.empty());
    }
}

TEST_CASE("a last row that is cut off anywhere is skipped with a warning") {
    const size_t last_row = gui_v4.rfind('\n', gui_v4.size() - 2) + 1;
    for (size_t end = last_row + 1; end < gui_v4.size(); ++end) {
        const Read read(gui_v4.substr(0, end));
        read.check("OpenBCI GUI", rows - 1);
        CHECK_THAT(read.warnings, Contains("line 44, the last") && Contains("cut off"));
    }
    Read(gui_v4.substr(0, last_row + 9) + "\n").check("OpenBCI GUI", rows - 1);
}

TEST_CASE("a spreadsheet's error loses no row and no channel in silence") {
    const std::string named = table("time, a, b, c, d, e, f, g, h\n", "{2}, {1}\n");
    Read(replaced(named, "\n0, ", "\n#N/A, ")).check("CSV");
    CHECK_THAT(Read(replaced(named, "\n0, 1234.25", "\n0, #N/A")).result.error(),
               Contains("line 2 has '#N/A'"));
    CHECK_THAT(Read(replaced(named, ", -98", ", (98")).warnings, Contains("column 8, 'h', has no numbers"));
}

TEST_CASE("a code page in the names, backslashes, quoted separators and aligned columns are read") {
    Read(table("time, \xb5V 1, b, c, d, e, f, g, caf\xe9\n", "{2}, {1}\n")).check("CSV");
    Read(table("time, a\\, \"b,c\", c, d, e, f, g, h, label\n", "{2}, {1}, \"x;y\"\n")).check("CSV");
    Read(replaced(table("time, a, b, c, d, e, f, g, h\n", "{2}, {1}\n"), ", ", "   ")).check("CSV");
}

TEST_CASE("gaps in the counter are counted") {
    CHECK(Read(replaced(gui_v4, "\n39, ", "\n43, ")).result.value().samples.lost == 4);
}

TEST_CASE("a file that leaves something open names the cause and the flag") {
    const std::string bare = table("", "{1}\n");
    CHECK_THAT(Read(bare).result.error(), Contains("sample rate") && Contains("--rate"));
    Read(bare, {.rate = 250}).check("CSV");
    Read("# Sample rate: 250\n0,1,2,3,4,5,6,7\n" + bare).check("CSV");
    const std::string names = "time, a, b, c, d, e, f, g, h\n";
    CHECK_THAT(Read(replaced(table(names, "{2}, {1}\n"), "\n0.1", "\n0.2")).result.error(),
               Contains("evenly spaced") && Contains("--rate"));
    CHECK_THAT(Read(table(names, "{0}, {1}\n")).warnings, Contains("1000 Hz") && Contains("--rate"));

    const std::string counted = table("", "{0}, {1}\n");
    CHECK_THAT(Read(counted, {.rate = 250}).result.error(), Contains("--columns"));
    Read(counted, {.rate = 250, .columns = {1, 2, 3, 4, 5, 6, 7, 8}}).check("CSV");
    CHECK_THAT(Read(counted, {.rate = 250, .columns = {9}}).result.error(), Contains("line 1 has 9 columns"));

    const std::string doubtful = "a;b\n1,234;5\n6;7\n";
    CHECK_THAT(Read(doubtful, {.rate = 250}).result.error(),
               Contains("line 2 has '1,234'") && Contains("--decimal"));
    CHECK(Read(doubtful, {.rate = 250, .decimal = ','}).result.value().samples.values[0] == 1.234);
    CHECK(Read(doubtful, {.rate = 250, .decimal = '.'}).result.value().samples.values[0] == 1234);

    CHECK_THAT(Read(replaced(gui_v4, "\n20, 1234.25", "\n20, #VALUE!")).result.error(),
               Contains("line 25 has '#VALUE!' in column 1"));
    CHECK_THAT(Read("").result.error(), Contains("no rows"));
    CHECK_THAT(Read(std::string("PK\3\4\0\0", 6)).result.error(), Contains("save a spreadsheet as CSV"));
    CHECK_THAT(Read(bare, {.rate = 10}).result.error(), Contains("10 samples a second"));
}
