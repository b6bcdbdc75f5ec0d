"""Keeps the real daemon under bots that come and go, with the sample game, a store and a watched spectator.

It prints one JSON object for each minute, and then one for the whole run. It fails if a bot is dropped or kept out,
if the daemon does not stop cleanly, or if what it has kept of its past does not verify.
"""

import argparse
import contextlib
import json
import pathlib
import statistics
import subprocess
import time

from real_daemon import Daemon, fetch, serving

# Each plays for a minute, and they leave in turns.
TEAMS = 10
FRAMES_A_SECOND = 2
# Limits that the run reaches in its first minutes, so that what grows after them is a leak.
SETTINGS = ["storage.keep_minutes=3", "world.max_absent_players=500"]
SETTINGS += ["plugins.load=arena,spectator", "plugins.spectator.listen=127.0.0.1:0", "storage.dir=FOLDER/world"]
SETTINGS += ["world.bodies=5000", "plugins.arena.width=500", "plugins.arena.npcs=2000"]


class Teams:
    """The even ones come back as the same players, and the odd ones as new ones."""

    def __init__(self, daemon: Daemon, bots: int) -> None:
        self.command = [daemon.program, "bots", "--json", "--set", "plugins.load=arena", "--count", str(bots // TEAMS)]
        self.command += ["--server", f"127.0.0.1:{daemon.port('listening on')}"]
        self.playing: dict[int, subprocess.Popen[bytes]] = {}
        self.connections = 0
        self.failures = 0

    def send_in(self, team: int) -> None:
        self.call_back(team)
        ids = ["--player-id", str(1 + team * 1_000_000)] if team % 2 == 0 else []
        self.playing[team] = subprocess.Popen(self.command + ids, stdout=subprocess.PIPE)

    def call_back(self, team: int) -> None:
        if process := self.playing.pop(team, None):
            process.terminate()
            if not (printed := process.communicate()[0]):
                self.failures += 1
                return
            report = json.loads(printed)
            self.connections += report["connected"]
            self.failures += report["dropped"] + sum(report["refusal_reasons"].values())

    def close(self) -> None:
        for team in list(self.playing):
            self.call_back(team)


def play_a_minute(daemon: Daemon, teams: Teams) -> dict[str, float]:
    before, cpu_before, start = daemon.scrape(), daemon.cpu_seconds(), time.monotonic()
    frames = 60 * FRAMES_A_SECOND
    for frame in range(frames):
        if frame % (frames // TEAMS) == 0:
            teams.send_in(frame // (frames // TEAMS))
        fetch(daemon.port("the page is at"), "POST", "/frame?viewer=1&width=640&height=360")
        time.sleep(max(0.0, start + (frame + 1) / FRAMES_A_SECOND - time.monotonic()))
    now = daemon.scrape()
    ticks, overruns, work = (
        now[name] - before[name] for name in ("lpl_ticks_total", "lpl_tick_overruns_total", "lpl_tick_duration_seconds_sum")
    )
    process = pathlib.Path(f"/proc/{daemon.process.pid}")
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    return {
        "sessions": now["lpl_sessions"],
        "resident_mib": round(int(status["VmRSS"].split()[0]) / 1024, 1),
        "chunks": now["lpl_chunks"],
        "descriptors": len(list((process / "fd").iterdir())),
        "threads": int(status["Threads"]),
        "store_mib": round(now["lpl_storage_bytes"] / 2**20, 1),
        "mean_tick_ms": round(1000 * work / ticks, 2),
        "cpu_ms_per_tick": round(1000 * (daemon.cpu_seconds() - cpu_before) / ticks, 2),
        "overrun_percent": round(100 * overruns / ticks, 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lplserverd")
    parser.add_argument("--minutes", type=int, default=30, help="at least 3")
    parser.add_argument("--bots", type=int, default=500, help=f"at least {TEAMS}")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="for the daemon")
    options = parser.parse_args()
    if options.minutes < 3 or options.bots < TEAMS:
        parser.error(f"it takes at least 3 minutes and {TEAMS} bots")

    minutes = []
    with serving(options.lplserverd, *SETTINGS, *options.set) as daemon:
        with contextlib.closing(Teams(daemon, options.bots)) as teams:
            for minute in range(1, options.minutes + 1):
                minutes.append(play_a_minute(daemon, teams))
                print(json.dumps({"minute": minute, **minutes[-1]}), flush=True)
        daemon.process.terminate()
        stopped = daemon.process.wait() == 0
        verify: list[str | pathlib.Path] = [options.lplserverd, "replay", "verify", daemon.folder / "world"]
        verified = subprocess.run(verify, stdout=subprocess.DEVNULL, check=False).returncode == 0

    # The first third is for filling up.
    third = options.minutes // 3
    growth = {
        name: round(statistics.median(m[name] for m in minutes[-third:]) / statistics.median(m[name] for m in minutes[third:-third]), 3)
        for name in ("resident_mib", "descriptors", "store_mib", "mean_tick_ms", "cpu_ms_per_tick")
    }
    outcome = {"connections": teams.connections, "failed_bots": teams.failures, "stopped": stopped, "verified": verified}
    print(json.dumps({**outcome, "last_third_over_second": growth}))
    raise SystemExit(0 if stopped and verified and teams.failures == 0 else 1)


if __name__ == "__main__":
    main()
