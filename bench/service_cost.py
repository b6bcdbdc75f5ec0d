"""Measures what the real daemon costs while idle, and what a scrape each second costs its ticks.

Usage: service_cost.py LPLSERVERD [--seconds N]. It prints one JSON object.
"""

import argparse
import json
import statistics
import time

from real_daemon import serving

TURN_SECONDS = 2


def idle_cpu_percent(program: str, seconds: int) -> float:
    with serving(program, "world.bodies=100000", "storage.dir=FOLDER/world", "storage.paging=false") as daemon:
        if daemon.scrape()['lpl_entities{tier="hibernated"}'] != 100000:
            raise SystemExit("the world has not hibernated")
        before, start = daemon.cpu_seconds(), time.monotonic()
        time.sleep(seconds)
        return 100 * (daemon.cpu_seconds() - before) / (time.monotonic() - start)


def scraped_over_unscraped(program: str, seconds: int) -> list[float]:
    """The ratio of median ticks for each pair of turns. Which goes first alternates."""
    ratios = []
    with serving(program, "world.bodies=30000", "tiers.enabled=false") as daemon:
        for pair in range(max(2, seconds // TURN_SECONDS)):
            medians = {}
            for scraped in (pair % 2 == 0, pair % 2 != 0):
                for _ in range(TURN_SECONDS):
                    time.sleep(0.5)
                    if scraped:
                        daemon.scrape()
                    time.sleep(0.5)
                medians[scraped] = statistics.median(daemon.tick_lengths_us(TURN_SECONDS))
            ratios.append(medians[True] / medians[False])
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lplserverd")
    parser.add_argument("--seconds", type=int, default=60, help="idle, scraped and unscraped, each")
    options = parser.parse_args()
    idle = idle_cpu_percent(options.lplserverd, options.seconds)
    ratios = scraped_over_unscraped(options.lplserverd, options.seconds)
    low, median, high = (round(ratio, 4) for ratio in statistics.quantiles(ratios))
    print(json.dumps({"idle_cpu_percent": round(idle, 3), "scraped_tick_ratio": median, "ratio_quartiles": [low, high]}))


if __name__ == "__main__":
    main()
