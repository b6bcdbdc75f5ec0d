#include "simulation/peer_scene.hpp"

#include "core/check.hpp"
#include "level/generate.hpp"
#include "scene/wander.hpp"

#include <algorithm>
#include <cmath>

namespace lpl::bench {
namespace {

// Further than a wanderer strays in any run.
constexpr float ground_border_metres = 10'000;

float to_float(Fixed32 value) {
    return static_cast<float>(to_double(value));
}

} // namespace

Float3 to_floats(WideVec3 value) {
    return {static_cast<float>(to_double(value.x)), static_cast<float>(to_double(value.y)),
            static_cast<float>(to_double(value.z))};
}

// A cooked level has its triangles by tile, so the peer's are generated again.
static void add_level(PeerScene& scene, const SceneSettings& settings) {
    if (settings.name == "terrain") {
        const HeightField hills = generate_hills(settings.seed, floor_half_width(settings));
        const Float3 size = to_floats(hills.size);
        scene.terrain = {to_floats(hills.origin), size.x / static_cast<float>(hills.columns - 1),
                         hills.columns};
        for (const uint16_t sample : hills.samples) {
            scene.terrain->heights.push_back(size.y * static_cast<float>(sample) / UINT16_MAX);
        }
        return;
    }
    LPL_CHECK(settings.name == "ruins");
    for (const auto& [a, b, c] : generate_ruins(settings.seed, floor_half_width(settings))) {
        scene.triangles.push_back({to_floats(a), to_floats(b), to_floats(c)});
    }
}

PeerScene to_peer_scene(const Scene& scene, const SimulationSettings& settings) {
    const PhysicsSettings& physics = settings.physics;
    const BodyDef& material = scene.bodies.front().body;
    const float tick_seconds = 1 / static_cast<float>(settings.world.tick_rate_hz);
    PeerScene translated{.bodies = {},
                         .tick_seconds = tick_seconds,
                         .gravity = to_float(physics.gravity),
                         .damping_per_tick = to_float(physics.damping),
                         .restitution = to_float(material.restitution),
                         .restitution_min_speed = to_float({bounce_speed}),
                         .friction = to_float(material.friction),
                         .iterations = physics.iterations,
                         .sleep_speed = to_float(physics.sleep_speed),
                         .sleep_seconds = static_cast<float>(physics.sleep_ticks) * tick_seconds};
    float reach = 0;
    for (const PlacedBody& placed : scene.bodies) {
        const BodyDef& body = placed.body;
        // A scene with anything more would reach the peer as a different scene.
        LPL_CHECK((body.traits & ~(trait::driven | trait::sleepless | trait::fixed)) == 0);
        LPL_CHECK(body.friction == material.friction && body.restitution == material.restitution);
        const Float3 position = to_floats(body.position);
        // Steering and results go by a body's place in the scene, so the static ones must come last.
        const bool is_static = (body.traits & trait::fixed) != 0;
        LPL_CHECK(is_static || translated.static_boxes.empty());
        (is_static ? translated.static_boxes : translated.bodies)
            .push_back({.position = position,
                        .velocity = to_floats(widen(body.velocity)),
                        .half_extents = to_floats(widen(body.half_size)),
                        .mass = to_float(body.mass),
                        .frictionless = (body.traits & trait::driven) != 0,
                        .may_sleep = physics.sleep_ticks != 0 && (body.traits & trait::sleepless) == 0});
        reach = std::max({reach, std::abs(position.x), std::abs(position.z)});
    }
    translated.ground_half_extent = scene.level->layout().ground ? reach + ground_border_metres : 0;
    if (!scene.level->empty()) {
        add_level(translated, settings.scene);
    }
    return translated;
}

SceneSteering::SceneSteering(const Scene& scene, uint64_t seed) : seed_(seed), wanderers_(scene.wanderers) {
    for (const Wanderer& wanderer : wanderers_) {
        const auto body = std::ranges::lower_bound(scene.bodies, wanderer.id, {}, &PlacedBody::id);
        steering_.push_back({static_cast<uint32_t>(body - scene.bodies.begin()), 0, 0});
    }
}

void SceneSteering::update(Tick tick) {
    for (size_t i = 0; i < wanderers_.size(); ++i) {
        const Vec3 velocity = wander_velocity(seed_, wanderers_[i].id, wanderers_[i].speed, tick);
        steering_[i].x = to_float(velocity.x);
        steering_[i].z = to_float(velocity.z);
    }
}

} // namespace lpl::bench
