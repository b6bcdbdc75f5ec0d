#pragma once

#include "session/sessions.hpp"
#include "session/virtual_client.hpp"

namespace lpl::testing {

/// The session layer with no world behind it. It records what a world would be handed, and all traffic.
struct SessionRig : VirtualNetwork {
    struct Captured {
        Address from;
        Address to;
        Bytes bytes;

        [[nodiscard]] uint8_t type() const { return bytes.at(LPL_WIRE_TYPE_OFFSET); }
    };

    explicit SessionRig(const SessionSettings& settings = {}, uint64_t seed = 1, WorkerPool* pool = nullptr)
        : VirtualNetwork(seed),
          sessions(Sessions::create(settings, tick_rate, clock, *server_endpoint, pool).value()) {
        network.set_tap([this](const NetworkPacket& packet) {
            traffic.push_back({packet.from, packet.to, {packet.bytes.begin(), packet.bytes.end()}});
            return !swallow || !swallow(traffic.back());
        });
    }
    SessionRig(const SessionRig&) = delete;
    SessionRig& operator=(const SessionRig&) = delete;
    ~SessionRig() { network.set_tap(nullptr); }

    void run(uint32_t ticks) {
        for (uint32_t tick = 0; tick < ticks; ++tick) {
            sessions->receive(++tick_number, tick_inputs);
            PresenceChanges& changes = sessions->presence_changes();
            for (const PlayerId player : changes.joins()) {
                joins.push_back(static_cast<uint64_t>(player));
            }
            for (const PresenceChanges::Leave& leave : changes.leaves()) {
                leaves.emplace_back(static_cast<uint64_t>(leave.player), leave.close_reason);
            }
            changes.clear();
            for (const PlayerInput& input : tick_inputs) {
                inputs[static_cast<uint64_t>(input.player)].push_back(input.input);
            }
            sessions->flush();
            advance();
        }
    }

    /// Joins, and runs until the handshake is over on a clean network.
    VirtualClient& admit(uint64_t player) {
        VirtualClient& client = join(player);
        run(6);
        return client;
    }

    /// The first packet of this type that anyone has sent to the server.
    [[nodiscard]] Captured first_sent(uint8_t type) const {
        return *std::ranges::find_if(traffic, [&](const Captured& packet) {
            return packet.to == address(server_text) && packet.type() == type;
        });
    }
    void inject(const Address& from, const Bytes& bytes) {
        network.inject({from, address(server_text), bytes});
    }
    [[nodiscard]] uint64_t dropped(DropReason reason) const {
        return sessions->counters().dropped_for(reason);
    }

    std::unique_ptr<Sessions> sessions;
    Tick tick_number = 0;
    std::vector<PlayerInput> tick_inputs;
    std::function<bool(const Captured&)> swallow;
    std::vector<Captured> traffic;
    std::vector<uint64_t> joins;
    std::vector<std::pair<uint64_t, int>> leaves;
    std::map<uint64_t, std::vector<lpl_player_input>> inputs;
};

} // namespace lpl::testing
