"""How often `optimal_value_bound` holds, and how wide it is, where the true optimum is known.

The population is a fixed table of scenarios, from which each run draws with replacement.
"""

import numpy as np
from survey.decisions import invest, portfolio
from timing import print_table

import riskbound as rb

LIMIT = 0.15
# The set, the number of scenarios and the number of runs.
SETTINGS = [
    (rb.ChiSquare(0), 500, 100),
    (rb.ChiSquare(0.1), 500, 100),
    (rb.CVaR(0.2), 500, 100),
    (rb.ChiSquare(0), 20_000, 10),
    (rb.ChiSquare(0.1), 20_000, 10),
    (rb.CVaR(0.2), 20_000, 10),
]


def measure(population, ambiguity, n, n_runs):
    rng, least, runs = np.random.default_rng(1), invest(population, ambiguity).value, []
    for _ in range(n_runs):
        scenarios = population[rng.integers(len(population), size=n)]
        found = rb.optimal_value_bound(
            lambda some: invest(some, ambiguity),
            lambda x, some: some @ x,
            scenarios,
            ambiguity,
            bounds=(-LIMIT, LIMIT),
        )
        risk = ambiguity.worst_case(population @ found.x).value
        held = found.lower <= least and risk <= found.upper
        is_above = invest(scenarios, ambiguity).value >= least
        runs.append((held, is_above, least - found.lower, risk - least, found.upper - risk))
    held, above, *distances = np.mean(runs, axis=0)
    shares = (f"{distance / (2 * LIMIT):.2%}" for distance in distances)
    return ambiguity, f"{n:,}", n_runs, f"{held:.0%}", f"{above:.0%}", *shares


def run(data):
    population = portfolio(50_000, 20)[0].clip(-LIMIT, LIMIT)
    print_table(
        "Bounds on a portfolio of 20 assets; distances are shares of the loss's range",
        [
            *("Set", "Scenarios", "Runs", "Both bounds held", "Minimised risk above the optimum"),
            *("Optimum less lower", "True regret", "Upper less true risk"),
        ],
        (measure(population, *setting) for setting in SETTINGS),
    )
