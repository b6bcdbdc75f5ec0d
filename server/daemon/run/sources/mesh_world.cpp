#include "daemon/run/sources/world_source.hpp"

#include "core/check.hpp"
#include "daemon/config/credentials.hpp"
#include "daemon/run/sources/history.hpp"
#include "daemon/run/sources/saved_schema.hpp"
#include "daemon/run/sources/scene_level.hpp"
#include "daemon/telemetry/metric_values.hpp"
#include "mesh/node/configuration.hpp"
#include "mesh/shard_state.hpp"
#include "plugin_host/game/game.hpp"
#include "sim/simulation.hpp"
#include "store/folder.hpp"
#include "store/recovery/recovery.hpp"
#include "tick/mesh_driver.hpp"

#include <sodium.h>

namespace lpl {
namespace {

constexpr uint64_t opening_timeout_ns = 60 * ns_per_second;

// Shows that two nodes have different keys, and nothing of either.
std::string fingerprint(const MeshKey& key) {
    constexpr std::string_view purpose = "lplserverd mesh fingerprint";
    TokenKey digest{};
    crypto_generichash(digest.data(), digest.size(), reinterpret_cast<const uint8_t*>(purpose.data()),
                       purpose.size(), key.data(), key.size());
    return to_hex(digest).substr(0, 8);
}

Report describe_mesh(const Node& node, Tick tick) {
    const MeshMetricValues metric_values = node.metric_values();
    const PartitionMap& partition_map = node.partition_map();
    Report report;
    report.add("state", std::string(node_state_names.at(std::to_underlying(metric_values.state))));
    report.add("epoch", metric_values.epoch).add("tick", node.census() ? node.census()->tick : tick);
    report.add("durable_tick", metric_values.durable_tick);
    if (const auto& census = node.census()) {
        report.add("entities", census->entities).add_hash("hash", census->hash);
    }
    Report::Table nodes{
        "nodes", {"name", "address", "role", "keys", "chunks", "entities", "ghosts", "sessions", "tick_ms"}};
    for (size_t rank = 0; rank < node.statuses().size(); ++rank) {
        const Member& member = partition_map.members[rank];
        const Status& status = node.statuses()[rank];
        const char* role = status.has(Status::draining) ? "draining"
                           : status.has(Status::holds)  ? "holding"
                           : rank == 0                  ? "lead"
                                                        : "member";
        nodes.rows.push_back({member.name, to_string(member.address), std::string(role),
                              fmt::format("{:x}-{:x}", member.first_key, partition_map.end_key(rank)),
                              uint64_t{status.chunks}, uint64_t{status.entities}, uint64_t{status.ghosts},
                              uint64_t{status.sessions},
                              rounded(static_cast<double>(status.tick_ns) / ns_per_ms)});
    }
    return report.add(std::move(nodes));
}

/// This node's shard of a world that a mesh runs, and its connections to the other nodes, etcd and
/// PostgreSQL.
class MeshWorld final : public WorldSource {
public:
    MeshWorld(LoadedSettings& loaded, Host host)
        : loaded_(loaded), settings_(loaded.settings.mesh), host_(std::move(host)), rules_(rules_of(loaded)),
          store_(open_postgres(settings_.postgres, settings_.world)) {}

    Result<> open() {
        Result<> done = then(open_tcp_links(settings_.listen, settings_.key, host_.clock),
                             [&](std::unique_ptr<Links> links) { links_ = std::move(links); });
        done = then(done, [&] {
            return then(open_etcd(settings_.etcd),
                        [&](std::unique_ptr<Etcd> etcd) { etcd_ = std::move(etcd); });
        });
        // So that a wrong address or password ends the start, with the reason.
        done = then(done, [&] {
            return then(etcd_->read(fmt::format("lplserverd/{}/", settings_.world)), [](const auto&) {});
        });
        done = then(done, [&] { return find_world(); });
        if (done) {
            const OfferedScene file = read_offered_scene(loaded_, host_.log);
            level_change_ = file.level;
            scene_ = file.scene;
        }
        loaded_.scene.reset();
        return then(then(done, [&] { return find_level(); }), [&](std::shared_ptr<const Level> stored) {
            level_change_ = choose_level(*stored, level_change_, loaded_, host_.log);
            Scene empty;
            empty.level = std::move(stored);
            return then(Engine::create(loaded_, std::move(empty), host_.pool),
                        [&](std::shared_ptr<Engine> made) {
                            engine_ = std::move(made);
                            take_inventory_of_old_world();
                        });
        });
    }

    Engine& engine() override { return *engine_; }
    [[nodiscard]] std::string describe() const override {
        return fmt::format("node '{}' of the world '{}'", settings_.node, settings_.world);
    }

    std::unique_ptr<TickDriver> make_driver(const TickContext& context) override {
        LPL_ASSERT(node_ == nullptr);
        sessions_ = &context.sessions;
        Simulation& simulation = *engine_->simulation;
        Configuration configuration = configuration_of(settings_, context.settings.replication, simulation,
                                                       rules_, level_change_.get());
        configuration["mesh key's fingerprint"] = fingerprint(settings_.key);
        const Address address =
            settings_.advertise.family != LPL_FAMILY_NONE ? settings_.advertise : links_->local_address();
        host_.log.info("other nodes reach this one at {}", to_string(address));
        membership_client_ = std::make_unique<MembershipClient>(
            *etcd_, host_.clock, settings_,
            Registration{{NodeId::none, settings_.node, address}, configuration}, log_);
        checkpoint_writer_ =
            std::make_unique<CheckpointWriter>(*store_, simulation, rules_, Background::Kind::prompt, log_);
        auto driver = std::make_unique<MeshDriver>(context, settings_, std::move(configuration),
                                                   NodeServices{.links = *links_,
                                                                .membership_client = *membership_client_,
                                                                .checkpoint_writer = *checkpoint_writer_,
                                                                .log = log_,
                                                                .level_change = level_change_,
                                                                .scene = std::move(scene_)});
        node_ = &driver->node();
        membership_client_->start_thread();
        return driver;
    }

    Summary summarise() override {
        Simulation& simulation = *engine_->simulation;
        const SimulationCounters now = simulation.counters();
        return {now.entities + now.paged_entities - simulation.world().registry().ghost_count(),
                hash_shard(simulation)};
    }

    void add_metric_values(MetricValues& metric_values) const override {
        const MeshMetricValues& now = metric_values.mesh.emplace(node_->metric_values());
        metric_values.storage = {.durable_tick = now.durable_tick, .checkpoint_tick = now.durable_tick};
        metric_values.storage->failing = now.store_failing;
    }

    AdminCommands commands() override {
        return {{"mesh", "", 0, 0, [this](AdminRequest& request) { return mesh(request); }},
                {"save", "", 0, 0, [this](AdminRequest& request) { return save(request); }}};
    }

    void add_status(Report& report) const override {
        const MeshMetricValues metric_values = node_->metric_values();
        report.add("node", settings_.node)
            .add("mesh", std::string(node_state_names.at(std::to_underlying(metric_values.state))));
        report.add("ghosts", uint64_t{metric_values.ghosts}).add("durable_tick", metric_values.durable_tick);
        report.add("storage_failing", metric_values.store_failing)
            .add("hops_in", sessions_->counters().handoffs_in);
    }

    [[nodiscard]] std::optional<Result<>> ended() const override {
        if (const std::optional<Error>& fault = engine_->game->fault()) {
            return std::unexpected(*fault);
        }
        return node_->ended().value_or(Result<>()) ? std::nullopt : node_->ended();
    }

    Result<> finish() override {
        const MeshMetricValues metric_values = node_->metric_values();
        if (!node_->ended() && !ended()) {
            return fail("this node could neither hand its chunks over nor save them; the world is saved up "
                        "to tick {} of {}",
                        metric_values.durable_tick, engine_->simulation->tick());
        }
        if (const auto& census = node_->census();
            !ended() && census && !node_->statuses().empty() && census->tick == metric_values.durable_tick &&
            std::ranges::all_of(node_->statuses(),
                                [](const Status& each) { return each.has(Status::stopping); })) {
            host_.log.info("saved the world at tick {}, with the hash {:016x}", census->tick, census->hash);
        }
        return {};
    }

private:
    // Checks the world in PostgreSQL, or creates it. This may take several tries: a running mesh replaces its
    // checkpoint several times a second, and a starting one may be writing its first.
    Result<> find_world() {
        const uint64_t start_ns = host_.clock.now_ns();
        if (const auto reached = store_->list({.kind = RecordKind::shards, .limit = 1}); !reached) {
            return std::unexpected(reached.error());
        }
        for (;; host_.clock.sleep_until(host_.clock.now_ns() + 100 * ns_per_ms)) {
            std::optional<Result<>> verdict;
            Result<> done = then(read_manifest(*store_), [&](const std::optional<Manifest>& manifest) {
                if (manifest) {
                    return then(read_rules(*store_, manifest->serial),
                                [&](const Rules& stored) { verdict = check_rules(stored); });
                }
                Fence fence;
                randombytes_buf(&fence.lineage, sizeof fence.lineage);
                return write_initial_shards(*store_, fence, rules_, [&] {
                    Result<InitialWorld> world = first_world();
                    verdict.emplace();
                    if (!world) {
                        verdict.emplace(std::unexpect, world.error());
                    }
                    return world;
                });
            });
            history_.reset();
            // The scene has been used up by a try that failed, so there is no second.
            if (verdict) {
                return then(*verdict, [&] { return done; });
            }
            if (!done && host_.clock.now_ns() - start_ns >= opening_timeout_ns) {
                return done;
            }
        }
    }

    // Reads twice if need be, since a running mesh erases its old level once a checkpoint has the new one.
    Result<std::shared_ptr<const Level>> find_level() {
        const auto read = [&] {
            return read_shared_level(*store_, level_change_ ? level_change_->level : Level::flat());
        };
        const Result<std::shared_ptr<const Level>> level = read();
        return level ? level : read();
    }

    // No node has all of the world, so the bodies of one that has no record of its scene are read here. The
    // reading fails only beside a running mesh, which takes no edit, or for a cause that the node will
    // report.
    void take_inventory_of_old_world() {
        if (!scene_) {
            return;
        }
        PartitionMap alone;
        alone.members.resize(1);
        RowConfiguration configuration = engine_->simulation->row_configuration();
        configuration.max_rows = UINT32_MAX;
        const auto common = load_shards(*store_, alone, PartitionMap::no_rank, configuration);
        if (!common || !*common || (*common)->common.contains(Section::scene)) {
            return;
        }
        if (const auto all = load_shards(*store_, alone, 0, configuration); all && *all) {
            scene_->inventory.emplace().add((*all)->bundle);
        } else {
            host_.log.warning("the saved world is not compared with its scene: {}",
                              all ? all->error().message : all.error().message);
        }
    }

    [[nodiscard]] Result<> check_rules(const Rules& stored) {
        const StorageSettings& storage = loaded_.settings.storage;
        if (!storage.folder.empty() && WorldFolder::seems_to_have_world(storage.folder)) {
            host_.log.warning("PostgreSQL has the world '{}' already, so the one in '{}' is not used",
                              settings_.world, storage.folder);
        }
        return then(adopt_schema(loaded_, stored, log_), [&] {
            rules_.keys = loaded_.settings.simulation.game.keys;
            return check_change(stored, rules_, log_);
        });
    }

    Result<InitialWorld> first_world() {
        const std::string& folder = loaded_.settings.storage.folder;
        if (folder.empty() || !WorldFolder::seems_to_have_world(folder)) {
            host_.log.info("making the world '{}' from scene {}", settings_.world,
                           loaded_.settings.simulation.scene.name);
            return then(take_scene(loaded_), [&](Scene scene) {
                return then(Engine::create(loaded_, std::move(scene), host_.pool),
                            [](const std::shared_ptr<Engine>& engine) {
                                return InitialWorld{simulation_of(engine)};
                            });
            });
        }
        host_.log.info("copying the world in '{}' into PostgreSQL as '{}'", folder, settings_.world);
        OpenedSource opened = open_live_world(loaded_, host_);
        if (!opened) {
            return std::unexpected(opened.error());
        }
        rules_.keys = loaded_.settings.simulation.game.keys;
        const std::shared_ptr<WorldSource> source = std::move(*opened);
        if (const Result<> finished = source->finish(); !finished) {
            return std::unexpected(finished.error());
        }
        return then(open_history(folder, {}), [&](History history) {
            history_ = std::move(history.store);
            return InitialWorld{{source, source->engine().simulation.get()}, history_.get()};
        });
    }

    AdminAnswer mesh(AdminRequest& request) {
        node_->ask_census();
        request.later = [this, end_ns = host_.clock.now_ns() + ns_per_second]() -> AdminAnswer {
            if (!node_->census() && !node_->ended() && host_.clock.now_ns() < end_ns) {
                return std::nullopt;
            }
            return describe_mesh(*node_, engine_->simulation->tick());
        };
        return request.later();
    }

    AdminAnswer save(AdminRequest& request) {
        request.later = [this, tick = engine_->simulation->tick()]() -> AdminAnswer {
            const MeshMetricValues metric_values = node_->metric_values();
            if (metric_values.state == NodeState::outside || metric_values.store_failing) {
                return fail("this node is outside the mesh, or the store cannot be written (see its log)");
            }
            return metric_values.durable_tick >= tick
                       ? AdminAnswer(Report().add("checkpoint_tick", metric_values.durable_tick))
                       : std::nullopt;
        };
        return request.later();
    }

    LoadedSettings& loaded_;
    MeshSettings settings_;
    Host host_;
    StoreLog log_ = host_.store_log();
    Rules rules_;
    std::unique_ptr<SharedStore> store_;
    /// The store of a single daemon's world, while that world is copied into PostgreSQL.
    std::unique_ptr<Store> history_;
    std::unique_ptr<Links> links_;
    std::unique_ptr<Etcd> etcd_;
    std::shared_ptr<const LevelChange> level_change_;
    std::shared_ptr<SceneOffer> scene_;
    std::shared_ptr<Engine> engine_;
    const Sessions* sessions_ = nullptr;
    std::unique_ptr<MembershipClient> membership_client_;
    std::unique_ptr<CheckpointWriter> checkpoint_writer_;
    /// Owned by the driver.
    Node* node_ = nullptr;
};

} // namespace

OpenedSource open_mesh_world(LoadedSettings& loaded, const WorldSource::Host& host) {
    auto world = std::make_unique<MeshWorld>(loaded, host);
    return then(world->open(), [&] { return std::unique_ptr<WorldSource>(std::move(world)); });
}

} // namespace lpl
