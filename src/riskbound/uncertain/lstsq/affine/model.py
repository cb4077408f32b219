"""The affine model, and the certificates of its solutions."""

import copy
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from riskbound.checks import Floats, InputError, check_count
from riskbound.uncertain.arrays import least_squares, length
from riskbound.uncertain.inputs import check_shape, checked_copy
from riskbound.uncertain.lstsq.data import NominalData
from riskbound.uncertain.lstsq.labels import labels_of
from riskbound.uncertain.lstsq.model import Uncertainty, check_radius
from riskbound.uncertain.lstsq.result import RobustFit, Witness, conclude
from riskbound.uncertain.trust_region import farthest_point

from .directions import Directions, StoredDirections, ToeplitzDirections
from .newton import SmoothedNewton, lower_bound, mixed_data

_MAX_TOEPLITZ_ENTRIES = 10_000_000
_LONGEST_STRIDE = 2.0


@dataclass(frozen=True, eq=False)
class AffineWitness(Witness):
    """The parameters `delta`, of norm at most rho."""

    delta: Floats
    model: "Affine"

    @property
    def shape(self) -> tuple[int, int]:
        return self.model.directions.shape

    def perturb(self, data: NominalData) -> tuple[Floats, Floats]:
        Y = self.delta[:, None] / (self.model.rho or 1)
        As, bs = mixed_data(data.densified(), self.model.directions, Y)
        return As[0], bs[0]

    def to_dict(self) -> dict[str, Any]:
        return {"delta": self.delta.tolist()}


class Affine(Uncertainty):
    """The data may become A + Σ δ[i]·dAs[i] and b + Σ δ[i]·dbs[i], with ‖δ‖ ≤ rho.

    Parameters
    ----------
    dAs : array of shape (p, m, n)
    dbs : array of shape (p, m), or None if b is exact
    rho : float, default=1

    Examples
    --------
    >>> from riskbound import robust_lstsq
    >>> print(robust_lstsq([[1]], [1], Affine([[[1]]], [[0]], 0.5)))
    The worst-case residual is 0.5, and no x does better.
    """

    def __init__(self, dAs: ArrayLike, dbs: ArrayLike | None, rho: float = 1.0) -> None:
        self.labels = labels_of("dbs", dbs, None, "rows")
        for i, each in enumerate(dAs if isinstance(dAs, list | tuple) else ()):
            self.labels += labels_of(f"dAs[{i}]", each, "rows", "columns")
        self.rho = check_radius(rho, "rho")
        dAs = checked_copy(dAs, "dAs", ndim=(3,))
        dbs = np.zeros(dAs.shape[:2]) if dbs is None else checked_copy(dbs, "dbs", ndim=(2,))
        check_shape(dbs, "dbs", dAs.shape[:2], "dAs is (p, m, n), and dbs is (p, m)")
        self._unit: Directions = StoredDirections(dAs, dbs, 1.0)
        self.directions = self._unit.at(self.rho)

    @classmethod
    def toeplitz(cls, m: int, n: int, rho: float = 1.0, output_weight: float = 1.0) -> Self:
        """Errors in the m input and m output samples from which a filter of n taps is identified.

        A is the input's convolution matrix with zero initial conditions, and b is the output.
        δ holds the errors of the input, then those of the output divided by `output_weight`;
        a weight of 0 makes the output exact. Time and memory grow in proportion to m.

        Examples
        --------
        >>> from scipy.linalg import convolution_matrix
        >>> from riskbound import robust_lstsq
        >>> A = convolution_matrix([1, 2, 3], 3)[:3]
        >>> robust_lstsq(A, [4, 5, 6], Affine.toeplitz(3, 3, rho=1)).x.round(2)
        array([ 2.55, -0.83,  0.28])
        """
        m, n = check_count(m, "m"), check_count(n, "n")
        if m * n > _MAX_TOEPLITZ_ENTRIES:
            raise InputError(
                f"m·n is {m * n:,}, past the limit of {_MAX_TOEPLITZ_ENTRIES:,}; use a shorter "
                "record or fewer taps."
            )
        model = cls.__new__(cls)
        model.rho = check_radius(rho, "rho")
        weight = check_radius(output_weight, "output_weight")
        model._unit = ToeplitzDirections(m, n, 1.0, weight)
        model.directions = model._unit.at(model.rho)
        return model

    def fit(self, data: NominalData, tol: float) -> RobustFit:
        return self.fit_path(data, np.array([self.rho]), tol)[0]

    def fit_path(self, data: NominalData, rhos: Floats, tol: float) -> list[RobustFit]:
        """Fit from the least radius up. Each start continues the line through the last two fits."""
        data, fits = self._check(data), {}
        plain = least_squares(data.A, data.b)
        # A larger set has no smaller optimum, so each lower bound serves the next fit too.
        lower, trail = length(data.A @ plain - data.b), [(0.0, np.append(plain, 0.0))]
        for rho in np.unique(rhos).tolist():
            model = copy.copy(self)
            if rho != self.rho:
                model.rho, model.directions = rho, self._unit.at(rho)
            start = np.append(plain, math.inf)
            if len(trail) > 1:
                (before, older), (last, newer) = trail[-2:]
                start = newer + (newer - older) * min(
                    (rho - last) / (last - before), _LONGEST_STRIDE
                )
            search = SmoothedNewton(data, model.directions, tol, start[:-1], lower)
            search.run(start[-1])
            fit = model._certify(data, search.x, tol, search.lower, search.shift)
            if not fit.converged and len(trail) > 1:
                fit = min(fit, model.fit(data, tol), key=lambda one: one.value - one.lower)
            fits[rho], lower = fit, fit.lower
            if rho and search.shift < math.inf:
                trail.append((rho, np.append(fit.x, search.shift)))
        return [fits[rho] for rho in rhos.tolist()]

    def audit(self, data: NominalData, x: Floats, tol: float) -> RobustFit:
        return self._certify(self._check(data), x, tol, 0.0, math.inf)

    def _check(self, data: NominalData) -> NominalData:
        check_shape(data.A, "A", self.directions.shape, "that of the affine model's directions")
        return data.densified()

    def _certify(
        self, data: NominalData, x: Floats, tol: float, lower: float, shift: float
    ) -> RobustFit:
        value, delta = farthest_point(self.directions.gain(x), data.A @ x - data.b, guess=shift)
        witness = AffineWitness(self.rho * delta, self)
        A, b = witness.perturb(data)
        if value - lower > tol * value:
            lower = max(lower, lower_bound(data, self.directions, delta[:, None]))
        attained = length(A @ x - b)
        return conclude(
            x,
            witness,
            value=value,
            attained=attained,
            lower=lower,
            rounding=data.rounding(x),
            tol=tol,
        )


Parameters = AffineWitness  # As pickles of release 0.1.0 name it.
