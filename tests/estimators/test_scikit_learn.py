"""The estimators among scikit-learn's tools."""

import pickle

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from fastlr import GDClassifier, LogisticRegression, LogisticRegressionCV

from ..support import make, python

ESTIMATORS = [
    GDClassifier(),
    GDClassifier(multi_class="ovo"),
    LogisticRegression(),
    LogisticRegression(l1_ratio=0.5),
    LogisticRegression(multi_class="ovr"),
    LogisticRegressionCV(),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_check_estimator(estimator):
    results = estimator_checks.check_estimator(estimator, on_fail=None)
    assert [
        (each["check_name"], each["exception"]) for each in results if each["status"] == "failed"
    ] == []
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.filterwarnings("ignore:'C' was deprecated")
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "params", [{}, {"class_weight": "balanced", "C": 0.1}, {"fit_intercept": False}]
)
def test_same_model_as_scikit_learn(classes, params):
    X, y = make(classes=classes)
    ours = LogisticRegression(**params).fit(X, y)
    theirs = linear_model.LogisticRegression(solver="newton-cg", tol=1e-12, **params).fit(X, y)
    for name in "coef_", "intercept_", "classes_":
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-7)
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    for method in "predict", "predict_proba", "predict_log_proba", "decision_function":
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-6)
    assert ours.score(X, y, X[:, 0] ** 2) == pytest.approx(theirs.score(X, y, X[:, 0] ** 2))


def test_every_parameter_of_scikit_learn_is_accepted():
    for ours in LogisticRegression, LogisticRegressionCV:
        theirs = set(getattr(linear_model, ours.__name__)().get_params())
        assert theirs - set(ours().get_params()) <= {"multi_class"}


def test_alpha_is_the_inverse_of_C():
    X, y = make()
    for alpha, C in (4.0, 0.25), (0, np.inf):
        model = LogisticRegression(alpha=alpha, solver="auto").fit(X, y)
        assert_allclose(model.coef_, LogisticRegression(C=C).fit(X, y).coef_, rtol=0)
    search, expected = LogisticRegressionCV(alphas=[100, 2]), LogisticRegressionCV(Cs=[0.01, 0.5])
    assert_allclose(search.fit(X, y).scores_, expected.fit(X, y).scores_, rtol=0)
    assert (search.alpha_, search.alphas_.tolist()) == (2, [100, 2])
    for model in LogisticRegression(C=2, alpha=2), LogisticRegressionCV(Cs=3, alphas=3):
        with pytest.raises(ValueError, match="not both"):
            model.fit(X, y)


def test_meta_estimators():
    X, y = make(400, 6)
    X[:, 3:] = np.random.default_rng(1).normal(size=(400, 3))
    y = (X[:, :3].sum(axis=1) > 0).astype(int)
    assert_array_equal(
        RFE(LogisticRegression(), n_features_to_select=3).fit(X, y).support_, np.arange(6) < 3
    )
    assert CalibratedClassifierCV(LogisticRegression()).fit(X, y).score(X, y) > 0.95
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    search = GridSearchCV(
        pipeline, {"logisticregression__C": [1e-6, 10]}, scoring="neg_log_loss", n_jobs=2
    )
    assert search.fit(X, y).best_params_ == {"logisticregression__C": 10}


def test_metadata_routing():
    X, y = make()
    w = np.linspace(0.1, 3, len(y))
    with sklearn.config_context(enable_metadata_routing=True):
        for model in LogisticRegression(), GDClassifier():
            scaler = StandardScaler(with_mean=False, with_std=False).set_fit_request(
                sample_weight=False
            )
            routed = make_pipeline(scaler, model.set_fit_request(sample_weight=True)).fit(
                X, y, sample_weight=w
            )
            assert_array_equal(routed[-1].coef_, type(model)().fit(X, y, sample_weight=w).coef_)


def test_a_pickle_predicts_in_another_process(tmp_path):
    X, y = make()
    model = LogisticRegression().fit(X, y)
    (tmp_path / "model").write_bytes(pickle.dumps((model, X)))
    code = "import pickle, sys; m, X = pickle.load(open(sys.argv[1], 'rb')); "
    code += "print(m.predict_proba(X)[:, 1].sum())"
    assert float(python(code, tmp_path / "model")) == model.predict_proba(X)[:, 1].sum()
