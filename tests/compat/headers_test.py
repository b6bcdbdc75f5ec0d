"""headers_test.py PINS LIBRARY: today's headers and shared library have all that the release's headers declared."""

import pathlib
import re
import subprocess
import sys

import c_api

SONAME = "liblpl.so.0"


def main():
    pins, library = pathlib.Path(sys.argv[1]), sys.argv[2]
    old = c_api.read_api(pins / "include")
    faults = c_api.breaks(old, c_api.read_api(pathlib.Path(__file__).parents[2] / "sdk/include"))

    exported = subprocess.check_output(["nm", "-D", "--defined-only", "--just-symbols", library], text=True).split()
    functions = {thing.split()[1] for thing, properties in old.items() if properties.get("linkage") == "extern"}
    faults += [f"{library} does not export {name}" for name in sorted(functions - set(exported))]
    soname = re.search(r"SONAME\s+(\S+)", subprocess.check_output(["objdump", "-p", library], text=True))[1]
    if soname != SONAME:
        faults.append(f"the soname is {soname}, and programs ask for {SONAME}")

    for fault in faults:
        print(f"breaks {pins.name}: {fault}")
    print(f"{len(old)} things and {len(functions)} symbols of {pins.name}: {len(faults)} broken")
    return 1 if faults or not functions else 0


if __name__ == "__main__":
    sys.exit(main())
