#include "jobs/scheduler.hpp"

#include "core/check.hpp"
#include "core/host/clock.hpp"
#include "core/parsing/spelling.hpp"

#include <algorithm>
#include <numeric>
#include <string_view>

namespace lpl {
namespace {

constexpr size_t max_systems = 256;

bool share(const std::vector<std::string>& these, const std::vector<std::string>& those) {
    return std::ranges::any_of(these, [&](const std::string& a) {
        return std::ranges::any_of(those,
                                   [&](const std::string& b) { return is_under(a, b) || is_under(b, a); });
    });
}

bool conflict(const System& a, const System& b) {
    return share(a.writes, b.writes) || share(a.writes, b.reads) || share(a.reads, b.writes);
}

// Waking the workers costs more than a few tiny systems do, and was most of an idle server's CPU time. The
// choice goes by the timings of the last run, and changes where systems run and never what they do.
bool is_worth_sharing(std::span<const size_t> wave, std::span<const SystemTiming> timings) {
    constexpr uint64_t wake_ns = 10'000;
    uint64_t sum_ns = 0;
    uint64_t longest_ns = 0;
    for (const size_t index : wave) {
        sum_ns += timings[index].last_ns;
        longest_ns = std::max(longest_ns, timings[index].last_ns);
    }
    return sum_ns == 0 || sum_ns - longest_ns > wake_ns;
}

} // namespace

Result<SystemId> Scheduler::add(System system) {
    if (systems_.size() == max_systems) {
        return fail("cannot add system '{}': there are {} already, which is the limit", system.name,
                    max_systems);
    }
    if (std::ranges::find(systems_, system.name, &System::name) != systems_.end()) {
        return fail("there is already a system named '{}'", system.name);
    }
    timings_.push_back({.name = system.name});
    systems_.push_back(std::move(system));
    plan();
    return static_cast<SystemId>(systems_.size() - 1);
}

void Scheduler::plan() {
    std::vector<size_t> sequence(systems_.size());
    std::iota(sequence.begin(), sequence.end(), size_t{0});
    std::ranges::sort(sequence, {}, [this](size_t index) { return std::pair(systems_[index].order, index); });
    depths_.assign(systems_.size(), 0);
    waves_ = {};
    for (size_t place = 0; place < sequence.size(); ++place) {
        const System& system = systems_[sequence[place]];
        size_t& depth = depths_[sequence[place]];
        for (const size_t earlier : std::span(sequence).first(place)) {
            if (systems_[earlier].phase == system.phase && conflict(systems_[earlier], system)) {
                depth = std::max(depth, depths_[earlier] + 1);
            }
        }
        std::vector<Wave>& waves = waves_[static_cast<size_t>(system.phase)];
        waves.resize(std::max(waves.size(), depth + 1));
        // The systems of a wave run at the same time.
        LPL_ASSERT(std::ranges::none_of(waves[depth],
                                        [&](size_t other) { return conflict(systems_[other], system); }));
        waves[depth].push_back(sequence[place]);
    }
}

void Scheduler::run(Phase phase) {
    for (const Wave& wave : waves_[static_cast<size_t>(phase)]) {
        const auto run_member = [&](size_t member, unsigned worker) {
            const size_t index = wave[member];
            const uint64_t start_ns = stopwatch_ns();
            systems_[index].run(static_cast<SystemId>(index));
            timings_[index].last_ns = stopwatch_ns() - start_ns;
            timings_[index].last_start_ns = start_ns;
            timings_[index].last_worker = worker;
        };
        if (is_worth_sharing(wave, timings_)) {
            pool_.parallel_for(wave.size(), run_member);
        } else {
            for (size_t member = 0; member < wave.size(); ++member) {
                run_member(member, pool_.current_worker());
            }
        }
    }
}

} // namespace lpl
