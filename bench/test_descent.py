"""pytest-benchmark suites for the four functions and `GDClassifier`. Each group is one race."""

import functools
import time
from pathlib import Path

import numpy as np
import pytest

import fastlr
from fastlr import reference

from . import baselines, problems, timing

HEADLINE = ["100x2", "10000x20", "1000000x4", "1000000x28", "200000x100", "60000x784", "2000x5000"]
BETWEEN = ["1000x10", "50000x7", "100000x50", "5000x300", "20000x1500"]
ETA = 0.01


def pytest_generate_tests(metafunc):
    if "spec" not in metafunc.fixturenames:
        return
    folder, specs = metafunc.config.getoption("--data"), ["gaussian 1000x10", "gaussian 1000000x28"]
    if metafunc.function is test_fit:
        specs = [f"gaussian {shape}" for shape in HEADLINE + BETWEEN] + ["digits"]
        for path in sorted(Path(folder).glob("*.npz")) if folder else ():
            with np.load(path) as file:
                specs += [path.stem] * ("X" in file)
    metafunc.parametrize("spec", specs, scope="module")


@pytest.fixture(scope="module")
def data(spec, request):
    X, y, *_ = problems.load(spec, request.config.getoption("--data"))
    # Scaled into [-1, 1], real columns keep the NumPy loop's logarithms finite.
    return X if "gaussian" in spec else X / np.abs(X).max(axis=0).clip(1e-9), y


@pytest.fixture
def race(benchmark, request, spec, side):
    def run(sides, **facts):
        benchmark.group = f"{request.function.__name__.removeprefix('test_')}: {spec}"
        benchmark.extra_info.update(side=side, **facts)
        sides[side]()
        time.sleep(timing.SETTLE)
        return benchmark(sides[side])

    return run


@pytest.mark.parametrize("side", ["fastlr", "numpy", "prange", "read"])
def test_fit(race, data, side):
    X, y = data
    targets = [(y == k).astype(float) for k in np.unique(y)[1 if y.max() == 1 else 0 :]]
    n_iters = int(np.clip(3e8 / X.size / len(targets), 40 if len(targets) == 1 else 10, 1_000))
    model = fastlr.GDClassifier(ETA, n_iters, 0)
    sides = {
        "fastlr": lambda: model.fit(X, y)._theta,
        "numpy": lambda: [reference.descend(X, t, ETA, n_iters, 0).theta for t in targets],
        "prange": lambda: [baselines.plain_prange(X, t, ETA, n_iters) for t in targets],
        "read": lambda: [baselines.read(X) for _ in range(n_iters)],
    }
    result = race(sides, n_iters=n_iters)
    if side == "read":
        assert result[0] == pytest.approx(X.sum(), abs=1e-3)
    else:
        other = sides["prange" if side == "fastlr" else "fastlr"]()
        np.testing.assert_allclose(np.ravel(result), np.ravel(other), atol=1e-9)


def _against_reference(race, name, *arguments):
    modules = {"fastlr": fastlr, "numpy": reference}
    sides = {
        side: functools.partial(getattr(module, name), *arguments)
        for side, module in modules.items()
    }
    results = race(sides), sides["numpy"](), sides["fastlr"]()
    for result in results[1:]:
        np.testing.assert_allclose(
            *(getattr(each, "theta", each) for each in (results[0], result)), atol=1e-9
        )


BOTH = pytest.mark.parametrize("side", ["fastlr", "numpy"])


@BOTH
def test_sigmoid(race, data):
    _against_reference(race, "sigmoid", data[0][:, 0].copy())


@BOTH
def test_cost(race, data):
    _against_reference(race, "cost", np.full(data[0].shape[1] + 1, 0.1), *data)


@BOTH
def test_gradient(race, data):
    _against_reference(race, "gradient", np.full(data[0].shape[1] + 1, 0.1), *data)


@BOTH
def test_descend(race, data):
    _against_reference(race, "descend", *data, ETA, 20, 0)


@BOTH
def test_predict(race, data):
    X, model = data[0], fastlr.GDClassifier(ETA, 5, 0).fit(*data)

    def textbook():
        return (reference.sigmoid(model.intercept_ + X @ model.coef_) >= 0.5).astype(int)

    np.testing.assert_array_equal(
        race({"fastlr": lambda: model.predict(X), "numpy": textbook}), textbook()
    )
