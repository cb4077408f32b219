"""What every model of uncertainty provides."""

from abc import ABC, abstractmethod

from riskbound.checks import Floats, check_number
from riskbound.uncertain.inputs import LARGEST

from .data import NominalData
from .labels import AxisLabels
from .result import RobustFit


class Uncertainty(ABC):
    """A set of perturbations of A and b."""

    # Those of any frames among its arguments.
    labels: tuple[AxisLabels, ...] = ()

    @abstractmethod
    def fit(self, data: NominalData, tol: float) -> RobustFit:
        """Minimise the worst residual."""

    @abstractmethod
    def audit(self, data: NominalData, x: Floats, tol: float) -> RobustFit:
        """Find the worst residual of `x`."""

    def __repr__(self) -> str:
        shown = (
            f"{name}={f'<array {value.shape}>' if getattr(value, 'size', 0) > 6 else value}"
            for name, value in vars(self).items()
            if name not in ("labels", "_unit")
        )
        return f"{type(self).__name__}({', '.join(shown)})"


def check_radius(value: object, name: str) -> float:
    """Return a size that is zero or more, and small enough to square."""
    check_number(value, name, low=0)
    return check_number(value, name, low=0, high=LARGEST)
