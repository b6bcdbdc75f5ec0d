"""Checks which code may use which.

Each folder includes only what its row in docs/architecture.md names, and what those use. In the C code that studios
read and copy, no two files may depend on each other, directly or through others.
"""

import graphlib
import pathlib
import re
import sys

ROOT = pathlib.Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/architecture.md"
ROW = re.compile(r"^\| `((?:\w+/)+)` \|.*\|([^|]*)\|$", re.MULTILINE)
INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)[>"]', re.MULTILINE)
SOURCES = {".c", ".h", ".cpp", ".hpp", ".cu", ".cuh"}
SEARCHED = [ROOT, ROOT / "server", ROOT / "server/plugins", ROOT / "sdk/include"]
PUBLIC_HEADERS = "sdk/include/"
ACYCLIC_FOLDERS = ["sdk/src", "server/plugins/arena"]
COMMENT_OR_LITERAL = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", re.DOTALL)
# A function or variable that other files can use. clang-format starts only those of file scope in the first column.
DEFINITION = re.compile(r"^(?!static|typedef|extern)\w[\w *]*[ *](\w+)(?:\([^;{]*\{|(?: =|;|\[))", re.MULTILINE)
# Declaring a name is no use of it.
DECLARATION = re.compile(r"^(?:extern [^;{]*|\w[^;{}]*\));", re.MULTILINE)
NAME = re.compile(r"(?<![\w.])(?<!->)\w+")


def read_uses() -> dict[str, set[str]]:
    """By folder, the folders that its row names."""
    rows: list[tuple[str, str]] = ROW.findall(PAGE.read_text(encoding="utf-8"))
    by_name = {folder.split("/")[-2]: folder for folder, _ in rows}
    uses: dict[str, set[str]] = {PUBLIC_HEADERS: set()}
    for folder, cell in rows:
        uses[folder] = set()
        for name in filter(None, map(str.strip, cell.split(","))):
            if name == "all":
                uses[folder] |= set(by_name.values())
            elif name.endswith(".hpp`"):
                # One header of another folder, which gives no right to what that folder uses.
                header = "server/" + name.strip("`")
                uses[folder].add(header)
                uses[header] = set()
            else:
                uses[folder].add(PUBLIC_HEADERS if name.endswith("headers") else by_name[name])
    return uses


def reach_of(folder: str, uses: dict[str, set[str]]) -> set[str]:
    reached = {folder}
    while more := set().union(*(uses[each] for each in reached)) - reached:
        reached |= more
    return reached


def faults_of(source: pathlib.Path, allowed: set[str]) -> list[str]:
    faults = []
    for name in INCLUDE.findall(source.read_text(encoding="utf-8")):
        found = next((place / name for place in [source.parent, *SEARCHED] if (place / name).is_file()), None)
        if found is not None and not found.resolve().relative_to(ROOT).as_posix().startswith(tuple(allowed)):
            faults.append(f"{source.relative_to(ROOT)} includes {name}, which its folder may not use")
    return faults


def file_dependencies(folder: pathlib.Path) -> dict[str, dict[str, str]]:
    """By file, the files that it depends on, each with a reason. A C source and its header count as one file.

    Includes alone would miss a cycle of calls through a shared header, so the use of a name counts too.
    """
    texts = {path: path.read_text(encoding="utf-8") for path in sorted(folder.glob("*.[ch]"))}
    code = {path: COMMENT_OR_LITERAL.sub(" ", text) for path, text in texts.items()}
    definers = {name: path.stem for path in code if path.suffix == ".c" for name in DEFINITION.findall(code[path])}
    dependencies: dict[str, dict[str, str]] = {path.stem: {} for path in texts}
    for path, text in texts.items():
        found = dependencies[path.stem]
        for name in INCLUDE.findall(text):
            if folder / name in texts:
                found.setdefault((folder / name).stem, f"includes {name}")
        for name in NAME.findall(DECLARATION.sub("", code[path])):
            if name in definers:
                found.setdefault(definers[name], f"uses {name} of {definers[name]}.c")
        found.pop(path.stem, None)
    return dependencies


def cycles_in(folder: str) -> list[str]:
    """Describes one cycle between the folder's files, if there is any."""
    dependencies = file_dependencies(ROOT / folder)
    try:
        graphlib.TopologicalSorter(dependencies).prepare()
    except graphlib.CycleError as error:
        # The sorter lists each file before the one that depends on it.
        cycle = error.args[1][::-1]
        steps = "; ".join(f"{user} {dependencies[user][used]}" for user, used in zip(cycle, cycle[1:]))
        return [f"{folder} has a cycle between files: {steps}"]
    return []


def main() -> int:
    uses = read_uses()
    folders = [f"server/{path.name}/" for path in (ROOT / "server").iterdir() if path.is_dir()]
    faults = [f"{folder} has no row" for folder in folders if folder not in uses]
    for folder in uses:
        allowed = reach_of(folder, uses)
        for source in sorted((ROOT / folder).rglob("*")):
            if source.suffix in SOURCES:
                faults += faults_of(source, allowed)
    for folder in ACYCLIC_FOLDERS:
        faults += cycles_in(folder)
    for fault in faults:
        print(f"{fault} (see {PAGE.relative_to(ROOT)})", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
