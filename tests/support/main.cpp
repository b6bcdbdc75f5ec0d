#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>

#include <cstdlib>

int main(int argc, char** argv) {
    // Property tests are seeded, so a failure repeats. Set RC_PARAMS to try other seeds.
    setenv("RC_PARAMS", "seed=1", 0);
    return Catch::Session().run(argc, argv);
}
