#include "plugin_host/game/system_runner.hpp"

#include "core/check.hpp"

namespace lpl {
namespace {

// Runs of rows that are this long on average are worth a call each. Shorter ones are cheaper to copy
// together.
constexpr uint32_t least_mean_run = 64;
constexpr uint32_t trial_rows = 7;

TierMap::Cells due_cells(const Tiers& tiers, const TierMap::Tile& tile, Tier tier, Tick tick) {
    return tier == Tier::active                          ? tile.active
           : tiers.background().is_due(tile.coord, tick) ? tile.background()
                                                         : 0;
}

// The index of the first byte from `from` that has this value, or `count`.
uint32_t find_byte(const uint8_t* bytes, uint32_t from, uint32_t count, int value) {
    const void* found = std::memchr(bytes + from, value, count - from);
    return found != nullptr ? static_cast<uint32_t>(static_cast<const uint8_t*>(found) - bytes) : count;
}

bool all_have(Chunk& chunk, Column<uint8_t> presence) {
    if (!chunk.is_filled(presence.group) && find_byte(chunk[presence], 0, chunk.size(), 0) == chunk.size()) {
        chunk.set_filled(presence.group);
    }
    return chunk.is_filled(presence.group);
}

bool any_ghost(const Registry& registry, std::span<const uint32_t> slots) {
    return registry.ghost_count() != 0 &&
           std::ranges::any_of(slots, [&](uint32_t slot) { return registry.is_ghost(slot); });
}

// A ghost's systems run on the node that owns it.
const uint8_t* without_ghosts(const Registry& registry, std::span<const uint32_t> slots,
                              const uint8_t* chosen, uint8_t* room) {
    for (size_t row = 0; row < slots.size(); ++row) {
        room[row] = registry.is_ghost(slots[row]) ? 0 : chosen[row];
    }
    return room;
}

uint32_t count_runs(const uint8_t* chosen, uint32_t count) {
    uint32_t runs = chosen[0];
    for (size_t row = 1; row < count; ++row) {
        runs += chosen[row] > chosen[row - 1] ? 1 : 0;
    }
    return runs;
}

// Without a branch, since which rows are chosen follows no pattern.
uint32_t list_rows(const uint8_t* chosen, uint32_t first, uint32_t count, uint32_t* __restrict rows) {
    size_t listed = 0;
#pragma GCC unroll 8
    for (uint32_t row = 0; row < count; ++row) {
        rows[listed] = first + row;
        listed += chosen[row];
    }
    return static_cast<uint32_t>(listed);
}

} // namespace

void SystemRunner::run(Pass& pass) {
    list_jobs(pass.simulation);
    if (pass.kind == Pass::Kind::trial) {
        std::ranges::reverse(jobs_);
    }
    pass.simulation.world().pool().parallel_for(
        jobs_.size(), [&](size_t index, unsigned worker) { run_job(pass, jobs_[index], worker); });
}

void SystemRunner::list_jobs(Simulation& simulation) {
    World& world = simulation.world();
    const Tiers* tiers = simulation.tiers();
    jobs_.clear();
    if (tiers == nullptr) {
        world.for_each_chunk([&](Chunk& chunk) { add_jobs(chunk, Tier::active); });
        return;
    }
    for (const Tier tier : {Tier::active, Tier::background}) {
        if (tier == Tier::background && plan_.declared->tier == LPL_TIER_ACTIVE) {
            break;
        }
        chunks_.clear();
        for (const TierMap::Tile& tile : tiers->map().tiles()) {
            chunks_.add(world, tile.coord, due_cells(*tiers, tile, tier, simulation.tick()));
        }
        for (Chunk* chunk : chunks_.all()) {
            add_jobs(*chunk, tier);
        }
    }
}

void SystemRunner::add_jobs(Chunk& chunk, Tier tier) {
    if (std::ranges::all_of(plan_.required,
                            [&](ColumnPlace presence) { return chunk.has(presence.group); })) {
        for (uint32_t first = 0; first < chunk.size(); first += Batch::max_rows) {
            jobs_.push_back({&chunk, first, std::min(chunk.size() - first, Batch::max_rows), tier});
        }
    }
}

const uint8_t* SystemRunner::choose(const Simulation& simulation, const Job& job, bool all_in_tier,
                                    Space& space) const {
    const Chunk& chunk = *job.chunk;
    const Tiers* tiers = simulation.tiers();
    if (all_in_tier && plan_.required.size() == 1) {
        return chunk[plan_.required.front()] + job.first;
    }
    const size_t count = job.count;
    uint8_t* const __restrict chosen = space.chosen.data();
    std::fill_n(chosen, count, 1);
    for (const Column<uint8_t> presence : plan_.required) {
        const uint8_t* const present = chunk[presence] + job.first;
        for (size_t row = 0; row < count; ++row) {
            chosen[row] &= present[row];
        }
    }
    if (all_in_tier) {
        return chosen;
    }
    const int32_t* const xs = chunk[column::position[axis_x]] + job.first;
    const int32_t* const zs = chunk[column::position[axis_z]] + job.first;
    const WideVec3 origin = chunk.origin();
    std::optional<TierMap::Tile> due;
    for (size_t row = 0; row < count; ++row) {
        if (chosen[row] == 0) {
            continue;
        }
        const WideVec3 position = origin + WideVec3{xs[row], 0, zs[row]};
        if (const TierMap::TileCoord coord = TierMap::tile_at(position); !due || coord != due->coord) {
            due = {coord, due_cells(*tiers, tiers->map().tile(coord), job.tier, simulation.tick())};
        }
        chosen[row] = due->at(position) == Tier::active ? 1 : 0;
    }
    return chosen;
}

void SystemRunner::run_job(Pass& pass, const Job& job, unsigned worker) const {
    Space& space = spaces_[worker];
    const Tiers* tiers = pass.simulation.tiers();
    LPL_ASSERT(job.tier == Tier::active || (job.tier == Tier::background && tiers != nullptr));
    const bool all_in_tier =
        tiers == nullptr || (job.tier == Tier::active && tiers->is_all_active(*job.chunk));
    const uint32_t ticks = job.tier == Tier::active ? 1 : tiers->background().period_ticks();
    const bool is_trial = pass.kind == Pass::Kind::trial;
    const Registry& registry = pass.simulation.world().registry();
    const std::span<const uint32_t> slots((*job.chunk)[column::slot] + job.first, job.count);
    const bool has_ghosts = any_ghost(registry, slots);
    if (!is_trial && all_in_tier && !has_ghosts &&
        std::ranges::all_of(plan_.required,
                            [&](Column<uint8_t> presence) { return all_have(*job.chunk, presence); })) {
        space.batch.run(pass, worker, *job.chunk, ticks, job.first, nullptr, job.count);
        return;
    }
    const uint8_t* chosen = choose(pass.simulation, job, all_in_tier, space);
    if (has_ghosts) {
        chosen = without_ghosts(registry, slots, chosen, space.chosen.data());
    }
    if (!is_trial && count_runs(chosen, job.count) <= 1 + job.count / least_mean_run) {
        for (uint32_t end = 0, first = 0; (first = find_byte(chosen, end, job.count, 1)) != job.count;) {
            end = find_byte(chosen, first, job.count, 0);
            space.batch.run(pass, worker, *job.chunk, ticks, job.first + first, nullptr, end - first);
        }
        return;
    }
    uint32_t* const rows = space.rows.data();
    const uint32_t count = list_rows(chosen, job.first, job.count, rows);
    if (is_trial) {
        std::reverse(rows, rows + count);
    }
    const uint32_t at_once = is_trial ? trial_rows : count;
    for (uint32_t done = 0; done < count; done += at_once) {
        space.batch.run(pass, worker, *job.chunk, ticks, 0, rows + done, std::min(at_once, count - done));
    }
}

} // namespace lpl
