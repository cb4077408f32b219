"""The first few of the random problems that the quality benchmark runs."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import chi

QUALITY = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "uncertain_quality.py"))


@pytest.mark.parametrize("name", QUALITY["MODELS"])
def test_certificates_hold(name):
    for seed in range(12 if "LFT" in name else 60):
        outcome = QUALITY["check"](QUALITY["MODELS"][name], seed)
        assert outcome.sampled_excess == 0, seed
        if "several" not in name:
            assert outcome.witness_miss <= 1e-8, seed
            assert outcome.converged, seed


def test_on_a_long_noisy_record_the_plain_taps_are_better():
    rng = np.random.default_rng(0)
    plain, _, robust, worst_residual = QUALITY["identify"](rng, rng.normal(size=5000), 0.3)
    assert robust > 4 * plain
    assert 0.85 < worst_residual < 0.9


def test_the_advised_radii_hold_the_errors():
    m, n, confidence = 30, 3, 0.95
    noise = np.random.default_rng(0).normal(size=(4000, m, n + 1))
    spectral = np.sqrt(m) + np.sqrt(n + 1) + np.sqrt(2 * np.log(1 / (1 - confidence)))
    assert np.mean(np.linalg.norm(noise, 2, axis=(1, 2)) <= spectral) >= confidence
    columns = np.linalg.norm(noise, axis=1).max(axis=1) <= chi.ppf(confidence ** (1 / (n + 1)), m)
    assert columns.mean() == pytest.approx(confidence, abs=0.01)


@pytest.mark.parametrize("seed", [229, 329, 431])
def test_a_full_block_is_proved_optimal_where_the_residual_is_tiny(seed):
    assert QUALITY["check"](QUALITY["full_block"], seed).converged
