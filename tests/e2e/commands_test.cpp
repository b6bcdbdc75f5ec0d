#include "core/parsing/text_file.hpp"
#include "e2e/harness/daemon.hpp"
#include "e2e/harness/loopback_socket.hpp"

#include <catch2/catch.hpp>

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <future>

using namespace lpl;
using namespace lpl::test;
using Catch::Contains;

namespace {

/// Requires the exit status and exactly one line on standard error, and returns the line.
std::string refusal(const Arguments& arguments, int status = 1) {
    const Finished finished = run(arguments);
    INFO(finished.err);
    CHECK(finished.status == status);
    CHECK(count_lines(finished.err) == 1);
    return finished.err;
}

unsigned mode_of(const std::string& path) {
    struct stat status{};
    REQUIRE(stat(path.c_str(), &status) == 0);
    return status.st_mode & 0777;
}

/// As in a container whose profile forbids it. The filter covers one thread and what that starts.
Finished run_without_io_uring(const Arguments& arguments) {
    const auto confined = [&] {
        sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                               BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 1, 0),
                               BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
                               BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)};
        const sock_fprog filter{std::size(rules), rules};
        LPL_CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
        LPL_CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
        return run(arguments);
    };
    return std::async(std::launch::async, confined).get();
}

} // namespace

TEST_CASE("--help lists the commands, and --version names the program") {
    const Finished help = run(lplserverd({"--help"}));
    CHECK(help.status == 0);
    CHECK_THAT(help.out, Contains("serve") && Contains("check") && Contains("keygen") && Contains("token") &&
                             Contains("bots"));
    CHECK_THAT(run(lplserverd({"bots", "--help"})).out, Contains("--latency"));
    CHECK_THAT(run(lplserverd({"--version"})).out, Catch::Matches(R"(lplserverd \d+\.\d+\.\d+\n)"));
}

TEST_CASE("a wrong command line is refused in one line") {
    CHECK_THAT(refusal(lplserverd({"chek"}), 2), Contains("did you mean 'check'?"));
    CHECK_THAT(refusal(lplserverd({"check", "--jsno"}), 2), Contains("--jsno"));
    CHECK_THAT(refusal(lplserverd({"--set", "sim.threads=1", "check"}), 2), Contains("before its flags"));
    CHECK_THAT(refusal(lplserverd({"token", "--protocol-id", "-1"}), 2), Contains("--protocol-id must be"));
    CHECK_THAT(refusal(lplserverd({"token", "--server", "localhost"}), 2), Contains("not an IP address"));
}

TEST_CASE("check prints the effective settings, or every error") {
    const ScratchFolder folder;
    const std::string good = folder.write("good.toml", "[sim]\ntick_rate = 30\nthreads = 1\n");
    const Finished checked = run(lplserverd({"check", "--config", good, "--set", "sim.threads=3", "--json"}));
    CHECK(checked.status == 0);
    CHECK_THAT(checked.out, Contains(R"("sim":{"tick_rate":30,"threads":3,)"));

    const std::string bad = folder.write("bad.toml", "[sim]\ntickrate = 30\nthreads = -1\n");
    const Finished refused = run(lplserverd({"check", "--config", bad, "--json"}));
    CHECK(refused.status == 1);
    CHECK(count_lines(refused.err) == 2);
    CHECK_THAT(refused.err,
               Catch::StartsWith(bad + ":2: unknown key 'sim.tickrate' (did you mean 'sim.tick_rate'?)"));
    CHECK_THAT(refused.out, Catch::StartsWith(R"({"errors":[)"));
    CHECK(run(serve_arguments({}, {"--config", bad})).err == refused.err);
}

TEST_CASE("an empty file runs, and --ticks ends the run") {
    const ScratchFolder folder;
    const Finished served =
        run(serve_arguments({}, {"serve", "--config", folder.write("empty", ""), "--ticks", "3"}));
    CHECK(served.status == 0);
    CHECK_THAT(served.err, Contains("stopped after 3 ticks"));
    CHECK(served.out.empty());
}

TEST_CASE("a transport that is passed over gets a line with the reason") {
    const Finished served = run_without_io_uring(serve_arguments({}, {"--ticks", "1"}));
    CHECK(served.status == 0);
    CHECK_THAT(served.err, Contains("passed over the transport io_uring: ") && Contains("seccomp") &&
                               Contains("with socket"));
}

TEST_CASE("the development key is refused off loopback") {
    // The log cannot be opened, so nothing would be bound even if the rule were broken.
    const Finished served = run(serve_arguments({"net.listen=0.0.0.0:0", "log.file=/dev/null/log"}));
    CHECK(served.status == 1);
    CHECK_THAT(served.err, Contains("auth.key_file") && Contains("auth.allow_development_key"));
}

TEST_CASE("a busy port or an unwritable log is refused in one line") {
    const LoopbackSocket udp(SOCK_DGRAM);
    CHECK_THAT(refusal(serve_arguments({"net.listen=" + udp.address()})),
               Contains(udp.address()) && Contains("in use"));
    const LoopbackSocket tcp(SOCK_STREAM);
    CHECK_THAT(refusal(serve_arguments({"metrics.listen=" + tcp.address()})),
               Contains(tcp.address()) && Contains("in use") && Contains("metrics.listen"));
    const ScratchFolder folder;
    CHECK_THAT(refusal(serve_arguments({"log.file=" + folder.path("absent/log")})), Contains("absent/log"));
}

TEST_CASE("keygen makes a private file and never overwrites one") {
    const ScratchFolder folder;
    const std::string path = folder.path("key");
    REQUIRE(run(lplserverd({"keygen", path})).status == 0);
    const std::string key = read_file(path, 100).value();
    CHECK_THAT(key, Catch::Matches("[0-9a-f]{64}\n"));
    CHECK(mode_of(path) == 0600);
    CHECK(run(lplserverd({"keygen"})).out != key);

    CHECK_THAT(refusal(lplserverd({"keygen", "--out", path})), Contains("exists"));
    CHECK_THAT(refusal(lplserverd({"token", "--out", path})), Contains("holds a key"));
    CHECK(read_file(path, 100).value() == key);
    CHECK_THAT(refusal(lplserverd({"keygen", "--out", folder.path("absent/key")})), Contains("absent/key"));
}

TEST_CASE("token writes a private file, and refuses an address that no client can use") {
    const ScratchFolder folder;
    const std::string path = folder.write("tokens", "stale");
    REQUIRE(run(lplserverd({"token", "--count", "2", "--out", path})).status == 0);
    const std::string tokens = read_file(path, 10'000).value();
    CHECK(tokens.size() == 4096);
    CHECK(tokens.starts_with("NETCODE 1.02"));
    CHECK(mode_of(path) == 0600);
    CHECK_THAT(refusal(lplserverd({"token", "--set", "net.listen=0.0.0.0:7777"})), Contains("--server"));
}
