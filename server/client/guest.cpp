#include "client/guest.hpp"

#include "client/client_scene_extractor.hpp"
#include "plugin_host/adapter/adapters.hpp"

namespace lpl {

void serve_adapters(lpl_client* client, Adapters& adapters, LevelCopier& level) {
    if (lpl_client_state(client) == LPL_STATE_CONNECTED) {
        std::array<double, 3> camera{};
        adapters.for_each([&](lpl_adapter& adapter) {
            adapter.take_messages([&](lpl_delivery delivery, std::span<const uint8_t> bytes) {
                return lpl_client_send_message(client, delivery, bytes.data(), bytes.size()) !=
                       LPL_ERROR_FULL;
            });
            camera = adapter.view().centre.value_or(camera);
        });
        lpl_client_set_camera(client, camera.data());
        const lpl_input input = adapters.take_input().value_or(lpl_input_default());
        lpl_client_send_input(client, &input);
    }
    lpl_stats stats = lpl_stats_default();
    lpl_client_stats(client, &stats);
    for (lpl_event event = lpl_event_default(); lpl_client_next_event(client, &event);) {
        if (event.type == LPL_EVENT_MESSAGE) {
            adapters.for_each([&](lpl_adapter& adapter) {
                adapter.note(message_notice(stats.server_tick, {event.bytes, event.byte_count}));
            });
        }
    }
    adapters.for_each([&](lpl_adapter& adapter) {
        adapter.publish([&](Picture& picture) {
            picture.level = level.copy(client);
            return extract_scene(picture, client);
        });
    });
}

} // namespace lpl
