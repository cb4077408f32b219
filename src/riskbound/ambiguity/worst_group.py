"""The worst of some named groups."""

from typing import Any

import numpy as np

from riskbound.checks import Floats

from .base import AmbiguitySet
from .cvar import CVaR
from .maximiser import Curvature, Maximiser
from .sample import Rows, Sample


class WorstGroup(AmbiguitySet):
    """Any mixture of the groups passed as `subgroups=`.

    The worst case is the largest of the groups' mean losses. Groups that tie for it take equal
    parts of the weight, and a group with no weight is left out.

    Examples
    --------
    >>> WorstGroup().worst_case([0, 0, 0, 1], subgroups=["a", "a", "a", "b"]).value
    1.0
    """

    name = "worst-group"
    needs_subgroups = True
    is_largest_mean = True

    def __init__(self) -> None:
        pass

    def collapse_advice(self, limit: float | None, option: str) -> str:
        return "No model does better than chance on all of these subgroups at once."

    def maximise(self, losses: Floats, sample: Sample, smoothing: float = 0.0) -> Maximiser:
        assert sample.groups is not None
        return self._of_means(sample.groups.means(losses), sample, smoothing)

    _maximise = maximise

    def nudge(
        self, worst: Maximiser, losses: Floats, rises: Floats, sample: Sample, smoothing: float
    ) -> Floats:
        assert sample.groups is not None
        assert worst.excess is not None
        return self._of_means(worst.excess + sample.groups.means(rises), sample, smoothing).weights

    def _of_means(self, means: Floats, sample: Sample, smoothing: float) -> Maximiser:
        assert sample.groups is not None
        # The largest of k means is the mean of their worst k-th.
        inner = CVaR(1 / means.size).maximise(means, Sample(means.size, means.size), smoothing)
        return inner._replace(weights=sample.groups.spread(inner.weights))

    def _conic_form(self, cp: Any, losses: Any, shares: Floats, sample: Sample) -> Any:
        assert sample.groups is not None
        return cp.max(sample.groups.scaled(np.ones(shares.size)) @ losses)

    def curvature(self, worst: Maximiser, sample: Sample, rows: Rows) -> Curvature:
        """The curvature lies in the groups' means, and none in single rows."""
        stiffness = np.zeros(1) if worst.stiffness is None else worst.stiffness
        return Curvature(stiffness, np.ones((1, stiffness.size)))
