#pragma once

#include "core/error.hpp"
#include "jobs/worker_pool.hpp"

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace lpl {

enum class Phase : uint8_t {
    pre_swap,  ///< Makes the next state.
    post_swap, ///< Reads the finished state.
};

/// A system's place in the order of registration, which is also the order of its commands.
enum class SystemId : uint16_t {};

/// One stage of a tick, with what it reads and writes.
struct System {
    std::string name;
    Phase phase = Phase::pre_swap;
    /// Within a phase, lower numbers come first, and equal ones in the order of registration.
    int order = 0;
    /// Names of columns and of other shared things. "a" covers "a.b", so "world" is all of the world and
    /// "world.health" one column.
    std::vector<std::string> reads{};
    std::vector<std::string> writes{};
    /// May run on any worker, and may use the pool.
    std::function<void(SystemId)> run;
};

struct SystemTiming {
    std::string name;
    uint64_t last_ns = 0;       ///< Wall time of its latest run.
    uint64_t last_start_ns = 0; ///< By stopwatch_ns().
    unsigned last_worker = 0;
};

/// Runs systems so that the result is as if they ran one by one in their order: a system
/// waits for each earlier one that writes what it touches, or reads what it writes.
class Scheduler {
public:
    explicit Scheduler(WorkerPool& pool) : pool_(pool) {}

    [[nodiscard]] Result<SystemId> add(System system);
    void run(Phase phase);

    /// Indexed by SystemId.
    [[nodiscard]] std::span<const SystemTiming> timings() const { return timings_; }
    /// A system's depth in its phase's dependency graph. Systems of equal depth run together.
    [[nodiscard]] size_t depth(SystemId system) const { return depths_[static_cast<size_t>(system)]; }

private:
    using Wave = std::vector<size_t>;

    void plan();

    WorkerPool& pool_;
    std::vector<System> systems_;
    std::vector<size_t> depths_;
    std::vector<SystemTiming> timings_;
    std::array<std::vector<Wave>, 2> waves_; // by phase, then by depth
};

} // namespace lpl
