"""The first few of the random problems that the quality benchmark runs."""

import runpy
from pathlib import Path

import pytest

QUALITY = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "uncertain_quality.py"))


@pytest.mark.parametrize("name", QUALITY["MODELS"])
def test_certificates_hold(name):
    for seed in range(12 if "LFT" in name else 60):
        outcome = QUALITY["check"](QUALITY["MODELS"][name], seed)
        assert outcome.sampled_excess == 0, seed
        if "several" not in name:
            assert outcome.witness_miss <= 1e-8, seed
            assert outcome.converged, seed


@pytest.mark.parametrize("seed", [229, 329, 431])
def test_a_full_block_is_proved_optimal_where_the_residual_is_tiny(seed):
    assert QUALITY["check"](QUALITY["full_block"], seed).converged
