"""What a model file holds to give each prediction an interval or a set."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from riskbound.audit.conformal.scores import MOST_KNOTS, Band, sets_within
from riskbound.checks import Floats, InputError, check_number
from riskbound.phrases import counted
from riskbound.results.formatting import OVER_UNITS, format_level

from .fields import Fields
from .predictor import Predictions

COVERAGES = sorted([*(percent / 100 for percent in range(50, 100)), 0.975, 0.995, 0.999])
_CURVES = "knots", "shift", "below", "above"


@dataclass(frozen=True, eq=False)
class Calibration:
    """A threshold for each coverage that `n` held-out rows or units reach. Classes need no band."""

    coverages: list[float]
    thresholds: list[float]
    confidence_level: float
    n: int
    sampled: str
    band: Band | None

    def place(self, coverage: float, option: str) -> int:
        """Return the position of the least stored coverage that is enough."""
        check_number(coverage, option, low=0, high=1, open_low=True, open_high=True)
        if (place := bisect_left(self.coverages, coverage)) < len(self.coverages):
            return place
        from riskbound.bounds.methods.coverage import draws_needed

        if coverage > COVERAGES[-1]:
            raise InputError(f"A model file holds no {option} above {COVERAGES[-1]}.")
        stored = COVERAGES[bisect_left(COVERAGES, coverage)]
        needed = draws_needed(1 - stored, 1 - self.confidence_level)
        cause = f"needs at least {counted(needed, f'held-out {self.sampled}')}, and had {self.n:,}"
        if needed <= self.n:
            cause = "is ruled out by held-out rows whose class, or sign, training never saw"
        reached = f", or ask for at most {self.coverages[-1]}" if self.coverages else ""
        raise InputError(
            f"For this model, covering {format_level(stored)} {cause}. Fit again with more rows or "
            f"a larger --holdout{reached}."
        )

    def predict(self, predictions: Predictions, place: int) -> NDArray[Any]:
        """Return each row's interval, or whether each class is in its set."""
        if self.band is None:
            return sets_within(support_of(predictions), self.thresholds[place])
        return self.band.intervals(predictions.values, predictions.values, self.thresholds[place])

    def describe(self, place: int) -> str:
        """State the claim, and what it assumes."""
        averaged = f",{OVER_UNITS}" * (self.sampled == "unit")
        return (
            f"With {format_level(self.confidence_level)} confidence the "
            f"{'sets' if self.band is None else 'intervals'} hold the true value for at least "
            f"{format_level(self.coverages[place])} of rows{averaged} (finite-sample). That "
            f"assumes new {self.sampled}s from the same population as the {self.n:,} that "
            "calibrated them."
        )

    def as_json(self) -> dict[str, Any]:
        """Return the section of the model file."""
        band = self.band and {
            **{name: getattr(self.band, name).tolist() for name in _CURVES},
            "not_negative": self.band.bounds[0] == 0,
        }
        return {**vars(self), "band": band}

    @classmethod
    def read(cls, fields: Fields, *, has_classes: bool) -> Self:
        """Read and check that section."""
        band = None
        if not has_classes:
            stored = fields.section("band")
            size = min(max(_length(stored, "knots"), 1), MOST_KNOTS)
            knots, shift, below, above = (stored.array(name, (size,)) for name in _CURVES)
            if not (np.diff(knots) > 0).all() or not min(below.min(), above.min()) > 0:
                raise InputError(f"{stored.prefix}knots must rise, and its reaches be positive")
            low = 0.0 if stored.flag("not_negative") else -math.inf
            band = Band(knots, shift, below, above, (low, math.inf))
        shape = (_length(fields, "coverages"),)
        return cls(
            fields.array("coverages", shape).tolist(),
            fields.array("thresholds", shape).tolist(),
            fields.number("confidence_level", low=0.5),
            fields.count("n"),
            fields.choice("sampled", "row", "unit"),
            band,
        )


def require_calibration(calibration: Calibration | None) -> Calibration:
    """Refuse a model that has none."""
    if calibration is None:
        raise InputError(
            "This model has no calibration, so it cannot give intervals or sets. `riskbound fit` "
            "stores one from its held-out rows, unless --holdout-by is given: fit again. Or, in "
            "Python, pass the model and fresh rows to prediction_intervals or prediction_sets."
        )
    return calibration


def support_of(predictions: Predictions) -> Floats:
    """Return each class's probability, or else the score in its favour."""
    if predictions.probabilities is not None:
        return predictions.probabilities
    assert predictions.scores is not None
    return np.hstack([-predictions.scores, predictions.scores])


def _length(fields: Fields, key: str) -> int:
    return len(found) if isinstance(found := fields.content.get(key), list) else 0
