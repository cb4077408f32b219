from itertools import product

import numpy as np
import pytest
from scipy.stats import binom, multinomial

from riskbound import InputError, mean_bound, proxy_mean_bound
from riskbound.bounds.proxy import ProxyRows


def judged(rng, n, accuracy, rate=0.5):
    y = rng.random(n) < rate
    return y, y ^ (rng.random(n) > accuracy)


def test_known_value():
    y = [1] * 10 + [0] * 10
    found = proxy_mean_bound(y, y, [0, 1] * 500, bounds=(0, 1), beta=1, side="both")
    assert (found.lower, found.upper) == pytest.approx((0.321042, 1 - 0.321042), abs=1e-6)


def test_coverage_by_enumeration():
    n, others, delta = 4, 2, 0.3
    tables = [one for one in product(range(n + 1), repeat=4) if sum(one) == n]
    # A perfect-looking judge is the hard case, so the laws put little on its errors.
    laws = np.random.default_rng(0).dirichlet([1, 0.3, 0.3, 1], 300)
    missed = np.zeros(len(laws))
    for counts, ones in product(tables, range(others + 1)):
        y, f = np.repeat([0, 0, 1, 1], counts), np.repeat([0, 1, 0, 1], counts)
        rest = np.arange(others) < ones
        upper = proxy_mean_bound(y > 0, f > 0, rest, beta=1, confidence_level=1 - delta).upper
        chance = multinomial.pmf(counts, n, laws) * binom.pmf(ones, others, laws[:, 1::2].sum(1))
        missed += chance * (laws[:, 2:].sum(1) > upper)
    assert 0.01 < missed.max() <= delta


@pytest.mark.parametrize(("n", "accuracy", "most"), [(100, 0.95, 0.65), (1000, 0.5, 1.1)])
def test_width_beside_the_labels_alone(n, accuracy, most):
    rng, ratios = np.random.default_rng(1), []
    for _ in range(8):
        y, f = judged(rng, n + 10_000, accuracy)
        ours = proxy_mean_bound(y[:n], f[:n], f[n:], side="both")
        alone = mean_bound(y[:n], side="both")
        ratios.append((ours.upper - ours.lower) / (alone.upper - alone.lower))
    assert np.mean(ratios) <= most


def test_the_labels_correct_a_biased_proxy_on_any_scale():
    y = np.random.default_rng(2).uniform(1, 4, 3000)
    found = proxy_mean_bound(y[:100], y[:100] + 1, y[100:] + 1, bounds=(1, 5), side="both")
    assert 2.2 < found.lower < 2.5 < found.upper < 2.8


def test_with_no_other_rows_it_is_the_plain_bound():
    y, f = judged(np.random.default_rng(3), 50, 0.9)
    assert proxy_mean_bound(y, f, []).upper == pytest.approx(mean_bound(y).upper)


def test_copies_in_a_unit_count_once():
    y, f = judged(np.random.default_rng(4), 300, 0.9)
    Y, F, units = (np.repeat(one, 3) for one in (y, f, np.arange(300)))
    found = proxy_mean_bound(Y[:90], F[:90], F[90:], units=units[:90], other_units=units[90:])
    assert (found.n, found.sampled) == (30, "unit")
    assert found.upper == pytest.approx(proxy_mean_bound(y[:30], f[:30], f[30:]).upper)


def test_labelling_rows_at_random_does_not_favour_large_units():
    rng, sizes = np.random.default_rng(5), np.tile([2, 20], 5000)
    units = np.repeat(np.arange(sizes.size), sizes)
    values = np.where(rng.random(units.size) < 0.05, sizes[units] > 2, np.nan)
    rows = ProxyRows.of(values, np.zeros(units.size), units, 0)
    assert np.nanmean(rows.values) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"proxy": [0, 1, 1]}, "Give both on the labelled rows"),
        ({"other_proxy": [2]}, "other_proxy is 2"),
        ({"bounds": (0, np.inf)}, "no upper limit"),
        ({"units": [1, 2]}, "both units and other_units"),
        ({"beta": 2}, "beta"),
    ],
)
def test_refusals(options, message):
    given = {"values": [0, 1], "proxy": [0, 1], "other_proxy": [1], "bounds": (0, 1)}
    with pytest.raises(InputError, match=message):
        proxy_mean_bound(**given | options)


def test_the_note_says_what_the_observed_figure_rests_on():
    labelled = [True, False] * 10
    assert "combines both" in proxy_mean_bound(labelled, labelled, [True] * 50).note
    assert "weight of 0 in" in proxy_mean_bound(labelled, labelled, [True] * 50, beta=0).note
