"""scikit-learn estimators of a raw frame, whose model is the command line's."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.metaestimators import available_if

from riskbound.ambiguity import AmbiguitySet
from riskbound.checks import Floats, Indices, check_aligned, check_weights
from riskbound.linear.links import LINKS
from riskbound.progress import Progress
from riskbound.solver.losses import loss_class
from riskbound.tables.frames import table_from_frame
from riskbound.tables.table import Table

from .base import TableEstimator
from .frames import array_names, one_column
from .model import TableModel
from .model_file import read_model


def _gives_probabilities(model: "TableClassifier") -> bool:
    return LINKS[loss_class(model.loss).link].gives_probabilities


def _kept_weights(sample_weight: Any, keeps: NDArray[np.bool_]) -> Floats | None:
    weights = check_weights(sample_weight, len(keeps))
    return None if weights is None else weights[keeps]


class TableClassifier(ClassifierMixin, TableEstimator):  # type: ignore[misc]
    """A robust classifier of a pandas or polars frame with text, dates and gaps.

    It reads and encodes the columns as ``riskbound fit`` does, and `save` writes the same model
    file. It trains on every row that it is given, so hold out rows yourself for `certify`.

    Parameters
    ----------
    ambiguity : ChiSquare, CVaR, KL or WorstGroup, optional
        The row weights to guard against. None is `ChiSquare()`, whose effect is small, with its
        radius lowered where the training rows show that it would raise the mean loss.
    terms : {"pairs", "curves", "linear"}
        The score is a sum of a curve for each number and an effect for each level, plus the pairs
        of columns that matter; of the former alone; or of straight lines and levels.
    tune : bool
        Choose the radius, and a linear model's `alpha`, as `RobustClassifierCV` does.
    mean_budget : float
        With `tune`, how far the mean loss may rise, as a share of the plain model's.
    loss, alpha, l1_ratio, max_norm
        As in `RobustClassifier`. The penalty is on the standardised columns of a linear model.
        Curves and pairs are shrunk by their own evidence, so they need none of the last three.
    drop, categories, numbers : list of str, optional
        Columns to leave out, to treat as categories, and to treat as numbers.
    decimal, dates, labels : str, optional
        As in `read_table`, for text that could be read in two ways.
    progress : bool
        Whether a long fit shows a progress bar on standard error.
    random_state : int
        Seeds the folds of `tune`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    feature_names_in_ : ndarray of str
    tuning_ : Tuning or None
        What `tune` tried and chose.

    Examples
    --------
    >>> import polars as pl
    >>> loans = pl.DataFrame(
    ...     {
    ...         "debt": [3.5, 20.1, None, 18.4] * 10,
    ...         "region": ["north", "south", "north", "north"] * 10,
    ...         "late": ["no", "yes", "no", "yes"] * 10,
    ...     }
    ... )
    >>> model = TableClassifier().fit(loans, "late")
    >>> model.predict({"debt": [25.0], "region": ["east"]}).tolist()
    ['yes']
    """

    _TASK = "classify"

    def __init__(
        self,
        ambiguity: AmbiguitySet | None = None,
        *,
        terms: str = "pairs",
        tune: bool = False,
        mean_budget: float = 0.05,
        loss: str = "logistic",
        alpha: float | str = "auto",
        l1_ratio: float = 0.0,
        max_norm: float | None = None,
        drop: Sequence[str] | None = None,
        categories: Sequence[str] | None = None,
        numbers: Sequence[str] | None = None,
        decimal: str | None = None,
        dates: str | None = None,
        labels: str | None = None,
        progress: bool = True,
        random_state: int = 0,
    ) -> None:
        self.ambiguity, self.terms = ambiguity, terms
        self.tune, self.mean_budget = tune, mean_budget
        self.loss, self.alpha, self.l1_ratio, self.max_norm = loss, alpha, l1_ratio, max_norm
        self.drop, self.categories, self.numbers = drop, categories, numbers
        self.decimal, self.dates, self.labels = decimal, dates, labels
        self.progress, self.random_state = progress, random_state

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's likeliest class."""
        positions = self._predict(X)[0].values
        return np.asarray(self.classes_.take(self._places.take(positions)))

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability. Above radius 0 they are under-confident."""
        probabilities = self._predict(X)[0].probabilities
        assert probabilities is not None
        return probabilities[:, self._places.argsort()]

    def decision_function(self, X: Any) -> Floats:
        """Return the second class's log-odds, or a score for each class above two."""
        scores = self._predict(X)[0].scores
        assert scores is not None
        if scores.shape[1] > 1:
            return scores[:, self._places.argsort()]
        return scores[:, 0] * self._sign_of_scores()

    def predict_set(self, X: Any, coverage: float = 0.9) -> NDArray[np.bool_]:
        """Return whether each of `classes_` is in each row's set, as ``predict --coverage`` does.

        The model must come from ``riskbound fit``. For any other, see `prediction_sets`.
        """
        return self._predict_covering(X, coverage)[:, self._places.argsort()]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of rows that are predicted correctly, of those that have a target."""
        check_aligned(X=X, sample_weight=sample_weight)
        predictions, (truth, keeps) = self._predict(X)[0].values, self._truth(X, y)
        weights = _kept_weights(sample_weight, keeps)
        return float(np.average((predictions == truth)[keeps], weights=weights))

    def class_positions(self, y: Any) -> Indices:
        """Return each label's position in `classes_` by the rules for tables; -1 if it is new."""
        table = table_from_frame(one_column(y, "y"), self._read_options(), Progress())
        target = replace(self.model_.target, name=table.names[0])
        return np.append(self._places, -1).take(target.read(table).whole())

    def _sign_of_scores(self) -> int:
        return -1 if self._places.tolist() == [1, 0] else 1

    def _adopt(self, model: TableModel, names: Sequence[str], table: Table | None = None) -> None:
        super()._adopt(model, names)
        classes = model.typed_classes()
        if table is not None and model.class_type == "text":
            # Predictions must equal the labels as they were given, with any spaces round them.
            forms = table.labels(model.target.name).forms
            given = sorted(cell for some in forms for cell in some.frame["cell"].to_list())
            spellings = {cell.strip(): cell for cell in given}
            classes = pl.Series([spellings.get(name, name) for name in classes])
        # scikit-learn's metrics expect sorted classes, and the model file has its own order.
        self.classes_, self._places = np.unique(classes.to_numpy(), return_inverse=True)


class TableRegressor(RegressorMixin, TableEstimator):  # type: ignore[misc]
    """Robust regression on a pandas or polars frame with text, dates and gaps.

    Parameters
    ----------
    ambiguity, terms, tune, mean_budget
        As in `TableClassifier`.
    loss, quantile, huber_delta, power, alpha, l1_ratio, max_norm
        As in `RobustRegressor`, and with the penalty as in `TableClassifier`.
    balance : bool
        For a loss that predicts a mean, reset the intercept so that the training predictions sum
        to the targets' sum.
    drop, categories, numbers, decimal, dates, labels, progress, random_state
        As in `TableClassifier`.

    Attributes
    ----------
    feature_names_in_, tuning_
        As in `TableClassifier`.

    Examples
    --------
    >>> shops = {"area": [10.5, 20.0, 30.0, 45.0] * 50, "rent": [105, 200, 300, 450] * 50}
    >>> model = TableRegressor(terms="linear", alpha=0).fit(shops, "rent")
    >>> model.predict({"area": [25.0]}).round(3)
    array([250.])
    """

    _TASK = "regress"

    def __init__(
        self,
        ambiguity: AmbiguitySet | None = None,
        *,
        terms: str = "pairs",
        tune: bool = False,
        mean_budget: float = 0.05,
        loss: str = "squared",
        quantile: float = 0.5,
        huber_delta: float = 1.0,
        power: float = 1.5,
        balance: bool = True,
        alpha: float | str = "auto",
        l1_ratio: float = 0.0,
        max_norm: float | None = None,
        drop: Sequence[str] | None = None,
        categories: Sequence[str] | None = None,
        numbers: Sequence[str] | None = None,
        decimal: str | None = None,
        dates: str | None = None,
        labels: str | None = None,
        progress: bool = True,
        random_state: int = 0,
    ) -> None:
        self.ambiguity, self.terms = ambiguity, terms
        self.tune, self.mean_budget = tune, mean_budget
        self.loss, self.alpha, self.l1_ratio, self.max_norm = loss, alpha, l1_ratio, max_norm
        self.quantile, self.huber_delta, self.power = quantile, huber_delta, power
        self.balance = balance
        self.drop, self.categories, self.numbers = drop, categories, numbers
        self.decimal, self.dates, self.labels = decimal, dates, labels
        self.progress, self.random_state = progress, random_state

    def predict(self, X: Any, exposure: Any = None) -> Floats:
        """Return each row's prediction.

        A model that was fitted with an exposure reads that column of `X`, unless `exposure` is
        given. ``exposure=1`` gives rates.
        """
        return self._predict(X, exposure)[0].values

    def predict_interval(self, X: Any, coverage: float = 0.9, exposure: Any = None) -> Floats:
        """Return each row's lower and upper end, as ``riskbound predict --coverage`` does.

        The model must come from ``riskbound fit``. For any other, see `prediction_intervals`.
        """
        return self._predict_covering(X, coverage, exposure)

    def score(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> float:
        """Return R², the share of variance that is explained, in the rows that have a target."""
        check_aligned(X=X, sample_weight=sample_weight)
        predictions, (truth, keeps) = self.predict(X, exposure), self._truth(X, y)
        weights = _kept_weights(sample_weight, keeps)
        return float(r2_score(truth[keeps], predictions[keeps], sample_weight=weights))


def load_model(path: str | os.PathLike[str]) -> TableClassifier | TableRegressor:
    """Read a model file from `save` or from ``riskbound fit --out``. Loading it runs no code.

    Returns
    -------
    TableClassifier or TableRegressor
        Fitted, with the parameters that the file records.

    Examples
    --------
    >>> import tempfile
    >>> shops = {"area": [10.5, 20.0, 30.0, 45.0] * 50, "rent": [105, 200, 300, 450] * 50}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     TableRegressor(terms="linear", alpha=0).fit(shops, "rent").save(f"{folder}/model.json")
    ...     load_model(f"{folder}/model.json").predict({"area": [25.0]}).round(3)
    array([250.])
    """
    model = read_model(Path(path))
    settings = model.settings()
    estimator = TableRegressor() if model.target.classes is None else TableClassifier()
    recorded = vars(settings) | dict(settings.loss_options) | {"terms": model.terms}
    estimator.set_params(**{k: v for k, v in recorded.items() if k in estimator.get_params()})
    width = model.training.get("array_width")
    estimator._adopt(model, array_names(width) if width else model.needs)
    return estimator
