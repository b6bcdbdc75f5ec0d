#include "mesh/node/state_transfer.hpp"

#include "mesh/shard_state.hpp"
#include "sim/simulation.hpp"

namespace lpl {

Bytes write_mesh_welcome(const PartitionMap& partition_map, const PartitionMap& next_partition_map,
                         const Simulation& simulation) {
    Bytes bytes;
    ByteWriter out(bytes);
    write_partition_map(out, partition_map);
    write_partition_map(out, next_partition_map);
    out.put(simulation.tick());
    Bytes content;
    simulation.for_each_section([&](Section section, std::optional<uint64_t>) {
        if (is_common(section)) {
            save_common(simulation, section, content);
            out.put(section);
            out.list(content);
        }
    });
    return bytes;
}

std::optional<MeshWelcome> read_mesh_welcome(ByteView bytes, NodeId self) {
    ByteReader in(bytes);
    std::optional<PartitionMap> partition_map = read_partition_map(in);
    std::optional<PartitionMap> next_partition_map = read_partition_map(in);
    const auto tick = in.get<Tick>();
    std::map<Section, Bytes> common;
    while (!in.at_end()) {
        in.list(common[in.get<Section>()]);
    }
    if (!in.ok() || !partition_map || !next_partition_map || partition_map->has(self) ||
        !next_partition_map->has(self)) {
        return std::nullopt;
    }
    return MeshWelcome{std::move(*partition_map), std::move(*next_partition_map), tick, std::move(common)};
}

Result<> load_own_entities(Simulation& simulation, LoadedShards& loaded) {
    std::vector<ForeignRows> rows(loaded.bundle.rows.size());
    std::ranges::transform(loaded.bundle.rows, rows.begin(),
                           [](Rows& some) { return ForeignRows{&some, true}; });
    bool sound = simulation.world().mirror(rows, {}, loaded.bundle.relations);
    for (const Bytes& side_state : loaded.side_state) {
        ByteReader in(side_state);
        take_side_state(simulation, in);
        sound &= in.finished();
    }
    if (!sound) {
        return fail("this node's {} entities of tick {} are malformed, or more than world.max_entities ({})",
                    loaded.bundle.size(), loaded.manifest.tick, simulation.settings().world.max_entities);
    }
    return {};
}

} // namespace lpl
