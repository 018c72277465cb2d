"""Data makers, and a solver that shares nothing with fastlr: SciPy's, finished by dense Newton."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize, sparse

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("FASTLR_DATA", ROOT.parent / "shared" / "data"))
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="set FASTLR_DATA to the real data sets")


def make(n=300, p=5, classes=2, seed=0, strength=1.5):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    scores = X @ rng.normal(0, strength / np.sqrt(p), (p, classes))
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    y[:classes] = range(classes)
    return X, y


def make_sparse(n=400, p=60, classes=2, seed=0, density=0.1):
    rng = np.random.default_rng(seed)
    X = sparse.random_array((n, p), density=density, format="csr", random_state=rng)
    scores = X @ rng.normal(0, 3 / np.sqrt(p * density), (p, classes))
    y = (scores - scores.mean(axis=0) + rng.gumbel(size=scores.shape)).argmax(axis=1)
    return X, y


def log_probabilities(scores):
    scores = np.c_[np.zeros(len(scores)), scores] if scores.shape[1] == 1 else scores
    behind = scores - scores.max(axis=1, keepdims=True)
    others = np.sort(np.exp(behind), axis=1)[:, :-1].sum(axis=1, keepdims=True)
    return behind - np.log1p(others)  # SciPy's log_softmax rounds tiny losses away


class Task:
    """An objective, stated as in the documentation."""

    def __init__(self, X, y, weight=None, offset=0.0, *, C=1.0, l1_ratio=0.0, fit_intercept=True,
                 penalty_factor=1.0, bounds=(-np.inf, np.inf), standardize=False):  # fmt: skip
        self.X = X.toarray().astype(float) if sparse.issparse(X) else np.asarray(X, float)
        self.Y = np.asarray(y)[:, None] == np.unique(y)
        self.k = 1 if self.Y.shape[1] == 2 else self.Y.shape[1]
        self.w = np.ones(len(y)) if weight is None else np.asarray(weight, float)
        self.offset, self.fit_intercept = np.reshape(offset, (-1, 1)), fit_intercept
        self.mean = self.X[0] + np.average(self.X - self.X[0], 0, self.w)
        self.sd = np.sqrt(np.average((self.X - self.mean) ** 2, 0, self.w))
        size = self.sd if standardize else np.ones_like(self.sd)
        self.l1 = l1_ratio / C * np.multiply(penalty_factor, size)
        self.l2 = (1 - l1_ratio) / C * np.multiply(penalty_factor, size**2)
        self.bounds = [np.broadcast_to(side, self.sd.shape) for side in bounds]

    def value(self, coef, intercept):
        logs = log_probabilities(self.X @ coef.T + intercept + self.offset)
        return -self.w @ logs[self.Y] + (self.l1 * np.abs(coef) + self.l2 * coef**2 / 2).sum()

    def optimum(self):
        k, w, total = self.k, self.w / self.w.sum(), self.w.sum()
        mean = self.mean * self.fit_intercept
        scale = np.sqrt(self.sd**2 + (self.mean - mean) ** 2 + self.l2 / total)
        scale[scale == 0] = 1
        Z = np.c_[(self.X - mean) / scale, np.full(len(w), float(self.fit_intercept))]
        l1, l2, low, high = (
            np.tile(np.append(values, last), k)
            for values, last in [
                (self.l1 / scale / total, 0),
                (self.l2 / scale**2 / total, 0),
                (self.bounds[0] * scale, -np.inf),
                (self.bounds[1] * scale, np.inf),
            ]
        )

        def smooth(t):
            logs = log_probabilities(Z @ t.reshape(k, -1).T + self.offset)
            p = np.exp(logs[:, -k:])
            slope = (w * (p - self.Y[:, -k:]).T @ Z).ravel() + l2 * t
            return l2 @ t**2 / 2 - w @ logs[self.Y], slope, p

        def by_sign(parts):
            up, down = np.split(parts, 2)
            value, slope, _ = smooth(up - down)
            return value + l1 @ (up + down), np.r_[l1 + slope, l1 - slope]

        t = np.zeros(len(l1))
        if l1.any() or np.isfinite(np.r_[low, high]).any():
            box = optimize.Bounds(np.r_[low, -high].clip(0), np.r_[high, -low].clip(0))
            options = {"ftol": 1e-16, "gtol": 1e-12, "maxiter": 20_000, "maxfun": 40_000}
            found = optimize.minimize(
                by_sign, box.lb, jac=True, method="L-BFGS-B", bounds=box, options=options
            )
            t = np.subtract(*np.split(found.x, 2))
        free = ((t != 0) | (l1 == 0)) & (low < t) & (t < high)
        for _ in range(200 if free.any() else 0):
            value, slope, p = smooth(t)
            value, slope = value + l1 @ np.abs(t), slope + l1 * np.sign(t)
            blocks = [
                [(Z.T * (w * p[:, a] * ((a == b) - p[:, b]))) @ Z for a in range(k)]
                for b in range(k)
            ]
            H, step = (np.block(blocks) + np.diag(l2))[free][:, free], np.zeros_like(t)
            step[free] = -np.linalg.pinv(H, 1e-14, hermitian=True) @ slope[free]
            if -slope @ step < 1e-15 * value:
                break
            trials = (np.clip(t + step / 2**halvings, low, high) for halvings in range(40))
            better = next((u for u in trials if smooth(u)[0] + l1 @ np.abs(u) < value), None)
            if better is None:
                break
            t = better
        coef = t.reshape(k, -1)[:, :-1] / scale
        return coef, t.reshape(k, -1)[:, -1] * self.fit_intercept - coef @ mean

    def gap(self, coef, intercept):
        return self.value(coef, intercept) / self.value(*self.optimum()) - 1


def fit_optimally(X, y, weight=None, offset=None, **params):
    """Fit, and check the promise from both sides, so that a wrong oracle fails too."""
    from fastlr import LogisticRegression

    model = LogisticRegression(**params).fit(X, y, weight, offset=offset)
    task = Task(X, y, weight, 0.0 if offset is None else offset, **params)
    gap = task.gap(model.coef_, model.intercept_)
    assert abs(gap) <= 1e-6, f"gap {gap:.1e}, reported as {model.gap_:.1e}"
    assert model.converged_
    return model


def python(code, *arguments, timeout=240, cwd=ROOT, **environment):
    """What a script prints, in a process of its own. It must succeed."""
    command = [
        sys.executable,
        *(["-c", textwrap.dedent(code)] if code else []),
        *map(str, arguments),
    ]
    env = os.environ | {"PYTHONPATH": str(ROOT), "MPLBACKEND": "agg"} | environment
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=timeout, env=env, cwd=cwd
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
