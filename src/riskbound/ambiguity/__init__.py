"""Sets of row weights, and the worst case of a loss vector over each."""

from .base import AmbiguitySet
from .chi_square import ChiSquare
from .cvar import CVaR
from .kl import KL
from .maximiser import Maximiser
from .options import check_ambiguity, set_class, with_default_set
from .sample import Sample
from .wasserstein import Wasserstein
from .worst_group import WorstGroup

__all__ = [
    "KL",
    "AmbiguitySet",
    "CVaR",
    "ChiSquare",
    "Maximiser",
    "Sample",
    "Wasserstein",
    "WorstGroup",
    "check_ambiguity",
    "set_class",
    "with_default_set",
]
