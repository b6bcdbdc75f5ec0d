#include "core/spelling.hpp"
#include "core/text_file.hpp"
#include "core/toml.hpp"
#include "support/scratch_folder.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace std::string_literals;
using Catch::Contains;

TEST_CASE("text reads the same however an editor saved it") {
    const std::string bytes =
        GENERATE("a\né\n"s, "a\r\né\r\n"s, "a\ré\r"s, "\xef\xbb\xbf"s + "a\r\né\n",
                 "\xff\xfe"s + "a\0\r\0\n\0\xe9\0\n\0"s, "\xfe\xff\0a\0\n\0\xe9\0\n"s, "a\0\n\0\xe9\0\n\0"s);
    CHECK(decode_text(bytes, "f").value() == "a\né\n");
}

TEST_CASE("text in another encoding is refused, with the line") {
    CHECK(decode_text("a\r\n# caf\xe9\n", "f").error().message ==
          "f:2: this line is not valid UTF-8 (save the file as UTF-8)");
    CHECK(decode_text("\xff\xfe\0\0a\0\0\0"s, "f").error().message == "f: this is not UTF-8 or UTF-16 text");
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
    CHECK(trim(" \t a b\r\n") == "a b");
    CHECK(trim("  ").empty());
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

TEST_CASE("TOML that nests without end is refused") {
    std::string key = "a";
    for (int i = 0; i < 100'000; ++i) {
        key += ".a";
    }
    CHECK_FALSE(parse_toml(key + " = 1", "f"));
    CHECK_FALSE(parse_toml("a = " + std::string(100'000, '['), "f"));
    CHECK(parse_toml("a = '" + key + "' # " + key, "f"));
}
