"""Which sources cmake/tidy.py lets go unchecked. The clang tools are replaced by stubs."""

import json
import os
import pathlib
import subprocess
import sys
import tempfile
import unittest
from unittest import mock

ROOT = pathlib.Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "cmake"))
import tidy


def exit_status(unbuilt: str, *, ci: str, jolt_dir: str = "Jolt_DIR-NOTFOUND") -> int:
    with tempfile.TemporaryDirectory() as folder:
        build = pathlib.Path(folder)
        built = str(build / "built.cpp")
        (build / "compile_commands.json").write_text(json.dumps([{"file": built, "command": "c++"}]))
        (build / "CMakeCache.txt").write_text(f"Jolt_DIR:PATH={jolt_dir}\n")
        arguments = ["tidy.py", "--build", folder, "--cache", str(build / "cache"), built, str(ROOT / unbuilt)]
        clean = subprocess.CompletedProcess([], 0, '{"translation-units": []}', "")
        with (
            mock.patch.object(sys, "argv", arguments),
            mock.patch.object(tidy, "run", return_value=clean),
            mock.patch.dict(os.environ, CI=ci),
        ):
            return tidy.main()


class UnbuiltSources(unittest.TestCase):
    def test_fail_only_in_ci(self) -> None:
        self.assertEqual(exit_status("server/stray.cpp", ci="true"), 1)
        self.assertEqual(exit_status("server/stray.cpp", ci=""), 0)

    def test_the_jolt_peer_is_excused_only_without_jolt(self) -> None:
        self.assertEqual(exit_status("bench/peers/jolt.cpp", ci="true"), 0)
        self.assertEqual(exit_status("bench/peers/jolt.cpp", ci="true", jolt_dir="/usr/lib/cmake/Jolt"), 1)


if __name__ == "__main__":
    unittest.main()
