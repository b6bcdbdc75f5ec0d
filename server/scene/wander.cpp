#include "scene/wander.hpp"

namespace lpl {
namespace {

uint32_t turn_part(EntityId id) {
    return static_cast<uint32_t>(mix64(static_cast<uint64_t>(id)) % wander_clock_hz);
}

uint64_t wander_time(const World& world, Tick tick) {
    return tick * wander_clock_hz / world.settings().tick_rate_hz;
}

} // namespace

Vec3 wander_velocity(uint64_t seed, EntityId id, Fixed32 speed, uint64_t time) {
    const uint64_t turns = (time + wander_clock_hz - turn_part(id)) / wander_clock_hz;
    const SinCos heading =
        sin_cos({static_cast<uint32_t>(Random(seed, turns, static_cast<uint64_t>(id)).next())});
    return {heading.sin * speed, {}, heading.cos * speed};
}

Result<Wander> Wander::declare(Schema& schema, uint64_t seed) {
    const ColumnGroup group = schema.add_or_share_group();
    const auto speed = schema.add<int32_t>("wander.speed", group);
    const auto turn = schema.add<uint8_t>("wander.turn", group);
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
    entity[turn_] = static_cast<uint8_t>(turn_part(id) + 1);
    entity[speed_] = speed.raw;
}

void Wander::steer(EntityRow body, uint64_t time) const {
    const Vec3 velocity = wander_velocity(seed_, body[column::id], {body[speed_]}, time);
    body[column::drive_x] = velocity.x.raw;
    body[column::drive_z] = velocity.z.raw;
}

void Wander::run(World& world, Tick tick) const {
    const uint64_t first = wander_time(world, tick - 1) + 1;
    const uint64_t last = wander_time(world, tick);
    const std::span<Chunk* const> chunks = world.awake_chunks();
    world.pool().parallel_for(first <= last ? chunks.size() : 0, [&](size_t index, unsigned worker) {
        Chunk& chunk = *chunks[index];
        if (!chunk.has(turn_.group)) {
            return;
        }
        const uint8_t* const turns = chunk[turn_];
        const size_t count = chunk.end(Partition::active);
        for (uint64_t time = first; time <= last; ++time) {
            const auto due = static_cast<uint8_t>(time % wander_clock_hz + 1);
            for (size_t row = 0; const void* found = std::memchr(turns + row, due, count - row); ++row) {
                row = static_cast<size_t>(static_cast<const uint8_t*>(found) - turns);
                steer({&chunk, static_cast<uint32_t>(row)}, time);
                world.mark_steered(worker, chunk[column::slot][row]);
            }
        }
    });
}

bool Wander::catch_up(const World& world, EntityRow body, Tick tick, uint32_t ticks) const {
    const uint64_t now = wander_time(world, tick);
    const uint64_t passed = now - wander_time(world, tick - std::min<Tick>(tick, ticks));
    if (!wanders(body) || (now + wander_clock_hz - turn_part(body[column::id])) % wander_clock_hz >= passed) {
        return false;
    }
    steer(body, now);
    return true;
}

bool Wander::turn_back(EntityRow body) const {
    if (!wanders(body)) {
        return false;
    }
    body[column::drive_x] = -body[column::drive_x];
    body[column::drive_z] = -body[column::drive_z];
    return true;
}

} // namespace lpl
