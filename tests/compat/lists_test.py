"""lists_test.py DAEMON LIST [--pin]: the daemon still shows each line of the list. With --pin it writes the list."""

import pathlib
import re
import sys

import outputs
import surfaces
from running import Workplace

READERS = {"commands": surfaces.commands, "settings": surfaces.settings, "metrics": surfaces.metrics,
           "routes": surfaces.routes, "json": outputs.of_one_daemon, "mesh": outputs.of_a_node}


def widens(line, lines):
    """Whether the line gives a range, and one of the lines gives a wider one for the same thing."""
    pattern = r"(.*) from (\S+) to (\S+)"
    old = re.fullmatch(pattern, line)
    ranges = (new for other in lines if old and (new := re.fullmatch(pattern, other)) and new[1] == old[1])
    return any(float(new[2]) <= float(old[2]) and float(new[3]) >= float(old[3]) for new in ranges)


def main():
    path = pathlib.Path(sys.argv[2])
    with Workplace(sys.argv[1]) as workplace:
        now = set(READERS[path.stem](workplace))
    if sys.argv[3:] == ["--pin"]:
        path.write_text("".join(f"{line}\n" for line in sorted(now)))
        return 0
    # A line that starts with [NAME] needs that plugin, which a build may leave out.
    pinned = [line for line in path.read_text().splitlines()
              if not (needs := re.match(r"\[(\w+)]", line)) or workplace.has_plugin(needs[1])]
    gone = [line for line in pinned if line not in now and not widens(line, now)]
    for line in gone:
        print(f"breaks {path.parent.name}: this no longer holds: {line}")
    print(f"{len(pinned)} lines of {path}: {len(gone)} broken")
    return 1 if gone or not pinned else 0


if __name__ == "__main__":
    sys.exit(main())
