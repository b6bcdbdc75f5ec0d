#include "mesh/node/state_transfer.hpp"

#include "mesh/shard_state.hpp"
#include "sim/simulation.hpp"

namespace lpl {

Bytes write_mesh_welcome(const Plan& plan, const Plan& next_plan, const Simulation& simulation) {
    Bytes bytes;
    ByteWriter out(bytes);
    write_plan(out, plan);
    write_plan(out, next_plan);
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
    std::optional<Plan> plan = read_plan(in);
    std::optional<Plan> next_plan = read_plan(in);
    const auto tick = in.get<Tick>();
    std::map<Section, Bytes> common;
    while (!in.at_end()) {
        in.list(common[in.get<Section>()]);
    }
    if (!in.ok() || !plan || !next_plan || plan->has(self) || !next_plan->has(self)) {
        return std::nullopt;
    }
    return MeshWelcome{std::move(*plan), std::move(*next_plan), tick, std::move(common)};
}

Result<> load_own_entities(Simulation& simulation, LoadedShares& loaded) {
    std::vector<ForeignRows> rows(loaded.parcel.rows.size());
    std::ranges::transform(loaded.parcel.rows, rows.begin(),
                           [](Rows& some) { return ForeignRows{&some, true}; });
    bool sound = simulation.world().mirror(rows, {}, loaded.parcel.relations);
    for (const Bytes& belongings : loaded.belongings) {
        ByteReader in(belongings);
        take_side_state(simulation, in);
        sound &= in.finished();
    }
    if (!sound) {
        return fail("this node's {} entities of tick {} are malformed, or more than world.max_entities ({})",
                    loaded.parcel.size(), loaded.manifest.tick, simulation.settings().world.max_entities);
    }
    return {};
}

} // namespace lpl
