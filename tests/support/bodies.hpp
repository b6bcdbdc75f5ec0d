#pragma once

// Short ways to write bodies in metres.

#include "world/body.hpp"

namespace lpl::test {

inline WideVec3 point(double x, double y, double z) {
    return {to_q16(x, 1e9).value(), to_q16(y, 1e9).value(), to_q16(z, 1e9).value()};
}

inline Vec3 vec(double x, double y, double z) {
    return {to_fixed(x).value(), to_fixed(y).value(), to_fixed(z).value()};
}

inline BodyDef box(WideVec3 centre, Vec3 size = vec(1, 1, 1), uint32_t traits = 0) {
    BodyDef body;
    body.position = centre;
    body.half_size = size * 0.5_fx;
    body.traits = traits;
    return body;
}

inline BodyDef moving(BodyDef body, Vec3 velocity) {
    body.velocity = velocity;
    return body;
}

inline BodyDef weighing(BodyDef body, Fixed32 mass) {
    body.mass = mass;
    return body;
}

} // namespace lpl::test
