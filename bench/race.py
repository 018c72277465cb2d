"""Whole `fit` calls at fastlr's defaults, against the fastest peer tuned to the same gap."""

import argparse
import functools
import json
import math
import multiprocessing
import time
import warnings
from pathlib import Path

import fastlr

from . import peers, problems, timing

GAP = 1e-6
GROUPS = {
    "dense": [
        "breast_cancer",
        "adult",
        "flights",
        "flights standardised",
        "gaussian 2000000x28",
        "mnist 0-vs-rest",
        "arcene",
        "letter",
        "mnist",
    ],
    "dense-held-out": [
        "credit_default",
        "bank_marketing",
        "diabetes130",
        "skin",
        "spambase",
        "shuttle",
        "prostate",
    ],
    "sparse": [
        "a9a",
        "imdb tf-idf C=10",
        "news20 tf-idf C=10",
        "imdb tf-idf l1_ratio=1",
        "arcene standardised C=0.5 l1_ratio=1",
        "mnist 0-vs-rest C=0.1 l1_ratio=1",
    ],
    "sparse-held-out": [
        "reuters tf-idf C=10",
        "w8a",
        "prostate standardised C=0.5 l1_ratio=1",
        "diabetes130 l1_ratio=0.5",
    ],
}


def loosest(fit, gap_of, report, patience=math.inf):
    """Find the loosest tolerance, in half decades, that reaches the gap. Reports every try.

    It gives up once a try misses the gap in more than `patience` seconds.
    """
    level, missed, reached = 2, -13, math.inf
    while missed + 1 < reached and level <= 32:
        tol, start = 10 ** (-level / 2), time.perf_counter()
        model = fit(tol)
        took, gap = time.perf_counter() - start, gap_of(*model)
        report((tol, took) if gap <= GAP else None)
        if gap > GAP and took > patience and reached == math.inf:
            return
        if gap <= GAP:
            jump = min(max(math.log10(GAP / max(gap, 1e-12)), 1), 4)
            reached, level = level, max(level - int(jump), missed + 1)
        else:  # the gap goes about as the square of the tolerance
            jump = min(max(math.log10(gap / GAP), 1), 4) if math.isfinite(gap) else 4
            missed, level = level, min(level + int(jump), reached - 1)


def _tune_in_child(pipe, spec, folder, name, optimum):
    warnings.simplefilter("ignore")
    problem = problems.load(spec, folder)
    fit = peers.candidates(problem)[name](problem)
    pipe.send(None)
    loosest(fit, lambda *model: problem.objective(*model) / optimum - 1, pipe.send)


def fastest_peers(spec, folder, problem, optimum, patience):
    """The two best (seconds, name, tolerance). A peer that falls far behind is stopped."""
    context, found = multiprocessing.get_context("forkserver"), {}
    context.set_forkserver_preload(["bench.problems", "sklearn.linear_model"])
    for name in peers.candidates(problem):
        ours, theirs = context.Pipe(duplex=False)
        child = context.Process(target=_tune_in_child, args=(theirs, spec, folder, name, optimum))
        child.start()
        theirs.close()
        wait = 300.0
        try:
            while ours.poll(wait):
                if reached := ours.recv():
                    found[name] = reached[1], name, reached[0]
                wait = 0.5 + (1.5 * min(found.values())[0] if found else patience)
        except EOFError:
            pass
        child.kill()
        child.join()
    ranked = sorted(found.values())
    return [each for each in ranked[:3] if each[0] <= 1.5 * ranked[0][0] + 0.02]


def race(spec, folder, tuned):
    problem = problems.load(spec, folder)
    model = fastlr.LogisticRegression(C=problem.C, l1_ratio=problem.l1_ratio)
    exact = fastlr.LogisticRegression(C=problem.C, l1_ratio=problem.l1_ratio, tol=1e-8)
    exact.fit(problem.X, problem.y)
    optimum = problem.objective(exact.coef_, exact.intercept_)

    def ours():
        model.fit(problem.X, problem.y)

    if spec not in tuned:
        tuned[spec] = fastest_peers(spec, folder, problem, optimum, 3 + 40 * timing.seconds(ours))
    able = peers.candidates(problem)
    sides = [functools.partial(able[name](problem), tol) for _, name, tol in tuned[spec]]
    own, *theirs = timing.best_times(
        ours, *sides, rounds=1 if sides and tuned[spec][0][0] > 5 else 3
    )
    gap = problem.objective(model.coef_, model.intercept_) / optimum - 1
    if not theirs:
        timing.row(spec, timing.duration(own), f"{gap:.0e}", "none reached the gap", "", "")
        return None
    best, (_, name, tol) = min(zip(theirs, tuned[spec], strict=True))
    peer = f"{name}, {tol:.0e}"
    timing.row(
        spec,
        timing.duration(own),
        f"{gap:.0e}",
        peer,
        timing.duration(best),
        timing.ratio(best / own),
    )
    return best / own


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("races", nargs="*", default=GROUPS, help="groups or problems")
    parser.add_argument("--data", help="a folder of .npz files")
    parser.add_argument("--tuned", type=Path, help="a file that keeps the peers' tolerances")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    path = arguments.tuned
    tuned = json.loads(path.read_text()) if path and path.exists() else {}
    print(timing.machine())
    for group in arguments.races:
        timing.header(group, "fastlr", "its gap", "fastest peer, tolerance", "peer", "ratio")
        ratios = []
        for spec in GROUPS.get(group, [group]):
            if problems.is_available(spec, arguments.data):
                ratios.append(race(spec, arguments.data, tuned))
                if path:
                    path.write_text(json.dumps(tuned, indent=1))
        if any(ratios):
            timing.print_mean(filter(None, ratios))


if __name__ == "__main__":
    timing.restart_without_handicaps()
    main()
