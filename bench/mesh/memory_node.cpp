#include "mesh/memory_node.hpp"

#include "mesh/node/configuration.hpp"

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
      terms(terms_of(mesh, settings.replication, with_stored_level(parts.simulation, *store), rules,
                     parts.level_change.get())),
      registrar(*etcd, parts.clock, mesh, {{NodeId::none, mesh.node, parts.links.local_address()}, terms},
                parts.log),
      keeper(*store, parts.simulation, rules, parts.keeper_kind, parts.log),
      server(Server::create(settings, parts.clock, parts.transport, parts.simulation,
                            [&](const TickContext& context) {
                                return std::make_unique<MeshDriver>(
                                    context, mesh, terms,
                                    NodeServices{parts.links, registrar, keeper, parts.log, parts.work_ns,
                                                 parts.level_change, parts.scene});
                            })
                 .value()),
      node(static_cast<MeshDriver&>(server->driver()).node()) {}

Result<> found_in_memory(MemoryServices& services, Simulation& first, const Rules& rules) {
    const MemoryServices::Reach reach;
    return found_shares(*services.store(reach), {1, 0}, rules,
                        [&]() -> Result<FirstWorld> { return FirstWorld{{&first, [](Simulation*) {}}}; });
}

} // namespace lpl::bench
