#pragma once

#include "e2e/harness/daemon.hpp"
#include "e2e/harness/loopback_socket.hpp"
#include "e2e/harness/player.hpp"

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

namespace lpl::test {

using Json = nlohmann::json;

/// A daemon with a settings file, a store and an admin socket.
struct Controlled {
    void start(const std::string& toml = "", Arguments settings = {}) {
        folder.write("server.toml", toml);
        settings.insert(settings.end(),
                        {"storage.dir=" + folder.path("world"), "admin.socket=" + folder.path("socket")});
        daemon.reset();
        daemon.emplace(settings, Arguments{"--config", folder.path("server.toml")});
    }

    [[nodiscard]] Finished try_ctl(Arguments words) const {
        words.insert(words.begin(), {"ctl", "--socket", folder.path("socket")});
        return run(lplserverd(words));
    }

    Json ctl(Arguments words) const {
        words.emplace_back("--json");
        const Finished finished = try_ctl(words);
        INFO(finished.err);
        REQUIRE(finished.status == 0);
        return Json::parse(finished.out);
    }

    [[nodiscard]] std::string refusal(const Arguments& words) const {
        const Finished finished = try_ctl(words);
        CHECK(finished.status == 1);
        return finished.err;
    }

    [[nodiscard]] std::string token(uint64_t player) const {
        return development_token(daemon->address(), player);
    }
    [[nodiscard]] std::string page(std::string_view path) const {
        return http_get(daemon->metrics_port(), path);
    }

    /// Stops the daemon, and checks that its past replays.
    void verify_history() {
        daemon.reset();
        const Finished verified = run(lplserverd({"replay", "verify", folder.path("world")}));
        INFO(verified.out << verified.err);
        CHECK(verified.status == 0);
    }

    ScratchFolder folder;
    std::optional<Daemon> daemon;
};

} // namespace lpl::test
