#pragma once

#include "e2e/harness/process.hpp"

#include <nlohmann/json.hpp>

namespace lpl::test {

/// Headless Chromium, through ChromeDriver, both from PATH. It can look up no host's name.
class Browser {
public:
    using Json = nlohmann::json;

    Browser();
    ~Browser();

    /// A command of WebDriver's, such as "url". A refusal throws.
    Json command(const std::string& name, const Json& arguments = Json::object()) const;
    [[nodiscard]] Json evaluate(const std::string& expression) const;
    /// Waits until an expression is true.
    [[nodiscard]] bool comes_true(const std::string& expression) const;

    /// With the real pointer, from the middle of the element that a CSS selector finds.
    void click(const std::string& selector) const;
    void drag(const std::string& selector, int right, int down, int button = 0) const;
    void hold_key(const std::string& key, int milliseconds) const;
    void type(const std::string& selector, const std::string& text) const;

private:
    [[nodiscard]] Json find(const std::string& selector) const;

    ScratchFolder profile_;
    Process driver_;
    uint16_t port_ = 0;
    std::string session_ = "/session";
};

} // namespace lpl::test
