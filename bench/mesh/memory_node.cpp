#include "mesh/memory_node.hpp"

namespace lpl::bench {
namespace {

Simulation& with_stored_level(Simulation& simulation, Store& store) {
    simulation.world().set_level(read_shared_level(store).value());
    return simulation;
}

} // namespace

MemoryNode::MemoryNode(const MeshSettings& mesh, const ServerSettings& settings, const Rules& rules,
                       const Parts& parts)
    : etcd(parts.services.etcd(reach)), store(parts.services.store(reach)),
      server(
          Server::create(settings, parts.clock, parts.transport, with_stored_level(parts.simulation, *store))
              .value()),
      terms(terms_of(mesh, settings, parts.simulation, rules, parts.level_change.get())),
      registrar(*etcd, parts.clock, mesh, {{NodeId::none, mesh.node, parts.links.local_address()}, terms},
                parts.log),
      keeper(*store, parts.simulation, rules, parts.keeper_kind, parts.log),
      node(mesh, settings, terms,
           {parts.clock, parts.simulation, *server, parts.links, registrar, keeper, parts.log, parts.work_ns,
            parts.level_change, parts.scene}) {}

Result<> found_in_memory(MemoryServices& services, Simulation& first, const Rules& rules) {
    const MemoryServices::Reach reach;
    return found_shares(*services.store(reach), {1, 0}, rules,
                        [&]() -> Result<FirstWorld> { return FirstWorld{{&first, [](Simulation*) {}}}; });
}

} // namespace lpl::bench
