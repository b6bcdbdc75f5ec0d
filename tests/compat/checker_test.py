"""The comparison of headers finds each kind of break, and lets each kind of growth pass."""

import pathlib
import shutil
import tempfile
import unittest

import c_api

FIRST = pathlib.Path(__file__).parent / "0.1/include"
OLD = c_api.read_api(FIRST)


def breaks_after(edits):
    with tempfile.TemporaryDirectory() as folder:
        include = shutil.copytree(FIRST, pathlib.Path(folder) / "include")
        for header, before, after in edits:
            path = include / "lpl" / header
            assert before in path.read_text(), before
            path.write_text(path.read_text().replace(before, after))
        return c_api.breaks(OLD, c_api.read_api(include))


class Checker(unittest.TestCase):
    def test_growth_passes(self):
        self.assertEqual([], breaks_after([
            ("client.h", "} lpl_stats;", "uint64_t added; } lpl_stats; LPL_API void lpl_added(void);"),
            ("client.h", "LPL_REASON_OVERLOADED = 15,", "LPL_REASON_OVERLOADED = 15, LPL_REASON_ADDED = 16,"),
            ("token.h", "} lpl_token_def;", "uint8_t padding[7]; bool added; } lpl_token_def;"),
            ("plugin.h", "} lpl_host;", "void (*added)(void); } lpl_host;"),
            ("plugin.h", "LPL_PLUGIN_ABI 1", "LPL_PLUGIN_ABI 2"),
            ("common.h", "VERSION(0, 1, 0)", "VERSION(1, 0, 0)"),
            ("link.h", "size_t capacity", "size_t room"),
        ]))

    def test_breaks_are_named(self):
        cases = {
            "function lpl_udp_create is gone": ("link.h", "lpl_udp_create(", "lpl_udp_open("),
            "function lpl_client_entity: its type": ("client.h", "size_t index", "uint32_t index"),
            "member lpl_input.yaw: its type": ("client.h", "float yaw;", "int32_t yaw;"),
            "member lpl_entry.key: its offset": ("plugin/game.h", "uint64_t key;", "uint64_t first; uint64_t key;"),
            "struct lpl_body: its size": ("prediction.h", "} lpl_body;", "uint64_t added; } lpl_body;"),
            "member lpl_token_def.added is at": ("token.h", "} lpl_token_def;", "bool added; } lpl_token_def;"),
            "member lpl_host.spawn is gone": ("plugin.h", "(*spawn)", "(*create)"),
            "enumerator LPL_REASON_BANNED: its value": ("client.h", "BANNED = 14", "BANNED = 16"),
            "typedef lpl_angle: its type": ("plugin/maths.h", "uint32_t lpl_angle", "int32_t lpl_angle"),
            "macro LPL_LOCAL_PLAYER: its definition": ("plugin/game.h", "PLAYER UINT64_MAX", "PLAYER 0"),
            "lpl/plugin/adapter.h no longer gives lpl_event\n": (
                "plugin/adapter.h", '#include "lpl/events.h"', ""),
            "LPL_PLUGIN_ABI must be at least 2": ("plugin.h", "} lpl_host;", "void (*added)(void); } lpl_host;"),
        }
        found = "\n".join(breaks_after(cases.values()))
        for expected in cases:
            self.assertIn(expected, found)


if __name__ == "__main__":
    unittest.main()
