#pragma once

#include "support/stage.hpp"

namespace lpl::test {

/// A seeded scene with every kind of body in it, around a corner that all chunk sizes share.
inline Scene jumble(uint64_t seed, WideVec3 centre = {}) {
    Random random(seed);
    const auto within = [&](int32_t range) { return Fixed32{random.between(-range, range)}; };
    Scene scene;
    for (int index = 0; index < 500; ++index) {
        constexpr uint32_t kinds[] = {trait::fixed,   trait::kinematic,  trait::fixed | trait::trigger,
                                      trait::reports, trait::weightless, trait::sleepless};
        const uint32_t kind = random.below(30);
        const int32_t largest = random.below(60) == 0 ? metres(20) : metres(1);
        BodyDef body;
        body.position =
            centre + WideVec3{within(metres(24)).raw, random.below(metres(12)), within(metres(24)).raw};
        body.half_size = {{random.between(limits::min_half_size, largest)},
                          {random.between(limits::min_half_size, metres(1))},
                          {random.between(limits::min_half_size, largest)}};
        body.traits = kind < std::size(kinds) ? kinds[kind] : 0;
        const int32_t fastest = body.traits == 0 && random.below(20) == 0 ? metres(900) : metres(2);
        body.velocity = {within(fastest), within(fastest), within(fastest)};
        body.mass = {random.between(limits::min_mass, metres(100))};
        body.friction = {random.between(0, metres(1))};
        body.restitution = {random.between(0, metres(1))};
        body.layers = random.below(10) == 0 ? 2 : 1;
        body.collides_with = random.below(10) == 0 ? 1 : all_layers;
        body.damping = index % 23 == 0 ? 0.9_fx : 0_fx;
        body.gravity_scale = index % 29 == 0 ? Fixed32{static_cast<int32_t>(index * metres(1) / 32)} : 1_fx;
        if (kind == 29) {
            scene.add_wanderer(body, 3_fx, seed);
        } else {
            scene.add(body);
        }
    }
    for (int index = 0; index < 90; ++index) {
        scene.add(box(centre + point(32, 0.5, 32)));
    }
    scene.spawn_areas.push_back({centre, 10_fx, 10_fx});
    return scene;
}

/// Runs one tick of seeded joins, leaves, inputs and edits.
inline void jostle(Stage& stage, uint64_t seed, WideVec3 centre = {}) {
    Random random(seed, stage->tick(), 0);
    const auto within = [&](int32_t range) { return int64_t{random.between(-range, range)}; };
    const PlayerId player{random.below(8)};
    (random.below(12) == 0 ? stage.frame.leaves : stage.frame.joins).push_back(player);
    lpl_player_input input{};
    input.move_x = static_cast<int16_t>(random.next());
    input.move_z = static_cast<int16_t>(random.next());
    input.yaw = static_cast<uint16_t>(random.next());
    input.flags = static_cast<uint8_t>(random.below(2));
    stage.frame.inputs.push_back({player, input});

    const WideVec3 amount{within(metres(20)), within(metres(20)), within(metres(20))};
    const Edit edits[] = {edit::Impulse{amount * 10},
                          edit::Force{amount * 500},
                          edit::Teleport{centre + amount},
                          edit::Despawn{},
                          edit::SetDamping{{random.between(0, metres(1))}},
                          edit::SetGravityScale{{random.between(0, metres(9))}},
                          edit::Attach{{World::id_for(0, random.below(500)), vec(0, 2, 1), true}},
                          edit::Detach{},
                          edit::Spawn{box(centre + amount)}};
    const EntityId target = World::id_for(0, random.below(500));
    stage.edit(target, edits[random.below(std::size(edits))]);
    stage.run(1);
}

} // namespace lpl::test
