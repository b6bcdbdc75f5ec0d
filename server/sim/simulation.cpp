#include "sim/simulation.hpp"

#include "core/check.hpp"
#include "world/column_word.hpp"

namespace lpl {
namespace {

void shuffle(std::vector<PlacedBody>& bodies, uint64_t seed) {
    Random random(seed);
    for (auto count = static_cast<uint32_t>(bodies.size()); count > 1; --count) {
        std::swap(bodies[count - 1], bodies[random.below(count)]);
    }
}

// In pieces that fit the command queue.
template <class Kind, class Value>
Result<> relate(World& world, const std::vector<std::pair<EntityId, Value>>& relations,
                std::string_view fault) {
    for (size_t index = 0; index < relations.size(); ++index) {
        world.commands(0).push({}, relations[index].first, Kind{relations[index].second});
        if ((index + 1) % world.settings().max_commands == 0 || index + 1 == relations.size()) {
            world.flush(0);
        }
    }
    if (world.counters().refused_invalid + world.counters().refused_stale != 0) {
        return fail("the scene has {}", fault);
    }
    return {};
}

void set_values(World& world, std::span<const ColumnValue> values) {
    for (const ColumnValue& given : values) {
        for (uint32_t index = given.first; index < given.first + given.count; ++index) {
            const EntityRow entity = world.at(world.registry().slot_of(World::id_for(0, index)));
            world.add_group(*entity.chunk, given.place.group);
            with_word(given.place.bytes, [&]<class Word>(Word) {
                entity[Column<Word>{given.place}] = static_cast<Word>(given.value);
            });
            world.mark_changed(0, *entity.chunk);
        }
    }
}

} // namespace

BodyDef to_body_def(const NewBody& body) {
    BodyDef def;
    def.position = body.position;
    def.half_size = body.half_size;
    def.velocity = body.velocity;
    def.mass = body.mass;
    // Only a join makes an avatar.
    def.traits = body.traits & ~trait::character;
    return def;
}

Result<std::unique_ptr<Simulation>> Simulation::create(const SimulationSettings& settings, WorkerPool& pool) {
    Result<Scene> scene = make_scene(settings.scene);
    if (!scene) {
        return std::unexpected(scene.error());
    }
    return create(settings, std::move(*scene), pool);
}

Result<std::unique_ptr<Simulation>> Simulation::create(const SimulationSettings& settings, Scene scene,
                                                       WorkerPool& pool) {
    Schema schema = settings.schema;
    const Result<Wander> wander = Wander::declare(schema, settings.scene.seed);
    if (!wander) {
        return std::unexpected(wander.error());
    }
    Result<Platforms> platforms = Platforms::declare(schema, scene.routes);
    if (!platforms) {
        return std::unexpected(platforms.error());
    }
    auto world = World::create(settings.world, std::move(schema), pool);
    if (!world) {
        return std::unexpected(world.error());
    }
    (*world)->set_level(scene.level);
    auto physics = PhysicsBackend::create(settings.backend, **world, settings.physics, settings.max_touches,
                                          settings.gpu);
    if (!physics) {
        return std::unexpected(physics.error());
    }
    if (settings.scene.shuffle_seed) {
        shuffle(scene.bodies, *settings.scene.shuffle_seed);
    }
    if (const Result<> loaded = (*world)->load(scene.bodies); !loaded) {
        return std::unexpected(loaded.error());
    }
    if (const Result<> named =
            relate<edit::Rename>(**world, scene.names, "a name that is given twice, or to no body");
        !named) {
        return std::unexpected(named.error());
    }
    if (const Result<> attached = relate<edit::Attach>(
            **world, scene.attachments,
            "a child that is static, has no parent, or is in a cycle or more than 16 deep");
        !attached) {
        return std::unexpected(attached.error());
    }
    for (const Wanderer& wanderer : scene.wanderers) {
        wander->enrol(**world, wanderer.id, wanderer.speed);
    }
    set_values(**world, scene.values);
    auto tiers = settings.tiers.enabled
                     ? Tiers::create(**world, settings.tiers, settings.physics, *wander, scene.anchors)
                     : nullptr;
    if (!tiers) {
        return std::unexpected(tiers.error());
    }
    Result<Rewind> rewind = Rewind::create(**world, settings.max_rewindable);
    if (!rewind) {
        return std::unexpected(rewind.error());
    }
    return std::unique_ptr<Simulation>(new Simulation(settings, std::move(*world), std::move(*physics),
                                                      std::move(*tiers), *wander, std::move(*platforms),
                                                      std::move(*rewind), std::move(scene)));
}

Simulation::Simulation(const SimulationSettings& settings, std::unique_ptr<World> world,
                       std::unique_ptr<PhysicsBackend> physics, std::unique_ptr<Tiers> tiers, Wander wander,
                       Platforms platforms, Rewind rewind, Scene scene)
    : settings_(settings), world_(std::move(world)), physics_(std::move(physics)), tiers_(std::move(tiers)),
      wander_(wander), platforms_(std::move(platforms)),
      players_(*world_, settings, std::move(scene.spawn_areas)), rewind_(std::move(rewind)),
      scene_ledger_(scene, settings), first_anchors_(std::move(scene.anchors)), scheduler_(world_->pool()) {
    add_systems();
}

void Simulation::add_systems() {
    const auto add = [this](int order, System system) {
        system.order = order;
        LPL_CHECK(scheduler_.add(std::move(system)));
    };
    add(stage::frame, {.name = "frame", .writes = {"world", "players"}, .run = [this](SystemId self) {
                           change_level();
                           take_scene_edit();
                           world_->spawn_in_common(share_.has_value());
                           apply_players(self);
                           apply_edits(self);
                           world_->spawn_in_common(false);
                           turn_pages();
                           change_fixtures(self);
                       }});
    if (tiers_) {
        add(stage::frame,
            {.name = "tiers", .reads = {"players"}, .writes = {"world", "tiers"}, .run = [this](SystemId) {
                 tiers_->update(*frame_, players_.all(), pages_, tick_);
             }});
    }
    add(stage::frame,
        {.name = "placement", .reads = {"players"}, .writes = {"world"}, .run = [this](SystemId self) {
             place_bodies(self);
         }});
    add(stage::physics, {.name = "wander",
                         .reads = {"world.wander", "world.id"},
                         .writes = {"world.drive"},
                         .run = [this](SystemId) { wander_.run(*world_, tick_); }});
    add(stage::physics, {.name = "characters",
                         .reads = {"players", "world.position", "world.half_size", "world.traits",
                                   "world.layers", "world.motion"},
                         .writes = {"world.velocity", "world.stride", "world.rotation"},
                         .run = [this](SystemId) { players_.steer(); }});
    add(stage::physics,
        {.name = "physics", .writes = {"world"}, .run = [this](SystemId) { physics_->step(); }});
    add(stage::physics, {.name = "events", .reads = {"world"}, .writes = {"events"}, .run = [this](SystemId) {
                             events_.update(*world_, physics_->touches());
                         }});
    if (tiers_) {
        add(stage::physics,
            {.name = "background", .reads = {"tiers"}, .writes = {"world"}, .run = [this](SystemId) {
                 tiers_->move_background(tick_);
             }});
    }
    add(stage::physics, {.name = "migration", .writes = {"world"}, .run = [this](SystemId) {
                             world_->swap_buffers();
                             rewind_.before_flush();
                             world_->flush(tick_);
                             after_flush();
                         }});
    add(stage::physics,
        {.name = "falls", .reads = {"world", "tiers"}, .writes = {"events"}, .run = [this](SystemId) {
             falls_.find(*world_, tiers_.get(), tick_);
         }});
    add(stage::record, {.name = "respawn",
                        .reads = {"players", "events"},
                        .writes = {"world"},
                        .run = [this](SystemId self) { resolve_falls(self); }});
    // It claims the world, so that a system which casts rays need declare no more than for any query.
    add(stage::record,
        {.name = "rewind", .writes = {"world"}, .run = [this](SystemId) { rewind_.record(); }});
    // Ahead of the frame, whose flush applies its commands.
    add(stage::platforms, {.name = "platforms", .reads = {"world"}, .run = [this](SystemId self) {
                               platforms_.run(*world_, self, tick_);
                           }});
}

Result<SystemId> Simulation::add_system(System system) {
    return scheduler_.add(std::move(system));
}

void Simulation::flush() {
    // Only a command spawns, removes or teleports.
    if (!world_->has_commands()) {
        world_->flush(tick_);
        return;
    }
    rewind_.before_flush();
    world_->flush(tick_);
    after_flush();
}

void Simulation::apply_edits(SystemId system) {
    new_bodies_.assign(frame_->spawns.size(), EntityId::none);
    if (frame_->despawns.empty() && frame_->spawns.empty()) {
        return;
    }
    CommandQueue& commands = world_->commands(world_->pool().current_worker());
    for (const EntityId id : frame_->despawns) {
        if (const EntityView entity = world_->find(id);
            entity && (entity[column::traits] & trait::character) == 0) {
            commands.push({system, 0}, id, edit::Despawn{});
        }
    }
    for (size_t index = 0; index < frame_->spawns.size(); ++index) {
        commands.spawn({system, index}, to_body_def(frame_->spawns[index]));
    }
    flush();
    for (const Spawned& spawned : world_->spawned()) {
        if (spawned.issuer.system == system && spawned.issuer.id < new_bodies_.size()) {
            new_bodies_[spawned.issuer.id] = spawned.id;
            assign_owner(spawned.id);
        }
    }
}

void Simulation::after_flush() {
    rewind_.after_flush();
    timers_.forget(world_->despawned());
}

void Simulation::advance(const Frame& frame) {
    ++tick_;
    is_of_version_1_ = false;
    events_.forget_latest();
    frame_ = &frame;
    scheduler_.run(Phase::pre_swap);
    // A mesh's node has seen its own updates so far. It gets them again with the other nodes', in their
    // order.
    tables_.undo_to(0);
    frame_ = nullptr;
}

void Simulation::step(const Frame& frame) {
    advance(frame);
    publish(frame);
}

void Simulation::publish(const Frame& frame) {
    frame_ = &frame;
    scheduler_.run(Phase::post_swap);
    frame_ = nullptr;
}

uint64_t Simulation::sections_hash() const {
    return world_->relations().hash() + pages_.hash() + offline_.hash() + events_.hash() + platforms_.hash() +
           rewind_.hash() + timers_.hash() + tables_.hash() + (tiers_ ? tiers_->hash() : 0) +
           world_->level().hash() + level_history_.hash() + scene_ledger_.hash() +
           mix64(players_.hash() + mix64(tick_)) + (is_of_version_1_ ? 0 : hash_since_version_2());
}

SimulationCounters Simulation::counters() const {
    return {world_->entity_count(),
            world_->chunk_count(),
            world_->counters(),
            physics_->counts(),
            events_.touch_count(),
            events_.overflowed_ticks(),
            tiers_ ? tiers_->counts() : TierCounts{.active = world_->entity_count()},
            tiers_ ? tiers_->refused_changes() : 0,
            backend().running,
            backend().gpu,
            rewind_.size(),
            rewind_.refused(),
            timers_.size(),
            timers_.refused(),
            tables_.size(),
            tables_.refused(),
            effects_.dropped(),
            static_cast<uint32_t>(pages_.all().size()),
            pages_.entity_count(),
            offline_.count(),
            offline_.stored().count,
            offline_.refused_joins(),
            falls_.counts(),
            displaced_bodies_};
}

} // namespace lpl
