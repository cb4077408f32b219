"""A calibrated model, which gives new rows their intervals or sets."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riskbound.audit.classes import both_columns, model_classes, read_probabilities, scored_class
from riskbound.audit.frames import drop_columns
from riskbound.audit.scoring import HeldOutRows, predict, read_exposure
from riskbound.checks import (
    Floats,
    Indices,
    InputError,
    as_array,
    check_vector,
    name_row,
    named_columns,
    refuse_dask,
)
from riskbound.results import Certificate
from riskbound.results.formatting import format_number
from riskbound.results.layout import Block, Result

from .scores import Band, sets_within
from .thresholds import Thresholds


@dataclass(frozen=True)
class NamedColumns:
    """The columns of X that the arguments named when calibrating."""

    y: str | None
    subgroups: list[str]
    units: str | None
    exposure: str | None

    def read(self, model: Any, X: Any, subgroups: Any, exposure: Any = None) -> HeldOutRows:
        """Look the same names up in new rows, which need not have the true values or the units."""
        refuse_dask(X, "X")
        present = list(named_columns(X, "X") or ()) if any(vars(self).values()) else []
        if subgroups is None and self.subgroups and set(self.subgroups) <= set(present):
            subgroups = self.subgroups
        X = drop_columns(X, [self.y] if self.y in present and self.y else [])
        units = self.units if self.units in present else None
        exposure = self.exposure if exposure is None else exposure
        return HeldOutRows.of(X, None, subgroups, units, exposure).for_model(model)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _Calibrated(Result):
    model: Any
    _thresholds: Thresholds
    _named: NamedColumns

    @property
    def certificate(self) -> Certificate:
        """The claim about the share that is covered."""
        return self._thresholds.certificate

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.certificate.statement}>"

    def _described(self, size: str) -> list[Block]:
        statement, *rest = self.certificate._layout()
        return [statement, f"On the rows that calibrated it, {size}.", *rest]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PredictionIntervals(_Calibrated):
    """A model with intervals for its predictions, as `prediction_intervals` returns it.

    Attributes
    ----------
    model : object
        It must not be fitted again.
    mean_width : float
        The mean width observed on the held-out rows.
    adaptive : bool
        Whether the widths vary with the row.
    """

    mean_width: float
    _band: Band
    _difficulty: Callable[[Any], Any] | None
    _has_exposure: bool

    @property
    def adaptive(self) -> bool:
        return self._band.knots.size > 1

    def predict(self, X: Any, *, subgroups: object = None, exposure: object = None) -> Floats:
        """Return each row's interval, as an array of shape (n_rows, 2).

        `subgroups` and `exposure` are by default the columns of X that were named in calibrating.
        A row with no subgroup gets an interval wide enough for any.
        """
        rows = self._named.read(self.model, X, subgroups, exposure)
        if (rows.exposure is not None) != self._has_exposure:
            raise InputError("Give exposure= both when calibrating and here, or at neither time.")
        predicted, difficulty = predict_quantity(self.model, rows, self._difficulty, None)
        thresholds = self._thresholds.of_rows(rows.subgroups, predicted.size)
        return self._band.intervals(predicted, difficulty, thresholds)

    def to_dict(self) -> dict[str, Any]:
        """Return the certificate, `mean_width` and `adaptive` as JSON values."""
        sizes = {"mean_width": self.mean_width, "adaptive": self.adaptive}
        return {"certificate": self.certificate.to_dict(), **sizes}

    def _layout(self) -> list[Block]:
        kind = "vary with the row" if self.adaptive else "do not adapt to the row"
        return self._described(f"the widths average {format_number(self.mean_width)}, and {kind}")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PredictionSets(_Calibrated):
    """A classifier with sets of likely classes, as `prediction_sets` returns it.

    Attributes
    ----------
    model : object
        It must not be fitted again.
    classes : list
        The class of each column of a set.
    mean_size : float
        The mean number of classes in a set, observed on the held-out rows.
    """

    classes: list[Any]
    mean_size: float

    def predict(self, X: Any, *, subgroups: object = None) -> NDArray[np.bool_]:
        """Return whether each class is in each row's set, in the shape (n_rows, n_classes).

        `subgroups` is by default the columns of X that were named in calibrating. A row with no
        subgroup gets a set large enough for any.
        """
        rows = self._named.read(self.model, X, subgroups)
        support = predict_support(self.model, rows.X)
        return sets_within(support, self._thresholds.of_rows(rows.subgroups, len(support)))

    def to_dict(self) -> dict[str, Any]:
        """Return the certificate, the classes' names and `mean_size` as JSON values."""
        sizes = {"classes": list(map(str, self.classes)), "mean_size": self.mean_size}
        return {"certificate": self.certificate.to_dict(), **sizes}

    def _layout(self) -> list[Block]:
        return self._described(f"a set has {format_number(self.mean_size, 3)} classes on average")


def predict_quantity(
    model: Any, rows: HeldOutRows, difficulty: Callable[[Any], Any] | None, n_rows: int | None
) -> tuple[Floats, Floats]:
    """Return each row's prediction, and the number that its width depends on."""
    options = {} if rows.exposure is None else {"exposure": read_exposure(rows.exposure, None)}
    predicted = check_vector(predict(model, rows.X, **options), "model.predict(X)", n_rows=n_rows)
    if difficulty is None:
        return predicted, predicted
    return predicted, check_vector(difficulty(rows.X), "difficulty(X)", n_rows=predicted.size)


def predict_support(model: Any, X: Any) -> Floats:
    """Return a column for each class: its probability, or else its decision function."""
    name = next(n for n in ("predict_proba", "decision_function", "predict") if hasattr(model, n))
    output = predict(model, X) if name == "predict" else getattr(model, name)(X)
    support = np.asarray(as_array(output), dtype=np.float64)
    if support.ndim == 1 or support.shape[1:] == (1,):
        if name == "decision_function":
            support = np.column_stack([-support, support])
        else:
            support = both_columns(support, scored_class(model, model_classes(model) or [0, 1]))
    if not np.isfinite(support).all():
        row = np.isfinite(support).all(axis=1).argmin()
        raise InputError(
            f"model.{name}(X) is {support[row]} at {name_row(row)}; it must be finite."
        )
    return support


def read_true_classes(model: Any, y: Any, support: Floats) -> tuple[Indices, list[Any]]:
    """Return the column of each row's true class, or −1, and the class of each column."""
    if not hasattr(model, "predict_proba") and hasattr(model, "decision_function"):
        # Only the shape of such scores can be checked.
        support = np.full(support.shape, 1 / support.shape[1])
    truth, _, labels = read_probabilities(model, y, support)
    labels.check()
    return truth, list(labels.classes or ())
