#pragma once

#include "bci/cli/analyze.hpp"

#include <variant>

namespace lpl::bci {

struct HelpCommand {
    std::string text;
};

struct AnalyzeCommand {
    FeedSettings feed;
    AnalyzeSettings settings;
};

struct CalibrateCommand {
    FeedSettings feed;
    double seconds = 0;
    bool json = false;
};

struct MonitorCommand {
    FeedSettings feed;
    /// Infinite if the command is to run until it is interrupted.
    double seconds = 0;
    bool json = false;
};

using Command = std::variant<HelpCommand, AnalyzeCommand, CalibrateCommand, MonitorCommand>;

/// Parses the arguments of `lplserverd bci`, of which the first is "bci". Any error is one of usage.
[[nodiscard]] Result<Command> parse_command_line(int argc, const char* const* argv);

} // namespace lpl::bci
