#include "plugin_host/adapter/daemon_adapters.hpp"

#include "sdk/src/quantise.h"

namespace lpl {
namespace {

constexpr PlayerId local_player{LPL_LOCAL_PLAYER};

int64_t from_metres(double length) {
    return to_q16(length, to_double(limits::edge)).value_or(0);
}

} // namespace

DaemonAdapters::DaemonAdapters(Adapters& adapters, const Declarations& declarations,
                               const Simulation& simulation, uint32_t view_radius_m,
                               uint32_t max_picture_entities)
    : adapters_(adapters), simulation_(simulation), view_radius_m_(view_radius_m),
      extractor_(simulation.world(), simulation.players(), declarations, max_picture_entities),
      noted_tick_(simulation.tick()) {}

void DaemonAdapters::add_to_frame(Frame& frame, FunctionRef<bool(PlayerId)> may_join) {
    // As in `join`, the game sees the local player as a spectator until an adapter supplies an input.
    const std::optional<lpl_input> input = adapters_.take_input();
    const bool joins = input && simulation_.avatar_of(local_player) == EntityId::none &&
                       simulation_.tick() >= next_join_tick_ && may_join(local_player);
    if (joins && connected_) {
        frame.disconnections.push_back({local_player, LPL_REASON_REPLACED});
    }
    if (!std::exchange(connected_, true) || joins) {
        frame.add_connection(local_player, !joins, {});
    }
    if (joins) {
        frame.joins.push_back(local_player);
        // If the world is full, the join is tried again in a second.
        next_join_tick_ = simulation_.tick() + simulation_.settings().world.tick_rate_hz;
    }
    if (input) {
        frame.inputs.push_back({local_player, lpl_quantise_input(&*input)});
    }
    adapters_.for_each([&](lpl_adapter& adapter) {
        adapter.take_messages([&](lpl_delivery delivery, std::span<const uint8_t> bytes) {
            frame.add_message(local_player, delivery == LPL_RELIABLE, bytes);
            return true;
        });
    });
}

DaemonAdapters::Sphere DaemonAdapters::sphere_of(const lpl_adapter& adapter) const {
    const auto& [centre, radius, contents] = adapter.view();
    const EntityView avatar = simulation_.world().find(simulation_.avatar_of(local_player));
    Sphere sphere{{}, radius != 0 ? from_metres(radius) : view_radius_of(avatar, metres(view_radius_m_))};
    if (centre) {
        sphere.centre = {from_metres((*centre)[0]), from_metres((*centre)[1]), from_metres((*centre)[2])};
    } else if (avatar) {
        sphere.centre = avatar.position();
    }
    return sphere;
}

void DaemonAdapters::release(const Effect& effect, std::span<const uint8_t> bytes) {
    if (!effect.is_message() || (effect.kind == Effect::Kind::message && effect.player != local_player)) {
        return;
    }
    adapters_.for_each([&](lpl_adapter& adapter) {
        if (const auto [centre, radius] = sphere_of(adapter);
            effect.kind != Effect::Kind::message_near || within(centre, effect.place, radius)) {
            adapter.note(message_notice(simulation_.tick(), bytes));
        }
    });
}

void DaemonAdapters::note_touches(lpl_adapter& adapter, std::span<const TouchEvent> events) const {
    const Sphere sphere = sphere_of(adapter);
    const auto in_sight = [&](EntityView entity) {
        return entity && within(entity.position(), sphere.centre, sphere.radius);
    };
    const auto is_small = [](EntityView entity) {
        return entity && (entity[column::traits] & trait::large) == 0;
    };
    const std::optional<Viewer> viewer = extractor_.viewer_of(simulation_.avatar_of(local_player));
    const auto is_hidden = [&](EntityView entity) { return entity && viewer && !viewer->may_see(entity); };
    for (const auto& [touch, began] : events) {
        const EntityView a = simulation_.world().find(touch.a);
        const EntityView b = simulation_.world().find(touch.b);
        if (is_hidden(a) || is_hidden(b)) {
            continue;
        }
        // The game may have removed the only body that could say where it was, as it does a rocket.
        if (in_sight(a) || in_sight(b) || (!is_small(a) && !is_small(b))) {
            adapter.note({sizeof(lpl_notice), touch.trigger ? LPL_NOTICE_TRIGGER : LPL_NOTICE_CONTACT,
                          simulation_.tick(), nullptr, 0, static_cast<uint64_t>(touch.a),
                          static_cast<uint64_t>(touch.b), static_cast<float>(to_double(touch.speed)), began});
        }
    }
}

void DaemonAdapters::extract(Picture& picture, const lpl_adapter& adapter) {
    const auto [centre, radius] = sphere_of(adapter);
    picture.contents = adapter.view().contents;
    extractor_.extract(picture, centre, radius, simulation_.avatar_of(local_player), picture.contents);
    picture.tick = simulation_.tick();
    picture.tick_rate = simulation_.settings().world.tick_rate_hz;
    picture.centre = {to_double(centre.x), to_double(centre.y), to_double(centre.z)};
    picture.radius = to_double(radius);
    picture.chunk_metres = simulation_.settings().world.chunk_metres;
    picture.view_radius_m = view_radius_m_;
    picture.has_load = gauge_ && adapter.wants(LPL_CONTENT_LOAD);
    if (picture.has_load) {
        gauge_(picture.load);
    }
}

void DaemonAdapters::publish() {
    const bool stepped = std::exchange(noted_tick_, simulation_.tick()) != simulation_.tick();
    adapters_.for_each([&](lpl_adapter& adapter) {
        if (stepped && adapter.wants(LPL_CONTENT_TOUCHES)) {
            note_touches(adapter, simulation_.events().contacts());
            note_touches(adapter, simulation_.events().triggers());
        }
        adapter.publish([&](Picture& picture) {
            extract(picture, adapter);
            return true;
        });
    });
}

} // namespace lpl
