"""programs_test.py DAEMON CLIENT PLUGIN: a release's example programs work with today's daemon and library.

The programs check themselves. This starts them, and looks for what the plugin says when all went well.
"""

import os
import pathlib
import re
import subprocess
import sys

from running import PATIENCE_SECONDS, Workplace, eventually, fetch


def expect(holds, complaint):
    if not holds:
        sys.exit(complaint)


def main():
    daemon, client, plugin = sys.argv[1], sys.argv[2], pathlib.Path(sys.argv[3]).resolve()
    os.environ["LPL_PLUGIN_PATH"] = str(plugin.parent)
    load = f"plugins.load={plugin.stem}"
    with Workplace(daemon) as workplace:
        greeting = workplace.run("greet", "you")
        expect((greeting.returncode, greeting.stdout) == (3, "hello you\n"), f"its subcommand failed: {greeting}")

        server = workplace.serve(load, "world.scene=empty", "plugins.check_determinism=true",
                                 f"plugins.{plugin.stem}.prize=41")
        try:
            played = subprocess.run([client, server.address], timeout=PATIENCE_SECONDS, check=False)
            expect(played.returncode == 0, "the client failed")
            server.logged("(the player left with 300)")
            server.logged("(the adapter has seen it all)")

            guest = workplace.run("join", server.address, f"--set={load}", "--seconds", str(PATIENCE_SECONDS // 2))
            expect(guest.returncode == 0 and "the adapter has seen it all" in guest.stderr, f"join failed: {guest}")

            workplace.start("bots.log", workplace.daemon, "bots", "--server", server.address, f"--set={load}")
            server.logged("(a bot has spoken)")
            joins = re.compile(rf"^{plugin.stem}_joins_total [1-9]", re.MULTILINE)
            eventually("the plugin's metric", lambda: joins.search(fetch(f"{server.http}/metrics")[2]))
            expect(server.stop() == 0, "the daemon did not stop cleanly")
            expect(" error: " not in server.log.read_text(), "the daemon logged an error")
        finally:
            print(server.log.read_text())


if __name__ == "__main__":
    main()
