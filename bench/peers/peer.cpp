#include "peers/peer.hpp"

#include "peers/bullet.hpp"
#include "peers/jolt.hpp"

namespace lpl::bench {
namespace {

// The build defines each of these as true or false.
constexpr bool have_jolt = LPL_HAVE_JOLT;
constexpr bool have_bullet = LPL_HAVE_BULLET;

bool cpu_runs_jolt() {
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2");
#else
    return true;
#endif
}

} // namespace

std::optional<std::string> default_peer() {
    if (have_jolt && cpu_runs_jolt()) {
        return "jolt";
    }
    return have_bullet ? std::optional<std::string>("bullet") : std::nullopt;
}

Result<std::unique_ptr<Peer>> make_peer(std::string_view name, const PeerScene& scene, unsigned threads) {
    if (name == "jolt") {
        if constexpr (have_jolt) {
            return cpu_runs_jolt() ? make_jolt_peer(scene, threads)
                                   : fail("this build of Jolt needs a CPU with AVX2 (use --peer bullet)");
        }
        return fail(
            "this lpl-bench was built without Jolt (put micromamba on PATH and run './dev build', which "
            "installs jolt-physics from conda-forge)");
    }
    if (name == "bullet") {
        if constexpr (have_bullet) {
            return make_bullet_peer(scene);
        }
        return fail(
            "this lpl-bench was built without Bullet (run './dev build', which installs libbullet-dev)");
    }
    return fail("unknown peer '{}' (use jolt or bullet)", name);
}

} // namespace lpl::bench
