#include "client/bots/random_walker.hpp"
#include "movement/movement.hpp"
#include "netcode/quotient.hpp"
#include "tick/server_rig.hpp"
#include "world/query/query.hpp"

namespace lpl::bench {
namespace {

/// A square of 256 m, which keeps its density in the middle while the edges disperse.
constexpr uint32_t crowd_bodies = 4096;
constexpr uint64_t crowd_players = 8;
/// Players appear within this of the middle, and turn back there.
constexpr Fixed32 crowd_range = 30_fx;

struct Stroller {
    uint64_t player;
    testing::VirtualClient* client;
    RandomWalker walker;

    void choose_input() {
        lpl_entity avatar = lpl_entity_default();
        if (lpl_client_avatar(client->handle, &avatar) &&
            std::hypot(avatar.position[0], avatar.position[2]) > to_double(crowd_range)) {
            walker.face(static_cast<float>(std::atan2(-avatar.position[0], -avatar.position[2])));
        }
        client->input = walker.next(1.0F / testing::tick_rate);
    }

    [[nodiscard]] bool touches_a_body(const testing::ServerRig& rig) const {
        const EntityId avatar = rig.avatar_of(player);
        std::array<EntityId, 1> found{};
        return !query_box(rig.simulation->world(), rig[avatar].box().grown((0.01_fx).raw), found,
                          {.ignore = avatar})
                    .empty();
    }
};

struct CrowdTotals {
    uint64_t ticks = 0;
    uint64_t corrections = 0;
    uint64_t large_corrections = 0;

    explicit CrowdTotals(const testing::ServerRig& rig) {
        for (const testing::VirtualClient& client : rig.clients) {
            const lpl_stats stats = client.stats();
            ticks += stats.input_ticks;
            corrections += stats.corrections;
            large_corrections += stats.large_corrections;
        }
    }
};

} // namespace

Result<Findings> play_crowd(const NetworkConditions& link, uint32_t seconds) {
    const SimulationSettings world = testing::scene("crowd", crowd_bodies);
    Result<Scene> bodies = make_scene(world.scene);
    if (!bodies) {
        return std::unexpected(bodies.error());
    }
    bodies->spawn_areas.clear();
    bodies->spawn_areas.push_back({{}, crowd_range, crowd_range});
    testing::ServerRig rig(std::move(*bodies), world);
    rig.network.set_conditions(link);
    std::vector<Stroller> strollers;
    for (uint64_t player = 1; player <= crowd_players; ++player) {
        strollers.push_back({player, &rig.join(player), RandomWalker(player)});
    }
    const auto play_tick = [&] {
        std::ranges::for_each(strollers, &Stroller::choose_input);
        rig.run(1);
    };
    for (uint32_t tick = 0; tick < 3 * testing::tick_rate; ++tick) {
        play_tick();
    }

    const CrowdTotals before(rig);
    uint64_t touching = 0;
    for (uint32_t tick = 0; tick < seconds * testing::tick_rate; ++tick) {
        play_tick();
        for (const Stroller& stroller : strollers) {
            if (!stroller.client->connected() || !rig[rig.avatar_of(stroller.player)]) {
                return fail("a client in the crowd is not in the world: {}",
                            lpl_reason_text(stroller.client->reason()));
            }
            touching += stroller.touches_a_body(rig) ? 1U : 0U;
        }
    }
    if (touching == 0) {
        return fail("no player has met a body of the crowd (raise --seconds)");
    }
    const CrowdTotals after(rig);
    const uint64_t ticks = after.ticks - before.ticks;
    const double large_percent = 100 * quotient(after.large_corrections - before.large_corrections, ticks);
    return Findings{
        {{"crowd_large_corrected_percent", large_percent},
         {"crowd_corrected_percent", 100 * quotient(after.corrections - before.corrections, ticks)},
         {"crowd_touching_percent", 100 * quotient(touching, ticks)}},
        fmt::format("in a crowd, {:.2f}% of ticks have a correction of over 5 cm", large_percent),
        rig.simulation->hash()};
}

} // namespace lpl::bench
