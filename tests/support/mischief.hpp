#pragma once

#include "core/check.hpp"
#include "support/countryside.hpp"
#include "support/plain_settings.hpp"
#include "world/serial/entity_bundle.hpp"

namespace lpl::test {

/// With every part of the state in use.
inline SimulationSettings busy_settings(bool tiers = true, uint32_t chunk_metres = 128) {
    SimulationSettings settings = plain_settings();
    settings.world.max_entities = 4000;
    settings.world.chunk_metres = chunk_metres;
    settings.tiers = {.enabled = tiers, .radii = {32, 48}};
    settings.max_absent_players = 5;
    settings.game.timers = {"test.fuse"};
    settings.game.tables = {"test.score"};
    const ColumnGroup group = settings.schema.add_group().value();
    LPL_CHECK(settings.schema.add<int16_t>("mood", group));
    return settings;
}

inline Scene busy_scene(uint64_t seed) {
    Scene scene = countryside(seed);
    scene.routes.push_back({scene.add(box(point(0, 3, 40), vec(4, 1, 4), trait::kinematic)),
                            {point(0, 3, 40), point(9, 3, 40)},
                            8_fx,
                            0.2_fx});
    for (size_t index = 0; index < scene.bodies.size(); index += 37) {
        scene.bodies[index].body.traits |= trait::rewindable;
    }
    return scene;
}

/// A game that does a little of everything, from nothing but the seed, the tick and the state. Each player's
/// buttons go to the table and out as a message.
inline void add_mischief(Simulation& simulation, uint64_t seed) {
    const Column<int16_t> mood{simulation.world().schema().find("mood")->place};
    const auto run = [&simulation, seed, mood](SystemId self) {
        World& world = simulation.world();
        const Tick tick = simulation.tick();
        Random random(seed, tick, 7);
        const auto anyone = [&] { return World::id_for(0, random.below(1500)); };
        const auto avatar = [&] { return simulation.avatar_of(PlayerId{random.below(8)}); };
        const auto push = [&](EntityId target, const Edit& edit) {
            world.commands(world.pool().current_worker()).push({self, 0}, target, edit);
        };
        const WideVec3 amount = somewhere(random);
        const Edit edits[] = {edit::Impulse{amount},
                              edit::Force{amount * 50},
                              edit::Teleport{amount},
                              edit::Despawn{},
                              edit::Attach{{anyone(), vec(0, 2, 1), true}},
                              edit::Attach{{avatar(), vec(0, 2, 0)}},
                              edit::Detach{},
                              edit::Rename{*Name::from(std::to_string(random.below(9)))},
                              edit::SetValue(mood, static_cast<int16_t>(random.next())),
                              edit::Spawn{box(amount, vec(1, 1, 1), trait::rewindable | trait::reports)}};
        for (int count = 0; count < 3; ++count) {
            const EntityId target = anyone();
            push(target, edits[random.below(std::size(edits))]);
        }
        if (random.below(25) == 0) {
            push(avatar(), edit::Teleport{amount});
        }
        if (const EntityId target = random.below(2) == 0 ? anyone() : avatar(); world.find(target)) {
            simulation.timers().start(0, {target, tick + 1 + random.below(40), amount.x});
        }
        Scratch<Timers::Timer> due;
        simulation.timers().take_due(0, tick, due);
        for (const Timers::Timer& timer : due) {
            push(timer.id, edit::SetValue(column::health, static_cast<int32_t>(timer.value)));
        }
        // Those of the tick before are not saved, so a system that could see them would not replay.
        simulation.tables().update(0, 100, Update::add, std::ssize(simulation.events().contacts()));
        for (const Players::Player& player : simulation.players().all()) {
            if (const uint32_t buttons = player.input.buttons; buttons != 0) {
                simulation.tables().update(0, static_cast<uint64_t>(player.id), Update::add, buttons);
                simulation.effects().add(tick, {.reliable = 1, .player = player.id, .value = buttons},
                                         {reinterpret_cast<const uint8_t*>(&tick), sizeof tick});
            }
        }
        simulation.flush();
    };
    LPL_CHECK(simulation.add_system(
        {.name = "mischief", .reads = {"players", "events"}, .writes = {"world"}, .run = run}));
}

inline std::shared_ptr<Simulation> busy_simulation(uint64_t seed, const SimulationSettings& settings,
                                                   WorkerPool& pool, Scene scene) {
    std::shared_ptr<Simulation> simulation = Simulation::create(settings, std::move(scene), pool).value();
    add_mischief(*simulation, seed);
    return simulation;
}

/// Eight players come, go, walk and talk. There is an input for each of them.
inline Frame busy_frame(uint64_t seed, Tick tick) {
    Random random(seed, tick, 8);
    Frame frame;
    const PlayerId someone{random.below(8)};
    if (const uint32_t roll = random.below(12); roll == 0) {
        frame.leaves.push_back(someone);
        frame.disconnections.push_back({someone, 1});
    } else if (roll < 3) {
        frame.joins.push_back(someone);
        frame.add_connection(someone, false, Bytes{1, 2, 3});
        frame.add_message(someone, true, Bytes(random.below(9), 5));
    } else if (roll == 3 && random.below(8) == 0) {
        frame.anchors.push_back(
            {"fair", random.below(2) == 0 ? std::optional(somewhere(random)) : std::nullopt});
        frame.tier_radii = TierRadii{16 + random.below(20), 40 + random.below(30)};
    }
    for (uint64_t player = 8; player-- > 0;) {
        Random held(seed, tick / 3, player);
        lpl_player_input input{};
        input.move_x = static_cast<int16_t>(held.next());
        input.move_z = static_cast<int16_t>(held.next());
        input.buttons = held.below(4) == 0 ? held.below(100) : 0;
        input.flags = random.below(20) == 0;
        frame.inputs.push_back({PlayerId{player}, input});
    }
    return frame;
}

/// Through the bytes that a store would hold.
inline Result<> copy_state(Simulation& from, Simulation& to) {
    SavedState saved_state;
    saved_state.tick = from.tick();
    saved_state.level = from.world().shared_level();
    Result<> done;
    from.world().for_each_chunk([&](const Chunk& chunk) {
        Bytes bytes;
        ByteWriter out(bytes);
        Rows rows;
        rows.reset(from.world().schema(), chunk.coord(), chunk.origin());
        rows.append(chunk, 0, chunk.size());
        write_rows(out, {&rows, 1}, from.world().schema());
        ByteReader in(bytes);
        done = then(done, [&] { return read_rows(in, to.row_configuration(), saved_state.rows); });
    });
    from.for_each_section(
        [&](Section section, std::optional<uint64_t>) { from.save(section, saved_state.sections[section]); });
    return then(done, [&] { return to.load(saved_state); });
}

} // namespace lpl::test
