"""The error of an intercept that `balance` has reset, so that predictions sum to the targets."""

from typing import Any

import numpy as np

from riskbound.checks import Floats
from riskbound.geometry.inputs import read_rows

from .models import FittedObjective


class BalancedIntercept:
    """To first order, its error is the mean of `noise`, less the slopes' error times a mean row.

    `objective` has the minimiser's own intercept, from before the reset.
    """

    def __init__(
        self, model: Any, objective: FittedObjective, X: Any, y: Any, exposure: Any
    ) -> None:
        minimiser = objective.coefficients.copy()
        minimiser[:, -1] -= model.intercept_shift_
        self.objective = objective._replace(coefficients=minimiser)
        predicted = model.predict(X, exposure)
        # How fast each prediction grows with its score.
        rates = predicted if objective.loss.link == "log" else np.ones(len(predicted))
        self.mean_row = rates @ read_rows(X, "X") / rates.sum()
        self.noise = (predicted - np.ravel(y)) / rates.mean()

    def errors(self, unbalanced: Floats, noise: Floats) -> Floats:
        """Replace the intercept's error, which is the last of each row of errors."""
        slopes = unbalanced[:, :-1]
        return np.column_stack([slopes, noise - slopes @ self.mean_row])
