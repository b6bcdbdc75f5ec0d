"""Runs the real commands, and gives each one's exit status and the keys and types of its JSON."""

import contextlib
import json
import math
import os
import pathlib
import random
import secrets
import shutil
import socket
import sys

from running import PATIENCE_SECONDS, QUIET_SETTINGS, eventually, logged

KINDS = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}


def shapes(value, path=""):
    if path and value is not None:
        yield path, KINDS[type(value)]
    if isinstance(value, dict):
        for key, member in value.items():
            yield from shapes(member, f"{path}.{key}".lstrip("."))
    elif isinstance(value, list):
        for item in value:
            yield from shapes(item, f"{path}[]")


def observe(workplace, line, *unlisted, prefix=""):
    """Runs a command line. The unlisted words differ from run to run, or only say where the daemon is."""
    words = line.split()
    finished = workplace.run(*words, *unlisted, *(["--socket", "admin.sock"] if words[0] == "ctl" else []))
    yield f"{prefix}{line}: exits with {finished.returncode}"
    if "--json" in words and finished.stdout:
        yield from (f"{prefix}{line}: {path} {kind}" for path, kind in shapes(json.loads(finished.stdout)))


def observe_all(workplace, *lines, prefix=""):
    for line in lines:
        yield from observe(workplace, line, prefix=prefix)


def of_serving(workplace):
    server = workplace.serve("storage.dir=world", "storage.hash_ticks=1", "plugins.load=arena")
    to_server = ["--server", server.address]
    bot = workplace.start("bot.log", workplace.daemon, "bots", "--player-id", "7", "--json", *to_server)
    eventually("the bot to confirm its welcome", lambda: any(
        session["avatar"] != "0" and session["queued_bytes"] == 0 for session in workplace.ctl("sessions")["sessions"]))
    yield from observe(workplace, "bots --protocol-id 9 --json", *to_server)
    yield from observe(workplace, "ctl --json despawn", workplace.ctl("spawn", "0,9,0")["spawned"])
    (workplace.folder / "quiet.toml").write_text(QUIET_SETTINGS + "net.max_sessions = 9\nsim.tick_rate = 30\n")
    yield from observe_all(workplace, *(f"ctl --json {words}" for words in [
        "status", "top", "trace ticks.json", "sessions", "inspect player:7",
        "spawn 0,5,0 size=1,2,1 velocity=1,0,0 mass=2", "spawn 9,1,9 static", "kick 7", "kick 8", "ban 8 90s cheats",
        "ban 9 forever", "bans", "unban 8", "drain", "drain off", "reload", "pause", "spawn 3,3,3", "step", "step 2",
        "resume", "save"]))
    yield f"bots --json, once kicked: exits with {bot.wait(PATIENCE_SECONDS)}"
    report = json.loads((workplace.folder / "bot.log").read_text().splitlines()[-1])
    yield from (f"bots --json, once kicked: {path} {kind}" for path, kind in shapes(report))
    yield f"serve, at SIGTERM: exits with {server.stop()}"


def of_the_past(workplace):
    for seed in "12":
        workplace.run("--config=quiet.toml", "--ticks=2", f"--set=world.seed={seed}", f"--set=storage.dir=seed{seed}")
    yield from observe_all(
        workplace, "replay info world --json", "replay verify world --json", "replay export world --out all.lpl --json",
        "replay diff world all.lpl --json", "replay diff seed1 seed2 --json", "replay diff world nowhere",
        "replay verify nowhere", "backup world copy --json")
    server = workplace.serve(command=("replay", "play", "all.lpl", "--paused", "--hold"))
    yield from observe_all(workplace, "ctl --json speed 2", "ctl --json seek 5")
    yield from observe(workplace, "ctl --json status", prefix="in a replay, ")
    server.stop()


def of_plugins(workplace):
    if workplace.has_plugin("spectator"):
        yield from observe_all(workplace, *(
            f"render --scene rain --bodies 4 --width 16 --height 16 --out a.png --renderer {name}"
            for name in ["software", "raytraced"]), prefix="[spectator] ")
    if workplace.has_plugin("bci"):
        rows = (",".join(f"{20 * math.sin(row * (0.2 + column / 9)):.3f}" for column in range(8))
                for row in range(1500))
        (workplace.folder / "eeg.csv").write_text("\n".join(rows) + "\n")
        yield from observe_all(
            workplace, "bci analyze eeg.csv --rate 250 --notch off --json",
            "bci analyze eeg.csv --rate 250 --start-row 0 --against-row 500 --json", prefix="[bci] ")


def of_one_daemon(workplace):
    yield from observe_all(
        workplace, "--version", "--no-such-flag", "check", "check --set no.such=1 --json", "keygen new.key",
        "token --key-file new.key --out a.token", "serve --config quiet.toml --ticks 1", "serve --config nowhere.toml")
    yield from observe(workplace, "ctl --json status", prefix="with no daemon, ")
    yield from of_serving(workplace)
    yield from of_the_past(workplace)
    yield from of_plugins(workplace)


def free_ports(count):
    """The first of a run of free ports, below those that the kernel might give another socket meanwhile."""
    for first in random.sample(range(20000, 30000), 100):
        with contextlib.suppress(OSError):
            for port in range(first, first + count):
                socket.create_server(("127.0.0.1", port)).close()
            return first
    raise OSError("no free ports on loopback")


def of_a_node(workplace):
    if not all(map(shutil.which, ["etcd", "postgres", "initdb"])):
        print("skipped: a mesh needs etcd and PostgreSQL on PATH")
        sys.exit(77)
    service = pathlib.Path(__file__).resolve().parents[1] / "mesh/service.sh"
    password, port = workplace.folder / "password", free_ports(3)
    password.write_text(secrets.token_hex(16))
    etcd = workplace.start("etcd.log", service, "etcd", workplace.folder, "127.0.0.1", str(port))
    postgres = workplace.start("postgres.log", service, "postgres", workplace.folder, "127.0.0.1", str(port + 2),
                               env={**os.environ, "LPL_POSTGRES_PASSWORD_FILE": str(password)})
    logged(etcd, workplace.folder / "etcd.log", "(serving insecure)")
    logged(postgres, workplace.folder / "postgres.log", "(ready to accept)")
    workplace.serve(f"mesh.etcd=http://127.0.0.1:{port}", "mesh.node=one", "mesh.listen=127.0.0.1:0",
                    f"mesh.postgres=host=127.0.0.1 port={port + 2} user=lpl dbname=postgres",
                    f"mesh.postgres_password_file={password}", "mesh.start_nodes=1")
    eventually("the mesh's hash", lambda: "hash" in workplace.ctl("mesh"))
    yield from observe_all(workplace, "ctl --json mesh", "ctl --json status", "ctl --json save")
