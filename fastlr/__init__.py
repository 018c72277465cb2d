"""Logistic regression on Numba kernels."""

import importlib
from typing import TYPE_CHECKING, Any

from . import reference
from .functions import cost, descend, gradient, sigmoid
from .solvers.descent import Descent

if TYPE_CHECKING:
    from . import plot
    from .estimators.cross_validation import LogisticRegressionCV
    from .estimators.descent import GDClassifier
    from .estimators.logistic import LogisticRegression
    from .estimators.paths import Path, path
    from .inference.summary import Summary
    from .storage import load, save

__version__ = "0.1.0"
__all__ = [
    "Descent",
    "GDClassifier",
    "LogisticRegression",
    "LogisticRegressionCV",
    "Path",
    "Summary",
    "cost",
    "descend",
    "gradient",
    "load",
    "path",
    "plot",
    "reference",
    "save",
    "sigmoid",
]

# These need scikit-learn, which takes a second to import and which the four functions do without.
_LAZY = {
    "GDClassifier": "estimators.descent",
    "LogisticRegression": "estimators.logistic",
    "LogisticRegressionCV": "estimators.cross_validation",
    "Path": "estimators.paths",
    "path": "estimators.paths",
    "Summary": "inference.summary",
    "load": "storage",
    "save": "storage",
}


def __getattr__(name: str) -> Any:
    if name == "plot":
        return importlib.import_module(".plot", __name__)
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f".{_LAZY[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
