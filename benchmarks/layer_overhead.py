"""What CuPy's layer adds to each row, as it is and inside a device and a stream.

    python layer_overhead.py [--workloads workloads,loops] [--rows REGEX]

The three take turns in one process, so that the host's changes of speed reach all alike. A figure
is the median in microseconds, and then the layer's over that.
"""

import argparse
import importlib
import re
import statistics

import libraries
from run import agrees, sample, seconds_for

TURNS, SECONDS_A_TURN = 5, 0.015


def compare(row, plain, layer) -> tuple[float, float, float]:
    plain_run, layer_run, cuda = row.build(plain), row.build(layer), layer.xp.cuda
    stream = cuda.Stream(non_blocking=True)

    def in_stream():
        with cuda.Device(0), stream:
            return seconds_for(layer, layer_run)

    timers = lambda: seconds_for(plain, plain_run), lambda: seconds_for(layer, layer_run), in_stream
    for _ in range(3):
        warm = min(timer() for timer in timers[:2])
        plain.settle()
    if not agrees(sample(layer, layer_run()), sample(plain, plain_run())):
        raise ValueError("the results differ")
    times = [[], [], []]
    for _ in range(TURNS):
        for timer, own in zip(timers, times, strict=True):
            own += [timer() for _ in range(max(1, min(40, int(SECONDS_A_TURN / warm))))]
    first, second, third = map(statistics.median, times)
    return first * 1e6 / row.calls, second / first, third / first


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", default="", help="only the rows that match this pattern")
    parser.add_argument("--workloads", default="workloads", help="modules that define ROWS")
    args = parser.parse_args()
    plain, layer, groups = libraries.pygpu(), libraries.layer(), {}
    for module in args.workloads.split(","):
        for name, row in importlib.import_module(module).ROWS.items():
            if not re.search(args.rows, name):
                continue
            try:
                us, *ratios = compare(row, plain, layer)
            except Exception as error:
                print(f"{name:36}{type(error).__name__}: {error}", flush=True)
                continue
            print(f"{name:36}{us:12.2f}{ratios[0]:8.2f}x{ratios[1]:8.2f}x", flush=True)
            groups.setdefault(name.split("/")[0], []).append(ratios)
    for group, rows in groups.items():
        means = [statistics.geometric_mean(column) for column in zip(*rows, strict=True)]
        print(f"{group}: geometric means {means[0]:.2f}x and {means[1]:.2f}x", end=", ")
        print(f"worst {max(map(max, rows)):.2f}x")


if __name__ == "__main__":
    main()
