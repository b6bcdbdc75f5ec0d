#pragma once

#include "mesh/memory_node.hpp"
#include "plugin_host/script.hpp"
#include "session/virtual_client.hpp"

#include <set>

namespace lpl::test {

/// Real nodes and real clients, over simulated links, etcd and store, in virtual time.
struct SimulatedMesh : testing::VirtualNetwork {
    struct Host;

    /// The plugins, if any, serve all nodes, which is sound since a game keeps no state of its own.
    SimulatedMesh(const SimulationSettings& world, const Scene& scene, uint32_t nodes, uint64_t seed = 1,
                  std::unique_ptr<Plugins> game = nullptr);
    ~SimulatedMesh();

    Host& start(const std::string& name);
    /// As SIGKILL would.
    void kill(Host& one);
    [[nodiscard]] Host& operator[](const std::string& name);

    /// Lets that many ticks' time pass. It checks in each that no two epochs step.
    void run(uint32_t turns);
    /// Says how many seconds it took, and fails the test after a minute.
    double run_until(const std::function<bool()>& done);
    /// Until all that are started run under one partition map.
    double run_until_whole();
    void run_to_tick(Tick tick);
    /// Pauses for as long as it takes, and checks that each entity has one owner.
    [[nodiscard]] WorldCensus census();
    [[nodiscard]] Tick tick() const { return stepped_tick_; }
    /// As the node that owns it has it.
    [[nodiscard]] EntityView find(EntityId id);
    [[nodiscard]] Host* owner_of(EntityId id);
    testing::VirtualClient& join(uint64_t player, Host& one);

    MeshSettings mesh;
    ServerSettings server;
    std::unique_ptr<Plugins> plugins;
    SimulationSettings settings;
    Rules rules{simulation_version, 60};
    /// What the scene file of the nodes that are started from now on offers.
    std::shared_ptr<const LevelChange> level_change;
    std::shared_ptr<const SceneOffer> scene_offer;
    WorkerPool pool{1};
    bench::MemoryServices services{clock};
    /// Nothing gets from the first to the second.
    std::set<std::pair<std::string, std::string>> cuts;
    std::string log;
    std::list<Host> hosts;
    /// After each turn.
    std::function<void()> watch;

private:
    uint16_t started_ = 0;
    uint64_t turns_ = 0;
    Tick stepped_tick_ = 0;
    Fence stepped_fence_;
};

struct SimulatedMesh::Host final : Links {
    Host(SimulatedMesh& all, std::string own_name, uint16_t number);

    void keep_only(std::span<const Address>) override {}
    void send(const Address& to, Bytes message, bool vital) override;
    bool poll(uint64_t deadline_ns, FunctionRef<void(Bytes&&)> take) override;
    [[nodiscard]] bool is_flushed() const override { return true; }
    [[nodiscard]] Address local_address() const override { return endpoint->local_address(); }

    [[nodiscard]] Node& node() { return parts->node; }
    [[nodiscard]] MeshMetricValues metric_values() const { return parts->node.metric_values(); }
    [[nodiscard]] Sessions& sessions() const { return parts->server->sessions(); }

    SimulatedMesh& mesh;
    std::string name;
    /// As under SIGSTOP.
    bool frozen = false;
    /// What its ticks are said to take, for each entity that it owns.
    uint64_t entity_ns = 20;
    std::unique_ptr<SimulatedEndpoint> endpoint;
    std::unique_ptr<Simulation> simulation;
    std::unique_ptr<Game> game;
    std::deque<Bytes> inbox;
    std::map<uint16_t, std::deque<Bytes>> unsent;
    std::unique_ptr<bench::MemoryNode> parts;
};

/// What one simulation of the whole world has after that tick.
[[nodiscard]] uint64_t hash_alone(const SimulationSettings& settings, const Scene& scene, Tick tick);

} // namespace lpl::test
