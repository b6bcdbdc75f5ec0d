#pragma once

// What each side does in a recorded connection, and what it notes. A replay runs one side against the other's
// packets, so old recordings need these plots as they are: give a new feature a new plot.

#include "compat/wire/recording.hpp"
#include "replication/server_rig.hpp"
#include "session/sessions.hpp"

#include <fmt/format.h>

namespace lpl::testing {

enum class Plot : uint8_t {
    player,    ///< Inputs, fields, messages, loss and a change of address. The client ends it.
    spectator, ///< A camera. The server ends it.
    denied,    ///< The token is for another protocol id.
    hop,       ///< Another node takes the connection, and ends it.
};
inline constexpr std::array<std::string_view, 4> plot_names{"player", "spectator", "denied", "hop"};
inline constexpr uint64_t plot_player = 0x1122334455667788;

constexpr uint32_t ticks_of(Plot plot) {
    return plot == Plot::player ? 100 : 36;
}

/// Long enough for several fragments, and with no two alike.
[[nodiscard]] Bytes long_message();
/// Its length, and a digest of all of it.
[[nodiscard]] std::string describe_message(bool reliable, std::span<const uint8_t> bytes);

class ClientSide {
public:
    ClientSide(Plot plot, VirtualNetwork& network, const Bytes& token);

    /// Before the client's update in that tick.
    void act(uint32_t tick);
    /// After it.
    void observe(uint32_t tick);

    Account account;

private:
    void note_entities(uint32_t tick);

    Plot plot_;
    VirtualClient& client_;
    size_t reliable_messages_ = 0;
};

class ServerSide {
public:
    explicit ServerSide(Plot plot);

    void tick(uint32_t tick);
    /// Null while there is none.
    [[nodiscard]] const Session* session() const {
        return rig.server->sessions().session_of(PlayerId{plot_player});
    }

private:
    struct Columns {
        Column<uint8_t> team;
        Column<int16_t> mood;
        Column<int32_t> heat;
        Column<uint64_t> gold;
    };

    [[nodiscard]] static SimulationSettings settings_with(Columns& columns);
    void change_world(uint32_t tick);
    void send_hop(uint32_t tick);
    void note_frame();
    void note_session();

    Plot plot_;
    Columns columns_;
    size_t reliable_messages_ = 0;

public:
    ServerRig rig;
    Account account;
};

} // namespace lpl::testing
