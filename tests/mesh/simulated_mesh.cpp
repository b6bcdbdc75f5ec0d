#include "mesh/simulated_mesh.hpp"

#include <catch2/catch.hpp>

namespace lpl::test {

SimulatedMesh::Host::Host(SimulatedMesh& all, std::string own_name, uint16_t number)
    : mesh(all), name(std::move(own_name)),
      endpoint(all.network.open(testing::address(fmt::format("192.0.2.2:{}", 7000 + number))).value()),
      simulation(Simulation::create(all.settings, {}, all.pool).value()),
      game(all.plugins ? Game::install(*all.plugins, *simulation, false).value() : nullptr) {
    MeshSettings own = all.mesh;
    own.node = name;
    const auto write = [this](const std::string& line) {
        mesh.log +=
            fmt::format("{:.2f} {}: {}\n", static_cast<double>(mesh.clock.now_ns()) / 1e9, name, line);
    };
    parts = std::make_unique<bench::MemoryNode>(
        own, all.server, all.rules,
        bench::MemoryNode::Parts{all.clock,
                                 all.services,
                                 *endpoint,
                                 *this,
                                 *simulation,
                                 Background::Kind::none,
                                 {write, write},
                                 [this] { return metric_values().entities * entity_ns; },
                                 all.level_change,
                                 all.scene_offer});
}

void SimulatedMesh::Host::send(const Address& to, Bytes message, bool vital) {
    std::deque<Bytes>& queue = unsent[to.port];
    const auto peer = std::ranges::find(mesh.hosts, to, &Host::local_address);
    const bool is_up = peer != mesh.hosts.end() && !mesh.cuts.contains({name, peer->name});
    if (vital || is_up) {
        queue.push_back(std::move(message));
    }
    for (; queue.size() > (is_up ? 0 : repeated_messages); queue.pop_front()) {
        if (is_up) {
            peer->inbox.push_back(std::move(queue.front()));
        }
    }
}

bool SimulatedMesh::Host::poll(uint64_t, FunctionRef<void(Bytes&&)> take) {
    for (; !inbox.empty(); inbox.pop_front()) {
        take(std::move(inbox.front()));
    }
    return false;
}

SimulatedMesh::SimulatedMesh(const SimulationSettings& world, const Scene& scene, uint32_t nodes,
                             uint64_t seed, std::unique_ptr<Plugins> game)
    : VirtualNetwork(seed), mesh{.start_nodes = nodes}, plugins(std::move(game)),
      settings(plugins ? with_plugins(world, *plugins) : world) {
    clock.advance(ns_per_second);
    REQUIRE(bench::found_in_memory(services, *Simulation::create(settings, scene, pool).value(), rules));
    for (uint32_t node = 0; node < nodes; ++node) {
        start(std::string(1, static_cast<char>('a' + node)));
    }
    mesh.start_nodes = 1;
}

SimulatedMesh::~SimulatedMesh() {
    if (std::uncaught_exceptions() != 0) {
        fmt::print(stderr, "{}", log);
    }
    hosts.clear();
}

SimulatedMesh::Host& SimulatedMesh::start(const std::string& name) {
    return hosts.emplace_back(*this, name, started_++);
}

void SimulatedMesh::kill(Host& one) {
    one.parts->reachability.etcd = false;
    hosts.remove_if([&](const Host& each) { return &each == &one; });
}

SimulatedMesh::Host& SimulatedMesh::operator[](const std::string& name) {
    const auto found = std::ranges::find(hosts, name, &Host::name);
    REQUIRE(found != hosts.end());
    return *found;
}

void SimulatedMesh::run(uint32_t turns) {
    for (uint32_t turn = 0; turn < turns; ++turn, ++turns_) {
        // A real node would wait in its first try for the tick messages of those that come after it.
        for (const bool is_first : {true, false}) {
            for (Host& one : hosts) {
                if (one.frozen || (!is_first && one.node().round_state() != RoundState::waiting)) {
                    continue;
                }
                if (is_first && (turns_ + one.local_address().port) % 9 == 0) {
                    one.parts->membership_client.poll();
                }
                one.parts->server->tick();
                if (!one.parts->server->counters().stepped) {
                    continue;
                }
                const Fence fence = one.node().partition_map().fence;
                if (fence.lineage == stepped_fence_.lineage && fence.epoch < stepped_fence_.epoch) {
                    FAIL("node " << one.name << " has stepped in an epoch that is over");
                }
                stepped_fence_ = fence;
                stepped_tick_ = one.simulation->tick();
            }
        }
        hosts.remove_if([](Host& one) { return one.node().ended() && *one.node().ended(); });
        advance();
        if (watch) {
            watch();
        }
    }
}

double SimulatedMesh::run_until(const std::function<bool()>& done) {
    const uint64_t start_ns = clock.now_ns();
    while (!done()) {
        for (Host& one : hosts) {
            if (one.node().ended()) {
                FAIL(one.name << ": " << one.node().ended()->error().message);
            }
        }
        if (clock.now_ns() - start_ns > 60 * ns_per_second) {
            FAIL("it has not come to pass within a minute");
        }
        run(1);
    }
    return static_cast<double>(clock.now_ns() - start_ns) / 1e9;
}

double SimulatedMesh::run_until_whole() {
    return run_until([&] {
        return std::ranges::all_of(hosts, [&](const Host& one) {
            return one.metric_values().state == NodeState::running &&
                   one.metric_values().nodes == hosts.size();
        });
    });
}

void SimulatedMesh::run_to_tick(Tick tick) {
    run_until([&] { return stepped_tick_ >= tick; });
}

WorldCensus SimulatedMesh::census() {
    Host& asker = hosts.front();
    asker.parts->server->set_paused(true);
    run(2);
    asker.node().ask_census();
    run_until([&] { return asker.node().census().has_value(); });
    asker.parts->server->set_paused(false);

    std::set<EntityId> owned;
    size_t count = 0;
    size_t abroad = 0;
    for (Host& one : hosts) {
        const World& world = one.simulation->world();
        const PartitionMap& partition_map = one.node().partition_map();
        world.for_each_chunk([&](const Chunk& chunk) {
            for (uint32_t row = 0; row < chunk.size(); ++row) {
                if (!world.registry().is_ghost(chunk[column::slot][row])) {
                    owned.insert(chunk[column::id][row]);
                    ++count;
                    abroad += (chunk[column::traits][row] & trait::attached) == 0 &&
                              partition_map.members[partition_map.owner_of(chunk.coord())].name != one.name;
                }
            }
        });
    }
    REQUIRE(count == owned.size());
    REQUIRE(count == asker.node().census()->entities);
    REQUIRE(abroad == 0);
    return *asker.node().census();
}

SimulatedMesh::Host* SimulatedMesh::owner_of(EntityId id) {
    const auto found = std::ranges::find_if(hosts, [&](const Host& one) {
        return one.simulation->world().find(id) && !one.simulation->world().is_ghost(id);
    });
    return found != hosts.end() ? &*found : nullptr;
}

EntityView SimulatedMesh::find(EntityId id) {
    const Host* owner = owner_of(id);
    return owner != nullptr ? owner->simulation->world().find(id) : EntityView{};
}

testing::VirtualClient& SimulatedMesh::join(uint64_t player, Host& one) {
    const std::string text = to_string(one.local_address());
    const char* const servers = text.c_str();
    lpl_token_def def = grant(player);
    def.servers = &servers;
    return VirtualNetwork::join(mint(def));
}

uint64_t hash_alone(const SimulationSettings& settings, const Scene& scene, Tick tick) {
    WorkerPool pool(1);
    const auto alone = Simulation::create(settings, scene, pool).value();
    for (const Frame frame; alone->tick() < tick;) {
        alone->step(frame);
    }
    return alone->hash();
}

} // namespace lpl::test
