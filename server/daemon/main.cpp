#include "daemon/cli/commands.hpp"
#include "daemon/run/process/crash_report.hpp"
#include "daemon/run/process/watchdog.hpp"

int main(int argc, char** argv) {
    lpl::report_crashes();
    const lpl::Watchdog watchdog;
    return std::visit([](const auto& command) { return lpl::run(command); },
                      lpl::parse_command_line(argc, argv));
}
