"""The best constant model, from a summary of the true values that merges."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riskbound.bounds import Summary
from riskbound.bounds.summaries.bins import MOST_BINS, Bins
from riskbound.checks import Floats
from riskbound.phrases import quoted
from riskbound.results import Baseline
from riskbound.results.formatting import format_number

from .metrics import Metric

# Exposures are rounded to this many binary digits, so that rows share them.
_EXPOSURE_DIGITS = 8
# The exposures share the bins of one summary, but each gets this many.
_FEWEST_BINS = 512
# A cap moves the best constant, so this many quantiles are tried too.
_QUANTILES_TRIED = 32
# A class is rare at this part of an equal share: a tenth of the rows, with two classes.
_RARE = 0.2


@dataclass(frozen=True)
class Truth:
    """The true values of some rows: each class's count, or a quantity's values by exposure.

    A user's function may depend on the rows in any way, so for one it holds `totals`: the capped
    loss, summed over the rows, of always predicting each class.
    """

    classes: Counter[Hashable] = field(default_factory=Counter)
    quantities: dict[float, Bins] = field(default_factory=dict)
    totals: dict[Hashable, float] = field(default_factory=dict)

    @classmethod
    def of_function(
        cls, metric: Metric, y: NDArray[Any], classes: NDArray[Any], cap: float | None
    ) -> "Truth":
        """Give a user's function each of a model's classes as its prediction for every row."""
        totals = {}
        for at, label in enumerate(classes.tolist()):
            losses = metric.score(y.copy(), classes[np.full(len(y), at)]).astype(np.float64).ravel()
            totals[label] = len(y) * _mean(losses, np.ones(len(y)), cap)
        return cls(totals=totals)

    @classmethod
    def of_classes(cls, positions: NDArray[Any], classes: Sequence[Hashable]) -> "Truth":
        """Count rows by their position in `classes`. Those at −1 form one more class, None."""
        counts = np.bincount(positions.astype(np.intp) + 1, minlength=len(classes) + 1).tolist()
        return cls(+Counter(dict(zip([None, *classes], counts, strict=True))))

    @classmethod
    def of_quantity(cls, values: Floats, exposure: Floats | None = None) -> "Truth":
        """Hold finite values, and their positive exposures if they have any."""
        if exposure is None or not values.size:
            return cls(quantities={1.0: Bins.of(values).coarsened()} if values.size else {})
        fractions, exponents = np.frexp(exposure)
        digits = np.round(np.ldexp(fractions, _EXPOSURE_DIGITS))
        rounded = np.ldexp(digits, exponents - _EXPOSURE_DIGITS)
        order = rounded.argsort()
        levels, starts = np.unique(rounded[order], return_index=True)
        parts = (Bins.of(some) for some in np.split(values[order], starts[1:]))
        bins = (part.coarsened(_bins_each(levels.size)) for part in parts)
        return cls(quantities=dict(zip(levels.tolist(), bins, strict=True)))

    def merge(self, other: "Truth") -> "Truth":
        """Return the true values of the rows of both."""
        merged = self.quantities | other.quantities
        most = _bins_each(len(merged))
        for level in self.quantities.keys() & other.quantities.keys():
            merged[level] = self.quantities[level].merge(other.quantities[level], most)
        totals = {label: total + other.totals[label] for label, total in self.totals.items()}
        return Truth(self.classes + other.classes, merged, totals)


def find_baseline(metric: Metric, truth: Truth, losses: Summary) -> Baseline | None:
    """Set the best constant model beside the one that has these `losses`, capped alike."""
    cap = losses.declared.cap
    prediction: str | float | None
    if truth.classes:
        loss, prediction = _best_class(metric, truth.classes, cap)
    elif truth.quantities:
        loss, prediction = _best_number(metric, truth.quantities, cap)
    elif truth.totals:
        loss, prediction = min((total / losses.n_rows, str(c)) for c, total in truth.totals.items())
    else:
        return None
    return Baseline(
        loss=loss,
        model_loss=losses.overall.mean_of_rows(),
        prediction=prediction,
        per_exposure=bool(truth.quantities.keys() - {1.0}),
    )


def advise_on_rare_class(truth: Truth) -> str:
    """Point to better metrics where one of the classes is far rarer than an equal share."""
    counts = {label: count for label, count in truth.classes.items() if label is not None}
    rarest = min(sorted(counts, key=str), key=counts.__getitem__, default=None)
    if rarest is None or (share := counts[rarest] / sum(counts.values())) * len(counts) > _RARE:
        return ""
    return (
        f"Only {format_number(share, 3, percent=True)} of the rows are {quoted(str(rarest))}, so a "
        "mean loss says little about them. Certify recall, precision and auc, with metrics= in "
        "Python or --metrics in the shell."
    )


def _bins_each(n_exposures: int) -> int:
    return max(MOST_BINS // max(n_exposures, 1), _FEWEST_BINS)


def _best_class(metric: Metric, classes: Counter[Hashable], cap: float | None) -> tuple[float, Any]:
    labels = sorted(classes, key=str)
    counts = np.array([classes[label] for label in labels], dtype=np.float64)
    commonest, truth = int(counts.argmax()), np.arange(counts.size)
    shares = np.broadcast_to(counts / counts.sum(), (counts.size, counts.size))
    loss = _mean(metric.score(truth, np.full_like(truth, commonest), shares), counts, cap)
    label = "a class new to the model" if labels[commonest] is None else str(labels[commonest])
    return loss, None if metric.needs_probabilities else label


def _best_number(
    metric: Metric, quantities: dict[float, Bins], cap: float | None
) -> tuple[float, float]:
    assert metric.best_constant is not None
    levels, parts = zip(*sorted(quantities.items()), strict=True)
    values = np.concatenate([part.means for part in parts])
    counts = np.concatenate([part.counts for part in parts])
    exposures = np.repeat(levels, [part.means.size for part in parts])
    rates = [metric.best_constant(values, counts, exposures)]
    if cap is not None:
        shares = np.linspace(0, 1, _QUANTILES_TRIED + 1)
        tried = np.quantile(values / exposures, shares, weights=counts, method="inverted_cdf")
        rates += np.unique(tried).tolist()
    return min((_mean(metric.score(values, rate * exposures), counts, cap), rate) for rate in rates)


def _mean(losses: Floats, counts: Floats, cap: float | None) -> float:
    capped = losses if cap is None else np.minimum(losses, cap)
    return float((np.where(np.isnan(capped), np.inf, capped) * (counts / counts.sum())).sum())
