#include "e2e/harness/daemon.hpp"

#include <catch2/catch.hpp>

using namespace lpl::test;
using Catch::Contains;

namespace {

/// A saved world whose chest, with 500 gold, starts out in a page.
struct Treasury : ScratchFolder {
    Treasury() {
        const std::string scene = write("scene.toml", "format = 1\n[[body]]\nbase = [5000, 0, 5000]\n"
                                                      "components.purse = { gold = 500 }\n"
                                                      "[[stack]]\nbase = [-5000, 0, 5000]\ncount = 20\n");
        REQUIRE(serve({"world.scene=" + scene, "world.max_entities=10"}).status == 0);
    }

    [[nodiscard]] Arguments settings(Arguments more) const {
        more.insert(more.begin(), {"storage.dir=" + path("world"), "storage.hash_ticks=1",
                                   "plugins.load=" LPL_TEST_PLUGINS "/ledger.so"});
        return more;
    }
    [[nodiscard]] Finished serve(const Arguments& more) const {
        return run(serve_arguments(settings(more), {"--ticks", "40"}));
    }
    [[nodiscard]] Finished ask(Arguments words, const Arguments& more = {}) const {
        for (const std::string& setting : settings(more)) {
            words.insert(words.end(), {"--set", setting});
        }
        return run(lplserverd(words));
    }
    [[nodiscard]] std::string info() const { return run(lplserverd({"replay", "info", path("world")})).out; }
};

} // namespace

TEST_CASE("a start that would lose a field is refused, as check says, and renames reach into old pages") {
    const Treasury home;
    const std::string before = home.info();
    for (const Finished& refused :
         {home.ask({"check"}, {"plugins.ledger.field=coins"}), home.serve({"plugins.ledger.field=coins"})}) {
        CHECK(refused.status == 1);
        CHECK_THAT(refused.err, Contains("purse.gold (i32) is no longer declared") &&
                                    Contains("storage.drop=field:purse.gold"));
    }
    CHECK(home.info() == before);

    const Arguments second = {"plugins.ledger.field=coins", "plugins.ledger.former=purse.gold"};
    CHECK(home.ask({"check"}, second).status == 0);
    CHECK_THAT(home.serve(second).err, Contains("is now called purse.coins") && !Contains("the chest has"));
    CHECK(home.serve({"plugins.ledger.field=money", "plugins.ledger.former=purse.coins"}).status == 0);
    CHECK(home.serve({}).status == 1);
    CHECK_THAT(home.serve({"plugins.ledger.field=money", "storage.paging=false"}).err,
               Contains("the chest has 500 gold"));
    CHECK(home.ask({"replay", "verify", home.path("world")}).status == 0);
}

TEST_CASE("an operator gives up just the values that they name") {
    const Treasury home;
    CHECK_THAT(home.ask({"check"}, {"storage.drop=gold"}).err,
               Contains("storage.drop") && Contains("field:"));
    CHECK(home.serve({"plugins.ledger.narrow=true", "storage.drop=table:ledger.gold"}).status == 1);
    SECTION("a narrowed field is clamped") {
        CHECK_THAT(home.serve({"plugins.ledger.narrow=true", "storage.drop=field:purse.gold",
                               "storage.paging=false"})
                       .err,
                   Contains("the chest has 127 gold"));
    }
    SECTION("a dropped field does not come back from a page") {
        CHECK(home.serve({"plugins.ledger.field=coins", "storage.drop=field:purse.gold"}).status == 0);
        CHECK_THAT(home.serve({"storage.drop=field:purse.coins", "storage.paging=false"}).err,
                   Contains("the chest has 0 gold"));
    }
}
