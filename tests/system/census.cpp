#include "system/census.hpp"

#include "store/archive.hpp"
#include "system/drawn_settings.hpp"
#include "world/parcel.hpp"

namespace lpl::test {
namespace {

using Whereabouts = std::map<EntityId, std::string_view>;

uint32_t tally_table(const Simulation& simulation, std::string_view name) {
    const std::vector<std::string>& tables = simulation.settings().game.tables;
    return static_cast<uint32_t>(std::ranges::find(tables, fmt::format("tally.{}", name)) - tables.begin());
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
    };
    const auto add_parcel = [&](const Parcel& parcel, std::string_view place) {
        for (const Rows& rows : parcel.rows) {
            add(rows.chunk(), place);
        }
    };
    simulation.world().for_each_chunk([&](const Chunk& chunk) { add(chunk, "in memory"); });
    for (const Pages::Entry& page : simulation.pages().all()) {
        const auto parcel = read_page(store, {page.tile, page.tick}, simulation.row_terms());
        if (findings.expect(parcel, "a page is lost")) {
            add_parcel(**parcel, "in a page");
        }
    }
    Bytes section;
    for (size_t part = 0; part < absentee_sections; ++part) {
        simulation.save(static_cast<Section>(std::to_underlying(Section::absentees) + part), section);
        for (ByteReader absences(section); !absences.at_end();) {
            (void)absences.get<PlayerId>();
            (void)absences.get<Tick>();
            ByteReader family(absences.bytes());
            (void)family.get<EntityId>();
            const Result<Parcel> parcel = read_parcel(family, simulation.row_terms());
            if (findings.expect(parcel, "an absent player's avatar is lost")) {
                add_parcel(*parcel, "with an absent player");
            }
        }
    }
    return found;
}

/// How many there must be of each.
std::map<EntityId, int64_t> read_books(Simulation& simulation, std::span<const NotedTick> past) {
    std::map<EntityId, int64_t> books;
    for (uint64_t id = 1; id <= scene_bodies(); ++id) {
        books[EntityId{id}] = 1;
    }
    for (const NotedTick& tick : past.first(simulation.tick() + 1)) {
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

void take_census(Simulation& simulation, Store& store, std::span<const NotedTick> past, Findings& findings) {
    const Whereabouts found = find_everyone(simulation, store, findings);
    for (const auto& [id, count] : read_books(simulation, past)) {
        const auto place = found.find(id);
        findings.expect(count == (place != found.end() ? 1 : 0),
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
