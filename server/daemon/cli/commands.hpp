#pragma once

#include "daemon/cli/command_line.hpp"

// Each command returns the process's exit status.
namespace lpl {

[[nodiscard]] int run(const ServeCommand& command);
[[nodiscard]] int run(const CheckCommand& command);
[[nodiscard]] int run(const KeygenCommand& command);
[[nodiscard]] int run(const TokenCommand& command);
[[nodiscard]] int run(const BotsCommand& command);
[[nodiscard]] int run(const JoinCommand& command);
[[nodiscard]] int run(const CtlCommand& command);
[[nodiscard]] int run(const ReplayCommand& command);
[[nodiscard]] int run(const RenderCommand& command);
[[nodiscard]] int run(const LevelCommand& command);
[[nodiscard]] int run(const PluginCommand& command);

[[nodiscard]] inline int run(const Answered& answered) {
    return answered.exit_status;
}

} // namespace lpl
