#include "mesh/node/configuration.hpp"

#include "mesh/peers/tick_message.hpp"
#include "sim/scene_edits/level_change.hpp"
#include "sim/simulation.hpp"
#include "store/records/records.hpp"
#include "world/hash.hpp"

#include <fmt/ranges.h>

namespace lpl {

Configuration configuration_of(const MeshSettings& settings, const ReplicationSettings& replication,
                               const Simulation& simulation, const Rules& rules,
                               const LevelChange* level_change) {
    std::string schema = fmt::format("{}", fmt::join(rules.schema, "\n"));
    simulation.world().schema().for_each_column(UINT64_MAX, [&](const ColumnSpec& spec) {
        schema += fmt::format("\n{} {} {} {} {} {}", spec.name, std::to_underlying(spec.place.group),
                              spec.place.end(), std::to_underlying(spec.sharing.visibility),
                              std::to_underlying(spec.sharing.type), spec.sharing.dropped_bits);
    });
    for (const TableInfo& table : simulation.settings().game.table_infos) {
        schema += fmt::format("\n{} {}", table.name, std::to_underlying(table.visibility));
    }
    schema += fmt::format("\nrevealed {}", simulation.world().schema().revealed());
    for (const auto& [part, key] : rules.keys.of_name) {
        schema += fmt::format("\n{} {} {}", std::to_underlying(part.kind), part.name, key);
    }
    std::vector<std::string_view> games(rules.plugins.size());
    std::ranges::transform(rules.plugins, games.begin(), &Rules::Plugin::name);
    Configuration configuration{
        {"mesh protocol", std::to_string(mesh_protocol)},
        {"simulation version", std::to_string(rules.simulation_version)},
        {"game", games.empty() ? "none" : fmt::format("{}", fmt::join(games, " + "))},
        {"schema", fmt::format("{:016x}", hash_text(schema))},
        {"level", fmt::format("{:016x}", level_change != nullptr ? level_change->hash
                                                                 : simulation.world().level().hash())},
        {"mesh.border", std::to_string(settings.border_m)},
        {"world.chunk_size", std::to_string(simulation.settings().world.chunk_metres)},
        {"replication.view_radius", std::to_string(replication.view_radius_m)},
        {"replication.view_margin_percent", std::to_string(replication.view_margin_percent)},
        {"replication.snapshot_rate", std::to_string(replication.snapshot_rate)},
        {"replication.max_visible", std::to_string(replication.max_visible)},
        {"replication.max_static", std::to_string(replication.max_static)},
        {"replication.max_always_visible", std::to_string(replication.max_always_visible)}};
    // The radii reach the step through frames, and each node may have room for a different number of
    // entities.
    for (const std::string& setting : rules.settings) {
        const std::string name = setting.substr(0, setting.find('='));
        if (!(name.starts_with("tiers.") && name.ends_with("_radius")) && name != "world.max_entities") {
            configuration[name] = setting.substr(std::min(name.size() + 1, setting.size()));
        }
    }
    return configuration;
}

} // namespace lpl
