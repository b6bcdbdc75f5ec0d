#pragma once

#include "plugin_host/game/batch.hpp"

namespace lpl {

/// Finds the entities that one system is for, and runs it over them on the worker pool.
///
/// An entity's tier is here that of the cell which holds its centre, for a fixture too. That depends on
/// nothing but the tier map, so only the chunks under it need be looked at, whatever their size.
class SystemRunner {
public:
    /// What a worker needs while it runs any system.
    struct alignas(64) Space {
        explicit Space(size_t slot_count) : batch(slot_count) {}

        Batch batch;
        std::array<uint8_t, Batch::max_rows> chosen{};
        std::array<uint32_t, Batch::max_rows> rows{};
    };

    /// There is a space for each worker. They must outlive this.
    SystemRunner(const SystemPlan& plan, std::span<Space> spaces) : plan_(plan), spaces_(spaces) {}

    void run(Pass& pass);

private:
    struct Job {
        Chunk* chunk;
        uint32_t first;
        uint32_t count;
        Tier tier;
    };

    void list_jobs(Simulation& simulation);
    void add_jobs(Chunk& chunk, Tier tier);
    /// A byte for each row of the job, which is 1 if the system is to run on that row.
    [[nodiscard]] const uint8_t* choose(const Simulation& simulation, const Job& job, bool all_in_tier,
                                        Space& space) const;
    void run_job(Pass& pass, const Job& job, unsigned worker) const;

    const SystemPlan& plan_;
    std::span<Space> spaces_;
    ChunksUnderCells chunks_;
    Scratch<Job> jobs_;
};

} // namespace lpl
