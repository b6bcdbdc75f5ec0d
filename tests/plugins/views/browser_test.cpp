#include "plugins/views/browser.hpp"
#include "plugins/views/served.hpp"

using namespace lpl::test;
using Catch::Contains;

namespace {

void open_page(const Browser& browser, Daemon& daemon) {
    browser.command("url",
                    {{"url", "http://127.0.0.1:" + std::to_string(page_port(daemon.process())) + "/"}});
}

/// Whether an expression's value changes, after something is done.
bool changes(
    const Browser& browser, const std::string& expression, const std::function<void()>& act = [] {}) {
    const Json before = browser.evaluate(expression);
    act();
    return eventually([&] { return browser.evaluate(expression) != before; });
}

const std::string has_frame = "$('#view').dataset.tick !== undefined";
const std::string pixels = "$('#view').toDataURL()";

} // namespace

TEST_CASE("in Chromium, an operator watches arena, moves the camera, picks a body and follows a player") {
    Controlled server;
    server.start("[plugins.spectator.camera]\ntarget = [0, 1, 0]\ndistance = 6\npitch = -80",
                 {in_town, "plugins.load=arena,spectator", any_page_port, "plugins.spectator.width=640",
                  "plugins.spectator.height=360"});
    const Browser browser;
    open_page(browser, *server.daemon);
    REQUIRE(browser.comes_true(has_frame));

    browser.click("#view");
    CHECK(browser.comes_true("$('#fields').innerText.includes('well')"));
    const Json wheel{{"type", "scroll"}, {"x", 300}, {"y", 300}, {"deltaX", 0}, {"deltaY", 1500}};
    CHECK(changes(browser, "$('#view').dataset.distance", [&] {
        browser.command(
            "actions",
            {{"actions",
              Json::array({{{"type", "wheel"}, {"id", "wheel"}, {"actions", Json::array({wheel})}}})}});
    }));
    for (int round = 0; round < 3; ++round) {
        CHECK(changes(browser, pixels));
    }
    CHECK(browser.comes_true("$('#status').innerText.includes('% of 16.7 ms')"));

    // In a world that stands still, only the camera changes the picture.
    server.ctl({"pause"});
    REQUIRE(browser.comes_true("$('#status').innerText.includes('paused')"));
    CHECK(changes(browser, pixels, [&] { browser.drag("#view", 120, -60); }));
    CHECK(browser.evaluate("$('#view').dataset.yaw < 20 && $('#view').dataset.pitch > -75") == true);
    CHECK(changes(browser, "$('#view').dataset.target", [&] { browser.hold_key("w", 100); }));
    CHECK(changes(browser, "$('#view').dataset.target", [&] { browser.drag("#view", 50, 0, 2); }));
    CHECK(changes(browser, pixels, [&] { browser.click("[name=top_down]"); }));
    CHECK(changes(browser, pixels, [&] { browser.click("#foveate"); }));
    server.ctl({"resume"});

    Player player(server.token(77));
    REQUIRE(player.join());
    REQUIRE(browser.comes_true("$('#players').innerText === 'guest.77'"));
    browser.click("#players button");
    CHECK(browser.comes_true(
        "$('#fields').innerText.includes('fighter.team') && $('[name=rig]').value === 'follow'"));
    CHECK(eventually([&] {
        player.update();
        const double x = browser.evaluate("parseFloat($('#view').dataset.target)");
        return std::abs(x - player.avatar()->position[0]) < 0.1;
    }));

    CHECK(
        browser.evaluate(
            "performance.getEntriesByType('resource').every(({name}) => name.startsWith(location.origin))") ==
        true);
    CHECK(browser.command("se/log", {{"type", "browser"}}) == Json::array());
    server.daemon.reset();
    CHECK(browser.comes_true("$('#notice').innerText.includes('does not answer')"));
}

TEST_CASE("in Chromium, the page asks for its secret, and names stay text") {
    const ScratchFolder folder;
    const std::string name = "<img src=x onerror=alert(1)>\"&amp;\xc3\xa9";
    Daemon daemon({"world.scene=" + folder.write("scene.toml", "format = 1\n[[box]]\nname = '" + name +
                                                                   "'\nbase = [9, 0, 0]\nsize = [4, 4, 4]\n"),
                   std::string("plugins.load=spectator,") + LPL_NAMER, "plugins.namer.name=" + name + "!",
                   any_page_port,
                   "plugins.spectator.secret_file=" + folder.write("secret", "0123456789abcdef\n")});
    const Browser browser;
    open_page(browser, daemon);
    for (const std::string secret : {"wrong", "0123456789abcdef"}) {
        REQUIRE(browser.comes_true("!$('#unlock').hidden"));
        CHECK(browser.evaluate(has_frame) == false);
        CHECK(daemon.metric("spectator_frames_total") == 0);
        (void)browser.evaluate("$('#secret').value = ''");
        browser.type("#secret", secret + "\n");
    }
    REQUIRE(browser.comes_true(has_frame));
    browser.click("#view");
    REQUIRE(browser.comes_true("$('#fields').children.length > 0"));
    CHECK_THAT(browser.evaluate("$('#fields').textContent").get<std::string>(), Contains(name));

    Player player(development_token(daemon.address(), 1));
    REQUIRE(player.join());
    // The plugin ends the name with a byte that is not UTF-8.
    CHECK(browser.comes_true("$('#players').textContent === " + Json(name + "!\xef\xbf\xbd").dump()));
    CHECK(browser.evaluate("document.images.length") == 0);
}
