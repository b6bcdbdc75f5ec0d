"""Runs the real daemon, on loopback only, in a folder of its own."""

import contextlib
import json
import pathlib
import re
import subprocess
import tempfile
import time
import urllib.error
import urllib.request

PATIENCE_SECONDS = 60
QUIET_SETTINGS = """
net.listen = "127.0.0.1:0"
net.transports = "socket"
metrics.listen = "127.0.0.1:0"
admin.socket = "admin.sock"
sim.threads = 1
physics.backend = "cpu"
overload.enabled = false
world.bodies = 4
"""


def eventually(what, attempt):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := attempt()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain for {what}")
        time.sleep(0.02)
    return result


def logged(process, log, pattern):
    """Waits for the pattern, and gives its group."""
    def look():
        has_ended = process.poll() is not None
        found = re.search(pattern, log.read_text())
        if has_ended and not found:
            raise RuntimeError(f"{process.args[0]} has ended:\n{log.read_text()}")
        return found

    return eventually(f"'{pattern}' in {log.name}", look)[1]


def fetch(url, method="GET"):
    """Gives the status, the media type and the body."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        reply = opener.open(urllib.request.Request(url, method=method), timeout=PATIENCE_SECONDS)
    except urllib.error.HTTPError as refusal:
        reply = refusal
    with reply:
        return reply.status, reply.headers.get_content_type(), reply.read().decode()


class Workplace(contextlib.ExitStack):
    """A scratch folder, and the processes that were started in it. Both go at the end of a `with`."""

    def __init__(self, daemon):
        super().__init__()
        self.daemon = pathlib.Path(daemon).resolve()
        self.folder = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()))
        (self.folder / "quiet.toml").write_text(QUIET_SETTINGS)

    def has_plugin(self, name):
        return (self.daemon.parents[1] / f"lib/lplserverd/{name}.so").exists()

    def run(self, *words):
        return subprocess.run([self.daemon, *words], cwd=self.folder, capture_output=True, text=True,
                              errors="replace", timeout=PATIENCE_SECONDS, check=False)

    def ctl(self, *words):
        return json.loads(self.run("ctl", "--socket", "admin.sock", "--json", *words).stdout)

    def start(self, log, *command, **options):
        with open(self.folder / log, "w") as file:
            process = subprocess.Popen(command, cwd=self.folder, stdout=file, stderr=file, **options)
        self.callback(process.wait)
        self.callback(process.terminate)
        return process

    def serve(self, *settings, command=("serve",)):
        return Server(self, [*command, "--config", "quiet.toml", *(f"--set={setting}" for setting in settings)])


class Server:
    def __init__(self, workplace, words):
        self.log = workplace.folder / "daemon.log"
        self.process = workplace.start(self.log, workplace.daemon, *words)
        self.address = self.logged(r"listening on (\S+)")
        self.http = self.logged(r"metrics at (\S+)/metrics")

    def logged(self, pattern):
        return logged(self.process, self.log, pattern)

    def stop(self):
        self.process.terminate()
        return self.process.wait()
