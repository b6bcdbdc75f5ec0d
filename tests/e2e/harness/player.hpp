#pragma once

#include "lpl/client.h"

#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace lpl::test {

/// The bytes of a token under the development key. Its connection never times out, however slow the machine.
[[nodiscard]] std::string development_token(const std::string& server, uint64_t player_id);

/// An SDK client on its own socket and the real clock, used as a game would use it.
class Player {
public:
    /// With `fresh_token` it reconnects.
    explicit Player(const std::string& token, std::function<std::string()> fresh_token = {});
    Player(const Player&) = delete;
    Player& operator=(const Player&) = delete;

    /// One frame: reads what has arrived, and sends `input`.
    lpl_state update();
    /// Updates until the avatar has arrived or the attempt has failed, and says which.
    [[nodiscard]] bool join();
    /// Updates until the connection ends.
    [[nodiscard]] lpl_reason wait_for_end();

    [[nodiscard]] std::optional<lpl_entity> avatar() const;
    [[nodiscard]] std::optional<lpl_entity> find(uint64_t id) const;

    lpl_input input = lpl_input_default();

private:
    std::function<std::string()> fresh_token_;
    std::unique_ptr<lpl_client, void (*)(lpl_client*)> client_{nullptr, lpl_client_destroy};
};

} // namespace lpl::test
