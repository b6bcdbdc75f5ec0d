#include "daemon/output/console.hpp"

#include "core/parsing/spelling.hpp"
#include "text/printable.hpp"

#include <systemd/sd-daemon.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sys/stat.h>
#include <unistd.h>

namespace lpl {

bool stderr_is_journal() {
    const char* stream = std::getenv("JOURNAL_STREAM");
    struct stat status{};
    return stream != nullptr && fstat(STDERR_FILENO, &status) == 0 &&
           stream == fmt::format("{}:{}", status.st_dev, status.st_ino);
}

void print_error(std::string_view line) {
    (void)std::fprintf(stderr, "%s%s\n", stderr_is_journal() ? SD_ERR : "", printable(line).c_str());
}

int report(std::span<const Error> errors) {
    for (const Error& error : errors) {
        print_error(error.message);
    }
    return exit_failed;
}

Error from_program(const Error& error) {
    return {"lplserverd: " + error.message};
}

int report(const Error& error) {
    return report(std::array{from_program(error)});
}

int exit_status(const Result<>& result) {
    return result ? 0 : report(result.error());
}

Result<> print(std::string_view text) {
    return print_raw(printable_document(text));
}

Result<> print_raw(std::string_view bytes) {
    if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() || std::fflush(stdout) != 0) {
        return fail("cannot write to standard output: {}", std::strerror(errno));
    }
    return {};
}

} // namespace lpl
