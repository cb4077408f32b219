"""Certificates from numbers. Other packages' bounds are wider, so they count as floors."""

from functools import partial, reduce

import numpy as np
from scipy.stats import quantile_test

import riskbound as rb

from .ambiguity import LOSSES
from .cases import Floor, Peer, case, sized
from .inputs import pareto_losses, random, rare_labels

UNIT = {"bounds": (0, 1)}
PARETO = LOSSES[:2]
STEPS = sized(pareto_losses, 300, 3_000)


def one_mean(values):
    return Floor("one `mean_bound`", partial(rb.mean_bound, values, **UNIT))


@case(rb.mean_bound, on=LOSSES)
def upper(values):
    yield partial(rb.mean_bound, values, **UNIT)
    from bound_quality import hoeffding_bentkus

    yield Floor("MAPIE's Hoeffding-Bentkus", partial(hoeffding_bentkus, values))


@case(rb.quantile_bound, on=LOSSES)
def top_percentile(values):
    yield partial(rb.quantile_bound, values, 0.99)
    test = partial(quantile_test, values, p=0.99, alternative="less")
    yield Peer("scipy.stats.quantile_test", lambda: test().confidence_interval())


@case(rb.mean_bound, on=PARETO, label="mixture", call=partial(rb.mean_bound, method="mixture"))
@case(rb.std_bound, on=LOSSES, call=rb.std_bound)
def of_values(values, call):
    yield partial(call, values, **UNIT)
    yield one_mean(values)


@case(rb.mean_bound, on=PARETO)
def trimmed_with_units(values):
    units = random().integers(len(values) // 3, size=len(values))
    yield partial(rb.mean_bound, values, bounds=(0, np.inf), units=units)
    yield one_mean(values)


@case(rb.worst_case_bound, on=PARETO, label="ChiSquare", ambiguity=rb.ChiSquare(2))
@case(rb.worst_case_bound, on=PARETO, label="CVaR", ambiguity=rb.CVaR(0.05))
@case(rb.worst_case_bound, on=PARETO, label="KL", ambiguity=rb.KL(0.5))
def of_a_set(values, ambiguity):
    yield partial(rb.worst_case_bound, values, ambiguity, **UNIT)
    yield one_mean(values)


@case(rb.subgroup_bounds, on=PARETO)
def rare_subgroups(values):
    yield partial(rb.subgroup_bounds, values, rare_labels(len(values)), **UNIT)
    yield one_mean(values)


@case(rb.compare, on=LOSSES)
def paired(values):
    yield partial(rb.compare, values, random().permutation(values), **UNIT)
    yield one_mean(values)


@case(rb.select, on=sized(pareto_losses, 1_000, 50_000), call=rb.select)
@case(
    rb.control_risk,
    on=sized(pareto_losses, 1_000, 50_000),
    call=partial(rb.control_risk, limit=0.03),
)
def fifty_columns(values, call):
    matrix = np.minimum(np.outer(values, np.linspace(0.2, 2, 50)), 1)
    yield partial(call, matrix, **UNIT)
    yield one_mean(values)


@case(rb.summarise, on=PARETO, call=rb.summarise)
@case(
    rb.summarise_pair, on=PARETO, call=lambda v, bounds: rb.summarise_pair(v, v / 2, bounds=bounds)
)
def ten_blocks_merged(values, call):
    blocks = values.reshape(10, -1)
    yield lambda: reduce(lambda a, b: a.merge(b), (call(block, **UNIT) for block in blocks))
    yield one_mean(values)


def feed(batches):
    sequence = rb.ConfidenceSequence(bounds=(0, 1))
    for batch in batches:
        sequence.update(batch)
        _ = sequence.upper


@case(rb.ConfidenceSequence, on=sized(pareto_losses, 5_000, grows=False))
def single_values(values):
    yield partial(feed, values[:, None])
    yield one_mean(values)


@case(rb.ConfidenceSequence, on=PARETO)
def a_hundred_batches(values):
    yield partial(feed, values.reshape(100, -1))
    yield one_mean(values)


@case(rb.SequentialComparison, on=PARETO)
def a_hundred_paired_batches(values):
    def watch():
        comparison = rb.SequentialComparison(**UNIT)
        for first, second in zip(
            *(v.reshape(100, -1) for v in (values, values[::-1])), strict=True
        ):
            comparison.update(first, second)
            _ = comparison.winner

    yield watch
    yield one_mean(values)


def the_draws(draw, count):
    return Floor("the draws alone", lambda: [draw() for _ in range(count)])


@case(rb.estimate_mean, on=STEPS)
def single_draws(values):
    draw = partial(random().beta, 0.4, 3)
    yield partial(rb.estimate_mean, draw, relative_error=1e-3, max_samples=len(values), **UNIT)
    yield the_draws(draw, len(values))


@case(rb.VarianceBandit, on=STEPS)
def ten_arms(values):
    rng = random()
    yield lambda: rb.VarianceBandit(10, **UNIT).play(lambda arm: rng.beta(1 + arm, 9), len(values))
    yield the_draws(partial(rng.beta, 5, 9), len(values))
