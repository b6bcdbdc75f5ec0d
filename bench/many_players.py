"""Times the real daemon's tick, system by system, while bots on the same machine play.

The daemon has a store, and its default settings but for the case's and net.max_sessions. It prints one JSON object, and
fails if a bot is dropped or kept out.
"""

import argparse
import json
import math
import pathlib
import re
import subprocess
import time
from dataclasses import dataclass, field

from real_daemon import Daemon, cpu_seconds_of, serving

DEMO_LEVEL = pathlib.Path(__file__).resolve().parent.parent / "config/hill_town.toml"
CASES = ["crowd", "arena", "square", "town"]
MOST_JOIN_SECONDS = 30
SETTLE_SECONDS = 5
# Shedding lasts for 10 s at least, and the daemon's trace holds 17 s.
SAMPLE_SECONDS = 8
SYSTEM_TIME = re.compile(r'lpl_system_duration_seconds_sum\{system="(.*)"\}')
LEAST_SHOWN_MS = 0.05
FROM_BOTS = [
    "snapshots_per_second", "full_connected", "full_snapshots_per_second", "light_connected",
    "light_snapshots_per_second", "longest_gap_ms", "visible_entities", "bytes_per_update", "corrections_per_tick",
    "fell_through", "fell_out", "stuck",
]


@dataclass
class Window:
    """What was seen of the daemon while it was timed."""

    first: dict[str, float]
    last: dict[str, float]
    shedding_level: float
    # Parsed afterwards, which takes CPU.
    traces: list[bytes] = field(default_factory=list)
    daemon_cores: float = 0
    bots_cores: float = 0

    def grown(self, metric: str) -> float:
        return self.last[metric] - self.first.get(metric, 0)

    def sorted_ticks_ms(self) -> list[float]:
        lengths: dict[int, float] = {}
        for trace in self.traces:
            for event in json.loads(trace)["traceEvents"]:
                if event["name"] in ("tick", "overrun") and event["args"]["tick"] > self.first["lpl_world_tick"]:
                    # Traces overlap, and ticks share a number while the world is held.
                    number = event["args"]["tick"]
                    lengths[number] = max(lengths.get(number, 0), event["dur"] / 1000)
        return sorted(lengths.values())


def game_settings(case: str, npcs: int) -> list[str]:
    """For the daemon and the bots alike."""
    if case == "crowd":
        return []
    width = ["plugins.arena.width=100"] if case == "square" else []
    return ["plugins.load=arena", f"plugins.arena.npcs={npcs}", *width]


def world_settings(case: str, bodies: int) -> list[str]:
    if case == "crowd":
        return ["world.scene=crowd", f"world.bodies={bodies}", "tiers.enabled=false"]
    return [f"world.scene={DEMO_LEVEL}" if case == "town" else "world.scene=empty"]


def await_joins(daemon: Daemon, bots: subprocess.Popen[bytes], count: int) -> float:
    """Gives the highest level of shedding meanwhile."""
    level = 0.0
    for _ in range(MOST_JOIN_SECONDS):
        time.sleep(1)
        if bots.poll() is not None:
            raise SystemExit("the bots ended before the measurement began")
        metrics = daemon.scrape()
        level = max(level, metrics["lpl_shedding_level"])
        if metrics["lpl_sessions"] >= count or level > 0:
            break
    time.sleep(SETTLE_SECONDS)
    return level


def watch(daemon: Daemon, bots_pid: int, seconds: int, shedding_level: float) -> Window:
    first = daemon.scrape()
    window = Window(first, first, max(shedding_level, first["lpl_shedding_level"]))
    start, daemon_cpu, bots_cpu = time.monotonic(), daemon.cpu_seconds(), cpu_seconds_of(bots_pid)
    for due in [*range(SAMPLE_SECONDS, seconds, SAMPLE_SECONDS), seconds]:
        time.sleep(max(0, start + due - time.monotonic()))
        window.last = daemon.scrape()
        window.shedding_level = max(window.shedding_level, window.last["lpl_shedding_level"])
        window.traces.append(daemon.trace())
    elapsed = time.monotonic() - start
    window.daemon_cores = (daemon.cpu_seconds() - daemon_cpu) / elapsed
    window.bots_cores = (cpu_seconds_of(bots_pid) - bots_cpu) / elapsed
    return window


def describe(window: Window, seconds: int) -> dict[str, object]:
    ticks = window.grown("lpl_ticks_total")
    lengths_ms = window.sorted_ticks_ms()
    if ticks == 0 or not lengths_ms:
        raise SystemExit("the daemon ran no tick")
    mean_ms = 1000 * window.grown("lpl_tick_duration_seconds_sum") / ticks
    figures = {
        "ticks_per_second": ticks / seconds,
        "mean_tick_ms": mean_ms,
        "p99_tick_ms": lengths_ms[math.ceil(0.99 * len(lengths_ms)) - 1],
        "worst_tick_ms": lengths_ms[-1],
        "overrun_percent": 100 * window.grown("lpl_tick_overruns_total") / ticks,
        "daemon_cores": window.daemon_cores,
        "bots_cores": window.bots_cores,
    }
    systems = {found[1]: 1000 * window.grown(name) / ticks for name in window.last if (found := SYSTEM_TIME.match(name))}
    shown = {name: ms for name, ms in systems.items() if ms >= LEAST_SHOWN_MS}
    return {
        **{name: round(value, 2) for name, value in figures.items()},
        "skipped_ticks": int(window.grown("lpl_ticks_skipped_total")),
        "shedding_level": int(window.shedding_level),
        "system_ms": {name: round(ms, 2) for name, ms in shown.items()},
        "system_percent": {name: round(100 * ms / mean_ms, 1) for name, ms in shown.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lplserverd")
    parser.add_argument("--case", choices=CASES, default="crowd")
    parser.add_argument("--bots", type=int, default=1000)
    parser.add_argument("--light", action="store_true", help="all but a few of the bots")
    parser.add_argument("--full", type=int, metavar="N", help="with --light, how many stay full")
    parser.add_argument("--bodies", type=int, default=100_000, help="in crowd")
    parser.add_argument("--npcs", type=int, default=20_000, help="in the other cases")
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="for the daemon")
    options = parser.parse_args()
    if min(options.bots, options.seconds) < 1:
        parser.error("it takes at least one bot and one second")
    if options.full is not None and not (options.light and 0 <= options.full <= options.bots):
        parser.error("--full takes --light, and a number from 0 to --bots")

    game = [*game_settings(options.case, options.npcs), *(each for each in options.set if each.startswith("plugins."))]
    settings = [*world_settings(options.case, options.bodies), "storage.dir=FOLDER/world"]
    settings += [f"net.max_sessions={max(options.bots, 1024)}", *game]
    settings += [each for each in options.set if each not in game]
    with serving(options.lplserverd, *settings) as daemon:
        command = [daemon.program, "bots", "--json", "--count", str(options.bots)]
        command += ["--server", f"127.0.0.1:{daemon.port('listening on')}", *(f"--set={each}" for each in game)]
        command += ["--light"] if options.light else []
        command += [] if options.full is None else ["--full", str(options.full)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            try:
                window = watch(daemon, process.pid, options.seconds, await_joins(daemon, process, options.bots))
            finally:
                process.terminate()
            bots = json.loads(process.communicate()[0])

    failed = options.bots - bots["connected"] + bots["dropped"]
    from_bots = {name: round(bots[name], 4) for name in FROM_BOTS if name in bots}
    asked = {"case": options.case, "bots": options.bots, "failed_bots": failed}
    print(json.dumps({**asked, **from_bots, **describe(window, options.seconds)}))
    raise SystemExit(0 if failed == 0 else 1)


if __name__ == "__main__":
    main()
