#include "daemon/admin.hpp"

#include "daemon/tick_loop.hpp"

#include <fmt/format.h>

namespace lpl {
namespace {

Report status(const TickLoop& loop, WorldSource& source) {
    Simulation& simulation = *source.engine().simulation;
    const SimulationCounters now = simulation.counters();
    Report report;
    report.add("tick", simulation.tick()).add("paused", loop.paused());
    report.add("entities", now.entities + now.paged_entities).add("paged_entities", now.paged_entities);
    report.add("sessions", uint64_t{loop.readings().server.session.sessions})
        .add_hash("hash", simulation.hash());
    source.add_status(report);
    return report;
}

} // namespace

Admin::Admin(TickLoop& loop, WorldSource& source) {
    commands_.push_back({"status", "", [&](AdminRequest&) { return status(loop, source); }});
    for (const bool paused : {true, false}) {
        commands_.push_back({paused ? "pause" : "resume", "", [&loop, &source, paused](AdminRequest&) {
                                 loop.set_paused(paused);
                                 return status(loop, source);
                             }});
    }
    std::ranges::move(source.commands(), std::back_inserter(commands_));
}

AdminAnswer Admin::answer(AdminRequest& request) const {
    const auto command = std::ranges::find(commands_, request.words.front(), &WorldSource::Command::name);
    if (command == commands_.end()) {
        std::vector<std::string_view> names(commands_.size());
        std::ranges::transform(commands_, names.begin(), &WorldSource::Command::name);
        return fail("this daemon has no command '{}' (it has {})", request.words.front(),
                    fmt::join(names, ", "));
    }
    if (request.words.size() != (command->argument.empty() ? 1 : 2)) {
        return fail("'{}' takes {}", command->name,
                    command->argument.empty() ? "no argument" : command->argument);
    }
    return command->answer(request);
}

} // namespace lpl
