"""Worst cases of a loss vector."""

from functools import partial

import numpy as np

import riskbound as rb

from .cases import Floor, case, sized
from .inputs import pareto_losses, random, rare_labels, sorted_losses, tied_losses

SIZES = 1_000, 500_000
LOSSES = [*sized(pareto_losses, *SIZES), *sized(sorted_losses, SIZES[1])]
LOSSES += sized(tied_losses, SIZES[1])


def one_sort(n):
    """Sorted or tied values would sort in no time, so the floor sorts as many distinct ones."""
    return Floor("one sort", partial(np.sort, random().random(n)))


@case(rb.ChiSquare, on=LOSSES, ambiguity=rb.ChiSquare(2))
@case(rb.CVaR, on=LOSSES, ambiguity=rb.CVaR(0.05))
@case(rb.KL, on=LOSSES, ambiguity=rb.KL(0.5))
def worst_case(losses, ambiguity):
    yield partial(ambiguity.worst_case, losses)
    yield one_sort(len(losses))


@case(rb.ChiSquare, on=LOSSES[:2], ambiguity=rb.ChiSquare(2))
@case(rb.CVaR, on=LOSSES[:2], ambiguity=rb.CVaR(0.05))
def weighted(losses, ambiguity):
    yield partial(ambiguity.worst_case, losses, random().poisson(2, len(losses)))
    yield one_sort(len(losses))


@case(rb.WorstGroup, on=LOSSES[:2])
def text_labels(losses):
    labels = rare_labels(len(losses))
    yield partial(rb.WorstGroup().worst_case, losses, subgroups=labels)
    yield Floor("numpy.unique of the labels", partial(np.unique, labels, return_inverse=True))
