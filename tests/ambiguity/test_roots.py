import pytest

from riskbound.ambiguity.roots import rising_root


@pytest.mark.parametrize("start", [-50.0, 50.0])
@pytest.mark.parametrize("slope", [0, 1e-9, 1, 1e9])
def test_the_root_is_found_in_few_trials_whatever_the_slope(start, slope):
    trials = []

    def line(x):
        trials.append(x)
        assert len(trials) < 200
        return x - 3, slope

    assert rising_root(line, start, reach=1.0) == pytest.approx(3, abs=1e-9)
