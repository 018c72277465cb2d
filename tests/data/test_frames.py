import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.model_selection import GridSearchCV

from fastlr import GDClassifier, LogisticRegression, LogisticRegressionCV

from ..support import fit_optimally

LIBRARIES = pytest.mark.parametrize(
    "convert",
    [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas],
    ids=["pandas", "polars", "arrow"],
)


@pytest.fixture
def table():
    rng, n = np.random.default_rng(0), 600
    X = pd.DataFrame({
        "age": pd.array(rng.integers(18, 80, n), "Int64"),
        "city": rng.choice(["Rome", "Lima", "Oslo"], n),
        "member": pd.array(rng.random(n) < 0.4, "boolean"),
        "spend": rng.gamma(2, 50, n),
    })  # fmt: skip
    return X, 0.01 * X.spend - 1 + (X.city == "Oslo") + rng.logistic(size=n) > 0


def dummies(X, levels=("Lima", "Oslo", "Rome")):
    return np.column_stack(
        [X.age, *(X.city == level for level in levels), X.member, X.spend]
    ).astype(float)


@LIBRARIES
def test_a_frame_fits_as_its_dummies_do(table, convert):
    X, y = table
    model = LogisticRegression().fit(convert(X), y)
    assert model.coef_names_.tolist() == [
        "age",
        "city=Lima",
        "city=Oslo",
        "city=Rome",
        "member",
        "spend",
    ]
    assert model.feature_names_in_.tolist() == list(X.columns)
    assert_allclose(model.coef_, fit_optimally(dummies(X), y).coef_, atol=1e-8)
    free = LogisticRegression(C=np.inf).fit(convert(X), y)
    expected = fit_optimally(dummies(X, ["Oslo", "Rome"]), y, C=np.inf)
    assert_allclose(free.coef_, expected.coef_, atol=1e-5)
    oslo = X[X.city == "Oslo"].reset_index(drop=True)
    assert_allclose(
        free.predict_proba(convert(oslo)),
        expected.predict_proba(dummies(oslo, ["Oslo", "Rome"])),
        atol=1e-5,
    )
    assert_allclose(
        GDClassifier().fit(convert(X), y).coef_, GDClassifier().fit(dummies(X), y).coef_
    )


def test_declared_order_and_matching_by_value(table):
    X, y = table
    order = ["Rome", "Oslo", "Lima"]
    declared = X.astype({"city": pd.CategoricalDtype(order)})
    for frame in (
        declared,
        pl.from_pandas(X).cast({"city": pl.Enum(order)}),
        pa.Table.from_pandas(declared),
    ):
        model = LogisticRegression(C=np.inf).fit(frame, y)
        assert model.coef_names_.tolist()[1:3] == ["city=Oslo", "city=Lima"]
        for other in (
            X,
            X.astype({"city": "category"}),
            pl.from_pandas(X).cast({"city": pl.Categorical}),
        ):
            assert_array_equal(model.predict_proba(other), model.predict_proba(frame))
    unused = X.astype({"city": pd.CategoricalDtype(["Nowhere", *order])})
    assert LogisticRegression().fit(unused, y).coef_[0, 1] == 0
    assert_array_equal(LogisticRegression(C=np.inf).fit(unused, y).coef_, model.coef_)


@LIBRARIES
def test_categories_that_are_numbers(table, convert):
    X, y = table
    X = pd.DataFrame({"band": X.age.astype(int) // 30})
    model = LogisticRegression().fit(X.astype("category"), y)
    assert model.coef_names_.tolist() == ["band=0", "band=1", "band=2"]
    assert_allclose(model.decision_function(convert(X)), model.coef_[0, X.band] + model.intercept_)


@LIBRARIES
def test_unseen_levels(table, convert):
    X, y = table
    new = X.head(3).assign(city="Kyiv")
    model = LogisticRegression().fit(convert(X), y)
    with pytest.warns(UserWarning, match="'city' has \\['Kyiv'\\]") as caught:
        assert_allclose(
            model.decision_function(convert(new)), dummies(new) @ model.coef_[0] + model.intercept_
        )
    assert len(caught) == 1
    with pytest.raises(ValueError, match="Kyiv"):
        LogisticRegression(C=np.inf).fit(convert(X), y).predict(convert(new))


@LIBRARIES
@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["a", None] * 300, "missing"),
        (pd.array([1, None] * 300, "Int64"), "missing"),
        (pd.array([True, None] * 300, "boolean"), "missing"),
        (pd.Categorical(["a", None] * 300), "missing"),
        ([1.0, np.inf] * 300, "infinity"),
        (pd.date_range("2020", periods=600), "dates"),
        (pd.date_range("2020", periods=600).date, "dates"),
        ([f"2020-01-{i % 28 + 1} 10:{i % 3}0" for i in range(600)], "look like dates"),
        (["?"] + [f"{i % 90}.5" for i in range(599)], r"look like numbers.*\['\?'\]"),
        ([f"${i % 90},200" for i in range(600)], "look like numbers"),
        ([f"customer {i}" for i in range(600)], "identifiers"),
    ],
)
def test_a_bad_column_is_named(table, convert, values, message):
    X, y = table
    with pytest.raises((TypeError, ValueError), match=message) as error:
        LogisticRegression().fit(convert(X.assign(odd=values)), y)
    assert "'odd'" in str(error.value)


def test_changed_columns_are_named(table):
    X, y = table
    model = LogisticRegression().fit(X, y)
    for changed, name in (
        (X.drop(columns="age"), "age"),
        (X.assign(z=1), "z"),
        (X.iloc[:, ::-1], "spend"),
        (X.assign(age="old"), "age"),
        (X.to_numpy(), "frame"),
    ):
        with pytest.raises((TypeError, ValueError), match=name):
            model.predict(changed)


def test_options_go_by_input_column(table):
    X, y = table
    low = [-np.inf, 0, 0, 0, -np.inf, -np.inf]
    expected = fit_optimally(
        dummies(X), y, C=0.1, penalty_factor=[0, 3, 3, 3, 1, 1], bounds=(low, np.inf)
    )
    for factors, bounds in [
        ({"age": 0, "city": 3}, {"city": (0, None)}),
        ([0, 3, 1, 1], ({"city": 0}, None)),
        (pd.Series({"city": 3, "age": 0}), ([None, 0, None, None], np.inf)),
    ]:
        model = LogisticRegression(C=0.1, penalty_factor=factors, bounds=bounds).fit(X, y)
        assert_allclose(model.coef_, expected.coef_, atol=1e-7)
    with pytest.raises(ValueError, match="town"):
        LogisticRegression(penalty_factor={"town": 0}).fit(X, y)


def test_an_offset_column_is_remembered(table):
    X, y = table
    X = X.assign(exposure=np.linspace(-1, 1, len(y)))
    expected = fit_optimally(dummies(X), y, offset=X.exposure.to_numpy())
    search = GridSearchCV(LogisticRegression(), {"C": [1e-9, 1]}, scoring="neg_log_loss").fit(
        X, y, offset="exposure"
    )
    for model in (
        search,
        LogisticRegressionCV(Cs=[1], scoring="roc_auc").fit(X, y, offset="exposure"),
    ):
        assert_allclose(
            model.predict_proba(X), expected.predict_proba(dummies(X), offset=X.exposure), atol=1e-8
        )
    with pytest.raises(ValueError, match="must name a column"):
        LogisticRegression().fit(X, y, offset="missing")


def test_selectors_never_pick_the_wrong_columns(table):
    X, y = table
    for selector in (
        SelectFromModel(LogisticRegression(), max_features=1),
        RFE(LogisticRegression()),
    ):
        for frame in (
            X,
            X[["spend", "city"]].assign(a=0.0, b=0.0, c=0.0)[["city", "a", "b", "c", "spend"]],
        ):
            with pytest.raises((ValueError, IndexError)):
                selector.set_output(transform="pandas").fit(frame, y).get_support(indices=True)
    numeric = X[["age", "spend"]].astype(float).assign(age=0.0)
    assert SelectFromModel(LogisticRegression()).fit(
        numeric, y
    ).get_feature_names_out().tolist() == ["spend"]
