"""Runs the real daemon on loopback, for the scripts beside this one."""

import contextlib
import http.client
import json
import pathlib
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass

SETTLE_SECONDS = 3


def fetch(port: int, method: str, path: str) -> bytes:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        # The spectator wants the header even where it has no secret.
        connection.request(method, path, headers={"Authorization": "Bearer"})
        response = connection.getresponse()
        if response.status != 200:
            raise SystemExit(f"{method} {path} gave {response.status}: {response.read().decode()}")
        return response.read()


def cpu_seconds_of(pid: int) -> float:
    threads = pathlib.Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


@dataclass
class Daemon:
    program: str
    process: subprocess.Popen[bytes]
    folder: pathlib.Path

    def log(self) -> str:
        return (self.folder / "log").read_text()

    def port(self, logged_after: str) -> int:
        return int(re.findall(logged_after + r" (?:http://)?[\d.]+:(\d+)", self.log())[0])

    def cpu_seconds(self) -> float:
        return cpu_seconds_of(self.process.pid)

    def scrape(self) -> dict[str, float]:
        lines = fetch(self.port("metrics at"), "GET", "/metrics").decode().splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name: float(value) for name, value in samples}

    def trace(self) -> bytes:
        return subprocess.check_output([self.program, "ctl", "--socket", self.folder / "socket", "trace"])

    def tick_lengths_us(self, seconds: float) -> list[int]:
        """Of the ticks in that many seconds up to now."""
        trace = self.trace()
        ticks = [event for event in json.loads(trace)["traceEvents"] if event["name"] in ("tick", "overrun")]
        return [tick["dur"] for tick in ticks if tick["ts"] > ticks[-1]["ts"] - seconds * 1e6]


@contextlib.contextmanager
def serving(program: str, *settings: str) -> Iterator[Daemon]:
    """In a setting, FOLDER stands for a temporary one."""
    with tempfile.TemporaryDirectory() as name:
        log = pathlib.Path(name) / "log"
        fixed = ["net.listen=127.0.0.1:0", "metrics.listen=127.0.0.1:0", f"admin.socket={name}/socket", f"log.file={log}"]
        flags = [f"--set={setting.replace('FOLDER', name)}" for setting in [*fixed, *settings]]
        with subprocess.Popen([program, *flags]) as process:
            try:
                while not (log.exists() and "listening on" in log.read_text()):
                    if process.poll() is not None:
                        raise SystemExit("the daemon did not start")
                    time.sleep(0.1)
                time.sleep(SETTLE_SECONDS)
                yield Daemon(program, process, log.parent)
            finally:
                process.terminate()
