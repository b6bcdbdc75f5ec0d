"""Runs clang-tidy in parallel, and skips each unit that was clean with exactly the same inputs.

Those inputs are the tool, this script, its plugin, the unit's effective configuration, its compile commands, and the
name and content of every file that it includes, system headers too.

With CI=true a source that is not built is a failure, apart from the Jolt peer where Jolt is missing.
"""

import argparse
import collections
import concurrent.futures
import functools
import hashlib
import json
import os
import pathlib
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable

TIDY = "clang-tidy-19"
SCAN_DEPS = "clang-scan-deps-19"
KEEP_UNUSED_SECONDS = 30 * 24 * 3600
ROOT = pathlib.Path(__file__).resolve().parent.parent
JOLT_PEER = ROOT / "bench/peers/jolt.cpp"
PLUGIN_SOURCE = ROOT / "cmake/tidy_scope.cpp"
COMPILER = "clang++-19"
# Parsing these is most of a unit's time.
HEAVY_HEADERS = ("/catch2/catch.hpp", "/sim/simulation.hpp")
LEAST_USERS = 4
JOBS = len(os.sched_getaffinity(0))


def run(*command: str | pathlib.Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)


@functools.cache
def digest(path: str) -> str:
    return hashlib.sha256(pathlib.Path(path).read_bytes()).hexdigest()


def is_unity(unit: pathlib.Path) -> bool:
    return unit.parent.name == "Unity"


def read_commands(database: pathlib.Path) -> dict[pathlib.Path, list[str]]:
    commands: dict[pathlib.Path, list[str]] = collections.defaultdict(list)
    for entry in json.loads(database.read_text()):
        commands[pathlib.Path(entry["file"]).resolve()].append(entry["command"])
    return commands


def units_by_source(units: Iterable[pathlib.Path]) -> dict[pathlib.Path, set[pathlib.Path]]:
    """A source is compiled alone, or as part of the units that CMake writes for a unity build."""
    found: dict[pathlib.Path, set[pathlib.Path]] = collections.defaultdict(set)
    for unit in units:
        parts = re.findall(r'^#include "(.*)"$', unit.read_text(), re.MULTILINE) if is_unity(unit) else [unit]
        for part in parts:
            found[pathlib.Path(part).resolve()].add(unit)
    return found


def scan_includes(database: pathlib.Path) -> dict[pathlib.Path, list[list[str]]]:
    """Maps each source to one list of files for each of its commands that preprocesses without error."""
    scan = run(SCAN_DEPS, f"-compilation-database={database}", "-format=experimental-full", "-j", str(JOBS))
    if not scan.stdout:
        sys.exit(f"{SCAN_DEPS} failed: {scan.stderr}")
    includes: dict[pathlib.Path, list[list[str]]] = collections.defaultdict(list)
    for unit in json.loads(scan.stdout)["translation-units"]:
        for command in unit["commands"][:1]:
            includes[pathlib.Path(command["input-file"]).resolve()].append(command["file-deps"])
    return includes


def lacks_jolt(build: pathlib.Path) -> bool:
    return not re.search(r"^Jolt_DIR:\w+=(?!.*NOTFOUND$).", (build / "CMakeCache.txt").read_text(), re.MULTILINE)


def cache_key(source: pathlib.Path, build: pathlib.Path, commands: list[str], includes: list[list[str]]) -> str | None:
    if len(includes) != len(commands):
        return None
    tool = shutil.which(TIDY)
    if tool is None:
        sys.exit(f"{TIDY} is not on PATH")
    parts = [digest(tool), digest(__file__), digest(str(PLUGIN_SOURCE))]
    parts += [run(TIDY, "-p", build, "--dump-config", source).stdout]
    parts += commands
    # A unity file has only its parts' paths.
    paths = {path for files in includes for path in files if not is_unity(pathlib.Path(path))}
    parts += [f"{path} {digest(path)}" for path in paths]
    # Without the checkout's path, every clone shares the results.
    text = "\0".join(sorted(part.replace(str(ROOT), "") for part in parts))
    return hashlib.sha256(text.encode()).hexdigest()


def preamble_of(unit: pathlib.Path, commands: list[str], includes: list[list[str]]) -> tuple[str, ...]:
    """The flags that would precompile those heavy headers which the unit includes anyway, or none."""
    # The others set macros first, give the simulation's names another meaning, or are where those headers are checked.
    if not is_unity(unit) or len(includes) != 1 or re.search(r"/lpl_(test_support|bench_views|bench_senses|sim)\.dir/", str(unit)):
        return ()
    headers = sorted({f"-include{path}" for path in includes[0] if path.endswith(HEAVY_HEADERS)})
    pattern = r"-(std=|O|f|m|DNDEBUG|DCATCH_|DFMT_)"
    flags = [flag for flag in shlex.split(commands[0]) if re.match(pattern, flag)]
    return (*flags, f"-I{ROOT}", f"-I{ROOT}/server", f"-I{ROOT}/sdk/include", *headers) if headers else ()


def precompile(preamble: tuple[str, ...], output: pathlib.Path) -> None:
    result = run(COMPILER, *preamble, "-fpch-instantiate-templates", "-xc++-header", os.devnull, "-o", output)
    # Without it, clang-tidy will say what is wrong.
    if result.returncode != 0:
        output.unlink(missing_ok=True)


def finds_a_planted_fault(tidy: list[str]) -> bool:
    """The plugin decides what is looked at, and must not hide a template in one of our headers."""
    with tempfile.TemporaryDirectory() as name:
        header, source = pathlib.Path(name, "fault.hpp"), pathlib.Path(name, "fault.cpp")
        header.write_text("#include <string>\ntemplate <class T> T twice(T a) { T b = std::move(a); return a + b; }\n")
        source.write_text('#include "fault.hpp"\nstd::string text = twice(std::string());\n')
        precompile(("-includestring",), pathlib.Path(name, "string.pch"))
        command = [*tidy, f"--config-file={ROOT / '.clang-tidy'}", "--header-filter=fault", str(source), "--"]
        ways: list[list[str]] = [[], ["-include-pch", f"{name}/string.pch"]]
        return all("bugprone-use-after-move" in run(*command, *more).stdout for more in ways)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=pathlib.Path, required=True, help="holds compile_commands.json")
    parser.add_argument("--plugin", type=pathlib.Path, help="built from tidy_scope.cpp, it saves two thirds of the time")
    parser.add_argument("--cache", type=pathlib.Path, required=True)
    parser.add_argument("files", type=pathlib.Path, nargs="+", help="headers are checked through their users")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    began = time.time()

    # The commands are GCC's.
    tidy = [TIDY, "--quiet", "--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Qunused-arguments"]
    os.environ["GLIBC_TUNABLES"] = "glibc.malloc.hugetlb=1"
    if options.plugin:
        tidy.append(f"--load={options.plugin.resolve()}")
        if not finds_a_planted_fault(tidy):
            sys.exit(f"with {options.plugin}, {TIDY} misses a fault that was put there for it")

    database = options.build / "compile_commands.json"
    commands = read_commands(database)
    includes = scan_includes(database)

    units = units_by_source(commands)
    outcomes: collections.Counter[str] = collections.Counter()
    wanted: set[pathlib.Path] = set()
    for name in (name for name in options.files if name.suffix in (".c", ".cpp")):
        if name.resolve() in units:
            wanted |= units[name.resolve()]
        elif os.environ.get("CI") == "true" and not (name.resolve() == JOLT_PEER and lacks_jolt(options.build)):
            print(f"{name}: not part of this build, which CI does not allow", flush=True)
            outcomes["left out"] += 1
        else:
            print(f"{name}: not part of this build, so not checked", flush=True)
            outcomes["not built"] += 1

    def mark_of(unit: pathlib.Path) -> pathlib.Path | None:
        key = cache_key(unit, options.build, commands[unit], includes[unit])
        return options.cache / key if key else None

    def check(unit: pathlib.Path) -> str:
        header = precompiled.get(preambles[unit])
        more = ["--extra-arg=-include-pch", f"--extra-arg={header}"] if header and header.exists() else []
        result = run(*tidy, *more, "-p", options.build, unit)
        if result.returncode != 0:
            print(result.stdout + result.stderr, flush=True)
            return "with findings"
        # A file saved during the run may not be the one that the key describes.
        if (mark := marks[unit]) and all(os.stat(path).st_mtime < began for files in includes[unit] for path in files):
            mark.touch()
        return "clean"

    with concurrent.futures.ThreadPoolExecutor(JOBS) as pool, tempfile.TemporaryDirectory() as folder:
        # The large ones first, so that no core waits at the end.
        ordered = sorted(wanted, key=lambda unit: (not is_unity(unit), unit))
        marks = dict(zip(ordered, pool.map(mark_of, ordered)))
        preambles: dict[pathlib.Path, tuple[str, ...]] = {}
        for unit, mark in marks.items():
            if mark and mark.exists():
                mark.touch()
                outcomes["unchanged"] += 1
            else:
                preambles[unit] = preamble_of(unit, commands[unit], includes[unit])
        shared = [preamble for preamble, users in collections.Counter(preambles.values()).items() if preamble and users >= LEAST_USERS]
        precompiled = {preamble: pathlib.Path(folder, f"{number}.pch") for number, preamble in enumerate(shared)}
        list(pool.map(precompile, precompiled, precompiled.values()))
        outcomes.update(pool.map(check, preambles))

    for entry in options.cache.iterdir():
        if entry.stat().st_mtime < began - KEEP_UNUSED_SECONDS:
            entry.unlink(missing_ok=True)
    print("clang-tidy:", ", ".join(f"{count} {outcome}" for outcome, count in sorted(outcomes.items())))
    return 1 if outcomes["with findings"] or outcomes["left out"] or not wanted else 0


if __name__ == "__main__":
    sys.exit(main())
