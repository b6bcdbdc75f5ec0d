#include "sim/wander.hpp"

namespace lpl {
namespace {

uint32_t turn_tick(EntityId id) {
    return static_cast<uint32_t>(mix64(static_cast<uint64_t>(id)) % wander_period_ticks);
}

} // namespace

Vec3 wander_velocity(uint64_t seed, EntityId id, Fixed32 speed, Tick tick) {
    const uint64_t turns = (tick + wander_period_ticks - turn_tick(id)) / wander_period_ticks;
    const SinCos heading =
        sin_cos({static_cast<uint32_t>(Random(seed, turns, static_cast<uint64_t>(id)).next())});
    return {heading.sin * speed, {}, heading.cos * speed};
}

Result<Wander> Wander::declare(Schema& schema, uint64_t seed) {
    const Result<ColumnGroup> group = schema.add_group();
    if (!group) {
        return std::unexpected(group.error());
    }
    const auto speed = schema.add<int32_t>("wander.speed", *group);
    const auto turn = schema.add<uint8_t>("wander.turn", *group);
    if (!speed || !turn) {
        return std::unexpected(speed ? turn.error() : speed.error());
    }
    Wander wander;
    wander.seed_ = seed;
    wander.speed_ = *speed;
    wander.turn_ = *turn;
    return wander;
}

void Wander::enrol(World& world, EntityId id, Fixed32 speed) const {
    const EntityRow entity = world.at(world.registry().slot_of(id));
    world.add_group(*entity.chunk, turn_.group);
    entity[turn_] = static_cast<uint8_t>(turn_tick(id) + 1);
    entity[speed_] = speed.raw;
}

void Wander::run(World& world, Tick tick) const {
    const auto due = static_cast<uint8_t>(tick % wander_period_ticks + 1);
    const std::span<Chunk* const> chunks = world.awake_chunks();
    world.pool().parallel_for(chunks.size(), [&](size_t index, unsigned worker) {
        Chunk& chunk = *chunks[index];
        if (!chunk.has(turn_.group)) {
            return;
        }
        const uint8_t* const turns = chunk[turn_];
        const size_t count = chunk.end(Partition::active);
        for (size_t row = 0; const void* found = std::memchr(turns + row, due, count - row); ++row) {
            row = static_cast<size_t>(static_cast<const uint8_t*>(found) - turns);
            const Vec3 velocity = wander_velocity(seed_, chunk[column::id][row], {chunk[speed_][row]}, tick);
            chunk[column::drive_x][row] = velocity.x.raw;
            chunk[column::drive_z][row] = velocity.z.raw;
            world.mark_steered(worker, chunk[column::slot][row]);
        }
    });
}

} // namespace lpl
