"""Times the real daemon's tick, system by system, while bots on the same machine play in `crowd` with every body awake.

It prints one JSON object, and fails if a bot is dropped or kept out.
"""

import argparse
import json
import re
import resource
import subprocess
import time

from real_daemon import serving

# Shedding would turn bots away and thin their snapshots, and so hide the cost.
SETTINGS = ["world.scene=crowd", "tiers.enabled=false", "overload.enabled=false"]
JOIN_SECONDS = 5
SYSTEM_TIME = re.compile(r'lpl_system_duration_seconds_sum\{system="(.*)"\}')
LEAST_SHOWN_MS = 0.05


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lplserverd")
    parser.add_argument("--bots", type=int, default=1000)
    parser.add_argument("--bodies", type=int, default=100_000)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="for the daemon")
    options = parser.parse_args()
    if min(options.bots, options.seconds) < 1:
        parser.error("it takes at least one bot and one second")

    with serving(options.lplserverd, *SETTINGS, f"world.bodies={options.bodies}", *options.set) as daemon:
        command = [daemon.program, "bots", "--json", "--count", str(options.bots)]
        command += ["--server", f"127.0.0.1:{daemon.port('listening on')}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            try:
                time.sleep(JOIN_SECONDS)
                before, cpu_before = daemon.scrape(), daemon.cpu_seconds()
                time.sleep(options.seconds)
                grown = {name: value - before.get(name, 0) for name, value in daemon.scrape().items()}
                cpu = daemon.cpu_seconds() - cpu_before
            finally:
                process.terminate()
            waited_for = resource.getrusage(resource.RUSAGE_CHILDREN)
            bots = json.loads(process.communicate()[0])
            with_bots = resource.getrusage(resource.RUSAGE_CHILDREN)

    ticks = grown["lpl_ticks_total"]
    systems = {found[1]: 1000 * seconds / ticks for name, seconds in grown.items() if (found := SYSTEM_TIME.match(name))}
    bots_cpu = with_bots.ru_utime + with_bots.ru_stime - waited_for.ru_utime - waited_for.ru_stime
    figures = {
        "mean_tick_ms": 1000 * grown["lpl_tick_duration_seconds_sum"] / ticks,
        "overrun_percent": 100 * grown["lpl_tick_overruns_total"] / ticks,
        "snapshots_per_second": bots["snapshots_per_second"],
        "daemon_cores": cpu / options.seconds,
        "bots_cores": bots_cpu / bots["seconds"],
        "failed_bots": options.bots - bots["connected"] + bots["dropped"],
    }
    shown = {name: round(ms, 2) for name, ms in systems.items() if ms >= LEAST_SHOWN_MS}
    print(json.dumps({**{name: round(value, 2) for name, value in figures.items()}, "system_ms": shown}))
    raise SystemExit(0 if figures["failed_bots"] == 0 else 1)


if __name__ == "__main__":
    main()
