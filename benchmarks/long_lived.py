"""Time each program in a process that has run all the others, and in a process of its own.

    python long_lived.py [--rows REGEX]

Times are run.py's, in microseconds. A ratio over 1 is what the long life of a process costs.
"""

import argparse
import json
import statistics
import subprocess
import sys

from first_runs import PROGRAMS, row_named, row_names
from libraries import LIBRARIES
from run import measure


def worker(names: list[str]) -> None:
    lib = LIBRARIES["pygpu"]()
    print(json.dumps({name: measure(lib, row_named(name))["us"] for name in names}))


def in_one_process(names: list[str]) -> dict[str, float]:
    """The time of each row at its last turn."""
    return json.loads(subprocess.check_output([sys.executable, __file__, "--worker", *names]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", default="", help="only the rows that match this pattern")
    parser.add_argument("--worker", nargs="+", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.worker:
        worker(args.worker)
        return
    names = row_names(PROGRAMS, args.rows)
    after_all = in_one_process(names * 2)
    print(f"{'us':40}{'alone':>14}{'after all':>14}{'ratio':>8}")
    ratios = []
    for name in names:
        alone = in_one_process([name])[name]
        ratios.append(after_all[name] / alone)
        print(f"{name:40}{alone:14.1f}{after_all[name]:14.1f}{ratios[-1]:8.2f}", flush=True)
    print(f"geometric mean {statistics.geometric_mean(ratios):.2f}, worst {max(ratios):.2f}")


if __name__ == "__main__":
    main()
