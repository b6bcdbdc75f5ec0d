#pragma once

#include "support/jumble.hpp"
#include "support/levels.hpp"

namespace lpl::test {

inline PackedQuat random_rotation(Random& random) {
    const auto part = [&] { return Fixed32{random.between(-LPL_FIXED_ONE, LPL_FIXED_ONE)}; };
    const Vec3 axis = random.below(2) == 0 ? Vec3{{}, 1_fx, {}} : normalized({part(), part(), part()});
    return pack(Quat::about(axis, {static_cast<uint32_t>(random.next())}));
}

/// A jumble over a rough level, with more walkers, and with some of its fixtures rotated. An odd seed has a
/// ground plane that comes through the level.
inline Scene level_jumble(uint64_t seed, WideVec3 centre = {}) {
    Scene scene = jumble(seed, centre);
    scene.level = rough_level(
        seed, centre, seed % 2 != 0 ? std::optional(Fixed32{static_cast<int32_t>(centre.y)}) : std::nullopt);
    Random random(seed);
    for (PlacedBody& placed : scene.bodies) {
        placed.body.rotation = random.below(3) == 0 ? random_rotation(random) : PackedQuat{};
    }
    for (int index = 0; index < 200; ++index) {
        BodyDef body;
        body.position =
            centre + WideVec3{random.between(metres(-44), metres(44)), random.between(metres(1), metres(4)),
                              random.between(metres(-44), metres(44))};
        body.half_size = {
            {random.between(metres(1) / 8, metres(1))}, {random.between(metres(1) / 8, metres(1))}, 0.3_fx};
        body.traits = index % 20 == 0 ? trait::reports : 0;
        scene.add_wanderer(body, {random.between(metres(1), metres(12))}, seed);
    }
    return scene;
}

/// jostle(), and static boxes appear and turn as well.
inline void shake(Stage& stage, uint64_t seed, WideVec3 centre = {}) {
    Random random(seed, stage->tick(), 1);
    if (random.below(10) == 0) {
        const WideVec3 place{random.between(metres(-40), metres(40)), 0,
                             random.between(metres(-40), metres(40))};
        stage.edit(EntityId::none, edit::Spawn{box(centre + place, vec(3, 2, 3), trait::fixed)});
    }
    const EntityId target = World::id_for(0, random.below(500));
    stage.edit(target, edit::SetValue(column::rotation,
                                      random.below(2) == 0 ? random_rotation(random) : PackedQuat{}));
    jostle(stage, seed, centre);
}

} // namespace lpl::test
