// The commands that watch and steer the loop.

#include "daemon/ctl/admin.hpp"

#include "daemon/config/credentials.hpp"
#include "daemon/run/reloader.hpp"
#include "daemon/run/tick_loop.hpp"
#include "daemon/telemetry/trace.hpp"

namespace lpl {
namespace {

using Parts = Admin::Parts;

constexpr uint64_t most_steps = 1'000'000;

Report status(const Parts& parts) {
    const SimulationCounters now = parts.simulation.counters();
    const MetricValues& metric_values = parts.loop.metric_values();
    Report report;
    report.add("tick", parts.simulation.tick())
        .add("paused", parts.loop.paused())
        .add("draining", metric_values.draining);
    report.add("hold", std::string(to_string(metric_values.server.hold)));
    report.add("shedding", std::string(to_string(metric_values.shedding)));
    const WorldSource::Summary world = parts.source.summarise();
    report.add("entities", world.entities).add("paged_entities", now.paged_entities);
    report.add("sessions", uint64_t{metric_values.server.session.sessions}).add_hash("hash", world.hash);
    parts.source.add_status(report);
    return report;
}

AdminAnswer top(const Parts& parts, AdminRequest& /*request*/) {
    const MetricValues& now = parts.loop.metric_values();
    Report report;
    report.add("tick", now.world_tick).add("state", std::string(now.state()));
    report.add("sessions", uint64_t{now.server.session.sessions});
    report.add("active_entities", uint64_t{now.simulation.tiers.active});
    report.add("entities", now.simulation.entities + now.simulation.paged_entities)
        .add("overruns", now.overruns);
    if (now.storage) {
        report.add("unsaved_ticks", now.world_tick - std::min(now.world_tick, now.storage->durable_tick));
    }
    return Report::later([report, ticks = parts.loop.history().recent(ns_per_second)](bool json) mutable {
        add_summary(report, ticks);
        return report.to_text(json);
    });
}

AdminAnswer step(const Parts& parts, AdminRequest& request) {
    const Result<uint64_t> ticks =
        request.words.size() == 1 ? 1 : read_argument("TICKS", request.words[1], 1, most_steps);
    if (!ticks) {
        return std::unexpected(ticks.error());
    }
    if (!parts.loop.paused()) {
        return fail("only a paused world can be stepped (run 'ctl pause' first)");
    }
    parts.loop.step(*ticks);
    request.later = [&parts] {
        return parts.loop.is_stepping() && !parts.loop.is_held() ? AdminAnswer() : status(parts);
    };
    return std::nullopt;
}

AdminAnswer drain(const Parts& parts, AdminRequest& request) {
    if (request.words.size() > 1 && request.words[1] != "off") {
        return fail("'drain' takes no argument, or 'off'");
    }
    parts.loop.set_draining(request.words.size() == 1);
    return status(parts);
}

// An operator never types the argument: `ctl reload --key-file` puts the key there.
AdminAnswer reload(const Parts& parts, AdminRequest& request) {
    std::optional<TokenKey> key;
    if (request.words.size() > 1) {
        key = parse_key(request.words[1]);
        if (!key) {
            return fail("'reload' takes no argument (a key is given with --key-file)");
        }
    }
    request.later = [outcome = parts.reloader.ask(key)] { return *outcome; };
    return std::nullopt;
}

AdminAnswer show_status(const Parts& parts, AdminRequest& /*request*/) {
    return status(parts);
}

// The client keeps FILE to itself, and writes the answer there.
AdminAnswer trace_ticks(const Parts& parts, AdminRequest& /*request*/) {
    return Report::later([ticks = parts.loop.history().recent()](bool) { return to_trace(ticks); });
}

AdminAnswer pause_world(const Parts& parts, AdminRequest& /*request*/) {
    parts.loop.set_paused(true);
    return status(parts);
}

AdminAnswer resume_world(const Parts& parts, AdminRequest& /*request*/) {
    parts.loop.set_paused(false);
    return status(parts);
}

} // namespace

std::span<const Admin::Declaration> loop_commands() {
    static constexpr Admin::Declaration declared[] = {
        {"status", "", "Show the tick, the state hash and how far the world is saved", 0, 0, show_status},
        {"top", "", "Show the last second's ticks, and the time of each system", 0, 0, top},
        {"trace", "[FILE]", "Write the latest ticks as a trace", 0, 0, trace_ticks},
        {"pause", "", "Stop advancing the world", 0, 0, pause_world},
        {"resume", "", "Advance the world again", 0, 0, resume_world},
        {"step", "[TICKS]", "Advance a paused world by one tick, or that many", 0, 1, step},
        {"drain", "[off]", "Stop admitting players, or admit them again", 0, 1, drain},
        {"reload", "", "Read the settings again", 0, 1, reload},
    };
    return declared;
}

} // namespace lpl
