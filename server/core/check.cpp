#include "core/check.hpp"

#include <cstdio>
#include <cstdlib>

namespace lpl {

void check_failed(const char* condition, const char* file, int line) {
    (void)std::fprintf(stderr, "%s:%d: internal check failed: %s\n", file, line, condition);
    std::abort();
}

} // namespace lpl
