#pragma once

#include "core/maths/random.hpp"
#include "scene/scene.hpp"
#include "sim/settings.hpp"

namespace lpl::testing {

/// A walled yard, 60 m wide, of static boxes off the wire's grid: steps to walk up, blocks to jump on, and
/// walls.
inline Scene obstacle_course(uint64_t seed) {
    Random random(seed);
    const auto between = [&](double low, double high) {
        return Fixed32{random.between(to_fixed(low)->raw, to_fixed(high)->raw)};
    };
    Scene scene;
    BodyDef body;
    body.traits = trait::fixed;
    for (int index = 0; index < 250; ++index) {
        body.half_size = {between(0.2, 1.5), index % 5 == 0 ? between(0.6, 1.5) : between(0.05, 0.5),
                          between(0.2, 1.5)};
        body.position = widen({between(-30, 30), body.half_size.y, between(-30, 30)});
        // Players spawn in the middle.
        if (std::max(std::abs(body.position.x), std::abs(body.position.z)) > metres(3)) {
            scene.add(body);
        }
    }
    for (const int side : {-1, 1}) {
        body.half_size = {31_fx, 5_fx, 0.5_fx};
        body.position = {0, metres(5), side * metres(30)};
        scene.add(body);
        std::swap(body.half_size.x, body.half_size.z);
        std::swap(body.position.x, body.position.z);
        scene.add(body);
    }
    scene.spawn_areas.push_back({{}, 1_fx, 1_fx});
    return scene;
}

} // namespace lpl::testing
