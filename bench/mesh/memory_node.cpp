#include "mesh/memory_node.hpp"

namespace lpl::bench {

MemoryNode::MemoryNode(const MeshSettings& mesh, const ServerSettings& settings, const Rules& rules,
                       const Parts& parts)
    : etcd(parts.services.etcd(reach)), store(parts.services.store(reach)),
      server(Server::create(settings, parts.clock, parts.transport, parts.simulation).value()),
      terms(terms_of(mesh, settings, parts.simulation, rules)),
      registrar(*etcd, parts.clock, mesh, {{NodeId::none, mesh.node, parts.links.local_address()}, terms},
                parts.log),
      keeper(*store, parts.simulation, rules, parts.keeper_kind, parts.log),
      node(mesh, settings, terms,
           {parts.clock, parts.simulation, *server, parts.links, registrar, keeper, parts.log,
            parts.work_ns}) {}

Result<> found_in_memory(MemoryServices& services, Simulation& first, const Rules& rules) {
    const MemoryServices::Reach reach;
    return found_shares(*services.store(reach), {1, 0}, rules,
                        [&]() -> Result<FirstWorld> { return FirstWorld{{&first, [](Simulation*) {}}}; });
}

} // namespace lpl::bench
