"""Asks the real daemon for its commands, settings, metrics and routes. Each line is one promise."""

import json
import re

from outputs import shapes
from running import eventually, fetch

ADAPTERS = ["spectator", "vulkan", "bci", "haptic", "audio"]
# The values of these labels follow the build, the machine, the plugins, or how a tick is divided.
FREE_LABELS = {"version", "transport", "backend", "plugin", "component", "system", "stage", "le"}


def commands(workplace, words=(), prefix=""):
    name = prefix + " ".join(["lplserverd", *words])
    text = workplace.run(*words, "--help").stdout
    sections = dict(re.findall(r"^(\w[\w ]*):\n((?:  .*\n)+)", text, re.MULTILINE))
    rows = {title: re.findall(r"^  (\S+(?: \S+)*)", body, re.MULTILINE) for title, body in sections.items()}
    yield name
    for place, _ in enumerate(rows.get("Positionals", []), 1):
        yield f"{name}: takes argument {place}"
    for row in rows["Options"]:
        flags, value = re.match(r"(\S+)( (?!Excludes:|Needs:|REQUIRED)[A-Z])?", row).groups()
        yield from (f"{name} {flag}{' VALUE' if value else ''}" for flag in flags.split(","))
    for row in rows.get("Subcommands", []):
        yield from commands(workplace, (*words, row.split()[0]))
    for row in rows.get("Subcommands of plugins", []):
        if row.split()[0] in ADAPTERS:
            yield from commands(workplace, (row.split()[0],), f"[{row.split()[0]}] ")
    if prefix:
        yield from (f"{name} {row.split()[0]}" for row in rows["Commands"])


def values_of(key, complaint):
    """Reads a setting's range or its choices from the complaint about a wrong value."""
    wanted = complaint.partition(", not ")[0].replace("2^64 - 1", str(2**64 - 1))
    if limits := re.search(r"from (-?[\d.e+-]+) to (-?[\d.e+-]+)", wanted):
        yield f"{key} takes from {limits[1]} to {limits[2]}"
    elif choices := re.search(r"one (?:or more )?of (.*?)(?:, or a path|$)", wanted):
        yield from (f"{key} takes {choice.strip(chr(34))}" for choice in choices[1].split(", "))


def settings_of(workplace, plugin):
    """The daemon's own, if there is no plugin."""
    table, prefix = (f"plugins.{plugin}.", f"[{plugin}] ") if plugin else ("", "")
    check = ["check", "--json", *([f"--set=plugins.load={plugin}"] if plugin else [])]
    kinds = {key: kind for key, kind in shapes(json.loads(workplace.run(*check).stdout))
             if key.startswith(table) and kind != "object" and "[" not in key}
    yield from (f"{prefix}{key}: {kind}" for key, kind in kinds.items())

    wrong = {key: f"--set={key}={'1e300' if kind == 'number' else '?'}" for key, kind in kinds.items()}
    # A plugin may stop at its first complaint, so ask again without those that have had one.
    while complaints := {table + found[1].removeprefix(table): found[2]
                         for error in json.loads(workplace.run(*check, *wrong.values()).stdout).get("errors", [])
                         if (found := re.search(r"'([\w.]+)' must be (.*)", error))}:
        for key, complaint in complaints.items():
            del wrong[key]
            yield from values_of(prefix + key, complaint)


def settings(workplace):
    for plugin in ["", *filter(workplace.has_plugin, ADAPTERS)]:
        yield from settings_of(workplace, plugin)


def with_page(workplace):
    """A daemon with a game, and with an adapter if there is one that needs no device."""
    page = ["plugins.load=arena,spectator", "plugins.spectator.listen=127.0.0.1:0"]
    server = workplace.serve("storage.dir=world", "plugins.load=arena",
                             *(page if workplace.has_plugin("spectator") else []))
    eventually("the first tick", lambda: fetch(f"{server.http}/readyz")[0] == 200)
    return server


def metrics(workplace):
    for line in fetch(f"{with_page(workplace).http}/metrics")[2].splitlines():
        prefix = "[spectator] " if line.startswith("lpl_adapter_") else ""
        if family := re.match(r"# TYPE (lpl_\w+) (\w+)", line):
            yield f"{family[1]}: {family[2]}"
        elif series := re.match(r"(lpl_\w+)(\{.*})? ", line):
            labels = re.findall(r'(\w+)="([^"]*)"', series[2] or "")
            named = (name if name in FREE_LABELS else f'{name}="{value}"' for name, value in labels)
            yield f"{prefix}{series[1]}{{{','.join(named)}}}"


def routes(workplace):
    server = with_page(workplace)
    for command, state in [("resume", "running"), ("drain", "draining")]:
        workplace.ctl(command)
        eventually(f"/healthz to say {state}", lambda: fetch(f"{server.http}/healthz")[2].strip() == state)
        for path in ["/metrics", "/healthz", "/readyz"]:
            for method in ["GET", "HEAD"]:
                status, media_type, body = fetch(server.http + path, method)
                word = "" if path == "/metrics" else body
                yield f"while {state}, {method} {path}: {status} {media_type} {word}".strip()
    if workplace.has_plugin("spectator"):
        status, media_type, _ = fetch(server.logged(r"spectator.*(http://\S+/)"))
        yield f"[spectator] GET /: {status} {media_type}"
