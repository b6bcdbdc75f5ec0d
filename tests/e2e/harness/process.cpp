#include "e2e/harness/process.hpp"

#include "core/host/clock.hpp"
#include "core/parsing/text_file.hpp"

#include <algorithm>
#include <csignal>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace lpl::test {
namespace {

constexpr size_t max_output_bytes = size_t{16} << 20;

int create(const std::string& path) {
    return open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
}

} // namespace

bool eventually(FunctionRef<bool()> condition) {
    LinuxClock clock;
    const uint64_t deadline_ns = clock.now_ns() + 60 * ns_per_second;
    while (!condition()) {
        if (clock.now_ns() > deadline_ns) {
            return false;
        }
        clock.sleep_until(clock.now_ns() + 10 * ns_per_ms);
    }
    return true;
}

Process::Process(const Arguments& arguments, int stderr_descriptor) {
    std::vector<char*> argv(arguments.size() + 1);
    std::ranges::transform(arguments, argv.begin(),
                           [](auto& text) { return const_cast<char*>(text.c_str()); });
    const int out = create(folder_.path("out"));
    const int err = create(folder_.path("err"));
    pid_ = fork();
    LPL_CHECK(pid_ >= 0);
    if (pid_ == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(out, STDOUT_FILENO);
        dup2(stderr_descriptor >= 0 ? stderr_descriptor : err, STDERR_FILENO);
        execvp(argv[0], argv.data());
        _exit(127);
    }
    close(out);
    close(err);
}

Process::~Process() {
    if (running()) {
        kill(pid_, SIGKILL);
        waitpid(pid_, nullptr, 0);
    }
}

bool Process::running() {
    if (int status = 0; !status_ && waitpid(pid_, &status, WNOHANG) == pid_) {
        status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    return !status_;
}

void Process::signal(int number) {
    if (running()) {
        kill(pid_, number);
    }
}

int Process::wait() {
    return eventually([&] { return !running(); }) ? *status_ : -1;
}

std::string Process::out() const {
    return read_file(folder_.path("out"), max_output_bytes).value();
}

std::string Process::err() const {
    return read_file(folder_.path("err"), max_output_bytes).value();
}

Arguments lplserverd(Arguments arguments) {
    arguments.insert(arguments.begin(), LPL_DAEMON_PATH);
    return arguments;
}

Finished run(const Arguments& arguments) {
    Process process(arguments);
    const int status = process.wait();
    return {status, process.out(), process.err()};
}

size_t count_lines(std::string_view text) {
    return static_cast<size_t>(std::ranges::count(text, '\n'));
}

} // namespace lpl::test
