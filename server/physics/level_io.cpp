#include "physics/level_io.hpp"

#include "physics/body_io.hpp"
#include "physics/stages/level_stages.hpp"
#include "world/chunks/listed_box.hpp"

namespace lpl {
namespace {

struct RotatedNear {
    const World& world;
    const BodyState& body;

    template <class Visit>
    void operator()(const Box& region, Visit visit) const {
        world.rotated().for_each_near(region, [&](uint32_t slot) {
            const EntityView other = world.at(slot);
            if (layers_meet(body.layers, other[column::layers]) &&
                listed_box(other, world.tick_length()).meets(region) && !hangs_from(world, other, body.id)) {
                visit(RotatedFixture{other.position(), other.half_size(), other.velocity(),
                                     other[column::rotation], other[column::traits], other[column::id]});
            }
        });
    }
};

struct TouchesOut {
    TouchSet* touches;

    void touch(const Touch& touch) const { touches->add(touch); }
};

} // namespace

bool move_through_level(const World& world, EntityRow entity, const StepParams& params) {
    const BodyColumns columns(*entity.chunk);
    const BodyState state = columns.read(entity.row);
    const FreeMotion free = integrate(state, params);
    Surroundings around(state, free, params, &world.level().table(), RotatedNear{world, state});
    const LevelStep step = meet_level(state, free, around, params);
    if (step.flags != 0) {
        columns.write(entity.row, step);
    }
    return step.flags != 0;
}

void settle_on_level(const World& world, EntityRow entity, SolverBody& body, const LevelStep& step,
                     const StepParams& params, TouchSet& touches) {
    const BodyState state = read_body(entity);
    meet_level_again(body, state, step, &world.level().table(), params, RotatedNear{world, state},
                     TouchesOut{&touches});
}

} // namespace lpl
