#pragma once

#include "support/jumble.hpp"

namespace lpl::test {

inline WideVec3 somewhere(Random& random) {
    const auto reach = static_cast<int32_t>(metres(200));
    return {random.between(-reach, reach), metres(1), random.between(-reach, reach)};
}

/// A jumble in the middle of a field of walkers, some with children, and of buildings for them to wake in.
inline Scene countryside(uint64_t seed) {
    Scene scene = jumble(seed);
    Random random(seed);
    for (int index = 0; index < 800; ++index) {
        if (index % 8 == 0) {
            scene.add(box(somewhere(random), vec(15, 6, 15), trait::fixed));
        }
        const WideVec3 on_the_ground = somewhere(random) - point(0, 0.5, 0);
        scene.add_wanderer(box(on_the_ground, index % 50 == 0 ? vec(9, 1, 9) : vec(1, 1, 1)), 20_fx, seed);
        if (index % 20 == 0) {
            const EntityId parent = scene.bodies.back().id;
            scene.attachments.push_back({scene.add(box({})), {.parent = parent, .offset = vec(9, 2, 0)}});
        }
    }
    return scene;
}

/// Runs one tick of jostle(), and moves players, anchors and the radii of the tiers about.
inline void roam(Stage& stage, uint64_t seed) {
    Random random(seed, stage->tick(), 1);
    const uint32_t roll = random.below(40);
    if (roll < 6) {
        stage.edit(stage->avatar_of(PlayerId{random.below(8)}), edit::Teleport{somewhere(random)});
    } else if (roll < 8) {
        stage.frame.anchors.push_back({"fair", roll == 6 ? std::optional(somewhere(random)) : std::nullopt});
    } else if (roll == 8) {
        stage.frame.tier_radii = TierRadii{16 + random.below(20), 40 + random.below(60)};
    }
    jostle(stage, seed);
}

} // namespace lpl::test
