#include "plugins/views/browser.hpp"

#include "e2e/harness/daemon.hpp"
#include "e2e/harness/loopback_socket.hpp"

#include <unistd.h>

namespace lpl::test {

namespace {

// Given port 0, chromedriver takes one on IPv6 and then needs the same on IPv4, where another test may have
// it. So it gets one from below the kernel's ephemeral range.
std::string port_flag() {
    static int started = 0;
    return "--port=" + std::to_string(20'000 + (getpid() * 8 + started++) % 10'000);
}

} // namespace

Browser::Browser() : driver_({"chromedriver", port_flag()}) {
    std::string port;
    if (!eventually([&] {
            return !(port = word_after(driver_.out(), "successfully on port ")).empty() || !driver_.running();
        }) ||
        port.empty()) {
        throw std::runtime_error("chromedriver did not start (install chromium and chromium-driver): " +
                                 driver_.err());
    }
    port_ = static_cast<uint16_t>(std::stoi(port));
    Json flags{"--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
               "--disable-background-networking", "--disable-component-update", "--disable-sync",
               "--disable-dev-shm-usage", "--no-proxy-server",
               "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size=1280,800",
               // With a pipe it ends when the driver does.
               "--remote-debugging-pipe", "--user-data-dir=" + profile_.path("profile")};
    if (geteuid() == 0) {
        flags.push_back("--no-sandbox");
    }
    const Json wanted{{"goog:chromeOptions", {{"args", flags}}},
                      {"goog:loggingPrefs", {{"browser", "WARNING"}}}};
    session_ +=
        "/" + command("", {{"capabilities", {{"alwaysMatch", wanted}}}})["sessionId"].get<std::string>();
}

Browser::~Browser() {
    (void)http(port_, "DELETE " + session_);
}

Browser::Json Browser::command(const std::string& name, const Json& arguments) const {
    const HttpAnswer answer = http(port_, "POST " + session_ + (name.empty() ? "" : "/" + name),
                                   "Content-Type: application/json\r\n", arguments.dump());
    if (answer.status != 200) {
        throw std::runtime_error(name + " " + arguments.dump() + ": " + answer.body.substr(0, 500));
    }
    return Json::parse(answer.body)["value"];
}

Browser::Json Browser::evaluate(const std::string& expression) const {
    return command(
        "execute/sync",
        {{"script", "const $ = (selector) => document.querySelector(selector); return " + expression},
         {"args", Json::array()}});
}

bool Browser::comes_true(const std::string& expression) const {
    return eventually([&] { return evaluate(expression) == true; });
}

Browser::Json Browser::find(const std::string& selector) const {
    return command("element", {{"using", "css selector"}, {"value", selector}});
}

void Browser::click(const std::string& selector) const {
    command("element/" + find(selector).begin()->get<std::string>() + "/click");
}

void Browser::type(const std::string& selector, const std::string& text) const {
    command("element/" + find(selector).begin()->get<std::string>() + "/value", {{"text", text}});
}

void Browser::drag(const std::string& selector, int right, int down, int button) const {
    const Json steps{{{"type", "pointerMove"}, {"origin", find(selector)}, {"x", 0}, {"y", 0}},
                     {{"type", "pointerDown"}, {"button", button}},
                     {{"type", "pointerMove"}, {"origin", "pointer"}, {"x", right}, {"y", down}},
                     {{"type", "pointerUp"}, {"button", button}}};
    command("actions",
            {{"actions", Json::array({{{"type", "pointer"}, {"id", "mouse"}, {"actions", steps}}})}});
}

void Browser::hold_key(const std::string& key, int milliseconds) const {
    const Json steps{{{"type", "keyDown"}, {"value", key}},
                     {{"type", "pause"}, {"duration", milliseconds}},
                     {{"type", "keyUp"}, {"value", key}}};
    command("actions", {{"actions", Json::array({{{"type", "key"}, {"id", "keys"}, {"actions", steps}}})}});
}

} // namespace lpl::test
