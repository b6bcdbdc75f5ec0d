#include "replication/message_router.hpp"

#include "sim/simulation.hpp"

namespace lpl {

MessageRouter::MessageRouter(Sessions& sessions, const Simulation& simulation, uint32_t view_radius_m)
    : sessions_(sessions), simulation_(simulation), view_radius_(metres(view_radius_m)) {}

void MessageRouter::deliver(Tick tick, const Effect& effect, std::span<const uint8_t> bytes) {
    if (effect.kind == Effect::Kind::kick) {
        return sessions_.expel(effect.player, effect.code);
    }
    recipients_.clear();
    if (effect.kind == Effect::Kind::message) {
        add_recipient(effect.player, tick);
    } else if (effect.is_message()) {
        list_listeners();
        for (const auto& [player, place] : listeners_) {
            if (effect.kind == Effect::Kind::message_to_all || within(place, effect.place, view_radius_)) {
                add_recipient(player, tick);
            }
        }
    }
    if (effect.reliable != 0) {
        return sessions_.send_reliable(recipients_, bytes);
    }
    for (const PlayerId player : recipients_) {
        (void)sessions_.send_message(player, false, bytes);
    }
}

void MessageRouter::list_listeners() {
    if (std::exchange(listed_, true)) {
        return;
    }
    listeners_.clear();
    const SessionTable::Reader reader(sessions_.table());
    for (uint32_t slot = 0; slot < sessions_.table().slot_end(); ++slot) {
        if (const Session* session = reader.find(slot)) {
            const EntityView avatar = simulation_.world().find(simulation_.avatar_of(session->player()));
            listeners_.push_back({session->player(), avatar ? avatar.position() : session->camera()});
        }
    }
}

void MessageRouter::add_recipient(PlayerId player, Tick tick) {
    if (const Session* session = sessions_.session_of(player);
        session != nullptr && session->was_known_in(tick)) {
        recipients_.push_back(player);
    }
}

} // namespace lpl
