#include "e2e/harness/daemon.hpp"

#include <catch2/catch.hpp>

#include <csignal>

using namespace lpl::test;
using Catch::Contains;

namespace {

/// A saved world whose scene is a crate on level terrain.
struct Plateau : ScratchFolder {
    Plateau() { (void)write("flat.r16", std::string(size_t{9} * 9 * 2, '\0')); }

    void set_height(int height) const {
        (void)write("scene.toml", "format = 2\n[[body]]\nname = 'crate'\nbase = [5, 0.1, 5]\n"
                                  "[[anchor]]\nname = 'here'\nposition = [0, 0, 0]\n"
                                  "[[terrain]]\nfile = 'flat.r16'\nsize = [64, 1, 64]\nposition = [-32, " +
                                      std::to_string(height) + ", -32]\n");
    }
    [[nodiscard]] Arguments settings(const std::string& scene) const {
        return {"storage.dir=" + path("world"), "admin.socket=" + path("admin"), "world.scene=" + scene,
                "storage.hash_ticks=1"};
    }
    /// Gives the log.
    [[nodiscard]] std::string serve(const std::string& scene) const {
        const Finished finished = run(serve_arguments(settings(scene), {"--ticks", "20"}));
        INFO(finished.err);
        REQUIRE(finished.status == 0);
        return finished.err;
    }
};

} // namespace

TEST_CASE("a saved world takes an edited level, also into a crash, and keeps it without its scene") {
    const Plateau home;
    const std::string scene = home.path("scene.toml");
    home.set_height(0);
    CHECK_THAT(home.serve(scene), !Contains("takes the level"));
    CHECK_THAT(home.serve(scene), !Contains("takes the level"));

    home.set_height(7);
    std::string level;
    {
        Process daemon(serve_arguments(home.settings(scene)));
        REQUIRE(eventually([&] {
            const Finished status =
                run(lplserverd({"ctl", "--socket", home.path("admin"), "--json", "status"}));
            return status.status == 0 && std::stoul(word_after(status.out, "\"durable_tick\":")) > 60;
        }));
        level = word_after(daemon.err(), "takes the level ");
        REQUIRE(!level.empty());
        daemon.signal(SIGKILL);
        daemon.wait();
    }
    const std::string kept = "its saved level " + level;
    CHECK_THAT(home.serve(home.path("gone.toml")),
               Contains("replayed") && Contains("its scene cannot be read") && Contains(kept));
    CHECK_THAT(home.serve("crowd"), Contains(kept));
    CHECK_THAT(home.serve(scene), !Contains("takes the level"));

    REQUIRE(run(lplserverd({"backup", home.path("world"), home.path("copy")})).status == 0);
    CHECK_THAT(run(lplserverd({"replay", "info", home.path("copy")})).out, Contains(level + " from tick 41"));
    for (const char* store : {"world", "copy"}) {
        CHECK(run(lplserverd({"replay", "verify", home.path(store)})).status == 0);
    }

    home.set_height(12);
    const Daemon daemon(home.settings(scene));
    CHECK(eventually([&] { return daemon.metric("lpl_displaced_bodies_total") == 1; }));
}

TEST_CASE("a saved world goes back to the ground plane, and follows its scene's boxes and anchors") {
    const Plateau home;
    home.set_height(3);
    (void)home.serve(home.path("scene.toml"));
    const std::string scene =
        home.write("scene.toml", "format = 1\n[[box]]\nname = 'wall'\nbase = [9, 0, 9]\n");
    CHECK_THAT(home.serve(scene), Contains("takes the level 0000000000000000") &&
                                      Contains("'wall' at 9.00") && Contains("removes the anchor 'here'"));
    CHECK_THAT(home.serve(scene), !Contains("takes the level") && !Contains("the scene adds"));
    REQUIRE(run(lplserverd({"backup", home.path("world"), home.path("copy")})).status == 0);
    for (const char* store : {"world", "copy"}) {
        CHECK(run(lplserverd({"replay", "verify", home.path(store)})).status == 0);
    }
}
