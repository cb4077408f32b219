"""scikit-learn's `score`, from sums over blocks of rows that need not be in memory together."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from riskbound.ambiguity.subset import Subset
from riskbound.checks import Floats, check_aligned, check_repeats, check_vector, refuse_no_weight
from riskbound.parts import cut_into_blocks, fold_blocks, is_out_of_core
from riskbound.parts.moments import Moments

from .inputs import read_targets, require_targets
from .labels import encode_labels

_Sums = TypeVar("_Sums")


def accuracy(model: Any, X: Any, y: Any, sample_weight: Any) -> float:
    """Return the weighted share of rows that are predicted correctly."""

    def count(predicted: NDArray[Any], labels: NDArray[Any], weights: Floats) -> Floats:
        # Coding them together refuses missing labels, and those of another type than the classes.
        kind = None if labels.dtype.kind == predicted.dtype.kind else object
        codes = encode_labels(np.concatenate([labels, predicted], dtype=kind))[1].reshape(2, -1)
        return np.array([weights @ (codes[0] == codes[1]), weights.sum()])

    right, total = _summed(
        model, {"X": X, "y": y, "sample_weight": sample_weight}, count, lambda a, b: a + b
    )
    refuse_no_weight(total)
    return float(right / total)


def r_squared(model: Any, X: Any, y: Any, sample_weight: Any, exposure: Any) -> float:
    """Return one less the squared error over that of the mean: 1 or 0 for a constant `y`."""

    def measure(predicted: Floats, targets: Any, weights: Floats) -> tuple[Moments, float]:
        values = check_vector(targets, "y")
        return Subset(values, weights).moments(), float(weights @ np.square(values - predicted))

    columns = {"X": X, "y": y, "sample_weight": sample_weight, "exposure": exposure}
    moments, error = _summed(model, columns, measure, lambda a, b: (a[0].merge(b[0]), a[1] + b[1]))
    refuse_no_weight(moments.n)
    # The mean of equal values is rounded, which leaves them a trace of variance.
    rounding = moments.n * (1e-15 * moments.mean) ** 2
    return 1 - error / moments.squares if moments.squares > rounding else float(error <= rounding)


def _summed(
    model: Any,
    columns: dict[str, Any],
    measure: Callable[[Any, Any, Floats], _Sums],
    merge: Callable[[_Sums, _Sums], _Sums],
) -> _Sums:
    def work(X: Any, y: Any, sample_weight: Any, *exposure: Any) -> _Sums:
        predicted = model.predict(X, *exposure)
        weights = check_repeats(1 if sample_weight is None else sample_weight, len(predicted))
        return measure(predicted, read_targets(model, y, len(predicted)), weights)

    check_aligned(**columns)
    if not is_out_of_core(columns["X"]):
        return work(*columns.values())
    require_targets(model, columns["y"])
    return fold_blocks(work, merge, cut_into_blocks(columns))
