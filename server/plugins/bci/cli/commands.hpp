#pragma once

#include "lpl/plugin.h"

namespace lpl::bci {

/// `lplserverd bci`, as lpl_command::run.
int run_command(const lpl_host* host, int argc, const char* const* argv);

} // namespace lpl::bci
