#include "sim/tiers/tier_stage.hpp"
#include "support/countryside.hpp"
#include "support/seeds.hpp"

#include <catch2/catch.hpp>

#include <set>

using namespace lpl;
using namespace lpl::test;

namespace {

Tier expected_tier(const Simulation& simulation, EntityView entity) {
    if ((entity[column::traits] & (trait::fixture | trait::character)) != 0) {
        return Tier::active;
    }
    const Attachment* link = simulation.world().relations().attachment_of(entity[column::id]);
    if (link != nullptr) {
        return expected_tier(simulation, simulation.world().find(link->parent));
    }
    // One that is awake may be in flight, or in the way of one that is.
    const bool is_stepped = entity.row < entity.chunk->end(Partition::active);
    return is_stepped ? Tier::active : simulation.tiers()->map().at(entity.position());
}

// What the tiers must be at the point in a tick where a game's systems run, by brute force.
int count_faults(const Simulation& simulation) {
    const World& world = simulation.world();
    int faults = 0;
    std::array<uint32_t, 3> counts{};
    world.for_each_chunk([&](const Chunk& chunk) {
        for (uint32_t row = 0; row < chunk.size(); ++row) {
            const Tier actual = tier_of(chunk[column::traits][row]);
            const Partition part = partition_for({&chunk, row});
            faults += actual != expected_tier(simulation, {&chunk, row});
            faults += row < chunk.begin(part) || row >= chunk.end(part);
            ++counts.at(static_cast<size_t>(actual));
        }
    });
    return faults + (simulation.counters().tiers != TierCounts{counts[0], counts[1], counts[2]});
}

} // namespace

TEST_CASE("with tiers on there is one hash for any threads, back end, chunk size and order of storage") {
    const uint64_t seed = GENERATE_SEEDS(1U, 2U);
    INFO(seed);
    const Scene scene = countryside(seed);
    const auto hashes = [&](BackendKind backend, unsigned workers, uint32_t chunk_metres,
                            std::optional<uint64_t> shuffle) {
        SimulationSettings settings = tiered();
        settings.tiers.radii = {20, 60};
        settings.backend = backend;
        settings.world.chunk_metres = chunk_metres;
        settings.scene.shuffle_seed = shuffle;
        Stage stage(scene, settings, workers);
        int faults = 0;
        System audit{.name = "audit", .reads = {"world", "tiers"}, .run = {}};
        audit.run = [&](SystemId) { faults += count_faults(*stage.operator->()); };
        REQUIRE(stage->add_system(audit).has_value());

        std::vector<uint64_t> result;
        for (int tick = 1; tick <= 200; ++tick) {
            roam(stage, seed);
            if (tick % 10 == 0) {
                result.push_back(stage->hash());
            }
        }
        CHECK(faults == 0);
        const TierCounts counts = stage->counters().tiers;
        CHECK(std::min({counts.active, counts.background, counts.hibernated}) > 50);
        return result;
    };
    const std::vector<uint64_t> reference = hashes(BackendKind::scalar, 1, 64, {});
    CHECK(std::set(reference.begin(), reference.end()).size() == reference.size());
    CHECK(hashes(BackendKind::cpu, 1, 128, {}) == reference);
    CHECK(hashes(BackendKind::cpu, 2, 16, {}) == reference);
    CHECK(hashes(BackendKind::cpu, 8, 32, 5) == reference);
    CHECK(hashes(BackendKind::cpu, 3, 1024, 6) == reference);
}
