"""`LogisticRegressionCV`: C and l1_ratio chosen by cross-validation."""

from typing import Any, Self

import numpy as np
from sklearn.metrics import get_scorer
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping, process_routing

from .. import parameters
from ..data.inputs import as_numbers
from ..data.loading import load
from ..data.matrix import Array
from ..kernels import threads
from ..progress import Progress
from . import folds, multiclass, options
from .fitting import Fit, report
from .optimum import OptimumClassifier
from .paths import given_Cs
from .scoring import log_losses
from .search import Search


def _refuse_unrouted(params: dict[str, Any], known: str) -> None:
    if unknown := sorted(set(params) - {known}):
        raise ValueError(f"Passing {unknown} is only supported if enable_metadata_routing=True.")


class LogisticRegressionCV(OptimumClassifier):
    """`LogisticRegression` with C and l1_ratio chosen by cross-validation.

    Each fold is a set of weights on the same X, fitted along the path of Cs.

    Parameters
    ----------
    Cs : int or array-like, default=10
        A count spaces that many from 1e-4 to 1e4, evenly in the logarithm.
    l1_ratios : array-like, optional
        None means (0.0,), ridge.
    cv : int, splitter or iterable of (train, test), default=5
        A count gives stratified folds. With Dask collections it must be a count.
    scoring : str or callable, optional
        None chooses by log loss, while `score` returns accuracy. Anything else governs both.
    rule : {"best", "1se"}, default="best"
        "1se" takes the smallest C whose mean score is within a standard error of the best.
    refit : bool, default=True
        Fit all the rows at the chosen values. False averages each fold's best model instead.
    use_legacy_attributes : bool, default=False
        Lay the attributes out as scikit-learn did by default up to 1.9.
    alphas : int or array-like, optional
        In place of `Cs`: their count, or their inverses.

    The other parameters are those of `LogisticRegression`.

    Attributes
    ----------
    C_, alpha_, l1_ratio_ : float
    Cs_, alphas_, l1_ratios_ : ndarray
    scores_, n_iter_ : ndarray of shape (n_folds, n_l1_ratios, n_Cs)
    coefs_paths_ : ndarray of shape (n_folds, n_l1_ratios, n_Cs, 1 or n_classes, n_coefs + 1)
        The intercepts come last, if they are fitted.

    The other attributes are those of `LogisticRegression`.
    """

    C_: Any
    Cs_: Array
    __metadata_request__score = {"sample_weight": UNUSED}

    def __init__(
        self,
        *,
        Cs: Any = 10,
        l1_ratios: Any = None,
        fit_intercept: bool = True,
        cv: Any = None,
        dual: bool = False,
        penalty: str = "deprecated",
        scoring: Any = None,
        solver: str = "lbfgs",
        tol: float = 1e-4,
        max_iter: int | None = None,
        class_weight: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        refit: bool = True,
        intercept_scaling: float = 1.0,
        random_state: Any = None,
        use_legacy_attributes: bool = False,
        rule: str = "best",
        penalty_factor: Any = None,
        bounds: Any = None,
        standardize: bool = False,
        alphas: Any = None,
    ) -> None:
        self.Cs = Cs
        self.l1_ratios = l1_ratios
        self.fit_intercept = fit_intercept
        self.cv = cv
        self.dual = dual
        self.penalty = penalty
        self.scoring = scoring
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.refit = refit
        self.intercept_scaling = intercept_scaling
        self.random_state = random_state
        self.use_legacy_attributes = use_legacy_attributes
        self.rule = rule
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.standardize = standardize
        self.alphas = alphas

    def _grid(self) -> tuple[Array, Array]:
        name = parameters.choice("penalty", self.penalty, ("l1", "l2", "elasticnet", "deprecated"))
        ratios = {"l1": [1.0], "l2": [0.0]}.get(name, self.l1_ratios)
        if ratios is None and name != "elasticnet":
            ratios = [0.0]
        if np.ndim(ratios) != 1 or not len(ratios):
            raise parameters.refuse("l1_ratios", ratios, "a list of numbers between 0 and 1")
        Cs = self.Cs
        if self.alphas is not None:
            if np.ndim(Cs) or Cs != 10:
                raise options.refuse_both("Cs", "alphas")
            with np.errstate(divide="ignore"):
                Cs = 1 / as_numbers(self.alphas, "alphas") if np.ndim(self.alphas) else self.alphas
        Cs = given_Cs(Cs) if np.ndim(Cs) else np.logspace(-4, 4, parameters.count("Cs", Cs, 1))
        return Cs, np.array([parameters.fraction("l1_ratios", ratio) for ratio in ratios])

    @property
    def alpha_(self) -> Any:
        return 1 / self.C_

    @property
    def alphas_(self) -> Array:
        return 1 / self.Cs_

    def _route(self, sample_weight: Any, params: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        """The arguments for the splitter and for the scorer."""
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        if folds.is_routing():
            routed = process_routing(self, "fit", **weights, **params)
            return routed.splitter.split, routed.scorer.score
        _refuse_unrouted(params, "groups")
        return params, weights

    def _choose(self, scores: Array, Cs: Array) -> tuple[int, int]:
        """The places of the l1_ratio and the C, from scores of (folds, l1_ratios, Cs)."""
        means = np.nan_to_num(scores.mean(axis=0), nan=-np.inf)
        if means.max() == -np.inf:
            raise ValueError(
                f"scoring={self.scoring!r} gave NaN at every C. "
                "Check that each test fold has every class."
            )
        place, ratio = np.unravel_index(means.T.argmax(), means.T.shape)
        if self.rule == "1se" and len(scores) > 1:
            error = scores[:, ratio, place].std(ddof=1) / np.sqrt(len(scores))
            place = np.where(means[ratio] >= means[ratio, place] - error, Cs, np.inf).argmin()
        return int(ratio), int(place)

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        trials: Any = None,
        **params: Any,
    ) -> Self:
        """Fit, with the arguments of `LogisticRegression.fit`; `groups` goes to the splitter."""
        (Cs, ratios), verbose = self._grid(), parameters.verbose(self.verbose)
        settings = options.settings(self.fit_intercept, self.tol, self.max_iter)
        options.check_unused(self)
        parameters.choice("rule", self.rule, ("best", "1se"))
        legacy = parameters.flag("use_legacy_attributes", self.use_legacy_attributes)
        if not parameters.flag("refit", self.refit) and self.rule == "1se":
            raise ValueError("rule='1se' compares folds, so it needs refit=True.")
        get_scorer(self.scoring)
        split_params, score_params = self._route(sample_weight, params)
        with threads.limit(parameters.n_jobs(self.n_jobs)):
            table = load(X, y, sample_weight, offset, trials)
            multiclass.check_size(table.rows, "multinomial")
            search = Search(self, table, settings, Cs, ratios)
            n_folds, each_fold = folds.split(search.rows, self.cv, X, y, split_params)
            search.reserve(n_folds)
            with Progress(verbose, "fit", search.scores.size) as progress, threads.serial_blas():
                for number, fold in enumerate(each_fold):
                    if sample_weight is not None and "sample_weight" not in score_params:
                        fold = folds.unweighted_test(fold)
                    search.run(
                        number,
                        fold,
                        folds.scorer(self.scoring, table, fold, X, score_params),
                        progress,
                    )
                fit, C, ratio = self._final(search)
        report(
            [s for s in search.solutions if not s.converged] + fit.solutions,
            fit.columns,
            table.design,
            settings,
        )
        fitted = self._describe(fit, table, search.shape.at(C, ratio))
        paths = search.paths if settings.fit_intercept else search.paths[..., :-1]
        fitted |= {"C_": C, "l1_ratio_": ratio, "Cs_": Cs, "l1_ratios_": ratios}
        fitted |= {"scores_": search.scores, "n_iter_": search.n_iter, "coefs_paths_": paths}
        if legacy:
            fitted |= _legacy(fitted, table.classes, self.l1_ratios is None)
        self._store(table, "multinomial", **fitted)
        return self

    def _final(self, search: Search) -> tuple[Fit, float, float]:
        scores, Cs, ratios = search.scores, search.Cs, search.ratios
        if self.refit:
            ratio, place = self._choose(scores, Cs)
            return search.refit(ratio, place), float(Cs[place]), float(ratios[ratio])
        ratio_of, place_of = np.transpose([self._choose(fold[None], Cs) for fold in scores])
        theta = search.paths[np.arange(len(scores)), ratio_of, place_of].mean(axis=0).T
        worst = max(search.solutions, key=lambda solution: (not solution.converged, solution.gap))
        return (
            Fit(theta, None, [worst._replace(identification=None)]),
            float(Cs[place_of].mean()),
            float(ratios[ratio_of].mean()),
        )

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None, **params: Any
    ) -> float:
        """The accuracy, or the value of `scoring` if that was given."""
        if sample_weight is not None:
            params["sample_weight"] = sample_weight
        if folds.is_routing():
            params = process_routing(self, "score", **params).scorer.score
        else:
            _refuse_unrouted(params, "sample_weight")
        if self.scoring is None or self.scoring == "accuracy":
            return super().score(X, y, params.get("sample_weight"), offset=offset)
        if self.scoring == "neg_log_loss":
            return -self._average(log_losses, X, y, params.get("sample_weight"), offset)
        if offset is not None:
            raise ValueError(
                f"scoring={self.scoring!r} cannot take offset=. Fit with the name of a column."
            )
        return float(get_scorer(self.scoring)(self, X, y, **params))

    def get_metadata_routing(self) -> Any:
        """Metadata goes to the splitter and the scorer, as in scikit-learn."""
        to_scorer = (
            MethodMapping().add(caller="score", callee="score").add(caller="fit", callee="score")
        )
        scorer = get_scorer(self.scoring or "neg_log_loss")
        if self.scoring is None and folds.is_routing():
            scorer.set_score_request(sample_weight=True)
        return (
            MetadataRouter(owner=type(self).__name__)
            .add_self_request(self)
            .add(splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))
            .add(scorer=scorer, method_mapping=to_scorer)
        )


def _legacy(fitted: dict[str, Any], classes: Array, no_ratios: bool) -> dict[str, Any]:
    """Dicts by class, with (folds, Cs, l1_ratios) axes, the last only if l1_ratios was given."""
    keys = classes[1:] if len(classes) == 2 else classes

    def turned(values: Array) -> Array:
        return values[:, 0] if no_ratios else values.swapaxes(1, 2)

    return {
        "C_": np.full(len(keys), fitted["C_"]),
        "l1_ratio_": np.full(len(keys), None if no_ratios else fitted["l1_ratio_"]),
        "l1_ratios_": np.array([None]) if no_ratios else fitted["l1_ratios_"],
        "n_iter_": turned(fitted["n_iter_"])[None],
        "scores_": {key: turned(fitted["scores_"]) for key in keys},
        "coefs_paths_": {
            key: turned(fitted["coefs_paths_"][:, :, :, k]) for k, key in enumerate(keys)
        },
    }
