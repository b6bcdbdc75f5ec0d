#pragma once

#include "e2e/harness/controlled.hpp"

#include <csignal>

namespace lpl::test {

/// An empty `arena`, and a `join` that plays in it with adapters.
struct Match {
    explicit Match(const Arguments& settings) {
        server.start("", {"plugins.load=arena", "plugins.arena.npcs=0", "plugins.arena.pickups=0"});
        Arguments arguments{"join", server.daemon->address(), "--player-id", "9"};
        for (const std::string& setting : settings) {
            arguments.insert(arguments.end(), {"--set", setting});
        }
        client.emplace(lplserverd(arguments));
        const bool joined = eventually([&] { return server.try_ctl({"inspect", "player:9"}).status == 0; });
        INFO(client->err());
        REQUIRE(joined);
    }

    [[nodiscard]] Json avatar() const { return server.ctl({"inspect", "player:9"}); }
    [[nodiscard]] double field(const char* name) const {
        const Json fields = avatar().at("fields");
        const auto found =
            std::ranges::find_if(fields, [&](const Json& row) { return row.at("field") == name; });
        return found != fields.end() ? found->at("value").get<double>() : std::nan("");
    }
    [[nodiscard]] bool is_in_the_air() const { return avatar().at("position")[1] > 1.2; }

    void leave() {
        client->signal(SIGTERM);
        const int status = client->wait();
        INFO(client->err());
        CHECK(status == 0);
    }

    Controlled server;
    std::optional<Process> client;
};

inline bool logs(const Process& process, const std::string& text) {
    const bool said = eventually([&] { return process.err().contains(text); });
    UNSCOPED_INFO(process.err());
    return said;
}

} // namespace lpl::test
