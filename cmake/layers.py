"""Checks which code may use which.

docs/architecture.md has two tables. A folder of the first includes only what its row names, and what those use. A
subfolder of the second includes, of what lies in its parent, only what its row names. Each folder has a row, and is
small enough to take in at a glance. In the C code that studios read and copy, no two files may depend on each other,
directly or through others.
"""

import collections
import graphlib
import pathlib
import re
import sys

ROOT = pathlib.Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/architecture.md"
SUBFOLDERS_HEADING = "### Subfolders"
ROW = re.compile(r"^\| `((?:\w+/)+)` \|.*\|([^|]*)\|$", re.MULTILINE)
INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)[>"]', re.MULTILINE)
SOURCES = {".c", ".h", ".cpp", ".hpp", ".cu", ".cuh"}
SEARCHED = [ROOT, ROOT / "server", ROOT / "server/plugins", ROOT / "sdk/include"]
PUBLIC_HEADERS = "sdk/include/"
LAID_OUT = ["proto", "sdk/src", "server"]
MOST_SOURCES_IN_A_FOLDER = 24
ACYCLIC_FOLDERS = ["sdk/src", "server/plugins/arena"]
COMMENT_OR_LITERAL = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", re.DOTALL)
# A function or variable that other files can use. clang-format starts only those of file scope in the first column.
DEFINITION = re.compile(r"^(?!static|typedef|extern)\w[\w *]*[ *](\w+)(?:\([^;{]*\{|(?: =|;|\[))", re.MULTILINE)
# Declaring a name is no use of it.
DECLARATION = re.compile(r"^(?:extern [^;{]*|\w[^;{}]*\));", re.MULTILINE)
NAME = re.compile(r"(?<![\w.])(?<!->)\w+")


def read_uses(table: str) -> dict[str, set[str]]:
    """By folder, the folders that its row names."""
    rows: list[tuple[str, str]] = ROW.findall(table)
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


def sources_under(folder: str) -> list[pathlib.Path]:
    return [path for path in sorted((ROOT / folder).rglob("*")) if path.suffix in SOURCES]


def name_of(path: pathlib.Path) -> str:
    return path.resolve().relative_to(ROOT).as_posix()


def includes_of(source: pathlib.Path) -> list[str]:
    """The files of this tree that a source includes, by their paths from the root."""
    included = []
    for name in INCLUDE.findall(source.read_text(encoding="utf-8")):
        found = next((place / name for place in [source.parent, *SEARCHED] if (place / name).is_file()), None)
        if found is not None:
            included.append(name_of(found))
    return included


def folder_faults(uses: dict[str, set[str]]) -> list[str]:
    # The other keys of `uses` are single headers and the SDK's public ones, which also belong to a folder.
    folders = [name for name in uses if name.endswith("/") and name != PUBLIC_HEADERS]

    def folder_of(name: str) -> str:
        """The deepest folder with a row, since server/scene/file/ has other rights than server/scene/."""
        return max((folder for folder in folders if name.startswith(folder)), key=len, default="")

    faults = []
    for folder in folders:
        allowed = reach_of(folder, uses)
        headers = tuple(allowed.difference(folders))
        for source in sources_under(folder):
            if folder_of(name_of(source)) == folder:
                faults += [
                    f"{name_of(source)} includes {name}, which its folder may not use"
                    for name in includes_of(source)
                    if folder_of(name) not in allowed and not name.startswith(headers)
                ]
    return faults


def subfolder_faults(subfolder: str, cell: str) -> list[str]:
    names = {name.strip(" `") for name in cell.split(",")}
    if "any" in names:
        return []
    parent, _, own_name = subfolder.rstrip("/").rpartition("/")
    faults = []
    for source in sources_under(subfolder):
        for name in includes_of(source):
            if name.startswith(parent + "/"):
                sibling, is_nested, _ = name.removeprefix(parent + "/").partition("/")
                if (sibling if is_nested else "..") not in names | {own_name}:
                    faults.append(f"{name_of(source)} includes {name}, which its subfolder may not use")
    return faults


def layout_faults(rows: set[str]) -> list[str]:
    sizes = collections.Counter(name_of(source.parent) + "/" for top in LAID_OUT for source in sources_under(top))
    faults = [f"{row} has a row, and does not exist" for row in sorted(rows) if not (ROOT / row).exists()]
    for folder, size in sizes.items():
        # The rows of sdk/ and server/plugins/ stand for the SDK's sources and for each plugin.
        if folder not in rows and not re.fullmatch(r"sdk/src/|server/plugins/\w+/", folder):
            faults.append(f"{folder} has no row")
        if size > MOST_SOURCES_IN_A_FOLDER:
            faults.append(f"{folder} has {size} sources, over {MOST_SOURCES_IN_A_FOLDER}: give it subfolders")
    return faults


def file_dependencies(folder: pathlib.Path) -> dict[str, dict[str, str]]:
    """By file, the files that it depends on, each with a reason. A C source and its header count as one file.

    Includes alone would miss a cycle of calls through a shared header, so the use of a name counts too.
    """
    texts = {path: path.read_text(encoding="utf-8") for path in sorted(folder.rglob("*.[ch]"))}
    code = {path: COMMENT_OR_LITERAL.sub(" ", text) for path, text in texts.items()}
    definers = {name: path.stem for path in code if path.suffix == ".c" for name in DEFINITION.findall(code[path])}
    dependencies: dict[str, dict[str, str]] = {path.stem: {} for path in texts}
    for path, text in texts.items():
        found = dependencies[path.stem]
        for name in INCLUDE.findall(text):
            if (included := (path.parent / name).resolve()) in texts:
                found.setdefault(included.stem, f"includes {name}")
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
    first_table, _, second_table = PAGE.read_text(encoding="utf-8").partition(SUBFOLDERS_HEADING)
    uses = read_uses(first_table)
    subfolders: dict[str, str] = dict(ROW.findall(second_table))
    faults = layout_faults({*uses, *subfolders}) + folder_faults(uses)
    for subfolder, cell in subfolders.items():
        faults += subfolder_faults(subfolder, cell)
    for folder in ACYCLIC_FOLDERS:
        faults += cycles_in(folder)
    for fault in faults:
        print(f"{fault} (see {PAGE.relative_to(ROOT)})", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
