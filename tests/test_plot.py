import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal

import fastlr
from fastlr import plot

from .support import make


@pytest.fixture(autouse=True)
def drawn_and_closed():
    yield
    pyplot.gcf().canvas.draw()
    pyplot.close("all")


def test_sigmoid_and_costs():
    ax = pyplot.subplots()[1]
    assert plot.sigmoid(ax) is ax
    z, h = ax.lines[-1].get_data()
    assert_allclose(h, 1 / (1 + np.exp(-z)))
    result = fastlr.descend(*make())
    assert_array_equal(plot.costs(result).lines[0].get_ydata(), result.costs)
    legend = plot.costs(fastlr.GDClassifier(multi_class="ovo").fit(*make(classes=3))).get_legend()
    assert [text.get_text() for text in legend.texts] == ["0 v 1", "0 v 2", "1 v 2"]


def test_the_boundary_is_where_the_score_is_zero():
    X, y = make(100, 2, strength=4)
    X = pd.DataFrame(X, columns=["$a_$", "b"])
    model = fastlr.LogisticRegression().fit(X, y)
    line = plot.boundary(model, X, y).collections[1].get_paths()[0].vertices
    assert len(line) > 10
    assert_allclose(line @ model.coef_[0] + model.intercept_, 0, atol=1e-9)


def test_path_and_cv_curve():
    X, y = make(classes=3)
    result = fastlr.path(X, y, Cs=5)
    drawn = [line.get_ydata()[-1] for line in plot.path(result, label=2).lines]
    assert sorted(drawn) == sorted(filter(None, result.coefs[-1, 2]))
    with pytest.raises(ValueError, match="label="):
        plot.path(result)
    means = fastlr.LogisticRegressionCV(Cs=4).fit(X, y).scores_.mean(axis=0)[0]
    for legacy in False, True:
        model = fastlr.LogisticRegressionCV(Cs=4, use_legacy_attributes=legacy).fit(X, y)
        assert_allclose(plot.cv_curve(model).lines[0].get_ydata().astype(float), means)


def test_odds_ratios():
    X, y = make()
    summary = fastlr.LogisticRegression(C=np.inf).fit(X, y).summary(X, y)
    ax = plot.odds_ratios(summary)
    assert [label.get_text() for label in ax.get_yticklabels()] == summary.names[1:]
    assert_allclose(ax.lines[1].get_xdata(), summary.odds_ratios[1:])
