#pragma once

#include "core/function_ref.hpp"
#include "support/scratch_folder.hpp"

#include <optional>
#include <string>
#include <sys/types.h>
#include <vector>

namespace lpl::test {

using Arguments = std::vector<std::string>;

/// Polls until `condition` holds. It gives up only after far longer than a loaded machine needs.
[[nodiscard]] bool eventually(FunctionRef<bool()> condition);

/// A child process whose output is kept. It does not outlive this object, or the test program.
class Process {
public:
    /// The first argument is the program. A `stderr_descriptor` replaces the file that err() reads.
    explicit Process(const Arguments& arguments, int stderr_descriptor = -1);
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process();

    [[nodiscard]] pid_t id() const { return pid_; }
    [[nodiscard]] bool running();
    void signal(int number);
    /// The exit status, 128 plus the signal that ended it, or -1 if it would not end.
    int wait();

    [[nodiscard]] std::string out() const;
    [[nodiscard]] std::string err() const;

private:
    ScratchFolder folder_;
    pid_t pid_ = -1;
    std::optional<int> status_;
};

struct Finished {
    int status;
    std::string out;
    std::string err;
};

/// The command line of the lplserverd under test.
[[nodiscard]] Arguments lplserverd(Arguments arguments);
[[nodiscard]] Finished run(const Arguments& arguments);
[[nodiscard]] size_t count_lines(std::string_view text);

} // namespace lpl::test
