"""Whether two populations have the same barycenter."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from riskbound.checks import (
    Floats,
    Indices,
    InputError,
    as_array,
    check_aligned,
    check_count,
    check_labels,
)
from riskbound.progress import Progress, ProgressBar
from riskbound.results import BarycenterComparison

from .inputs import count_items, items_of, refuse_reordered_columns
from .means import find_mean
from .norms import norm
from .observations import Observations, weigh_units_equally
from .permutation import TwoSamples
from .radius import NORMALITY
from .spaces import Space, check_space
from .support import distance_between

_MOST_RESAMPLES = 10_000_000


def compare_barycenters(
    a: Any,
    b: Any,
    space: str | Space = "euclidean",
    *,
    units: tuple[ArrayLike, ArrayLike] | None = None,
    n_resamples: int = 999,
    progress: bool = True,
    random_state: int | np.random.Generator | None = 0,
) -> BarycenterComparison:
    """Test whether two samples come from populations with the same barycenter.

    It detects much smaller differences than asking whether two confidence balls overlap.

    Parameters
    ----------
    a, b : list or array
        The two samples, each as `barycenter` takes its points.
    space : str or Space, default="euclidean"
        As in `barycenter`.
    units : (labels for a, labels for b), optional
        Observations with the same label are not independent, such as the trials of one subject.
        A label in both samples is the same unit, measured under both conditions. Every unit
        counts equally within a sample.
    n_resamples : int, default=999
        The least possible p-value is 1/(n_resamples + 1).
    progress : bool, default=True
        Whether a long run shows its progress on standard error.
    random_state : int, Generator or None, default=0

    Returns
    -------
    BarycenterComparison

    Examples
    --------
    >>> signals = np.random.default_rng(0).normal(size=(80, 3, 50))
    >>> signals[40:, 0] *= 1.2
    >>> covariances = signals @ signals.mT / 50
    >>> compare_barycenters(covariances[:40], covariances[40:], "spd").p_value
    0.001
    """
    space = check_space(space)
    count = check_count(n_resamples, "n_resamples")
    if count > _MOST_RESAMPLES:
        raise InputError(f"n_resamples may be at most {_MOST_RESAMPLES:,}; got {count:,}.")
    n_a, n_b = count_items(a, "a"), count_items(b, "b")
    refuse_reordered_columns(a=a, b=b)
    labels = _read_units(units, a, b)
    keys, cells = np.unique(
        np.append(labels[:n_a], labels[n_a:] + len(labels)), return_inverse=True
    )
    samples = TwoSamples(keys % len(labels), int(cells[n_a:].min()))
    # Every cell counts equally, so no relabelling moves the pooled barycenter.
    pooled = weigh_units_equally(n_a + n_b, None if units is None else cells)[0]
    data = space.read(_join(a, b), lambda i: f"a[{i}]" if i < n_a else f"b[{i - n_a}]")
    first, second = (
        find_mean(space, space.read(points, items_of(name)), weights / weights.sum())
        for name, points, weights in zip("ab", (a, b), np.split(pooled.weights, [n_a]), strict=True)
    )
    distance = distance_between(space, first.center, second.center)
    influence, rng = space.mean(data, pooled.weights).influence, np.random.default_rng(random_state)
    shown = ProgressBar() if progress else Progress()
    with shown.step("Resampling for the p-value"):
        if distance <= first.residual + second.residual:
            p_value = 1.0
        elif influence:
            p_value = samples.p_value_of_vectors(pooled.means(influence(rng)), count, rng, shown)
        else:
            p_value = samples.permutation_p_value(
                lambda rows: np.array([_refit(space, data, pooled, row) for row in rows]),
                count,
                rng,
                shown,
            )
    alike = NORMALITY if influence else "their spreads are alike"
    return BarycenterComparison(
        distance=distance,
        p_value=p_value,
        center_a=first.center,
        center_b=second.center,
        metric=space.metric,
        n=(n_a, n_b),
        n_units=None if units is None else (samples.n_a, len(keys) - samples.n_a),
        n_paired=len(samples.pairs()[0]),
        n_resamples=count,
        method="permutation",
        assumptions=(
            f"the {pooled.noun} are independent draws from their populations",
            f"if the populations differ, {alike}",
        ),
    )


def _read_units(units: Any, a: Any, b: Any) -> Indices:
    """Number the units of both samples together. Without any, each observation is its own."""
    if units is None:
        return np.arange(len(a) + len(b))
    is_pair = isinstance(units, tuple | list) and len(units) == 2
    if not is_pair or any(np.isscalar(labels) for labels in units):
        raise InputError(
            "units must be a pair: (a label for each point of a, a label for each point of b). "
            "If the same units gave both samples in the same order, pass (labels, labels)."
        )
    numbers: dict[Any, int] = {}
    found = []
    for side, (name, points) in enumerate({"a": a, "b": b}.items()):
        check_aligned(**{name: points, f"units[{side}]": units[side]})
        distinct, codes = check_labels(units[side], f"units[{side}]", n_rows=len(points))
        found.append(np.array([numbers.setdefault(one, len(numbers)) for one in distinct])[codes])
    return np.concatenate(found)


def _join(a: Any, b: Any) -> Any:
    a, b = (as_array(each) if hasattr(each, "__array__") else each for each in (a, b))
    is_plain = all(type(each) is np.ndarray and each.dtype.kind in "biuf" for each in (a, b))
    return np.concatenate([a, b]) if is_plain and a.shape[1:] == b.shape[1:] else [*a, *b]


def _refit(space: Space, data: Any, pooled: Observations, contrast: Floats) -> float:
    """Return the squared distance between two barycenters, over its variance from their spreads."""
    shares = pooled.weights * pooled.n_draws
    signed = shares * (contrast if pooled.units is None else contrast[pooled.units])
    weights = np.maximum(signed, 0), np.maximum(-signed, 0)
    centers = [space.mean(data, side).center for side in weights]
    errors = [
        space.distances(data, center) * side / np.sqrt(shares)
        for center, side in zip(centers, weights, strict=True)
    ]
    distance, noise = distance_between(space, *centers), norm(np.array(errors))
    return (distance / max(noise, 1e-9 * distance)) ** 2 if distance else 0.0
