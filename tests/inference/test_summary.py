import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse, special, stats

from fastlr import LogisticRegression

from ..support import make


def summarise(X, y, params=None, summary=None, **data):
    model = LogisticRegression(**{"C": np.inf} | (params or {})).fit(X, y, **data)
    return model.summary(X, y, **data, **summary or {})


def close(ours, theirs):
    assert_allclose(ours, theirs, rtol=2e-5, atol=1e-9)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_two_classes_against_statsmodels(layout, fit_intercept):
    X, y = make(500, 3)
    X = X * [1, 100, 0.01] + [0, 500, 0]
    ours = summarise(layout(X), y, {"fit_intercept": fit_intercept}, {"level": 0.9})
    Z = sm.add_constant(X) if fit_intercept else X
    theirs = sm.Logit(y, Z).fit(disp=0, tol=1e-12)
    names = {
        "coef": "params",
        "std_err": "bse",
        "z": "tvalues",
        "p_values": "pvalues",
        "log_likelihood": "llf",
        "aic": "aic",
        "bic": "bic",
    }
    if fit_intercept:
        names |= {
            "pseudo_r2": "prsquared",
            "lr_statistic": "llr",
            "lr_p_value": "llr_pvalue",
            "lr_df": "df_model",
        }
    for name, other in names.items():
        close(getattr(ours, name), getattr(theirs, other))
    close(ours.odds_ratio_conf_int, np.exp(theirs.conf_int(0.1)))
    close(ours.covariance, theirs.cov_params())
    close(ours.marginal_effects.coef, theirs.get_margeff().margeff)
    close(ours.marginal_effects.std_err, theirs.get_margeff().margeff_se)
    close(
        np.transpose(ours.predict_interval(layout(X))[1:]),
        theirs.get_prediction(Z).conf_int(alpha=0.1),
    )


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("errors", ["nonrobust", "HC0", "cluster"])
def test_covariances_against_statsmodels(classes, errors):
    X, y = make(600, 3, classes)
    groups = np.arange(600) % 41
    options = {
        "nonrobust": {},
        "HC0": {"robust": True},
        "cluster": {"clusters": groups.astype(str)},
    }
    ours = summarise(X + 2, y, summary=options[errors])
    keywords = {"cov_kwds": {"groups": groups}} if errors == "cluster" else {}
    theirs = sm.MNLogit(y, sm.add_constant(X + 2)).fit(
        disp=0, tol=1e-12, cov_type=errors, **keywords
    )
    close(ours.coef, theirs.params.T.squeeze())
    close(ours.covariance, theirs.cov_params())
    effects = theirs.get_margeff()
    close(ours.marginal_effects.coef, effects.margeff.T[1 if classes == 2 else slice(None)])
    close(ours.marginal_effects.std_err, effects.margeff_se.T[1 if classes == 2 else slice(None)])
    assert np.isnan(ours.lr_p_value) == (errors != "nonrobust")


def test_multinomial_intervals_by_the_delta_method():
    X, y = make(500, 2, 3)
    summary = summarise(X, y)

    def log_odds(flat):
        return special.logit(special.softmax(np.r_[0, flat.reshape(2, 3) @ np.r_[1, X[0]]]))

    slopes = optimize.approx_fprime(summary.coef.ravel(), log_odds, 1e-7)
    margin = 1.959964 * np.sqrt(np.diag(slopes @ summary.covariance @ slopes.T))
    close(summary.predict_interval(X[:1]).upper[0], special.expit(log_odds(summary.coef) + margin))


@pytest.mark.parametrize("robust", [False, True])
def test_grouped_counts_with_an_offset_against_statsmodels(robust):
    X, _ = make(60, 2)
    rng = np.random.default_rng(0)
    trials, offset = rng.integers(1, 30, 60), rng.normal(size=60)
    y = rng.binomial(trials, special.expit(X[:, 0] + offset))
    ours = summarise(X, y, summary={"robust": robust}, trials=trials, offset=offset)
    model = sm.GLM(np.c_[y, trials - y], sm.add_constant(X), sm.families.Binomial(), offset=offset)
    theirs = model.fit(tol=1e-12, cov_type="HC0" if robust else "nonrobust")
    close(
        [*ours.std_err, ours.deviance, ours.log_likelihood, ours.aic],
        [*theirs.bse, theirs.deviance, theirs.llf, theirs.aic],
    )
    null = sm.GLM(np.c_[y, trials - y], np.ones(60), sm.families.Binomial(), offset=offset).fit()
    close(ours.null_deviance, null.deviance)


@pytest.mark.parametrize("errors", ["model", "robust", "clusters"])
def test_a_weight_counts_repeats(errors):
    X, y = make(200, 3, 3)
    repeats = np.arange(200) % 3

    def run(rows, **weights):
        options = {"model": {}, "robust": {"robust": True}, "clusters": {"clusters": rows % 30}}
        return summarise(X[rows], y[rows], summary=options[errors], **weights)

    weighted, repeated = (
        run(np.arange(200), sample_weight=repeats),
        run(np.repeat(np.arange(200), repeats)),
    )
    close(weighted.covariance, repeated.covariance)
    close(weighted.marginal_effects.std_err, repeated.marginal_effects.std_err)
    close([weighted.bic, weighted.null_deviance], [repeated.bic, repeated.null_deviance])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("n", [400, 40_000])
def test_what_is_not_estimable_is_marked_and_the_rest_is_valid(n):
    X, y = make(n, 3)
    flag = (y == 1) & (np.arange(n) < 20)
    full = np.c_[X, 2 * X[:, 2], flag]
    summary, plain = summarise(full, y), summarise(X[~flag], y[~flag])
    assert_array_equal(summary.estimable, [True] * 3 + [False] * 3)
    assert_allclose(
        [summary.coef[:3], summary.std_err[:3]], [plain.coef[:3], plain.std_err[:3]], atol=1e-5
    )
    assert np.isnan(
        [summary.coef[3:], summary.p_values[3:], summary.marginal_effects.coef[2:]]
    ).all()
    assert (summary.n_params, str(summary).count("not estimable")) == (5, 4)
    assert_array_equal(np.isnan(summary.predict_interval(full).lower), flag)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"C": 1.0}, "penalised.*C=np.inf"),
        ({"class_weight": "balanced"}, "class_weight"),
        ({"bounds": (-0.01, 0.01)}, "bounds"),
        ({"multi_class": "ovr"}, "ovr"),
        ({"multi_class": "ovo"}, "ovo"),
        ({"max_iter": 1}, "did not converge"),
    ],
)
def test_models_without_valid_errors_are_refused(params, message):
    X, y = make(classes=3)
    model = LogisticRegression(**{"C": np.inf} | params).fit(X, y)
    with pytest.raises(ValueError, match=message):
        model.set_params(**LogisticRegression(C=np.inf).get_params()).summary(X, y)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_other_rows_and_complete_separation_are_refused():
    X, y = make()
    model = LogisticRegression(C=np.inf, bounds=(-50, 50)).fit(X, y)
    close(model.summary(X[::-1], y[::-1]).std_err, summarise(X, y).std_err)
    for other in (
        (X[1:], y[1:]),
        (X, np.roll(y, 1)),
        (X * 1.01, y),
        (X, y, np.full(len(y), 2)),
        (X, y + 1),
    ):
        with pytest.raises(ValueError, match="fitted on"):
            model.summary(*other)
    with pytest.raises(ValueError, match="complete separation.*firth=True"):
        summarise(X, X[:, 0] > 0)


def test_text_html_and_frames():
    X, y = make(300, 2, 3)
    summary = summarise(
        pd.DataFrame(X, columns=["<script>", "a&b"]), np.array(["<i>", "<b>", "c"])[y]
    )
    page = summary._repr_html_() + summary.marginal_effects._repr_html_()
    assert not any(tag in page for tag in ("<script>", "<i>", "<b>"))
    assert "&lt;script&gt;" in page
    line = next(line for line in str(summary).splitlines() if line.startswith("a&b"))
    assert_allclose(
        [float(cell) for cell in line.split()[1:3]],
        [summary.coef[0, 2], summary.std_err[0, 2]],
        rtol=1e-3,
    )
    for backend in "pandas", "polars":
        frame = summary.to_frame(backend)
        assert list(frame["name"]) == ["intercept", "<script>", "a&b"] * 2
        assert_array_equal(frame["odds_ratio"], np.exp(summary.coef).ravel())


def penalised_deviance(beta, Z, y):
    z = Z @ beta
    information = Z.T * (special.expit(z) * special.expit(-z)) @ Z
    return 2 * (np.logaddexp(0, z) - y * z).sum() - np.linalg.slogdet(information)[1]


@pytest.mark.parametrize(("n", "separated"), [(30, True), (60, False), (6_000, False)])
def test_firth_against_a_general_optimiser(n, separated):
    X, y = make(n, 2)
    y, Z = (X[:, 0] > 0).astype(int) if separated else y, sm.add_constant(X)
    summary = summarise(X, y, {"firth": True})

    def least(held, values):
        def at(rest):
            return penalised_deviance(
                np.insert(rest, np.subtract(held, range(len(held))).astype(int), values), Z, y
            )

        # The penalised likelihood is not concave, so try several starts.
        starts, options = (
            np.outer([0.3, 0.9, 2.5], np.delete(summary.coef, held)),
            {"xatol": 1e-8, "fatol": 1e-10},
        )
        found = (optimize.minimize(at, x, method="Nelder-Mead", options=options) for x in starts)
        return min(found, key=lambda result: result.fun)

    best = least([], [])
    assert (np.abs(summary.coef - best.x) < 1e-4 * summary.std_err).all()
    for j in range(3):
        for limit in summary.conf_int[j]:
            assert_allclose(least([j], [limit]).fun - best.fun, stats.chi2.ppf(0.95, 1), rtol=1e-5)
        assert_allclose(
            summary.p_values[j], stats.chi2.sf(least([j], [0]).fun - best.fun, 1), rtol=1e-4
        )
    assert_allclose(summary.lr_statistic, least([1, 2], [0, 0]).fun - best.fun, rtol=1e-6)


def test_firth_adds_a_half_to_each_cell_of_a_table():
    model = LogisticRegression(C=np.inf, firth=True).fit([[0], [1]], [0, 7], trials=[5, 9])
    close(model.predict_proba([[0], [1]])[:, 1], [0.5 / 6, 7.5 / 10])
    with pytest.warns(UserWarning, match="redundant"):
        model.fit([[0, 0], [1, 3]], [0, 7], trials=[5, 9])
    close(model.predict_proba([[0, 0], [1, 3]])[:, 1], [0.5 / 6, 7.5 / 10])
    for params, classes in ({"bounds": (0, 1)}, 2), ({}, 3):
        with pytest.raises(ValueError, match="firth=True"):
            LogisticRegression(C=np.inf, firth=True, **params).fit(*make(classes=classes))
