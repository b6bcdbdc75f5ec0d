#pragma once

#include "e2e/harness/process.hpp"

#include <cstdint>
#include <string>
#include <string_view>

namespace lpl::test {

/// The command line of a small world on free loopback ports. Each of `settings` is a KEY=VALUE.
[[nodiscard]] Arguments serve_arguments(const Arguments& settings = {}, const Arguments& flags = {});

/// What follows `lead` in `text`, up to the next space, comma or line end. Empty if that is not all there.
[[nodiscard]] std::string word_after(std::string_view text, std::string_view lead);

/// The real daemon, ready for clients. At the end it is stopped and must exit with 0, so that a crash or a
/// sanitizer's report fails the test.
class Daemon {
public:
    explicit Daemon(const Arguments& settings = {}, const Arguments& flags = {});
    ~Daemon();

    [[nodiscard]] Process& process() { return process_; }
    [[nodiscard]] std::string log() const { return process_.err(); }
    [[nodiscard]] const std::string& address() const { return address_; }
    [[nodiscard]] uint16_t port() const;
    [[nodiscard]] uint16_t metrics_port() const;

    [[nodiscard]] std::string scrape() const;
    /// The sum of the series that start with `name`, which may include labels. NaN if there is none.
    [[nodiscard]] double metric(std::string_view name) const;

private:
    Process process_;
    std::string address_;
};

} // namespace lpl::test
