#include "system/census.hpp"

#include "sim/players/saved_avatar.hpp"
#include "store/records/archive.hpp"
#include "store/records/player_records.hpp"
#include "system/drawn_settings.hpp"
#include "world/serial/entity_bundle.hpp"

namespace lpl::test {
namespace {

using Whereabouts = std::map<EntityId, std::string_view>;

uint32_t tally_table(const Simulation& simulation, std::string_view name) {
    const std::vector<std::string>& tables = simulation.settings().game.tables;
    return static_cast<uint32_t>(std::ranges::find(tables, fmt::format("tally.{}", name)) - tables.begin());
}

bool awaits_change(const Simulation& simulation, EntityId id) {
    return std::ranges::any_of(simulation.scene_ledger().pending(),
                               [&](const FixtureChange& change) { return change.fixture.id == id; });
}

// No game of the trial moves or resizes a static box.
void compare_fixtures(const Simulation& simulation, const Chunk& chunk, Findings& findings) {
    SceneInventory inventory;
    inventory.add(chunk, Relations());
    const std::span<const FixtureRecord> records = simulation.scene_ledger().records();
    for (const SceneFixture& fixture : inventory.fixtures) {
        if ((fixture.traits & trait::fixed) == 0 || awaits_change(simulation, fixture.id)) {
            continue;
        }
        const FixtureRecord is = FixtureRecord::of(fixture);
        const auto wanted = std::ranges::find(records, fixture.id, &FixtureRecord::id);
        findings.expect(wanted != records.end() && wanted->place == is.place && wanted->shape == is.shape,
                        "the static box {} is not as the scene has it", std::to_underlying(fixture.id));
        ++findings.exercised["fixtures compared"];
    }
}

Whereabouts find_everyone(Simulation& simulation, Store& store, Findings& findings) {
    Whereabouts found;
    const auto add = [&](const Chunk& chunk, std::string_view place) {
        for (const EntityId id : std::span(chunk[column::id], chunk.size())) {
            const auto [first, is_new] = found.emplace(id, place);
            findings.expect(is_new, "entity {} is doubled: {} and {}", std::to_underlying(id), first->second,
                            place);
        }
        findings.exercised[fmt::format("entities counted {}", place)] += chunk.size();
        compare_fixtures(simulation, chunk, findings);
    };
    const auto add_bundle = [&](const EntityBundle& bundle, std::string_view place) {
        for (const Rows& rows : bundle.rows) {
            add(rows.chunk(), place);
        }
    };
    simulation.world().for_each_chunk([&](const Chunk& chunk) { add(chunk, "in memory"); });
    for (const Pages::Entry& page : simulation.pages().all()) {
        const auto bundle = read_page(store, {page.tile, page.tick}, simulation.row_configuration());
        if (findings.expect(bundle, "a page is lost")) {
            add_bundle(**bundle, "in a page");
        }
    }
    const auto add_player = [&](const OfflinePlayer& player, std::string_view place) {
        const Result<SavedAvatar> avatar = read_avatar(player.avatar, simulation.row_configuration());
        if (findings.expect(avatar, "an offline player's avatar is lost")) {
            add_bundle(avatar->bundle, place);
        }
    };
    for (const auto& [since, player] : simulation.offline_players().by_age()) {
        add_player(*simulation.offline_players().find(player), "with an absent player");
    }
    findings.expect(for_each_stored_player(store, simulation.tick(),
                                           [&](const RecordId& id) {
                                               return then(read_player(store, id),
                                                           [&](const OfflinePlayer& player) {
                                                               add_player(player, "in a player's record");
                                                           });
                                           }),
                    "a player's record is lost");
    return found;
}

/// How many there must be of each.
std::map<EntityId, int64_t> read_books(Simulation& simulation, std::span<const NotedTick> history) {
    std::map<EntityId, int64_t> books;
    for (uint64_t id = 1; id <= scene_bodies(); ++id) {
        books[EntityId{id}] = 1;
    }
    for (const NotedTick& tick : history.first(simulation.tick() + 1)) {
        for (const EntityId id : tick.spawned) {
            ++books[id];
        }
        for (const EntityId id : tick.despawned) {
            books[id] = 0;
        }
    }
    const uint32_t coins = tally_table(simulation, "coins");
    for (const uint64_t id : simulation.tables().keys(coins)) {
        books[EntityId{id}] += *simulation.tables().find(coins, id);
    }
    return books;
}

} // namespace

int64_t tally_entry(Simulation& simulation, std::string_view table, uint64_t key) {
    return simulation.tables().find(tally_table(simulation, table), key).value_or(0);
}

void take_census(Simulation& simulation, Store& store, std::span<const NotedTick> history,
                 Findings& findings) {
    const Whereabouts found = find_everyone(simulation, store, findings);
    for (const auto& [id, count] : read_books(simulation, history)) {
        const auto place = found.find(id);
        findings.expect(count == (place != found.end() ? 1 : 0) || awaits_change(simulation, id),
                        "entity {} is {}, and the books have {} of it", std::to_underlying(id),
                        place != found.end() ? place->second : "lost", count);
    }
    for (const uint64_t player : simulation.tables().keys(tally_table(simulation, "avatars"))) {
        const int64_t avatars = tally_entry(simulation, "avatars", player);
        findings.expect(avatars == 1, "player {} has been given {} avatars", player, avatars);
    }
    const int64_t starts = tally_entry(simulation, "starts", 1);
    findings.expect(starts == (simulation.tick() != 0 ? 1 : 0), "the game has started {} times", starts);
}

} // namespace lpl::test
