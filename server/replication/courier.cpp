#include "replication/courier.hpp"

#include "sim/simulation.hpp"

namespace lpl {

Courier::Courier(Sessions& sessions, const Simulation& simulation, uint32_t view_radius_m)
    : sessions_(sessions), simulation_(simulation), view_radius_(metres(view_radius_m)) {}

void Courier::deliver(Tick tick, const Effect& effect, std::span<const uint8_t> bytes) {
    if (effect.kind == Effect::Kind::kick) {
        sessions_.expel(effect.player, effect.code);
    } else if (effect.kind == Effect::Kind::message) {
        send(effect.player, tick, effect, bytes);
    } else if (effect.is_message()) {
        list_listeners();
        for (const auto& [player, place] : listeners_) {
            if (effect.kind == Effect::Kind::message_to_all || within(place, effect.place, view_radius_)) {
                send(player, tick, effect, bytes);
            }
        }
    }
}

void Courier::list_listeners() {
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

// The tick that sent it is over, so the game cannot be told. A gap in the channel would be worse than its
// end.
void Courier::send(PlayerId player, Tick tick, const Effect& message, std::span<const uint8_t> bytes) {
    if (const Session* session = sessions_.session_of(player);
        session == nullptr || !session->was_known_in(tick)) {
        return;
    }
    const bool reliable = message.reliable != 0;
    if (message.code == Effect::lost ||
        (sessions_.send_message(player, reliable, bytes) == SendResult::full && reliable)) {
        sessions_.kick(player, LPL_CLOSE_TOO_SLOW);
    }
}

} // namespace lpl
