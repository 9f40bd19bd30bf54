"""Turn the files of `run.py --json` into the tables and the chart of docs/performance.rst.

    python report.py FILE...

Each FILE gives docs/figures/<its stem>.csv; the first also gives the chart.
"""

import csv
import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.ticker import FormatStrFormatter

FIGURES = Path(__file__).parents[1] / "docs" / "figures"
TITLES = {"pygpu": "pygpu", "cupy": "CuPy", "torch": "PyTorch"}
TITLES |= {"jax_jit": "jax.jit", "torch_compile": "torch.compile", "numpy": "NumPy"}
LARGE_TRAFFIC = 2**27  # well past the GPU's cache


def rounded(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 1 else f"{value:.2f}"


def write_table(path: Path, run: dict) -> None:
    figures, own = run["figures"], run["figures"]["pygpu"]
    rates = {
        name: row["traffic"] / row["us"]
        for name, row in own.items()
        if row.get("traffic", 0) > LARGE_TRAFFIC
    }
    bandwidth = rates.get("single/add")
    with path.open("w") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(
            ["Row", *map(TITLES.get, figures), "Speed-up"] + ["Bandwidth"] * bool(bandwidth)
        )
        for name, ratio in run["speed_up"].items():
            times = [rounded(rows.get(name, {}).get("us")) for rows in figures.values()]
            cells = [name, *times, f"{ratio:.{1 if ratio >= 10 else 2}f}x"]
            if bandwidth:
                cells.append(f"{rates[name] / bandwidth:.0%}" if name in rates else "")
            table.writerow(cells)


def draw_chart(path: Path, ratios: dict[str, float]) -> None:
    groups = list(dict.fromkeys(name.split("/")[0] for name in ratios))
    colours = [f"C{groups.index(name.split('/')[0])}" for name in ratios]
    _, axes = plt.subplots(figsize=(7, 1 + 0.18 * len(ratios)), layout="constrained")
    axes.barh(list(ratios), [ratio - 1 for ratio in ratios.values()], left=1, color=colours)
    axes.set(xscale="log", xlabel="The faster of CuPy and PyTorch, over pygpu's time")
    axes.set(xlim=(0.7, None), ylim=(len(ratios), -1))
    axes.xaxis.set_major_formatter(FormatStrFormatter("%gx"))
    axes.tick_params(axis="y", labelsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    plt.savefig(path, dpi=100)


if __name__ == "__main__":
    FIGURES.mkdir(exist_ok=True)
    runs = {Path(name).stem: json.loads(Path(name).read_text()) for name in sys.argv[1:]}
    for stem, run in runs.items():
        write_table(FIGURES / f"{stem}.csv", run)
    draw_chart(FIGURES / "speed-up.png", next(iter(runs.values()))["speed_up"])
