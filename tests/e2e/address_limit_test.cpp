#include "e2e/harness/daemon.hpp"

#include <catch2/catch.hpp>

using namespace lpl::test;

namespace {

Finished run_within(int mebibytes, const Arguments& command, Arguments settings) {
    const ScratchFolder folder;
    settings.insert(settings.end(), {"world.scene=crowd", "world.bodies=10000", "physics.backend=cpu",
                                     "storage.dir=" + folder.path("world")});
    Arguments arguments = serve_arguments(settings, command);
    arguments.insert(arguments.begin(),
                     {"sh", "-c", R"(ulimit -v "$0" && exec "$@")", std::to_string(mebibytes * 1024)});
    return run(arguments);
}

} // namespace

TEST_CASE("check and serve agree under any limit on address space") {
    const int mebibytes = GENERATE(512, 1024, 1536, 2048, 4096);
    const Finished checked = run_within(mebibytes, {"check"}, {});
    const Finished served = run_within(mebibytes, {"serve", "--ticks", "3"}, {});
    CAPTURE(mebibytes, checked.err, served.err);
    CHECK(checked.status == served.status);
    if (mebibytes == 512) {
        CHECK_THAT(checked.err, Catch::Contains("address space") && Catch::Contains("world.max_entities"));
    } else if (mebibytes == 4096) {
        CHECK(served.status == 0);
    }
}

TEST_CASE("a lower world.max_entities needs less address space, as the refusal says") {
    const Finished served = run_within(1280, {"serve", "--ticks", "3"}, {"world.max_entities=20000"});
    INFO(served.err);
    CHECK(served.status == 0);
}
