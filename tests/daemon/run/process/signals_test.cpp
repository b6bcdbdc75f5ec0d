#include "daemon/run/process/signals.hpp"

#include <catch2/catch.hpp>

using namespace lpl;

TEST_CASE("a pause and a resume within one tick leave the world paused, in either order") {
    sigset_t before;
    pthread_sigmask(SIG_BLOCK, nullptr, &before);
    const PauseSignals signals;
    const bool pause_first = GENERATE(true, false);
    CHECK(std::raise(pause_first ? SIGUSR1 : SIGUSR2) == 0);
    CHECK(std::raise(pause_first ? SIGUSR2 : SIGUSR1) == 0);
    CHECK(signals.take() == std::optional(true));
    CHECK_FALSE(signals.take().has_value());

    CHECK(std::raise(SIGUSR2) == 0);
    CHECK(signals.take() == std::optional(false));
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
}
