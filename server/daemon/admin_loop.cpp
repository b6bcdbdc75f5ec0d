// The commands that watch and steer the loop.

#include "daemon/admin.hpp"

#include "daemon/credentials.hpp"
#include "daemon/reloader.hpp"
#include "daemon/tick_loop.hpp"
#include "daemon/trace.hpp"

namespace lpl {
namespace {

using Parts = Admin::Parts;

constexpr uint64_t most_steps = 1'000'000;

Report status(const Parts& parts) {
    const SimulationCounters now = parts.simulation.counters();
    const Readings& readings = parts.loop.readings();
    Report report;
    report.add("tick", parts.simulation.tick())
        .add("paused", parts.loop.paused())
        .add("draining", readings.draining);
    report.add("hold", std::string(to_string(readings.server.hold)));
    report.add("shedding", std::string(to_string(readings.shedding)));
    const WorldSource::Summary world = parts.source.summarise();
    report.add("entities", world.entities).add("paged_entities", now.paged_entities);
    report.add("sessions", uint64_t{readings.server.session.sessions}).add_hash("hash", world.hash);
    parts.source.add_status(report);
    return report;
}

Report top(const Parts& parts) {
    const Readings& now = parts.loop.readings();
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

// The argument is not a person's: `ctl reload --key-file` puts the key there.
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

} // namespace

AdminCommands loop_commands(const Parts& parts) {
    const auto set_paused = [&parts](bool paused) {
        return [&parts, paused](AdminRequest&) {
            parts.loop.set_paused(paused);
            return status(parts);
        };
    };
    const auto trace = [&parts](AdminRequest&) {
        return Report::later([ticks = parts.loop.history().recent()](bool) { return to_trace(ticks); });
    };
    return {{"status", "", 0, 0, [&parts](AdminRequest&) { return status(parts); }},
            {"top", "", 0, 0, [&parts](AdminRequest&) { return top(parts); }},
            {"trace", "[FILE]", 0, 0, trace},
            {"pause", "", 0, 0, set_paused(true)},
            {"resume", "", 0, 0, set_paused(false)},
            {"step", "[TICKS]", 0, 1, std::bind_front(step, std::cref(parts))},
            {"drain", "[off]", 0, 1, std::bind_front(drain, std::cref(parts))},
            {"reload", "", 0, 1, std::bind_front(reload, std::cref(parts))}};
}

} // namespace lpl
