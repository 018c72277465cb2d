import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier

from fastlr import GDClassifier, LogisticRegression, LogisticRegressionCV

from ..support import Task, fit_optimally, log_probabilities, make


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"penalty": "l1", "solver": "liblinear"}, {"l1_ratio": 1}),
        ({"penalty": "l2", "l1_ratio": None, "solver": "sag", "random_state": 3}, {}),
        ({"penalty": "elasticnet", "l1_ratio": 0.3, "solver": "saga"}, {"l1_ratio": 0.3}),
        ({"penalty": None, "C": 0.01}, {"C": np.inf}),
    ],
)
def test_the_older_arguments(old, new):
    X, y = make()
    assert_array_equal(LogisticRegression(**old).fit(X, y).coef_, fit_optimally(X, y, **new).coef_)


@pytest.mark.parametrize(
    ("name", "wrapper"), [("ovr", OneVsRestClassifier), ("ovo", OneVsOneClassifier)]
)
def test_two_class_strategies(name, wrapper):
    X, y = make(classes=5)
    model, wrapped = (
        LogisticRegression(multi_class=name).fit(X, y),
        wrapper(LogisticRegression()).fit(X, y),
    )
    assert_allclose(model.decision_function(X), wrapped.decision_function(X), atol=1e-8)
    if name == "ovr":
        assert_allclose(model.predict_proba(X), wrapped.predict_proba(X), atol=1e-8)


def test_class_weights_go_by_label_and_change_no_input():
    X, codes = make(classes=3)
    y, w = np.array(["1", "01", "x"])[codes], np.linspace(1, 2, len(codes))
    model = LogisticRegression(class_weight={"01": 5.0}).fit(X, y, w)
    assert_array_equal(w, np.linspace(1, 2, len(codes)))
    assert abs(Task(X, y, w * np.where(y == "01", 5, 1)).gap(model.coef_, model.intercept_)) < 1e-9
    with pytest.raises(ValueError, match=r"\[1\], which are not among"):
        LogisticRegression(class_weight={1: 5.0}).fit(X, y)


@pytest.mark.parametrize("strategy", ["multinomial", "ovr", "ovo"])
@pytest.mark.parametrize("classes", [3, 4])
def test_a_class_with_no_weight_is_never_predicted(classes, strategy):
    X, y = make(classes=classes)
    model = LogisticRegression(multi_class=strategy).fit(X, y, y != 1)
    assert set(model.predict(X)) == set(y) - {1}
    if strategy == "multinomial" and classes == 4:
        without = LogisticRegression().fit(X[y != 1], y[y != 1]).predict_proba(X)
        assert_allclose(model.predict_proba(X), np.insert(without, 1, 0, axis=1), atol=1e-9)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_warm_start_saves_steps_and_still_reaches_the_optimum(l1_ratio):
    X, y = make(3_000, 20, classes=3)
    model = LogisticRegression(warm_start=True, l1_ratio=l1_ratio).fit(X + 3, y)
    assert model.n_iter_ > 2 > model.fit(X + 3, y).n_iter_
    for other, C in (X + 3, 1e-3), (X * 1e4 - 7e4, 5.0), (X[:, :4], 1.0):
        model.set_params(C=C).fit(other, y)
        assert abs(Task(other, y, C=C, l1_ratio=l1_ratio).gap(model.coef_, model.intercept_)) < 1e-6


@pytest.mark.parametrize("shape", [(300, 5), (20_000, 30), (50, 1_500)])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_fit_that_falls_short_says_so(shape, l1_ratio):
    X, y = make(*shape, strength=4)
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        model = LogisticRegression(max_iter=1, l1_ratio=l1_ratio, tol=1e-9).fit(X, y)
    assert (model.converged_, model.n_iter_[0]) == (False, 1)
    assert model.gap_ > 1e-11


@pytest.mark.parametrize("tol", [1e-9, 0])
def test_a_tighter_tolerance(tol):
    X, y = make(20_000, 30)
    model = LogisticRegression(tol=tol).fit(X, y)
    assert abs(Task(X, y).gap(model.coef_, model.intercept_)) < max(tol / 100, 1e-14)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("n", [1, 2_000])
def test_extreme_scores(classes, n):
    X, y = make(2_000, classes=classes)
    model, far = LogisticRegression().fit(X, y), X[:n] * 1e5
    expected = log_probabilities(far @ model.coef_.T + model.intercept_)
    assert_allclose(model.predict_log_proba(far), expected, rtol=1e-10, atol=1e-12)
    assert_allclose(model.predict_proba(far), np.exp(expected), atol=1e-10)


def test_prediction_follows_coefficients_set_by_hand():
    X, y = make()
    model = LogisticRegression().fit(X, y)
    model.coef_[:] = 1
    assert_allclose(model.decision_function(X), X.sum(axis=1) + model.intercept_)
    assert_allclose(model.sparsify().decision_function(X), X.sum(axis=1) + model.intercept_)
    assert sparse.issparse(model.coef_)
    assert isinstance(model.densify().coef_, np.ndarray)
    model.coef_ = np.ones((1, 9))
    with pytest.raises(ValueError, match="must have the shapes"):
        model.predict(X)
    blank = LogisticRegression()
    blank.coef_, blank.intercept_, blank.classes_ = np.ones((1, 5), int), 0, np.array(["a", "b"])
    assert_array_equal(blank.predict(X) == "b", X.sum(axis=1) > 0)


def test_offsets():
    X, y = make(10_000)
    offset = np.linspace(-2, 5, len(y))
    model = fit_optimally(X, y, offset=offset)
    assert_allclose(
        model.decision_function(X, offset=offset) - model.decision_function(X, offset=0), offset
    )
    assert model.score(X, y, offset=offset) == np.mean(model.predict(X, offset=offset) == y)
    for call in lambda: model.predict(X[:1]), lambda: model.score(X, y):
        with pytest.raises(ValueError, match="fitted with an offset"):
            call()
    with pytest.raises(ValueError, match="two classes"):
        model.fit(X, np.arange(len(y)) % 3, offset=offset)


def test_grouped_counts_are_repeated_rows():
    X, _ = make(40, 2)
    trials = np.arange(40) % 7
    successes = np.random.default_rng(0).binomial(trials, 0.4)
    long = np.repeat(np.r_[X, X], np.r_[successes, trials - successes], axis=0)
    labels = np.arange(len(long)) < successes.sum()
    for params in {}, {"class_weight": "balanced"}:
        model = LogisticRegression(**params).fit(X, successes, trials=trials)
        assert_allclose(
            model.coef_, LogisticRegression(**params).fit(long, labels).coef_, atol=1e-9
        )
    assert model.classes_.tolist() == [0, 1]
    halves = LogisticRegression(C=2).fit(X, successes / 2, trials=trials / 2)
    assert_allclose(halves.coef_, LogisticRegression().fit(long, labels).coef_, atol=1e-9)
    with pytest.raises(ValueError, match="Multiply"):
        model.fit(X, successes / np.maximum(trials, 1), trials=trials)
    with pytest.raises(ValueError, match="between 0 and trials"):
        model.fit(X, trials + 1, trials=trials)


@pytest.mark.parametrize(
    "model",
    [
        *(
            GDClassifier(**bad)
            for bad in [
                {"eta": -1},
                {"n_iters": "9"},
                {"epsilon": np.nan},
                {"multi_class": "x"},
                {"n_jobs": 0},
            ]
        ),
        *(
            LogisticRegression(**bad)
            for bad in [
                {"C": 0},
                {"l1_ratio": 2},
                {"penalty": "l3"},
                {"solver": "x"},
                {"tol": -1},
                {"max_iter": 1.5},
                {"fit_intercept": 1},
                {"class_weight": "x"},
                {"penalty_factor": [1]},
                {"penalty_factor": -1},
                {"bounds": (1, 0)},
                {"bounds": 3},
                {"firth": True},
            ]
        ),
        *(
            LogisticRegressionCV(**bad)
            for bad in [{"Cs": [0]}, {"l1_ratios": 0.5}, {"rule": "x"}, {"scoring": "x"}]
        ),
    ],
    ids=repr,
)
def test_a_bad_parameter_is_named(model):
    name = repr(model).split("(")[1].split("=")[0]
    with pytest.raises(ValueError, match=name):
        model.fit(*make())
    with pytest.raises(NotFittedError):
        model.predict(make()[0])


@pytest.mark.parametrize("kind", [GDClassifier, LogisticRegression, LogisticRegressionCV])
def test_verbose_shows_a_bar(kind, capsys):
    kind().fit(*make())
    assert capsys.readouterr() == ("", "")
    kind(verbose=1).fit(*make())
    assert "fastlr" in capsys.readouterr().err
