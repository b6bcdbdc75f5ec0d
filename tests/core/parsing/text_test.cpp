#include "core/parsing/spelling.hpp"
#include "core/parsing/text_file.hpp"
#include "core/parsing/toml.hpp"
#include "support/scratch_folder.hpp"
#include "text/json_extent.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace std::string_literals;
using Catch::Contains;

namespace {

std::string times(size_t count, std::string_view text) {
    std::string out;
    while (count-- > 0) {
        out += text;
    }
    return out;
}

std::string toml_refusal(const std::string& text, const TomlLimits& limits = {}) {
    const Result<TomlValue> root = parse_toml(text, "f", limits);
    return root ? "" : root.error().message;
}

} // namespace

TEST_CASE("text reads the same however an editor saved it") {
    const std::string bytes =
        GENERATE("a\né\n"s, "a\r\né\r\n"s, "a\ré\r"s, "\xef\xbb\xbf"s + "a\r\né\n",
                 "\xff\xfe"s + "a\0\r\0\n\0\xe9\0\n\0"s, "\xfe\xff\0a\0\n\0\xe9\0\n"s, "a\0\n\0\xe9\0\n\0"s);
    CHECK(decode_text(bytes, "f").value() == "a\né\n");
}

TEST_CASE("text in another encoding is refused, with the line") {
    CHECK(decode_text("a\r\n# caf\xe9\n", "f").error().message ==
          "f:2: this line is not valid UTF-8 (save the file as UTF-8)");
    CHECK(decode_text("a\n\xc3", "f").error().message.starts_with("f:2: "));
}

TEST_CASE("binary data is not taken for text") {
    const std::string bytes = GENERATE("PK\3\4\0\0"s, "\0"s, "\xff\xfex\0\0\0y\0"s, "\xff\xfex\0\0\xdcy\0"s);
    CHECK(decode_text(bytes, "f").error().message == "f: this is not UTF-8 or UTF-16 text");
}

TEST_CASE("the shortest files, repeated marks and surrogate pairs are read") {
    for (const std::string& empty : {""s, "\xff\xfe"s, "\xfe\xff"s, "\xef\xbb\xbf"s}) {
        CHECK(decode_text(empty, "f").value().empty());
    }
    for (const std::string& letter : {"x"s, "x\0"s, "\xff\xfex\0"s, "\xff\xfe\xff\xfex\0"s,
                                      "\xef\xbb\xbf\xef\xbb\xbfx"s, "\xff\xfe\0\0x\0\0\0"s}) {
        CHECK(decode_text(letter, "f").value() == "x");
    }
    CHECK(decode_text("#\0\x2d\x4e"s, "f").value() == "#\xe4\xb8\xad");
    CHECK(decode_text("\0x\0y\xd8\x3d\xde\0"s, "f").value() == "xy\xf0\x9f\x98\x80");
}

TEST_CASE("a file is read up to a limit, and a failure names the path and the cause") {
    const test::ScratchFolder folder;
    const std::string path = folder.write("file", "12345");
    CHECK(read_file(path, 5).value() == "12345");
    CHECK(read_text_file(folder.write("empty", ""), 5).value().empty());
    CHECK_THAT(read_file(path, 4).error().message, Contains(path) && Contains("longer than 4 bytes"));
    CHECK_THAT(read_file("/dev/zero", 4).error().message, Contains("longer than 4 bytes"));
    CHECK_THAT(read_file(folder.path("absent"), 4).error().message, Contains("No such file"));
    CHECK_THAT(read_file(folder.path(""), 4).error().message, Contains("Is a directory"));
}

TEST_CASE("names match in any case, and a wrong one finds its nearest") {
    const std::string_view names[] = {"io_uring",   "sim.tick_rate", "sim.threads",
                                      "world.seed", "net.listen",    "metrics.listen"};
    CHECK(match_name("IO-Uring", names) == "io_uring");
    CHECK_FALSE(match_name("iouring", names));
    CHECK(nearest_name("sim.tickrate", names) == "sim.tick_rate");
    CHECK(nearest_name("sim.seed", names) == "world.seed");
    CHECK(nearest_name("threads", names) == "sim.threads");
    CHECK(nearest_name("metric.listen", names) == "metrics.listen");
}

TEST_CASE("control characters are shown, not obeyed") {
    CHECK(printable("é\n\x1b[2J\xc2\x9b") == "é\\x0a\\x1b[2J\\xc2\\x9b");
    // An override and its end, an isolate and its end, and a line separator.
    CHECK(printable("\u202e\u202c") == R"(\xe2\x80\xae\xe2\x80\xac)");
    CHECK(printable_document("\u2067\u2069\u2028") == R"(\u2067\u2069\u2028)");
    CHECK(printable_document("é\n\x1b\x7f\xc2\x9b\x9b") == "é\n\\u001b\\u007f\\u009b\\ufffd");
    CHECK(trim(" \t a b\r\n") == "a b");
    CHECK(trim("  ").empty());
}

TEST_CASE("what is not UTF-8 is escaped, and takes no good text with it") {
    // A lone C1 byte, overlong forms of ESC, a surrogate, one past the last code point, and a cut character.
    const std::string bad =
        GENERATE(as<std::string>(), "\x9b", "\xc0\x9b", "\xe0\x80\x9b", "\xf0\x80\x80\x9b", "\xed\xa0\x80",
                 "\xf4\x90\x80\x80", "\xff", "\xe2\x80");
    std::string escaped;
    for (const char byte : bad) {
        escaped += fmt::format("\\x{:02x}", static_cast<uint8_t>(byte));
    }
    CHECK(printable(bad) == escaped);
    CHECK(printable("é" + bad + "é") == "é" + escaped + "é");
}

TEST_CASE("ordinary text stays readable in any script, and is cut between its characters") {
    const std::string text = "Ûž Привет 日本語 שלום\u200f می\u200cخواهم 👩\u200d🚀\u00a0\ufffd";
    CHECK(printable(text) == text);
    CHECK(printable_document(text) == text);
    for (size_t bytes = 0; bytes <= text.size(); ++bytes) {
        const std::string_view start = cut_to_bytes(text, bytes);
        CHECK((start.size() <= bytes && start.size() + 3 >= bytes));
        CHECK(printable(start) == start);
    }
}

TEST_CASE("TOML values keep their order and their lines") {
    const TomlValue root = parse_toml("z = 1\n\n[a]\nlist = [\n  'x',\n  2.5,\n]\n", "f").value();
    REQUIRE(root.children.size() == 2);
    CHECK(root.children[0].key == "z");
    CHECK(root.children[0].integer == 1);
    const TomlValue& list = root.children[1].children.at(0);
    CHECK(list.line == 4);
    CHECK(list.children.at(0).string == "x");
    CHECK(list.children.at(1).real == 2.5);
    CHECK(list.children.at(1).line == 6);
}

TEST_CASE("a TOML syntax error gives the line and, where it can, the cure") {
    const auto [line, cure] =
        GENERATE(table<std::string, std::string>({{"b = crowd", "in quotes"},
                                                  {"b = 127.0.0.1:80", "in quotes"},
                                                  {"b = True", "lower case"},
                                                  {"b = “x”", "curly quotes"},
                                                  {"b = 0xffffffffffffffff", "in quotes"},
                                                  {R"(b = "C:\keys")", "single quotes"},
                                                  {"a = 2", "redefine"},
                                                  {"é = 1", "saw 'é'"},
                                                  {"[=", "syntax error"}}));
    CHECK_THAT(parse_toml("a = 1\n" + line + "\n", "f").error().message,
               Catch::StartsWith("f:2: ") && Contains(cure));
}

TEST_CASE("TOML nests as deeply as its limit and no deeper, however the levels are written") {
    const auto nested = [](size_t depth) {
        const size_t half = depth / 2;
        return std::vector{times(depth - 1, "a.") + "a = 1",
                           "[" + times(depth - 1, "a . ") + "'a']",
                           "[[" + times(half - 1, "a.") + "a]]\n" + times(depth - half - 1, "b.") + "b = 1",
                           "a = " + times(depth - 1, "[0,\n") + times(depth - 1, "]"),
                           times(depth - 1, "a = {b = 1, ") + "a = 1.5" + times(depth - 1, "}"),
                           "a = [{" + times(half - 1, "a.") + "a = {" + times(depth - half - 3, "b.") +
                               "b = 1}}]"};
    };
    for (const std::string& text : nested(TomlLimits::max_depth)) {
        CHECK(toml_refusal(text).empty());
    }
    for (const std::string& text : nested(GENERATE(TomlLimits::max_depth + 1, size_t{100'000}))) {
        CHECK_THAT(toml_refusal(text), Contains("more than 32 deep"));
    }
}

TEST_CASE("no string or comment hides TOML's nesting, or counts as it") {
    const std::string brackets = times(100, "[{a.");
    const std::string value = GENERATE_COPY(
        as<std::string>(), R"("")", "''", R"("\"")", R"("\\")", R"('\')", R"("'")", "'#'", "\"\"\"\n\"\"\"",
        "'''\n'''", R"("""""")", R"("""a"""")", R"("""a""""")", "'''a'''''", R"("""\"""a""")",
        R"("""a""b""")", "\"\"\"\\\n \"\"\"", R"('''\''')", "1 # '\n", "1979-05-27 07:32:00.5", "{}",
        "'" + brackets + "'", "'''\n" + brackets + "'''", "1 # " + brackets + "\n");
    CAPTURE(value);
    CHECK(toml_refusal("x = [" + value + ", {a.a = 1}]").empty());
    CHECK_THAT(toml_refusal("x = [" + value + ", {" + times(40, "a.") + "a = 1}]"), Contains("deep"));
}

TEST_CASE("TOML that is too large is refused at the line that passes the limit") {
    constexpr size_t most = TomlLimits::max_values_in_table;
    CHECK(check_toml_limits("a = [" + times(most - 1, "1,") + "]", "f", {}));
    CHECK_THAT(toml_refusal("\na = [" + times(most, "1,") + "]"),
               Contains("f:2: ") && Contains("65536 values"));
    CHECK_THAT(toml_refusal("a = [" + times(most / 2, "[1],") + "]"), Contains("65536 values"));
    // A large scene is many small tables, in either spelling.
    CHECK(check_toml_limits(times(most + 1, "[[a]]\nb = [1]\n"), "f", {}));
    CHECK(check_toml_limits("a = [" + times(most + 1, "{b = [1]},") + "]", "f", {}));

    const std::string three_tables = "[[a]]\nb.c = [1, 2]\nd = {}\n";
    CHECK(toml_refusal(three_tables, {.max_values = 6, .max_tables = 3}).empty());
    CHECK_THAT(toml_refusal(three_tables, {.max_values = 5}), Contains("f:3: ") && Contains("5 values"));
    CHECK_THAT(toml_refusal(three_tables, {.max_tables = 2}), Contains("f:3: ") && Contains("2 tables"));
    CHECK(toml_refusal("[" + times(1000, "a") + "]\n" + times(24, "b") + " = 1").empty());
    CHECK_THAT(toml_refusal("[" + times(1000, "a") + "]\n" + times(25, "b") + " = 1"),
               Contains("1024 bytes"));
}

TEST_CASE("dotted keys and headers still extend only the tables that they may") {
    CHECK(toml_refusal("a.x = 1\nb.x = 1\na.y = 2\n[c.d.e]\n[f.g]\n[c]\n[f]").empty());
    CHECK_THAT(toml_refusal("b.x = 1\na = {}\na.y = 2"), Contains("redefine"));
    CHECK_THAT(toml_refusal("[c.d]\n[f.g]\n[c]\n[c]"), Contains("redefine"));
}

TEST_CASE("a decimal number is an integer only if it is exactly one") {
    const auto whole = [](const std::string& text) {
        return whole_number(parse_toml("a = " + text, "f").value().children.at(0));
    };
    CHECK(whole("30.0") == 30);
    CHECK(whole("-1e6") == -1'000'000);
    CHECK(whole("9007199254740993") == 9'007'199'254'740'993);
    for (const char* text : {"30.5", "9007199254740993.0", "1e30", "inf", "nan", "'30'", "true"}) {
        CHECK_FALSE(whole(text));
    }
}

TEST_CASE("JSON is measured without what is in its strings") {
    const JsonExtent extent = measure_json(R"({"a": [1, [2]], "[,\"[": "\\", "b": [3]})");
    CHECK(extent.depth == 3);
    CHECK(extent.values == 8);
}
