"""scikit-learn's own tests of logistic regression, with fastlr's classes swapped in."""

import re

import pytest
import sklearn

from ..support import ROOT, python

# Each test that may fail, under the topic of docs/scikit-learn.md that explains why.
DIFFERENCES = {
    "solvers": """check_solver_option large_sparse_matrix liblinear_dual_random_state
        liblinear_multiclass_raises liblinear_with_large_values
        newton_cholesky_fallback_to_lbfgs""",
    "`max_iter`": "zero_max_iter",
    "`penalty`": """l1_ratio_None_deprecated l1_ratio_non_elasticnet penalty_deprecated penalty_none
        lr_penalty_l1ratio_incompatible""",
    "`n_jobs`": "logisticregression_warns_with_n_jobs",
    "number types": "dtype_match",
    "messages": "max_iter",
    "not supported": """get_default_scorer logistic_cv_multinomial_score
        logreg_predict_proba_multinomial logistic_regression_callback_fitted_estimator
        logistic_regression_callback_support logistic_regression_callback_support_warning""",
    "`scoring`": "lr_scoring_warns",
    "attributes": "logisticregressioncv_warns_with_use_legacy_attributes",
}

RUN = """
import sys, pytest, fastlr

class Swap:
    failed, passed = set(), 0

    def pytest_configure(self):
        import sklearn.linear_model
        from sklearn.linear_model import _logistic
        for module in sklearn.linear_model, _logistic:
            module.LogisticRegression = fastlr.LogisticRegression
            module.LogisticRegressionCV = fastlr.LogisticRegressionCV

    def pytest_runtest_logreport(self, report):
        self.passed += report.passed and report.when == "call"
        if report.failed:
            self.failed.add(report.nodeid.split("::")[1].split("[")[0])

options = ["-q", "-p", "no:cacheprovider", "--tb=line", "-k", "not array_api"]
pytest.main([*options, "--pyargs", "sklearn.linear_model.tests.test_logistic"], [swap := Swap()])
print(swap.passed, *sorted(swap.failed))
"""


@pytest.mark.skipif(not sklearn.__version__.startswith("1.9."), reason="the list is for 1.9")
def test_only_documented_differences_fail(tmp_path):
    passed, *failed = python(RUN, cwd=tmp_path, timeout=600).splitlines()[-1].split()
    assert int(passed) > 150
    assert set(failed) == {
        f"test_{name}" for names in DIFFERENCES.values() for name in names.split()
    }
    topics = re.findall(r"^\| (.+?) \|", (ROOT / "docs/scikit-learn.md").read_text("utf-8"), re.M)
    assert set(DIFFERENCES) <= set(topics)
