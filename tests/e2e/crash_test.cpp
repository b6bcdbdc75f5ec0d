#include "core/parsing/text_file.hpp"
#include "e2e/harness/daemon.hpp"
#include "e2e/harness/player.hpp"

#include <catch2/catch.hpp>

#include <csignal>
#include <sys/resource.h>

using namespace lpl::test;
using Catch::Contains;

namespace {

/// A daemon whose plugin fails in this routine, in this way.
Arguments faulty(const std::string& where, const std::string& how, Arguments settings = {},
                 const Arguments& flags = {}) {
    const rlimit no_core_files{};
    setrlimit(RLIMIT_CORE, &no_core_files);
    settings.insert(settings.end(), {"plugins.load=" LPL_FAULTY_PLUGIN, "tiers.enabled=false"});
    Arguments arguments = serve_arguments(settings, flags);
    arguments.insert(arguments.begin(), {"/usr/bin/env", "FAULT_WHERE=" + where, "FAULT_HOW=" + how});
    return arguments;
}

bool died_of(int status, int signal) {
#if defined(LPL_ASAN) || defined(LPL_TSAN)
    // A sanitizer that gets the signal next may end the process in its own way.
    return status == 128 + signal || (status > 0 && status < 128);
#else
    return status == 128 + signal;
#endif
}

bool logs(const Process& process, std::string_view text) {
    return eventually([&] { return process.err().contains(text); });
}

} // namespace

TEST_CASE("a crash is logged with the plugin, its routine and a backtrace, and keeps its signal") {
    const auto [where, named] = GENERATE(table<std::string, std::string>(
        {{"setup", "plugin 'faulty' in its setup\n"},
         {"tick", "plugin 'faulty' in 'faulty.on_tick', in tick 3\n"},
         {"system", "plugin 'faulty' in 'faulty.sweep', in tick 2, for entity "},
         {"adapter", "plugin 'faulty' in its adapter\n"}}));
    using Crash = std::tuple<std::string, int, std::string>;
    const std::vector<Crash> crashes{{"write", SIGSEGV, "SIGSEGV at address 0x"},
#ifndef LPL_TSAN
                                     // ThreadSanitizer keeps a stack of its own, which overflows first.
                                     {"overflow", SIGSEGV, "SIGSEGV"},
#endif

                                     {"abort", SIGABRT, "SIGABRT"},
                                     {std::to_string(SIGBUS), SIGBUS, "SIGBUS"},
                                     {std::to_string(SIGFPE), SIGFPE, "SIGFPE"},
                                     {std::to_string(SIGILL), SIGILL, "SIGILL"}};
    const auto [how, signal, name] = GENERATE_COPY(from_range(crashes));
    const Finished crashed = run(faulty(where, how));
    INFO(where << " " << how << "\n" << crashed.err);
    CHECK(died_of(crashed.status, signal));
    CHECK_THAT(crashed.err,
               Contains("error: crashed with " + name) && Contains(named) && Contains("faulty.so("));
    CHECK(crashed.err.find("crashed with") == crashed.err.rfind("crashed with"));
}

TEST_CASE("a crash that comes again at each start names its player, and leaves nothing to replay") {
    const ScratchFolder folder;
    const Arguments world = {"storage.dir=" + folder.path("world"), "admin.socket=" + folder.path("admin")};
    Process first(faulty("leave", "abort", world));
    REQUIRE(logs(first, "listening on "));
    Player player(development_token(word_after(first.err(), "listening on "), 42));
    REQUIRE(player.join());
    const std::string avatar = std::to_string(player.avatar().value().id);
    // A pause has its tick saved.
    REQUIRE(run(lplserverd({"ctl", "--socket", folder.path("admin"), "pause"})).status == 0);
    REQUIRE(eventually([&] {
        const std::string status =
            run(lplserverd({"ctl", "--socket", folder.path("admin"), "status", "--json"})).out;
        return std::stoul(word_after(status, "\"tick\":")) ==
               std::stoul(word_after(status, "\"durable_tick\":"));
    }));
    first.signal(SIGKILL);
    first.wait();

    const Finished replaying = run(faulty("tick", "abort", world));
    CHECK_THAT(replaying.err, Contains("'faulty.on_tick', in tick 3") && !Contains("loaded tick"));

    Arguments logged = world;
    logged.push_back("log.file=" + folder.path("log"));
    CHECK(died_of(run(faulty("leave", "abort", logged)).status, SIGABRT));
    CHECK_THAT(lpl::read_file(folder.path("log"), 1 << 20).value(),
               Contains("'faulty.on_leave'") && Contains("for player 42, whose avatar is entity " + avatar) &&
                   Contains("faulty.so(") && Contains("--ticks 0") && !Contains("--accept-loss"));

    const Finished repaired = run(faulty("", "", world, {"--ticks", "2"}));
    CHECK(repaired.status == 0);
    CHECK_THAT(repaired.err, Contains("loaded tick") && !Contains("replayed"));
}

TEST_CASE("a plugin that hangs is named, ctl gives up, and a second signal ends the daemon") {
    const ScratchFolder folder;
    Process daemon(faulty("system", "hang", {"admin.socket=" + folder.path("admin")}));
    REQUIRE(logs(daemon, "hanging for 5 s: plugin 'faulty' in 'faulty.sweep', in tick 2"));
    const Finished asked =
        run(lplserverd({"ctl", "--socket", folder.path("admin"), "status", "--timeout", "1"}));
    CHECK(asked.status == 1);
    CHECK_THAT(asked.err, Contains("has not answered for 1 s"));

    daemon.signal(SIGTERM);
    REQUIRE(logs(daemon, "a second signal ends the process"));
    CHECK(daemon.running());
    daemon.signal(SIGTERM);
    CHECK(daemon.wait() == 1);
    CHECK_THAT(daemon.err(), Contains("ending at once"));
}

TEST_CASE("one signal ends a setup that hangs") {
    Process daemon(faulty("setup", "hang"));
    REQUIRE(logs(daemon, "hanging for 5 s: plugin 'faulty' in its setup"));
    daemon.signal(SIGINT);
    CHECK(daemon.wait() == 1);
}
