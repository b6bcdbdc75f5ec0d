#pragma once

#include "e2e/harness/daemon.hpp"

namespace lpl::test {

/// A number from the report of `bots --json`.
[[nodiscard]] double field(const std::string& json, const std::string& name);

/// Waits until the server has `sessions`, and has since sent each of them a good many snapshots.
void let_play(const Daemon& daemon, double sessions);

/// Stops `bots --json`, and checks that `count` got in, stayed and saw the world.
void check_played(Process& bots, int count);

} // namespace lpl::test
