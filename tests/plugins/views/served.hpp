#pragma once

#include "e2e/harness/controlled.hpp"

namespace lpl::test {

/// Waits for the log to name the spectator's page, and gives its port.
inline uint16_t page_port(const Process& process) {
    std::string url;
    const bool found = eventually(
        [&] { return !(url = word_after(process.err(), "the page is at http://127.0.0.1:")).empty(); });
    INFO(process.err());
    REQUIRE(found);
    return static_cast<uint16_t>(std::stoi(url));
}

inline const std::string in_town = std::string("world.scene=") + LPL_TOWN;
inline const std::string any_page_port = "plugins.spectator.listen=127.0.0.1:0";

/// The value of a row in one of the page's tables, or "".
inline std::string row_of(const Json& rows, const std::string& name) {
    const auto found = std::ranges::find_if(rows, [&](const Json& row) { return row.at(0) == name; });
    return found != rows.end() ? found->at(1).get<std::string>() : "";
}

} // namespace lpl::test
