"""What the rest of the library may ask of an ambiguity set."""

import copy
import inspect
import math
from abc import ABC, abstractmethod
from functools import cache, partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from riskbound.checks import (
    Floats,
    InputError,
    check_aligned,
    check_vector,
    check_weights,
)
from riskbound.extras import import_extra
from riskbound.parts import WHOLE, Parts
from riskbound.results import WorstCase

from .collapse import CollapseTest
from .dual import Dual
from .maximiser import Curvature, Maximiser
from .sample import Rows, Sample, number_groups


class AmbiguitySet(ABC):
    """A set of row weights. Its parameters are the arguments of `__init__`.

    Attributes
    ----------
    name : str
        Its key in `riskbound.registry.SETS`, which is its name on the command line.
    size_name : str or None
        The parameter that gives its size. Paths and searches need one.
    needs_subgroups : bool
    has_linear_weights : bool
        Whether each weight is share·gain·(loss − threshold)₊, or the share if the gain is zero.
    is_largest_mean : bool
        Whether the worst case is the largest of the groups' means.
    is_concave : bool
        Whether, at a fixed radius, the worst case is concave in the distribution. A sample's own
        worst case is then on average no higher than the population's.
    divergence_order : int or None
        The k of a Cressie–Read ball: 1 for KL, 2 for χ². Such a worst case is smooth in the losses.
    """

    name: ClassVar[str]
    size_name: ClassVar[str | None] = None
    needs_subgroups = False
    has_linear_weights = False
    is_largest_mean = False
    is_concave = False
    divergence_order: ClassVar[int | None] = None

    def worst_case(
        self,
        losses: ArrayLike,
        sample_weight: ArrayLike | None = None,
        subgroups: object = None,
    ) -> WorstCase:
        """Return the largest weighted mean of `losses` over this set, exactly.

        Parameters
        ----------
        losses : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
            How many times each row is repeated.
        subgroups : array-like of shape (n_rows,), data frame or dict of columns, optional
            Labels, for a set that is defined by groups. The groups of several columns overlap.

        Examples
        --------
        >>> from riskbound import CVaR
        >>> CVaR(0.4).worst_case([0, 1, 4], sample_weight=[3, 1, 1]).weights
        array([0. , 0.5, 0.5])
        """
        check_aligned(losses=losses, sample_weight=sample_weight, subgroups=subgroups)
        values = check_vector(losses, "losses")
        weights = check_weights(sample_weight, values.size)
        worst = self.maximise(values, self.read_sample(values.size, weights, subgroups))
        return WorstCase(worst.value, worst.weights)

    def expression(
        self, losses: Any, sample_weight: ArrayLike | None = None, subgroups: object = None
    ) -> Any:
        """Return the worst case of convex losses, as a convex CVXPY expression.

        Minimise it, or limit it from above in a constraint. It follows CVXPY's rules for
        parameters (DPP) if the losses do. Its `value` is the exact worst case of theirs.

        Parameters
        ----------
        losses : cvxpy.Expression of shape (n_rows,), or a list of scalar ones
        sample_weight, subgroups
            As in `worst_case`.

        Examples
        --------
        >>> import cvxpy as cp
        >>> from riskbound import CVaR
        >>> x = cp.Variable()
        >>> risk = CVaR(0.5).expression(cp.abs(x - np.array([0, 1, 2, 8])))
        >>> round(float(cp.Problem(cp.Minimize(risk)).solve()), 6)
        4.0
        """
        cp = import_extra("cvxpy", extra="conic", feature="An ambiguity set's expression")
        from .conic import check_losses, with_exact_value

        if self.moves_features:
            raise self.cannot_reweight()
        check_aligned(sample_weight=sample_weight, subgroups=subgroups)
        losses = check_losses(losses)
        sample = self.read_sample(losses.size, check_weights(sample_weight, losses.size), subgroups)
        shares, kept = np.full(losses.size, sample.all_shares), losses
        if sample.support is not None and sample.groups is None:
            shares, kept = shares[sample.support], losses[sample.support]
        is_plain = self.radius_at(sample.size) == 0
        form = shares @ kept if is_plain else self._conic_form(cp, kept, shares, sample)
        return with_exact_value(form, losses, partial(copy.copy(self).maximise, sample=sample))

    def _conic_form(self, cp: Any, losses: Any, shares: Floats, sample: Sample) -> Any:
        """Return an expression whose least value, over variables of its own, is the worst case."""
        raise TypeError(f"{self!r} has no CVXPY form.")

    def read_sample(
        self, n_rows: int, weights: Floats | None, subgroups: object, parts: Parts = WHOLE
    ) -> Sample:
        """Return the sample that this set is centered on."""
        sample = Sample.from_weights(weights, n_rows, parts)
        if not self.needs_subgroups:
            return sample
        if subgroups is None:
            raise InputError(
                f"{self!r} needs subgroups: pass subgroups=, with a label for each row."
            )
        return sample.with_groups(number_groups(subgroups, n_rows, parts))

    def maximise(self, losses: Floats, sample: Sample, smoothing: float = 0.0) -> Maximiser:
        """Find the worst case of checked losses.

        The worst case has a kink where losses tie. `smoothing` rounds it off over about that
        width of loss.
        """
        if sample.support is None:
            return self._maximise(losses, sample, smoothing)
        rows, parts = sample.support, sample.parts
        shares = parts.each(lambda: np.asarray(sample.shares_of(rows)))
        positive = Sample(parts.total(lambda: rows.size), sample.size, shares, parts=parts)
        worst = self._maximise(parts.each(lambda: losses[rows]), positive, smoothing)

        def spread(values: Floats) -> Floats:
            def with_zeros() -> Floats:
                spaced = np.zeros(losses.size)
                spaced[rows] = values
                return spaced

            return parts.each(with_zeros)

        return worst._replace(
            weights=spread(worst.weights),
            stiffness=None if worst.stiffness is None else spread(worst.stiffness),
            excess=None if worst.excess is None else spread(worst.excess),
        )

    @abstractmethod
    def _maximise(self, losses: Floats, sample: Sample, smoothing: float) -> Maximiser:
        """Do the work of `maximise` on rows that all have a positive share."""

    @abstractmethod
    def curvature(self, worst: Maximiser, sample: Sample, rows: Rows) -> Curvature:
        """Return the second derivative of a smoothed worst case, on some rows of one part."""

    def stiffness(self, worst: Maximiser, sample: Sample, rows: Rows) -> Floats:
        """Return that part of `curvature` alone."""
        return self.curvature(worst, sample, rows).stiffness

    def nudge(
        self, worst: Maximiser, losses: Floats, rises: Floats, sample: Sample, smoothing: float
    ) -> Floats:
        """Return the weights once the losses rise, by amounts that adding to them would lose."""
        parts, excess = sample.parts, worst.excess
        mean = parts.total(lambda: worst.weights @ losses) if excess is None else 0.0
        risen = parts.each(lambda: (losses - mean if excess is None else excess) + rises)
        return self.maximise(risen, sample, smoothing).weights

    def radius_at(self, size: float) -> float | None:
        """Return the set's radius for a sample of `size` rows, if it has one. Zero is plain."""
        return None

    @property
    def worst_share(self) -> float | None:
        """The share of the rows whose mean is the worst case, if it is such a mean."""
        return None

    @property
    def dual_norm(self) -> float | None:
        """For a set that moves the features, the norm of the coefficients that prices a move."""
        return None

    @property
    def moves_features(self) -> bool:
        """Whether the set moves the rows, so that their losses alone give no worst case."""
        return self.dual_norm is not None

    def cannot_reweight(self) -> InputError:
        """Return the error for a set that `moves_features`, where only row weights will do."""
        return InputError(
            f"{self!r} moves the features, and its worst case is exact only in fitting a linear "
            "model to numbers: RobustClassifier, RobustRegressor, their CV forms and risk_path. "
            "Here, use a set that reweights the rows, such as ChiSquare, KL or CVaR."
        )

    @property
    def has_default_radius(self) -> bool:
        """Whether the radius was left to the library, which may then lower it."""
        return False

    @classmethod
    def with_radius(cls, radius: float) -> Self:
        """Return a set of this kind with this radius."""
        return cls(**{str(cls.size_name): cls.size_of(radius)})

    def resized(self, radius: float) -> Self:
        """Return a set with this radius, and otherwise like this one."""
        return self.with_radius(radius)

    @staticmethod
    def size_of(radius: float) -> float:
        """Return the value of the parameter `size_name` that gives this radius."""
        return radius

    def default_radii(self) -> list[float]:
        """Return 19 radii, four a decade, from little effect to nearly the largest loss."""
        return quarter_decades(-3.5)

    def collapse_test(self, size: float) -> CollapseTest | None:
        """Return the test of whether the best classifier is all zeros, if the set has one."""
        return None

    def collapse_advice(self, limit: float | None, option: str) -> str:
        """Say how to avoid a collapse that begins at the radius `limit`, by setting `option`."""
        if limit is None:
            return "Use a smaller set."
        return f"The largest useful {option} is {limit:.4g}; choose one well below."

    def largest_gain(self, smoothing: float) -> float:
        """Return the `gain` above which `smoothing` changes a worst case."""
        return 10 / smoothing if smoothing else math.inf

    def dual(self, size: float) -> Dual:
        """Return the dual form of the set, as it is for a sample of `size` rows."""
        raise TypeError(f"{self!r} has no dual form in one number.")

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters, as scikit-learn's `clone` and searches expect."""
        return {name: getattr(self, name) for name in _parameter_names(type(self))}

    def set_params(self, **params: Any) -> Self:
        """Change parameters in place. A refused value leaves the set as it was."""
        current = self.get_params()
        if unknown := params.keys() - current.keys():
            raise InputError(
                f"{type(self).__name__} has no parameter {min(unknown)!r}; "
                f"its parameters are {', '.join(current)}."
            )
        vars(self).update(vars(type(self)(**(current | params))))
        return self

    def __repr__(self) -> str:
        given = (f"{k}={v!r}" for k, v in self.get_params().items() if v is not None)
        return f"{type(self).__name__}({', '.join(given)})"


def quarter_decades(lowest: float) -> list[float]:
    """Return 19 numbers from 10^lowest up, with two digits so that they can be typed."""
    return [float(f"{10 ** (lowest + step / 4):.2g}") for step in range(19)]


@cache
def _parameter_names(kind: type) -> tuple[str, ...]:
    return tuple(inspect.signature(kind).parameters)
