"""Run each example at a small size, and check the claim that it shows."""

import importlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread
from scipy.stats import multinomial

from riskbound import ChiSquare

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture(autouse=True)
def _on_path(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)


@pytest.fixture
def run(request, tmp_path):
    """Run the example that the test is named for, check its figure and return its numbers."""
    name = request.node.name.removeprefix("test_")

    def run(data=None, **sizes):
        main = importlib.import_module(name).main
        numbers = importlib.import_module("gallery").show(main, data, tmp_path, **sizes)
        picture = tmp_path / f"{name}.png"
        assert imread(picture).std() > 0.05
        assert picture.stat().st_size < 60_000
        return numbers

    return run


def test_variance_expansion(run):
    found = run(points=8)
    assert found["enclosed"]
    assert found["equal_as_foretold"]
    assert found["failure"] > 0.999999 > 0.02 > found["printed"]


def test_fast_rate(run):
    slopes = run(points=4)
    assert [slopes["plain"], slopes["fixed"]] == pytest.approx([-0.5, -0.5], abs=0.03)
    assert -1.15 < slopes["growing"] < -1


@pytest.mark.parametrize("rho", [0, 1])
def test_the_exact_excess_risk_is_that_of_a_search(rho):
    n, gap, ball, excess = 9, 0.2, ChiSquare(rho=rho), 0
    thetas, xs = np.array([0, -0.4, 0.4, -1, 1]), np.array([-1, 0, 1])
    law = multinomial(n, [0.4, gap, 0.4])
    for counts in ([a, b, n - a - b] for a in range(n + 1) for b in range(n + 1 - a)):
        risks = [ball.worst_case(abs(theta - xs) - abs(xs), counts).value for theta in thetas]
        excess += law.pmf(counts) * gap * abs(thetas[np.argmin(risks)])
    assert importlib.import_module("fast_rate").excess_risk(n, rho, gap) == pytest.approx(excess)


def test_hiv_cleavage(run, data_dir):
    found = run(data_dir, n_splits=2, rhos=(0, 1000))
    (plain, robust), control = found["tight"], found["loose"][0]
    assert found["shape"] == (6590, 50_960)
    assert max(robust[0], control[0]) < plain[0]
    assert control[2] < plain[2] < robust[2]


def test_empirical_bernstein(run):
    found = run(runs=20, sizes=(10, 3000))
    skewed, coin = (
        found["widths"][law, "empirical_bernstein"] / found["widths"][law, "hoeffding"]
        for law in ("Beta(1, 20)", "A fair coin")
    )
    assert skewed[1] < 0.3 < 1 < min(skewed[0], *coin)
    assert found["misses"]["A fair coin", "empirical_bernstein"] == 0


def test_bandit_regret(run):
    ratios = run(runs=1, rounds=4000)
    assert ratios["steady"] < 0.7 < ratios["erratic"]


def test_stopping_times(run):
    found = run(runs=2, relative_error=0.05, deviations=(0.01, 0.5))
    assert 5 * found["classic"][0] < found["hoeffding"] < 1.2 * found["classic"][1]
    assert np.all(found["default"] < found["classic"])
    assert found["worst"] <= 1


def test_gram_eigenvalues(run):
    found = run(runs=300)
    assert found["held"]
    assert all(2 < ratio < 12 for ratio in found["looseness"].values())


def test_coin_consistency(run):
    found = run(runs=500, largest=1000)
    assert found["band"][-1] < found["band"][0] / 8
    assert 0.94 < found["inside"] < 0.98
    assert found["needed"][0] > found["dip"] > found["needed"][0.2] > found["needed"][0.35]


def test_tail_inequalities(run):
    for tails in run().values():
        bounds = np.array([tails[name] for name in ("Markov", "Chebyshev", "Chernoff")])
        assert np.all(bounds >= tails["truth"])
        assert np.all(np.diff(bounds[:, -1]) < 0)


def test_rademacher_complexity(run):
    found = run(largest=200)
    assert found["slope"] == pytest.approx(-0.5, abs=0.05)
    assert np.abs(found["sampled"] / found["exact"] - 1).max() < 0.1
    assert found["sines"] == pytest.approx([1] * 5)


def test_uniform_bounds(run):
    found = run(points=3)
    assert np.all(np.diff(found["widths"], axis=0) < 0)
    assert found["true"] > 100 * found["printed"]


def test_minimizer_errors(run):
    for name, measured in run(runs=8, sizes=(300, 4800)).items():
        error, asymptotic, finite, paper, hopeful, _ = measured
        assert np.all((error < finite) & (finite < hopeful) & (hopeful <= paper)), name
        assert np.all(np.abs(np.log(asymptotic / error)) < 1), name
        assert asymptotic[0] / asymptotic[1] == pytest.approx(4, rel=0.2), name


def test_oracle_inequality(run):
    found = run(runs=40, sizes=(30, 300))
    assert (found["risk"], found["bound"]) == pytest.approx((10.005, 10.02))
    assert np.all(found["seen"] < found["promised"])


def test_robust_least_squares(run):
    found = run(points=4)
    for (problem, _), (worst, typical) in found.items():
        assert np.all(found[problem, "robust"][0] <= worst + 1e-9)
        assert np.all(typical <= worst + 1e-9)
        assert found[problem, "robust"][0][-1] < 0.95 * found[problem, "plain"][0][-1]


def test_terms(run):
    found = run()
    assert found["losses"]["pairs"] < 0.9 * found["losses"]["linear"]
    assert {"age", "debt", "debt × region"} <= set(found["terms"])


def test_main_path(run):
    found = run()
    assert found["verdict"] == "passed"
    assert found["lowers"]["auc"] > 0.9
    assert found["lowers"]["recall"] > 0.85


def test_overview(run):
    found = run(n_splits=4)
    assert found["changes"][-1] < -0.1 < 0 < found["changes"][0] < 0.2
    hoeffding, bernstein, ours = np.array(list(found["uppers"].values())) - found["error"]
    assert 0 < 2 * ours < min(hoeffding, bernstein)


def test_production_plan(run):
    found = run()
    assert found["profits"] == pytest.approx([8820, 8295, 6848], abs=1)
    assert np.all(np.diff(found["shortages"]) < 0)


def test_system_identification(run):
    found = run()
    assert found["plain"] > found["robust"] == pytest.approx(1.95, abs=0.01)


def test_small_network(run):
    pytest.importorskip("torch")
    plain, chi_square, _ = run().values()
    assert chi_square < 0.8 * plain


def test_bike_histograms(run, data_dir):
    assert all(0.005 < radius < 0.02 for radius in run(data_dir)["radii"])


def test_eeg_covariances(run, data_dir):
    found = run(data_dir)
    assert found["spikes"] == 4
    assert found["shifts"]["spd"] < 1 < 100 < found["shifts"]["euclidean"]


def test_vowel_covariances(run, data_dir):
    assert run(data_dir) == {"apart": 36, "pairs": 36}


def test_every_example_has_a_test_and_a_figure_in_the_manual():
    root = EXAMPLES.parent
    pages = "".join(page.read_text("utf-8") for page in root.glob("docs/**/*.md"))
    for name in importlib.import_module("run").EXAMPLES:
        assert f"test_{name}" in globals()
        assert f"images/{name}.png)" in pages


def test_one_command_skips_what_it_lacks_and_goes_on(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "small_network", raising=False)
    names = ["hiv_cleavage", "small_network", "tail_inequalities"]
    importlib.import_module("run").main([*names, "--out", str(tmp_path / "new")])
    printed = " ".join(capsys.readouterr().out.split())
    assert 'Skipped: it needs --data, a folder with hiv1_746.csv, from UCI "HIV-1' in printed
    assert "Skipped: it needs riskbound[torch]" in printed
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["tail_inequalities.png"]


def test_an_example_runs_as_a_script(tmp_path):
    script = [sys.executable, EXAMPLES / "uniform_bounds.py"]
    printed = subprocess.check_output(script, cwd=tmp_path, encoding="utf-8")
    assert all(word in printed for word in ("Claim", "Measured", "Difference"))
    assert (tmp_path / "figures" / "uniform_bounds.png").exists()
