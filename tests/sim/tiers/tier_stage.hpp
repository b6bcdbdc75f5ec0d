#pragma once

#include "support/plain_settings.hpp"
#include "support/stage.hpp"

namespace lpl::test {

/// Around an observer at the origin, x from 0 to 64 m is active, and from there to 144 m background.
inline SimulationSettings tiered() {
    SimulationSettings settings = plain_settings();
    settings.world.max_entities = 10'000;
    settings.tiers = {.enabled = true, .radii = {.active_m = 50, .background_m = 130}};
    return settings;
}

inline Scene anchored_scene() {
    Scene scene;
    scene.anchors.push_back({"home", {}});
    return scene;
}

inline BodyDef driven(BodyDef body, Fixed32 x) {
    body.traits |= trait::driven;
    body.drive_x = x;
    return body;
}

inline Tier tier(const Stage& stage, EntityId id) {
    return tier_of(stage[id][column::traits]);
}

} // namespace lpl::test
