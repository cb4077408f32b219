"""The asymptotic radius of a principal subspace, from how each row turns its axes.

To first order, a row with scores z turns axis i towards a later axis j by zᵢzⱼ/(λᵢ − λⱼ).
"""

import math
from typing import Any

import numpy as np

from riskbound.checks import Floats, Indices, name_row
from riskbound.solver.conjugate_gradients import conjugate_gradients

from .asymptotic import (
    error_quantile,
    gram_of_directions,
    is_cheap,
    sampled_spectrum,
    sum_radius,
    widen,
)
from .axes import Axes
from .norms import norm, norms, squared_norms
from .observations import Observations
from .radius import Radius, untrusted

_MOST_ENTRIES = 20_000_000
_PROBES = 3
_FEW, _MOST_SHARE = 4, 0.9


def subspace_radius(
    axes: Axes, sample: Observations, level: float, rng: np.random.Generator
) -> Radius:
    """Return the radius, unless an axis may owe its place to noise or to a few rows."""
    (scores, remainder), k = axes.scores(), len(axes.vectors)
    top, rest, n = scores[:k], scores[k:], scores.shape[1]
    gaps = axes.values[:k] - axes.values[k]
    # The gap is the sum of these terms over n, so their spread gives its standard error.
    spread = np.std(sample.totals(top[-1] ** 2 - rest[0] ** 2)) if rest.size else math.inf
    if gaps[-1] - axes.rounding <= 4 * spread * math.sqrt(sample.n_draws) / n:
        return untrusted(
            f"eigenvalues {k} and {k + 1} are within four standard errors of each other, so their "
            "axes could change places; try another k"
        )
    if refusal := _too_concentrated(top, rest[0], gaps, sample):
        return refusal
    outside = math.hypot(norm(rest), 0 if remainder is None else norm(remainder))
    if outside * math.sqrt(axes.values[0] / n) <= axes.rounding:
        return untrusted(
            "every row lies in the subspace, so the data do not show how far a rare row could "
            "turn it"
        )
    gains = 1 / (axes.values[:k, None] - axes.values[k : len(scores)])
    # A row's turn out of the axes that were found is each of its `pulls` times its remainder.
    width = gains.size
    if remainder is not None:
        pulls = top * _mean_gains(top, axes.values[:k], remainder, sample, rng)[:, None]
        width += k * remainder.shape[1]

    def turns(chosen: Indices | slice) -> Floats:
        return (top.T[chosen, :, None] * rest.T[chosen, None, :] * gains).reshape(-1, gains.size)

    if sample.units is not None:
        parts = [
            sample.totals((axis * rest).T) * gain for axis, gain in zip(top, gains, strict=True)
        ]
        if remainder is not None:
            parts += [sample.totals(remainder * pull[:, None]) for pull in pulls]
        return sum_radius(np.hstack(parts), 1 / n, sample, level, rng)
    if remainder is None and is_cheap(n, width) and n * width <= _MOST_ENTRIES:
        return sum_radius(turns(slice(None)), 1 / n, sample, level, rng)
    squares = np.einsum("ji,ji,ji->i", top, top, gains**2 @ rest**2)
    if remainder is not None:
        squares += squared_norms(pulls.T) * squared_norms(remainder)

    def cosines(chosen: Indices) -> Any:
        if remainder is None:
            return gram_of_directions(turns(chosen), squares[chosen])
        sizes = np.sqrt(squares[chosen, None])
        near, left, right = turns(chosen) / sizes, pulls.T[chosen] / sizes, remainder[chosen]
        return (near @ near.T + (left @ left.T) * (right @ right.T)).astype(np.float32)

    value = error_quantile(sampled_spectrum(squares, cosines, width, rng), level) / n
    return widen(value, squares, sample, level, "sandwich")


def _too_concentrated(
    top: Floats, following: Floats, gaps: Floats, sample: Observations
) -> Radius | None:
    """Return the vacuous radius if a few draws make an axis.

    Such draws lie along that axis, so their turns are near zero however wrong it is.
    """
    for axis, (scores, gap) in enumerate(zip(top, gaps, strict=True), start=1):
        terms = sample.totals(scores**2 - following**2)
        most = _MOST_SHARE * gap * len(scores)
        if _FEW * terms.max() > most and np.partition(terms, -_FEW)[-_FEW:].sum() > most:
            return untrusted(
                f"{_FEW} or fewer of the {sample.noun} all but make axis {axis} by themselves, so "
                f"the data do not show its noise; {name_row(np.abs(scores).argmax())} is an outlier"
            )
    return None


def _mean_gains(
    top: Floats, values: Floats, remainder: Floats, sample: Observations, rng: np.random.Generator
) -> Floats:
    """Return the root mean square of 1/(λᵢ − λⱼ) over the axes j that were not found, for each i.

    None of them stands out, so a few random sums of the rows' turns measure it closely.
    """
    k, n = top.shape
    noise = rng.standard_normal((_PROBES, sample.n_draws))
    noise = noise if sample.units is None else noise[:, sample.units]
    probes = (top[:, None] * noise).reshape(-1, n) @ remainder
    sizes = norms(probes.reshape(k, -1))
    probes /= np.repeat(np.where(sizes > 0, sizes, 1), _PROBES)[:, None]
    scales = np.repeat(1 / (n * values), _PROBES)[:, None]
    solved = conjugate_gradients(
        lambda x: x - scales * (x @ remainder.T @ remainder), probes, accuracy=0.01
    )
    return np.asarray(norms(solved.x.reshape(k, -1)) / values)
