#pragma once

#include "core/check.hpp"
#include "proto/connection/handshake.h"
#include "proto/connection/packet.h"
#include "session/virtual_client.hpp"

namespace lpl::testing {

/// Joins with a real client, and then takes over its connection with the keys that the client derived, to
/// send what the SDK never would. It uses the network's tap while it joins.
struct Impostor {
    template <class Rig>
    Impostor(Rig& rig, uint64_t player) : network(rig.network) {
        const Bytes token = VirtualNetwork::mint(rig.grant(player));
        VirtualClient& client = rig.join(token);
        from = client.endpoint->local_address();
        lpl_netcode_public outside;
        LPL_CHECK(lpl_netcode_read(token.data(), &outside));
        lpl_hello hello{};
        lpl_reply reply{};
        network.set_tap([&](const NetworkPacket& packet) {
            const uint8_t type = packet.bytes[LPL_WIRE_TYPE_OFFSET];
            if (type == LPL_PACKET_REQUEST && packet.from == from) {
                LPL_CHECK(lpl_hello_read(packet.bytes.data(), packet.bytes.size(), &hello));
            } else if (type == LPL_PACKET_ACCEPT && packet.to == from) {
                LPL_CHECK(lpl_reply_read(packet.bytes.data(), packet.bytes.size(), hello.client_random,
                                         outside.configuration.server_to_client_key, &reply));
            }
            return true;
        });
        rig.run(8);
        network.set_tap(nullptr);
        LPL_CHECK(client.connected());
        client.frozen = true;
        endpoint = client.endpoint.get();
        lpl_connection_keys_derive(&outside.configuration, hello.client_random, reply.server_random, &keys);
        connection_id = reply.connection_id;
    }

    void send(const Bytes& payload) {
        Bytes packet(LPL_WIRE_MAX_BYTES);
        std::ranges::copy(payload, packet.begin() + LPL_WIRE_HEADER_BYTES);
        packet.resize(
            lpl_packet_seal(packet.data(), payload.size(), connection_id, ++sequence, keys.client_to_server));
        network.inject({from, address(server_text), packet});
    }

    /// The decrypted payloads that have reached an endpoint since it was last read.
    [[nodiscard]] std::vector<lpl_payload> receive(SimulatedEndpoint& at) {
        std::vector<lpl_payload> payloads;
        for (Datagram datagram; at.receive({&datagram, 1}) != 0;) {
            if (lpl_packet_open(datagram.bytes.data(), datagram.bytes.size(), keys.server_to_client,
                                &received, &payloads.emplace_back()) != LPL_OPENED) {
                payloads.pop_back();
            }
        }
        return payloads;
    }

    SimulatedNetwork& network;
    SimulatedEndpoint* endpoint = nullptr;
    Address from{};
    lpl_connection_keys keys{};
    uint32_t connection_id = 0;
    uint64_t sequence = 1000;
    lpl_window received{};
};

} // namespace lpl::testing
