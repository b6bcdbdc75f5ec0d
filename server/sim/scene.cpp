#include "sim/scene.hpp"

#include "sim/wander.hpp"

#include <fmt/format.h>

namespace lpl {
namespace {

constexpr Fixed32 crowd_speed = 3_fx;
constexpr int32_t grid_spacing = metres(4);
constexpr int32_t cube = metres(1);
constexpr uint32_t stack_height = 10;

// The smallest square grid with this many places, centred on the origin.
class Grid {
public:
    explicit Grid(uint32_t places) : side_(places == 0 ? 1 : lpl_isqrt(places - 1) + 1) {}

    [[nodiscard]] WideVec3 place(uint32_t index) const {
        return {along(index % side_), cube / 2, along(index / side_)};
    }
    [[nodiscard]] int32_t half_width() const { return static_cast<int32_t>(side_) * (grid_spacing / 2); }

private:
    [[nodiscard]] int64_t along(uint32_t step) const {
        return int64_t{step} * grid_spacing + grid_spacing / 2 - half_width();
    }

    uint32_t side_;
};

// Each returns half the width of the square that it fills.

int32_t make_crowd(Scene& scene, const SceneSettings& settings, uint32_t steered_one_in) {
    const Grid grid(settings.bodies);
    Random random(settings.seed);
    uint32_t steered = 0;
    for (uint32_t index = 0; index < settings.bodies; ++index) {
        // One from each run of places, at random, so that the steered ones do not line up.
        steered = index % steered_one_in == 0 ? index + random.below(steered_one_in) : steered;
        BodyDef body;
        body.position = grid.place(index);
        body.position.x += random.between(-cube, cube);
        body.position.z += random.between(-cube, cube);
        if (index == steered) {
            scene.add_wanderer(body, crowd_speed, settings.seed);
        } else {
            scene.add(body);
        }
    }
    return grid.half_width();
}

int32_t make_rain(Scene& scene, const SceneSettings& settings) {
    const auto half_width = static_cast<int32_t>(lpl_isqrt(uint64_t{settings.bodies} << 32));
    Random random(settings.seed);
    for (uint32_t index = 0; index < settings.bodies; ++index) {
        BodyDef body;
        body.position = {random.between(-half_width, half_width), random.between(metres(1), metres(50)),
                         random.between(-half_width, half_width)};
        scene.add(body);
    }
    return half_width;
}

int32_t make_pile(Scene& scene, const SceneSettings& settings) {
    const Grid grid((settings.bodies + stack_height - 1) / stack_height);
    for (uint32_t index = 0; index < settings.bodies; ++index) {
        BodyDef body;
        body.position = grid.place(index / stack_height);
        body.position.y += int64_t{index % stack_height} * cube;
        body.traits = trait::sleepless;
        scene.add(body);
    }
    return grid.half_width();
}

} // namespace

EntityId Scene::add(const BodyDef& body) {
    bodies.push_back({World::id_for(0, static_cast<uint32_t>(bodies.size())), body});
    return bodies.back().id;
}

void Scene::add_wanderer(BodyDef body, Fixed32 speed, uint64_t seed) {
    const Vec3 velocity =
        wander_velocity(seed, World::id_for(0, static_cast<uint32_t>(bodies.size())), speed, 0);
    body.traits |= trait::driven;
    body.drive_x = velocity.x;
    body.drive_z = velocity.z;
    wanderers.push_back({add(body), speed});
}

Result<Scene> make_scene(const SceneSettings& settings) {
    if (settings.bodies > WorldSettings::most_entities) {
        return fail("a scene holds at most {} bodies, not {}", WorldSettings::most_entities, settings.bodies);
    }
    Scene scene;
    int32_t half_width = 0;
    if (settings.name == "crowd") {
        half_width = make_crowd(scene, settings, 1);
    } else if (settings.name == "idle") {
        half_width = make_crowd(scene, settings, 100);
    } else if (settings.name == "rain") {
        half_width = make_rain(scene, settings);
    } else if (settings.name == "pile") {
        half_width = make_pile(scene, settings);
    } else if (settings.name != "empty") {
        return fail("there is no scene named '{}' (the built-in ones are {})", settings.name,
                    fmt::join(scene_names, ", "));
    }
    const Fixed32 spawn_reach{std::max(half_width, 2 * grid_spacing)};
    scene.spawn_areas.push_back({{}, spawn_reach, spawn_reach});
    return scene;
}

} // namespace lpl
