"""From the name of a loss to what the solver minimises."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from riskbound.checks import Floats, InputError

from .base import Loss, Targets
from .huber import Huber
from .kinked import Absolute, Hinge, Quantile
from .logistic import Logistic
from .poisson import Poisson
from .softmax import Softmax
from .squared import Squared
from .squared_hinge import SquaredHinge

CLASS_LOSSES: dict[str, type[Loss]] = {
    "logistic": Logistic,
    "hinge": Hinge,
    "squared_hinge": SquaredHinge,
}
VALUE_LOSSES: dict[str, type[Loss]] = {
    "squared": Squared,
    "absolute": Absolute,
    "quantile": Quantile,
    "huber": Huber,
    "poisson": Poisson,
}
# The option that a loss is made from, for those that have one.
LOSS_OPTIONS = {"quantile": "quantile", "huber": "huber_delta"}


@dataclass(frozen=True, eq=False)
class Criterion:
    """A loss, whose scores are `basis` times a model's scores less `offset`."""

    name: str
    loss: Loss
    basis: Floats
    offset: float = 0.0
    n_classes: int = 0

    @classmethod
    def for_classes(
        cls, name: str, n_classes: int, *, alpha: object, l1_ratio: float, max_norm: float | None
    ) -> Self:
        """Choose a classifier's loss, in the coordinates that suit its penalty's options."""
        if n_classes == 2:
            return cls(name, CLASS_LOSSES[name](), np.ones((1, 1)), n_classes=2)
        if name != "logistic":
            raise InputError(
                f"Only binary classification is supported by loss={name!r}, and y has "
                f"{n_classes} classes. Use loss='logistic', or wrap the model in "
                "sklearn.multiclass.OneVsRestClassifier."
            )
        has_l1 = l1_ratio and (alpha != 0 or max_norm is not None)
        softmax = Softmax(n_classes, reduced=not has_l1)
        return cls(name, softmax, softmax.basis, n_classes=n_classes)

    @classmethod
    def for_values(cls, name: str, options: Mapping[str, Any], mean: float | None = None) -> Self:
        """Choose a regressor's loss. Measuring from the targets' `mean` keeps residuals' digits."""
        arguments = [options[LOSS_OPTIONS[name]]] if name in LOSS_OPTIONS else []
        if name == "poisson" and mean is not None:
            if mean == 0:
                raise InputError("y is zero in every row, so loss='poisson' has no best intercept.")
            mean = math.log(mean)
        return cls(name, VALUE_LOSSES[name](*arguments), np.ones((1, 1)), mean or 0.0)

    def targets(self, y: NDArray[Any]) -> Targets:
        """Return the loss's targets, from class numbers or values."""
        if self.n_classes:
            return 1.0 - 2.0 * y if self.n_classes == 2 else y
        return Poisson.prepare(y, self.offset) if self.name == "poisson" else y - self.offset

    def row_losses(self, scores: Floats, y: NDArray[Any]) -> Floats:
        """Return each row's loss, from a model's scores of shape (n_scores, n_rows)."""
        return self.loss.evaluate(self.basis @ (scores - self.offset), self.targets(y))[0]
