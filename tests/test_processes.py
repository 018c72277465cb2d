"""Threads, forks, signals, caches and memory caps, each in a process of its own."""

import os
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
import threadpoolctl
from numpy.testing import assert_array_equal

from fastlr import GDClassifier, LogisticRegression, LogisticRegressionCV
from fastlr.kernels import threads

from .support import ROOT, make, make_sparse, python

linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's processes and limits")

PRELUDE = """
import numpy as np, fastlr
from tests.support import make
X, y = make(20_000, 70)
def fit(*_):
    models = fastlr.GDClassifier(0.1, 30, 0), fastlr.LogisticRegression()
    return b"".join(model.fit(X, y).coef_.tobytes() for model in models)
"""


def script(code):
    return PRELUDE + textwrap.dedent(code)


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (GDClassifier(), make(30_000, 20, 3)),
        (LogisticRegression(), make(30_000, 210)),
        (LogisticRegression(), make(150, 4_000)),
        (LogisticRegression(l1_ratio=1), make_sparse(5_000, 2_000, density=0.02)),
        (LogisticRegressionCV(Cs=3, cv=2), make(20_000, 20, 4)),
    ],
    ids=["descent", "tall", "wide", "sparse", "CV"],
)
def test_any_number_of_threads_gives_the_same_bits_and_settings_are_restored(model, data):
    def settings():
        return numba.get_num_threads(), {
            pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()
        }

    before = settings()
    assert_array_equal(*(model.set_params(n_jobs=n).fit(*data).coef_ for n in (1, None)))
    assert settings() == before


def test_more_threads_than_this_machine_has():
    out = python(script("""
        from fastlr.kernels import threads
        answers = set()
        for cores in 1, 3, 7:
            threads._cores = lambda: cores
            answers.add(fit())
        print(threads.permitted(), len(answers))
    """), NUMBA_NUM_THREADS="7", OMP_NUM_THREADS="")  # fmt: skip
    assert out.split() == ["7", "1"]


def test_limits_on_threads(monkeypatch):
    monkeypatch.setattr(threads, "_cores", lambda: 8)
    monkeypatch.setattr(numba, "get_num_threads", lambda: 6)
    for variable, n_jobs, expected in (
        ("", None, 6),
        ("2", None, 2),
        ("4,2", None, 4),
        ("1", 3, 3),
        ("", -2, 5),
        ("", 99, 6),
    ):
        monkeypatch.setenv("OMP_NUM_THREADS", variable)
        with threads.limit(n_jobs):
            assert threads.permitted() == expected


@linux
@pytest.mark.parametrize("layer", ["workqueue", "omp", "tbb"])
def test_threads_forks_and_joblib_on_each_layer(layer):
    out = python(script("""
        import concurrent.futures, multiprocessing, joblib, numba, threadpoolctl
        try:
            numba.get_num_threads()
        except ValueError:
            print("absent")
            raise SystemExit
        answers, before = [fit()], threadpoolctl.threadpool_info()
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            answers += pool.map(fit, range(12))
        assert threadpoolctl.threadpool_info() == before
        with multiprocessing.get_context("fork").Pool(2) as pool:
            answers += pool.map_async(fit, range(2)).get(60)
        for backend in "threading", "loky":
            answers += joblib.Parallel(2, backend)(joblib.delayed(fit)() for _ in range(2))
        print(len(answers), len(set(answers)))
    """), NUMBA_THREADING_LAYER=layer, LD_LIBRARY_PATH=f"{sys.prefix}/lib")  # fmt: skip
    if out.strip() == "absent":
        pytest.skip(f"Numba has no {layer} layer here")
    assert out.split() == ["19", "1"]


@linux
@pytest.mark.parametrize(
    ("model", "data"),
    [
        ("GDClassifier(0.01, 1e9, 0)", "X, y"),
        ("GDClassifier(0.01, 1e9, 0)", "X[:20], y[:20]"),
        ("LogisticRegression(C=100)", "make(20_000, 600, 60)"),
        ("LogisticRegression(C=100, l1_ratio=1)", "make(4_000, 3_000, 3, strength=20)"),
        ("LogisticRegression(C=np.inf, firth=True)", "make(20_000, 1_500)"),
        ("LogisticRegressionCV(Cs=5_000)", "X, y"),
    ],
)
def test_ctrl_c_stops_a_fit_and_the_model_survives(model, data):
    code = script(f"""
        import signal, time
        signal.signal(signal.SIGINT, signal.default_int_handler)
        model, data = fastlr.{model}, ({data})
        fitted = vars(fastlr.LogisticRegression().fit(X, y))
        vars(model).update({{name: fitted[name] for name in fitted if "_" in name[0] + name[-1]}})
        fastlr.LogisticRegression(l1_ratio=1).fit(*make(3_000, 210)), fit()
        try:
            print("fitting", flush=True)
            while True:
                before = model.coef_
                model.fit(*data)
        except KeyboardInterrupt:
            print(time.time(), model.coef_ is before)
    """)
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, text=True, cwd=ROOT
    ) as child:
        try:
            assert child.stdout.readline() == "fitting\n"
            time.sleep(0.7)
            child.send_signal(signal.SIGINT)
            sent = time.time()
            stopped, survived = child.communicate(timeout=60)[0].split()
        finally:
            child.kill()
    assert survived == "True"
    assert float(stopped) - sent < 5  # loose, for busy machines; bench.resources has the figure


@linux
def test_ctrl_c_during_compilation_harms_no_later_call_nor_a_forked_child(tmp_path):
    out = python("""
        import multiprocessing, os, signal, time, traceback, numba.core.event, fastlr

        class CtrlC(numba.core.event.Listener):
            passes = 0

            def on_start(self, event):
                self.passes += 1
                if self.passes in (20, 200):
                    os.kill(os.getpid(), signal.SIGINT)
                    time.sleep(0.5)

            def on_end(self, event):
                pass

        def cost():
            return fastlr.descend([[1.0], [2.0]], [0, 1], 1.0, 1).costs[0]

        signal.signal(signal.SIGINT, signal.default_int_handler)
        numba.core.event.register("numba:run_pass", CtrlC())
        for _ in range(2):
            try:
                cost()
            except KeyboardInterrupt:
                print(numba.__path__[0] in traceback.format_exc())
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply_async(cost).get(100), cost())
    """, NUMBA_CACHE_DIR=str(tmp_path)).split()  # fmt: skip
    assert out[:2] == ["False", "False"]  # neither interrupt was raised inside Numba
    assert [float(cost) for cost in out[2:]] == pytest.approx([np.log(2)] * 2)


FIRST_FIT = """
import numba.core.event, fastlr
with numba.core.event.install_recorder("numba:run_pass") as passes:
    print(fastlr.descend([[1.0], [2.0]], [0, 1], 1.0, 1).costs[0], bool(passes.buffer))
"""


@pytest.fixture
def installed(tmp_path):
    shutil.copytree(
        ROOT / "fastlr", tmp_path / "fastlr", ignore=shutil.ignore_patterns("__pycache__")
    )

    def run(**environment):
        cost, compiled = python(FIRST_FIT, cwd=tmp_path, PYTHONPATH="", **environment).split()
        return float(cost), compiled == "True"

    return run


def test_the_cache_fills_from_two_processes_and_never_goes_stale(installed, tmp_path):
    with ThreadPoolExecutor(2) as pool:
        assert [cost for cost, _ in pool.map(lambda _: installed(), range(2))] == [
            pytest.approx(np.log(2))
        ] * 2
    assert installed() == (pytest.approx(np.log(2)), False)
    callee = tmp_path / "fastlr" / "kernels" / "elementary.py"
    callee.write_text(callee.read_text("utf-8").replace("k * math.log(2)", "k * 5.0"), "utf-8")
    assert installed() == (pytest.approx(5.0), True)


def test_an_install_with_nowhere_to_write(installed, tmp_path):
    blocked = tmp_path / "fastlr" / "kernels" / "__pycache__"
    blocked.touch()  # a file in the folder's place stops even root
    environment = {
        name: str(blocked / "below") for name in ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR")
    }
    assert installed(**environment) == (pytest.approx(np.log(2)), True)
    assert not list(tmp_path.rglob("*.nbi"))


@linux
def test_compiling_is_announced_on_a_terminal_only_once(tmp_path):
    def shown():
        ours, theirs = os.openpty()
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        subprocess.run(
            [sys.executable, "-c", "import fastlr; fastlr.sigmoid(0)"],
            stderr=theirs,
            env=environment,
            cwd=ROOT,
            check=True,
        )
        os.write(theirs, b".")
        return os.read(ours, 1000)

    assert shown().count(b"compiling") == 1
    assert shown() == b"."


def test_after_warmup_nothing_compiles(tmp_path):
    python("", "-m", "fastlr.warmup", "float64", NUMBA_CACHE_DIR=str(tmp_path))
    out = python(script("""
        import numba.core.event
        from scipy import sparse
        with numba.core.event.install_recorder("numba:run_pass") as passes:
            fit(), fastlr.path(sparse.csr_array(X), y, Cs=3), fastlr.cost(np.zeros(71), X, y)
            fastlr.LogisticRegression().fit(*make(classes=3)).predict(X[:2, :5].copy())
            fastlr.LogisticRegressionCV(Cs=2).fit(*make(100, 3_000))
            fastlr.GDClassifier(0.1, 1, 0).fit(X, np.arange(20_000) % 800)
        print(len(passes.buffer))
    """), NUMBA_CACHE_DIR=str(tmp_path))  # fmt: skip
    assert out.strip() == "0"


@linux
def test_what_cannot_fit_in_memory_is_refused():
    out = python(script("""
        import resource, psutil
        from scipy import sparse
        fit()
        cap = psutil.Process().memory_info().vms + 2**30
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        wide, tall = sparse.eye_array(20_000, 10**6, format="csr"), np.ones((200_000, 2))
        for call in [
            lambda: fastlr.LogisticRegression(C=np.inf, firth=True).fit(wide, y),
            lambda: fastlr.LogisticRegression().fit(tall, np.arange(200_000) // 2),
            lambda: fastlr.LogisticRegression().fit(tall, np.arange(200_000) % 2_000),
            lambda: fastlr.GDClassifier(multi_class="ovo").fit(X, np.arange(20_000) % 5_000),
            lambda: fastlr.path(wide, y, Cs=1_000),
        ]:
            try:
                call()
            except (MemoryError, ValueError) as error:
                print(error)
    """))  # fmt: skip
    causes = [
        "Hessian of 1,000,001",
        "100,000 classes",
        "2,000 classes",
        "5,000 classes",
        "1,000 Cs",
    ]
    assert [cause in line for cause, line in zip(causes, out.splitlines(), strict=True)] == [
        True
    ] * 5


@linux
@pytest.mark.parametrize("order", "CF")
def test_arrays_past_two_to_the_31_entries(tmp_path, order):
    n, p = 2**20 + 40, 2**11
    X = np.memmap(tmp_path / "holes", np.uint8, "w+", shape=(n, p), order=order)
    X[-5:, -1], y = 200, np.arange(n) >= n - 5
    model = GDClassifier(1.0, 1, 0).fit(X, y)
    assert model.coef_.nonzero()[0].tolist() == [p - 1]
    assert model.coef_[-1] == pytest.approx(5 * 200 * 0.5 / n)
    assert_array_equal(model.decision_function(X) > model.intercept_, y)


@pytest.mark.parametrize(
    "setting", [{"NUMBA_BOUNDSCHECK": "1"}, {"NUMBA_CPU_NAME": "generic"}], ids=str
)
def test_the_kernels_under_other_compiler_settings(setting):
    files = (
        "tests/kernels",
        "tests/test_functions.py",
        "tests/solvers/test_promise.py::test_the_lasso_has_exact_zeros_and_leaves_out_no_column",
    )
    assert " passed" in python(
        "", "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", *files, timeout=600, **setting
    )
