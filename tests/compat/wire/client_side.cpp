#include "compat/wire/sides.hpp"

#include "lpl/fields.h"
#include "lpl/prediction.h"

namespace lpl::testing {

ClientSide::ClientSide(Plot plot, VirtualNetwork& network, const Bytes& token)
    : plot_(plot), client_(network.join(token)) {
    LPL_CHECK(client_.endpoint->rebind(address("198.51.100.1:4000")));
}

void ClientSide::act(uint32_t tick) {
    if (plot_ == Plot::spectator) {
        const double camera[3] = {-3.5, 12.25, 7};
        lpl_client_set_camera(client_.handle, camera);
    }
    if (plot_ != Plot::player) {
        return;
    }
    // No two members have the same value, so that a swap of any two shows.
    client_.input = tick < 30 ? lpl_input_default()
                              : lpl_input{.size = sizeof(lpl_input),
                                          .move_x = 0.75F,
                                          .move_z = tick < 50 ? -0.25F : 0.125F,
                                          .yaw = 2,
                                          .pitch = -0.5F,
                                          .buttons = 0x80010000 + tick / 10,
                                          .axes = {0.1F, -0.2F, 0.3F, -1},
                                          .jump = tick == 40,
                                          .blink = tick == 45,
                                          .concentration = -0.37F};
    if (tick == 20) {
        (void)client_.send(long_message());
        (void)client_.send({});
        (void)client_.send({'h', 'i'}, LPL_UNRELIABLE);
    } else if (tick == 25) {
        for (const auto& [id, entity] : client_.entities()) {
            (void)lpl_client_set_predicted(client_.handle, id, (entity.flags & LPL_ENTITY_KINEMATIC) != 0);
        }
    } else if (tick == 70) {
        LPL_CHECK(client_.endpoint->rebind(address("198.51.100.2:4001")));
    } else if (tick == 95) {
        lpl_client_disconnect(client_.handle, static_cast<lpl_reason>(300));
    }
}

void ClientSide::observe(uint32_t tick) {
    for (lpl_event event = lpl_event_default(); lpl_client_next_event(client_.handle, &event);) {
        const bool reliable = event.delivery == LPL_RELIABLE;
        if (event.type == LPL_EVENT_MESSAGE) {
            account.insert(fmt::format("gets message {}: {}", reliable ? ++reliable_messages_ : 0,
                                       describe_message(reliable, {event.bytes, event.byte_count})));
        } else if (client_.connected()) {
            account.insert(fmt::format("is told that entity {} {}", event.entity_id,
                                       event.type == LPL_EVENT_SPAWN ? "comes" : "goes"));
        }
    }
    lpl_field field = lpl_field_default();
    for (uint32_t handle = 0; lpl_client_field(client_.handle, handle, &field); ++handle) {
        account.insert(fmt::format("learns field {} of type {}", field.name, +field.type));
    }
    const lpl_stats stats = client_.stats();
    if (tick % 30 == 0 && client_.connected()) {
        account.insert(fmt::format("tick {}: has snapshot {} at {} Hz as a {}, and {} bytes unconfirmed",
                                   tick, stats.server_tick, stats.tick_rate,
                                   lpl_client_is_spectator(client_.handle) ? "spectator" : "player",
                                   stats.queued_message_bytes));
        note_entities(tick);
    }
    if (tick + 1 == ticks_of(plot_)) {
        account.insert(fmt::format("ends with reason {} after {} hops", +client_.reason(), stats.hops));
    }
}

// Only what the server said, since how a client interpolates and predicts may change.
void ClientSide::note_entities(uint32_t tick) {
    for (const auto& [id, entity] : client_.entities()) {
        std::string line =
            fmt::format("tick {}: entity {}{} at {} flags {} health {} half size {:.3f};", tick, id,
                        entity.is_own_avatar ? " (own)" : "", fmt::join(entity.position_q16, ","),
                        entity.flags, entity.health, fmt::join(entity.half_size, ","));
        lpl_field field = lpl_field_default();
        for (uint32_t handle = 0; lpl_client_field(client_.handle, handle, &field); ++handle) {
            int64_t value = 0;
            LPL_CHECK(lpl_client_read_field(client_.handle, id, handle, &value) == LPL_OK);
            if (value != 0 && field.type == LPL_FIELD_TYPE_ROTATION) {
                float rotation[4];
                lpl_unpack_rotation(value, rotation);
                line += fmt::format(" {}={:.2f}", field.name, fmt::join(rotation, ","));
            } else if (value != 0) {
                line += fmt::format(" {}={}", field.name, value);
            }
        }
        account.insert(line);
    }
}

} // namespace lpl::testing
