import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from coverage_checks import LAWS, LEVEL, SAMPLE_A, assert_covers

from riskbound import (
    ConfidenceSequence,
    SequentialComparison,
    VarianceBandit,
    estimate_mean,
    mean_bound,
)

# A stream that misses may go on to contradict itself; the simulations count that as a miss.
may_cross = pytest.mark.filterwarnings("ignore:The sequence has crossed")


def test_one_batch_gives_the_mixture_bound_and_never_less():
    sequence = ConfidenceSequence(bounds=(0, 1), side="upper")
    assert (sequence.lower, sequence.upper, str(sequence)) == (0, 1, "No values yet.")
    sequence.update(SAMPLE_A)
    assert sequence.lower == 0
    assert 0.2993617 < sequence.upper < 0.2993618 + 1e-6
    assert sequence.certificate.estimate == pytest.approx(0.2475)


@pytest.mark.parametrize("law", ["skewed", "rare", "near the limit"])
def test_single_values_follow_the_running_intersection(law):
    values = 3 + 4 * np.random.default_rng(0).choice(LAWS[law], 200)
    sequence, lower, upper = ConfidenceSequence(bounds=(3, 7)), 3, 7
    for n, value in enumerate(values, 1):
        before = sequence.lower, sequence.upper
        sequence.update(value)
        exact = mean_bound(values[:n], bounds=(3, 7), method="mixture", side="both")
        lower, upper = max(lower, exact.lower), min(upper, exact.upper)
        slack = 0.01 * (upper - lower)
        assert max(before[0], lower - slack) <= sequence.lower <= lower + 1e-8
        assert upper - 1e-8 <= sequence.upper <= min(before[1], upper + slack)


@may_cross
@pytest.mark.parametrize("method", ["mixture", "empirical_bernstein"])
@pytest.mark.parametrize("law", LAWS)
def test_holds_at_every_look(law, method):
    misses = []
    for stream in np.random.default_rng(0).choice(LAWS[law], (20, 3000)):
        sequence = ConfidenceSequence(bounds=(0, 1), confidence_level=LEVEL, method=method)
        for batch in np.split(stream, [1, 2, 5, 10, 30, 100, 300, 1000]):
            sequence.update(batch)
        misses.append(sequence.crossed or not sequence.lower <= LAWS[law].mean() <= sequence.upper)
    assert_covers(misses)


@may_cross
def test_equal_models_seldom_get_a_winner_when_looked_at_after_every_row():
    misses = []
    for errors in np.random.default_rng(0).random((80, 400, 2)) < 0.3:
        race = SequentialComparison(confidence_level=LEVEL)
        misses.append(any(race.update(a, b) or race.winner for a, b in errors.tolist()))
    assert_covers(misses)


def test_the_better_model_wins():
    a = np.random.default_rng(0).exponential(size=2000)
    race = SequentialComparison(bounds=(0, math.inf), cap=4)
    for batch in np.split(a, 20):
        race.update(batch + 0.1, batch)
    truth = np.minimum(a + 0.1, 4).mean(), np.minimum(a, 4).mean()
    assert (race.comparison.mean_a, race.comparison.mean_b) == pytest.approx(truth)
    assert (race.winner, race.n, race.difference.bounds) == ("b", 2000, (-4, 4))
    assert str(race).startswith("Model b is certified better, with losses capped at 4.")
    assert json.loads(json.dumps(race.to_dict()))["winner"] == "b"


def test_a_sorted_file_crosses_the_ends_and_says_so():
    sequence = ConfidenceSequence()
    sequence.update([False] * 1068)
    with pytest.warns(UserWarning, match="not in random order"):
        sequence.update([True] * 122)
    sequence.update(True)
    assert (sequence.crossed, sequence.lower, sequence.upper) == (True, 0, 1)
    assert sequence.certificate.vacuous
    assert "random order" in sequence.to_dict()["note"]


def test_a_sorted_comparison_loses_its_winner():
    race = SequentialComparison()
    race.update([False] * 50, [True] * 50)
    assert race.winner == "a"
    with pytest.warns(UserWarning, match="crossed"):
        race.update([True] * 100, [False] * 100)
    assert (race.winner, race.crossed) == (None, True)


def drifting_errors(seed):
    return np.random.default_rng(seed).random(16_000) < np.repeat([0.05, 0.1], [12_000, 4000])


@pytest.mark.parametrize("n_batches", [4, 160])
@pytest.mark.parametrize("seed", range(4))
def test_drift_withdraws_the_certificate(seed, n_batches):
    sequence, race, bandit = ConfidenceSequence(), SequentialComparison(), VarianceBandit(1)
    upper_only = ConfidenceSequence(side="upper")
    with pytest.warns(UserWarning, match="drifted") as caught:  # noqa: PT031
        for batch in np.split(drifting_errors(seed), n_batches):
            sequence.update(batch)
            upper_only.update(batch)
            race.update(batch, np.zeros_like(batch))
            bandit.update(0, batch)
    assert (len(caught), race.winner) == (4, None)
    arm = bandit.allocation.certificates[0]
    for found in (sequence.certificate, upper_only.certificate, race.difference, arm):
        assert found.vacuous
        assert "drifted" in found.note


def test_drift_stops_an_estimate():
    batches = iter(np.split(drifting_errors(0), 160))
    with pytest.warns(UserWarning, match="drifted"):
        found = estimate_mean(batches.__next__, relative_error=0.02, max_samples=16_000)
    assert (found.reached, found.certificate.vacuous) == (False, True)


@may_cross
@pytest.mark.parametrize("method", ["mixture", "empirical_bernstein"])
def test_limits_that_leave_out_the_mean_observed_say_so_and_are_soon_withdrawn(method):
    sequence, values, outside = ConfidenceSequence(method=method), [False, True] * 2000, []
    sequence.update(values)
    while not sequence.crossed:
        found = sequence.certificate
        assert ("just outside" in found.note) == (found.estimate > found.upper)
        outside.append((found.estimate - found.upper) / (0.5 / math.sqrt(found.n)))
        sequence.update([True] * 5)
    assert 0.8 < max(outside) <= 1


@may_cross
def test_healthy_streams_are_seldom_withdrawn():
    withdrawn = []
    for stream in np.random.default_rng(0).random((100, 16_000)) < 0.05:
        sequence = ConfidenceSequence()
        for batch in np.split(stream, np.geomspace(10, 15_000, 20).astype(int)):
            sequence.update(batch)
        withdrawn.append(sequence.crossed)
    assert sum(withdrawn) <= 3


def test_a_tensor_of_one_value():
    torch = pytest.importorskip("torch")
    sequence = ConfidenceSequence(bounds=(0, 1))
    sequence.update(torch.tensor(0.25, dtype=torch.bfloat16, requires_grad=True))
    assert (sequence.n, sequence.certificate.estimate) == (1, 0.25)


def test_memory_is_constant_and_a_saved_sequence_resumes():
    sequence = ConfidenceSequence(bounds=(0, 1))
    sequence.update(SAMPLE_A)
    saved = pickle.dumps(sequence)
    resumed, values = pickle.loads(saved), np.random.default_rng(0).random(100_000) / 2
    sequence.update(values)
    resumed.update(values)
    assert resumed.certificate == sequence.certificate
    assert len(pickle.dumps(sequence)) < len(saved) + 16


@pytest.mark.parametrize(
    "one", [1, 1.0, True, np.float32(1), [1], np.ones(1), np.ones((1, 1)), (1,), np.array(1)]
)
def test_one_value_in_any_form(one):
    sequence = ConfidenceSequence(bounds=(0, 3), cap=0.5)
    sequence.update(one)
    assert (sequence.n, sequence.certificate.estimate) == (1, 0.5)


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (0.5, 2.0, "losses_b is 2.0 at row 0"),
        (math.nan, 0.5, "losses_a contains NaN"),
        ([0, 1], 0, "losses_a has 2 values and losses_b has 1"),
        ([], [], "losses_a is empty"),
        (pd.Series([0, 1]), pd.Series([0, 1])[::-1], "in different orders"),
    ],
)
def test_a_refused_batch_changes_nothing(a, b, message):
    race = SequentialComparison(bounds=(0, 1))
    race.update(0.1, 0.2)
    before = race.comparison
    with pytest.raises(ValueError, match=message):
        race.update(a, b)
    assert race.comparison == before


def test_only_booleans_may_omit_the_range():
    with pytest.raises(ValueError, match="bounds is required"):
        ConfidenceSequence().update(1.0)
    with pytest.raises(ValueError, match="no values yet"):
        ConfidenceSequence().to_dict()


class TestStopping:
    OPTIONS = {"relative_error": 0.1, "max_samples": 50_000, "bounds": (-1, 1)}  # noqa: RUF012

    def test_reference_value(self):
        options = self.OPTIONS | {"bounds": (0, 1), "method": "empirical_bernstein"}
        found = estimate_mean(lambda: 0.5, **options)
        assert (found.certificate.n, found.value) == (834, pytest.approx(0.4950032, abs=1e-7))
        assert str(found).startswith("The estimate 0.4950032 is within 10% of the mean.")

    @may_cross
    @pytest.mark.parametrize("method", ["mixture", "empirical_bernstein"])
    def test_a_negative_mean_is_found_to_the_relative_error(self, method):
        rng, law = np.random.default_rng(0), -LAWS["two-point"]
        options = self.OPTIONS | {"method": method, "confidence_level": LEVEL}
        found = [estimate_mean(lambda: rng.choice(law, 30), **options) for _ in range(30)]
        assert_covers([not (f.reached and abs(f.value / law.mean() - 1) <= 0.1) for f in found])

    def test_a_mean_of_zero_stops_at_the_limit_and_says_so(self):
        found = estimate_mean(lambda: [-1, 1] * 5000, **self.OPTIONS)
        assert (found.reached, found.value, found.certificate.n) == (False, 0, 50_000)
        assert "is not certified" in str(found)
        assert json.loads(json.dumps(found.to_dict()))["reached"] is False

    def test_bad_input(self):
        with pytest.raises(TypeError, match="sampler must be a function"):
            estimate_mean([0.5], **self.OPTIONS)
        with pytest.raises(ValueError, match="max_samples must be at least 1"):
            estimate_mean(lambda: 0.5, **self.OPTIONS | {"max_samples": 0})


class TestBandit:
    def test_reference_value(self):
        bandit = VarianceBandit(2, bounds=(0, 1))
        bandit.update(0, SAMPLE_A)
        assert (bandit.scores[1], bandit.choose()) == (math.inf, 1)
        bandit.update(1, np.zeros(899))
        assert bandit.scores[0] == pytest.approx(0.5549460, abs=1e-7)

    def test_a_steady_poor_arm_is_dropped_sooner_than_an_erratic_one(self):
        rng = np.random.default_rng(0)
        arms = [lambda: 4.0, lambda: 10.0 * (rng.random() < 0.4), lambda: 6.0]
        found = VarianceBandit(3, bounds=(0, 10)).play(lambda arm: arms[arm](), 3000)
        assert found.plays[0] < found.plays[1] < 0.2 * found.plays[2]
        assert (found.best, sum(found.plays)) == (2, 3000)
        assert str(found).startswith("Arm 2 is certified best.")
        assert json.loads(json.dumps(found.to_dict()))["best"] == 2

    @may_cross
    def test_the_arms_bounds_hold_together_under_adaptive_play(self):
        rng, misses = np.random.default_rng(0), []
        for _ in range(25):
            bandit = VarianceBandit(3, confidence_level=LEVEL)
            found = bandit.play(lambda arm: rng.random() < 0.4, 150).certificates.values()
            misses.append(any(c.note or not c.lower <= 0.4 <= c.upper for c in found))
        assert_covers(misses)

    def test_an_arm_not_played_may_be_the_best(self):
        bandit = VarianceBandit(2)
        bandit.update(0, [True] * 100)
        assert (bandit.allocation.plays, bandit.allocation.best) == ((100, 0), None)
        with pytest.raises(ValueError, match="arm must be from 0 to 1"):
            bandit.update(2, True)


def test_batches_reach_the_best_bound_at_any_look_and_never_pass_it():
    # Values on the tracker's own points lose nothing to its grid.
    values = np.random.default_rng(0).binomial(8, 0.3, 3000) / 8
    sequence, best = ConfidenceSequence(bounds=(0, 1), side="upper"), 1.0
    for end in range(50, 3001, 50):
        sequence.update(values[end - 50 : end])
        best = min(best, mean_bound(values[:end], bounds=(0, 1), method="mixture").upper)
        assert best - 1e-8 <= sequence.upper <= best + 1e-5


def test_a_verdict_on_capped_values_says_so():
    options = {"bounds": (0, math.inf), "cap": 1}
    found = estimate_mean(lambda: 5.0, relative_error=0.1, max_samples=500, **options)
    assert str(found).splitlines()[0].endswith("within 10% of the mean (capped at 1).")
    played = VarianceBandit(2, **options).play(lambda arm: 5.0 * arm, 200)
    assert str(played).startswith("Arm 1 is certified best, with rewards capped at 1.")
    assert "every possible value, after capping, is" in str(played)
