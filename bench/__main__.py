"""Run the descent suites, print the table of ratios and draw its chart."""

import argparse
import collections
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from matplotlib import pyplot

from . import timing
from .test_descent import HEADLINE


def run_suites(options):
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.json"
        command = [sys.executable, "-m", "pytest", "-q", str(Path(__file__).parent), *options]
        quiet = ["--benchmark-quiet", "--benchmark-min-rounds=2", "--benchmark-max-time=0.3"]
        subprocess.run([*command, *quiet, f"--benchmark-json={report}"], check=True)
        return json.loads(report.read_text())["benchmarks"]


def measure(options, rounds):
    """The best time of each side, for one iteration or call, by suite and problem."""
    times = collections.defaultdict(dict)
    for _ in range(rounds):
        for entry in run_suites(options):
            facts, sides = entry["extra_info"], times[tuple(entry["group"].split(": "))]
            took = entry["stats"]["min"] / facts.get("n_iters", 1)
            sides[facts["side"]] = min(took, sides.get(facts["side"], took))
    return times


def draw(fits, path):
    figure, ax = pyplot.subplots(figsize=(7, 0.45 * len(fits) + 1), layout="constrained")
    for shift, side, label in (-0.2, "fastlr", "fastlr"), (0.2, "prange", "a plain prange loop"):
        ratios = [sides["numpy"] / sides[side] for sides in fits.values()]
        bars = ax.barh([place + shift for place in range(len(fits))], ratios, 0.4, label=label)
        ax.bar_label(bars, list(map(timing.ratio, ratios)), padding=2, fontsize="small")
    ax.set_yticks(
        range(len(fits)), [spec.removeprefix("gaussian ").replace("x", " × ") for spec in fits]
    )
    ax.invert_yaxis()
    ax.margins(x=0.1)
    ax.set(xlabel="speed of gradient descent, relative to the NumPy loop")
    ax.legend(loc="lower right")
    figure.savefig(path, dpi=100)


def main():
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description=__doc__,
        epilog="Other options, such as --data=FOLDER or -k, go to pytest.",
    )
    parser.add_argument("--chart", default="docs/descent.png")
    parser.add_argument("--rounds", type=int, default=1, help="more, where the machine is shared")
    arguments, options = parser.parse_known_args()
    times = measure(options, arguments.rounds)
    fits = {spec: sides for (suite, spec), sides in times.items() if suite == "fit"}
    print(timing.machine())
    timing.header(
        "fit, each update",
        "NumPy loop",
        "fastlr",
        "ratio",
        "plain `prange`'s ratio",
        "fastlr / reading X",
    )
    for spec, t in fits.items():
        ratios = t["numpy"] / t["fastlr"], t["numpy"] / t["prange"]
        timing.row(
            spec,
            *map(timing.duration, (t["numpy"], t["fastlr"])),
            *map(timing.ratio, ratios),
            f"{t['fastlr'] / t['read']:.2f}",
        )
    if headline := {spec: t for spec, t in fits.items() if spec.split()[-1] in HEADLINE}:
        print(f"\nOver {', '.join(spec.split()[-1] for spec in headline)}:", end="")
        timing.print_mean([t["numpy"] / t["fastlr"] for t in headline.values()])
        draw(headline | {spec: t for spec, t in fits.items() if spec == "mnist"}, arguments.chart)
    timing.header("one call", "problem", "NumPy", "fastlr", "ratio")
    for (suite, spec), t in times.items():
        if suite != "fit":
            timing.row(
                suite,
                spec,
                timing.duration(t["numpy"]),
                timing.duration(t["fastlr"]),
                timing.ratio(t["numpy"] / t["fastlr"]),
            )


if __name__ == "__main__":
    timing.restart_without_handicaps()
    main()
