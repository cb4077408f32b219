"""Losses: a value and two derivatives for each row, from scores and targets alone."""

from .base import Loss, Targets
from .huber import Huber
from .kinked import Absolute, Hinge, Quantile
from .logistic import Logistic
from .lookup import loss_class, loss_names
from .poisson import Poisson
from .softmax import Softmax
from .squared import Squared
from .squared_hinge import SquaredHinge

__all__ = [
    "Absolute",
    "Hinge",
    "Huber",
    "Logistic",
    "Loss",
    "Poisson",
    "Quantile",
    "Softmax",
    "Squared",
    "SquaredHinge",
    "Targets",
    "loss_class",
    "loss_names",
]
