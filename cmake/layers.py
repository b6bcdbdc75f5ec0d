"""Checks that each folder includes only what its row in docs/architecture.md names, and what those use."""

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


def main() -> int:
    uses = read_uses()
    folders = [f"server/{path.name}/" for path in (ROOT / "server").iterdir() if path.is_dir()]
    faults = [f"{folder} has no row" for folder in folders if folder not in uses]
    for folder in uses:
        allowed = reach_of(folder, uses)
        for source in sorted((ROOT / folder).rglob("*")):
            if source.suffix in SOURCES:
                faults += faults_of(source, allowed)
    for fault in faults:
        print(f"{fault} (see {PAGE.relative_to(ROOT)})", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
