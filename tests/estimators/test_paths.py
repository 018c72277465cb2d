import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from sklearn import linear_model
from sklearn.metrics import get_scorer, log_loss
from sklearn.model_selection import GroupKFold, StratifiedKFold

import fastlr
from fastlr import LogisticRegression, LogisticRegressionCV

from ..support import Task, make, make_sparse

Cs = [3.0, 0.003, 0.1]


@pytest.mark.parametrize(
    ("data", "options", "span"),
    [
        (make(), {}, 1e4),
        (make(classes=3), {"l1_ratio": 0.5, "standardize": True}, 1e4),
        (make(), {"penalty_factor": [0, 1, 2, 3, 4], "fit_intercept": False}, 1e4),
        (make(), {"bounds": (0, np.inf)}, 1e4),
        (make(40, 1_100), {}, 1e2),
        (make_sparse(150, 1_200, density=0.02), {}, 1e2),
    ],
)
def test_a_path_starts_at_the_first_column_and_is_optimal_throughout(data, options, span):
    options = {"l1_ratio": 1.0} | options
    result = fastlr.path(*data, Cs=30, **options)
    assert_allclose(result.Cs, result.Cs[0] * np.geomspace(1, span, 30))
    penalised = np.broadcast_to(options.get("penalty_factor", 1), data[0].shape[1]) > 0
    assert not result.coefs[0][:, penalised].any()
    assert LogisticRegression(C=result.Cs[0] * 1.01, **options).fit(*data).coef_[:, penalised].any()
    for i in 1, 14, 29:
        assert (
            abs(Task(*data, C=result.Cs[i], **options).gap(result.coefs[i], result.intercepts[i]))
            < 1e-6
        )


def test_a_ridge_path_needs_its_Cs_and_keeps_their_order():
    X, y = make(40, 200)
    w = np.linspace(0.5, 2, 40)
    result = fastlr.path(X, y, 0, Cs, sample_weight=w)
    assert result.Cs.tolist() == Cs
    for C, coef, intercept in zip(Cs, result.coefs, result.intercepts, strict=True):
        assert abs(Task(X, y, w, C=C).gap(coef, intercept)) < 1e-6
    with pytest.raises(ValueError, match="explicit Cs"):
        fastlr.path(X, y, 0)


@pytest.mark.parametrize("scoring", [None, "accuracy", "roc_auc_ovr"])
@pytest.mark.parametrize("classes", [2, 3])
def test_fold_scores_are_those_of_separate_fits(scoring, classes):
    X, y = make(classes=classes)
    w, ratios = np.arange(len(y)) % 3 + 0.0, [0.0, 1.0]
    model = LogisticRegressionCV(Cs=Cs, l1_ratios=ratios, cv=3, scoring=scoring).fit(X, y, w)
    scorer, expected = get_scorer(scoring or "neg_log_loss"), np.empty((3, 2, 3))
    for fold, (train, test) in enumerate(StratifiedKFold(3).split(X, y)):
        for i, j in np.ndindex(2, 3):
            one = LogisticRegression(C=Cs[j], l1_ratio=ratios[i]).fit(X[train], y[train], w[train])
            expected[fold, i, j] = scorer(one, X[test], y[test], sample_weight=w[test])
    assert_allclose(model.scores_, expected, atol=1e-6)
    chosen = ratios.index(model.l1_ratio_), Cs.index(model.C_)
    assert expected.mean(axis=0)[chosen] == pytest.approx(expected.mean(axis=0).max())
    assert (
        abs(Task(X, y, w, C=model.C_, l1_ratio=model.l1_ratio_).gap(model.coef_, model.intercept_))
        < 1e-6
    )
    assert model.score(X, y) == pytest.approx(get_scorer(scoring or "accuracy")(model, X, y))


def test_the_one_standard_error_rule():
    X, y = make(200, 30)
    best, simple = (LogisticRegressionCV(Cs=40, rule=rule).fit(X, y) for rule in ("best", "1se"))
    means, errors = best.scores_[:, 0].mean(axis=0), best.scores_[:, 0].std(axis=0, ddof=1) / 5**0.5
    assert simple.C_ == best.Cs_[means >= (means - errors)[means.argmax()]].min() < best.C_


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("refit", [True, False])
@pytest.mark.skipif(hasattr(linear_model.LogisticRegression(), "alpha"), reason="up to 1.9")
def test_legacy_attributes_match_scikit_learn(classes, refit):
    X, y = make(classes=classes)
    params = {"Cs": Cs, "cv": 3, "scoring": "neg_log_loss", "refit": refit}
    ours = LogisticRegressionCV(use_legacy_attributes=True, **params).fit(X, y)
    theirs = linear_model.LogisticRegressionCV(solver="newton-cg", tol=1e-11, **params).fit(X, y)
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    assert_allclose(ours.C_, theirs.C_)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)
    for name in "scores_", "coefs_paths_":
        assert list(getattr(ours, name)) == list(getattr(theirs, name))
        assert_allclose(
            *(list(getattr(model, name).values()) for model in (ours, theirs)), atol=1e-6
        )
    assert ours.score(X, y) == pytest.approx(-log_loss(y, ours.predict_proba(X)))


def test_groups_reach_the_splitter_with_and_without_routing():
    X, y = make()
    groups, w = np.arange(len(y)) % 7, np.linspace(1, 2, len(y))
    expected = LogisticRegressionCV(Cs=Cs, cv=list(GroupKFold(3).split(X, y, groups))).fit(X, y, w)
    for routing in False, True:
        with sklearn.config_context(enable_metadata_routing=routing):
            model = LogisticRegressionCV(Cs=Cs, cv=GroupKFold(3)).fit(X, y, w, groups=groups)
        assert_array_equal(model.scores_, expected.scores_)


def test_a_class_missing_from_a_fold():
    X, y = make(classes=3)
    y[0] = 3
    rows = np.arange(len(y))
    folds = [(rows[rows % 2 == side], rows[rows % 2 != side]) for side in (0, 1)]
    model = LogisticRegressionCV(Cs=Cs, cv=folds).fit(X, y)
    assert np.isfinite(model.scores_).all()
    assert abs(Task(X, y, C=model.C_).gap(model.coef_, model.intercept_)) < 1e-6
    assert np.isfinite(model.fit(X, y == 3).scores_).all()
    pytest.importorskip("sklearn", "1.7", "older Brier scores take only two classes")
    named = model.set_params(scoring="neg_brier_score").fit(X, np.array(list("abcd"))[y])
    theta, test = named.coefs_paths_[0, 0, 0], folds[0][1]
    errors = special.softmax(X[test] @ theta[:, :-1].T + theta[:, -1], axis=1) - np.eye(4)[y[test]]
    assert named.scores_[0, 0, 0] == pytest.approx(-(errors**2).sum(axis=1).mean())
