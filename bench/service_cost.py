"""Measures what the real daemon costs while idle, and what a scrape each second costs its ticks.

Usage: service_cost.py LPLSERVERD [--seconds N]. It prints one JSON object.
"""

import argparse
import contextlib
import http.client
import json
import pathlib
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass

SETTLE_SECONDS = 3
TURN_SECONDS = 2


@dataclass
class Daemon:
    program: str
    pid: int
    metrics_port: int
    socket: pathlib.Path

    def cpu_seconds(self) -> float:
        threads = pathlib.Path(f"/proc/{self.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    def scrape(self) -> str:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.metrics_port)) as connection:
            connection.request("GET", "/metrics")
            return connection.getresponse().read().decode()

    def tick_lengths_us(self, seconds: float) -> list[int]:
        """Of the ticks in that many seconds up to now."""
        trace = subprocess.check_output([self.program, "ctl", "--socket", self.socket, "trace"])
        ticks = [event for event in json.loads(trace)["traceEvents"] if event["name"] in ("tick", "overrun")]
        return [tick["dur"] for tick in ticks if tick["ts"] > ticks[-1]["ts"] - seconds * 1e6]


@contextlib.contextmanager
def serving(program: str, *settings: str) -> Iterator[Daemon]:
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        log = folder / "log"
        fixed = ["net.listen=127.0.0.1:0", "metrics.listen=127.0.0.1:0", f"admin.socket={folder}/socket", f"log.file={log}"]
        flags = [f"--set={setting.replace('FOLDER', name)}" for setting in [*fixed, *settings]]
        with subprocess.Popen([program, *flags]) as process:
            try:
                while not (log.exists() and "listening on" in log.read_text()):
                    if process.poll() is not None:
                        raise SystemExit("the daemon did not start")
                    time.sleep(0.1)
                port = re.findall(r"metrics at http://[\d.]+:(\d+)", log.read_text())[0]
                time.sleep(SETTLE_SECONDS)
                yield Daemon(program, process.pid, int(port), folder / "socket")
            finally:
                process.terminate()


def idle_cpu_percent(program: str, seconds: int) -> float:
    with serving(program, "world.bodies=100000", "storage.dir=FOLDER/world", "storage.paging=false") as daemon:
        if 'lpl_entities{tier="hibernated"} 100000' not in daemon.scrape():
            raise SystemExit("the world has not hibernated")
        before, start = daemon.cpu_seconds(), time.monotonic()
        time.sleep(seconds)
        return 100 * (daemon.cpu_seconds() - before) / (time.monotonic() - start)


def scraped_over_unscraped(program: str, seconds: int) -> list[float]:
    """The ratio of median ticks for each pair of turns. Which goes first alternates."""
    ratios = []
    with serving(program, "world.bodies=30000", "tiers.enabled=false") as daemon:
        for pair in range(max(2, seconds // TURN_SECONDS)):
            medians = {}
            for scraped in (pair % 2 == 0, pair % 2 != 0):
                for _ in range(TURN_SECONDS):
                    time.sleep(0.5)
                    if scraped:
                        daemon.scrape()
                    time.sleep(0.5)
                medians[scraped] = statistics.median(daemon.tick_lengths_us(TURN_SECONDS))
            ratios.append(medians[True] / medians[False])
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lplserverd")
    parser.add_argument("--seconds", type=int, default=60, help="idle, scraped and unscraped, each")
    options = parser.parse_args()
    idle = idle_cpu_percent(options.lplserverd, options.seconds)
    ratios = scraped_over_unscraped(options.lplserverd, options.seconds)
    low, median, high = (round(ratio, 4) for ratio in statistics.quantiles(ratios))
    print(json.dumps({"idle_cpu_percent": round(idle, 3), "scraped_tick_ratio": median, "ratio_quartiles": [low, high]}))


if __name__ == "__main__":
    main()
