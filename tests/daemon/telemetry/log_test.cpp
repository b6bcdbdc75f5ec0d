#include "daemon/telemetry/log.hpp"

#include "core/parsing/text_file.hpp"
#include "support/scratch_folder.hpp"

#include <catch2/catch.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace lpl;
using Catch::Contains;

TEST_CASE("the log appends the lines at or above its level, each on one line") {
    const test::ScratchFolder folder;
    const std::string path = folder.write("log", "earlier\n");
    {
        Log log = Log::open({.level = LogLevel::info, .file = path}).value();
        log.debug("hidden");
        log.info("name {}", "a\nwarning: forged\x1b[2J {}");
        log.warning("{} left", 3);
    }
    CHECK_THAT(read_file(path, 4096).value(),
               Catch::Matches(R"(earlier\n[-0-9]+T[:.0-9]+Z info: name a\\x0awarning: forged\\x1b\[2J \{\}\n)"
                              R"(\S+ warning: 3 left\n)"));
}

TEST_CASE("an unwritable log path is refused by name") {
    const test::ScratchFolder folder;
    const std::string path = folder.path("absent/log");
    CHECK_THAT(Log::open({.file = path}).error().message, Contains(path) && Contains("No such file"));
}

TEST_CASE("a reader that never reads costs lines, and holds up neither the writer nor the stop") {
    const test::ScratchFolder folder;
    const std::string path = folder.path("pipe");
    REQUIRE(mkfifo(path.c_str(), 0600) == 0);
    const int reader = open(path.c_str(), O_RDONLY | O_NONBLOCK);
    REQUIRE(fcntl(reader, F_SETPIPE_SZ, 4096) > 0);
    {
        Log log = Log::open({.file = path}).value();
        for (size_t line = 0; line < 8 * Log::queue_lines; ++line) {
            log.info("line {:100}", line);
        }
        CHECK(log.dropped_lines() >= 6 * Log::queue_lines);
    }
    close(reader);
}
