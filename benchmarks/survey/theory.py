"""The formulas that read data."""

from functools import partial

import numpy as np

from riskbound import theory

from .ambiguity import LOSSES, one_sort
from .cases import Floor, case, sized
from .inputs import heavy_tails, random, sorted_rows

TABLES = sized(heavy_tails, 500, 5_000, target="number")


@case(theory.orlicz_norm, on=LOSSES[:2], call=theory.orlicz_norm)
@case(theory.variance_expansion, on=LOSSES[:2], call=partial(theory.variance_expansion, rho=2))
def of_values(values, call):
    yield partial(call, values)
    yield one_sort(len(values))


@case(theory.rademacher_complexity, on=TABLES, call=theory.rademacher_complexity)
@case(theory.linear_rademacher_complexity, on=TABLES, call=theory.linear_rademacher_complexity)
def a_thousand_draws(X, y, call):
    yield partial(call, X)
    signs = random().choice([-1.0, 1.0], (1000, len(X)))
    yield Floor("one product with the signs", lambda: signs @ X)


@case(theory.linear_rademacher_bound, on=TABLES)
def of_rows(X, y):
    yield partial(theory.linear_rademacher_bound, X)
    yield Floor("one norm", partial(np.linalg.norm, X))


@case(theory.random_design_oracle, on=sized(sorted_rows, 50_000, target="number"))
def of_a_design(X, y):
    X = X[:, 1:4]  # The result needs many rows for each column.
    limits = {"x_bound": 4, "y_bound": 1e3, "coefficient_bound": 10}
    yield partial(theory.random_design_oracle, X, y, comparator_penalty=0, **limits)
    yield Floor("one least-squares fit", partial(np.linalg.lstsq, X, y))
