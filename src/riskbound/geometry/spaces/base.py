"""What `barycenter` may ask of a space."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from riskbound.checks import Floats
from riskbound.geometry.inputs import Namer, count_axes
from riskbound.progress import warn_caller

TOLERANCE = 1e-8


class Mean(NamedTuple):
    """A fitted barycenter.

    Attributes
    ----------
    center : a point of the space
    residual : float
        How far it may lie from the sample's exact barycenter.
    influence : callable, optional
        Takes a random generator. Returns a row for each point, in orthonormal coordinates, such
        that the barycenter's error is their weighted mean. If absent, the radius is bootstrapped.
    doubt : str, optional
        Why no asymptotic radius can be trusted here.

    Examples
    --------
    >>> Mean(1.5).residual
    0.0
    """

    center: Any
    residual: float = 0.0
    influence: Callable[[np.random.Generator], Floats] | None = None
    doubt: str | None = None


class Space(ABC):
    """A metric space in which to average. A subclass needs only `distances` and `mean`.

    Attributes
    ----------
    metric : str
        The distance's name, for printing.
    hadamard : bool
        Whether the space is complete, geodesic and of non-positive curvature. Only then does
        `support` give a finite-sample radius.
    manifold : bool
        Whether it is also a Riemannian manifold, or a convex part of a Hilbert space. That
        tightens the finite-sample radius.

    Examples
    --------
    >>> from riskbound import barycenter
    >>> class Ratios(Space):
    ...     metric, hadamard = "log-ratio", True
    ...
    ...     def distances(self, points, point):
    ...         return np.abs(np.log(np.divide(points, point)))
    ...
    ...     def mean(self, points, weights):
    ...         return Mean(float(np.exp(weights @ np.log(points))))
    >>> round(barycenter([2, 8], Ratios()).center, 6)
    4.0
    """

    metric = "the space's"
    hadamard = False
    manifold = False

    def read(self, points: Any, name: Namer) -> Any:
        """Check points and return them as the other methods take them. `name(i)` names one."""
        return points

    def is_stack(self, given: Any, center: Any) -> bool:
        """Say whether `given` is several points, and not one point of the form of `center`."""
        if isinstance(center, np.ndarray | np.number | float | list):
            return count_axes(given) == count_axes(center) + 1
        return count_axes(given) > 0 and not isinstance(given, tuple)

    @abstractmethod
    def distances(self, points: Any, point: Any) -> Floats:
        """Return the distance from each of `points`, as read, to one point, as a user gives it."""

    @abstractmethod
    def mean(self, points: Any, weights: Floats) -> Mean:
        """Minimise the weighted mean squared distance. `weights` are ≥ 0 and sum to one."""


def warn_unconverged(residual: float, remedy: str = "") -> None:
    """Say that a solver stopped early."""
    from sklearn.exceptions import ConvergenceWarning  # Slow to import, and rarely needed.

    message = f"The barycenter did not converge: its residual is {residual:.1e}.{remedy}"
    warn_caller(message, ConvergenceWarning)
