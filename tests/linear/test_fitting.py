"""The fit on arrays that the estimators and the command line share."""

import numpy as np
import pytest

from riskbound import CVaR, InputError, RobustClassifier, RobustRegressorCV, WorstGroup
from riskbound.linear import memory
from riskbound.linear.fitting import FitSettings, build_problem
from riskbound.linear.search import tune
from riskbound.parts import run_in_parts

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 3))
CODES = (X + RNG.gumbel(size=X.shape)).argmax(axis=1)
GROUPS = np.arange(200) % 4
SHELL = {"ambiguity": "--ambiguity", "share": "--cvar-share", "alpha": "--alpha", "max_iter": ""}


def test_one_problem_in_parts_is_solved_under_two_sets():
    settings, steps = FitSettings(loss="logistic", ambiguity=WorstGroup()), []

    def job(parts, X, y, groups):
        problem = build_problem(settings, X, y, n_classes=3, subgroups=groups, parts=parts)
        return problem.solve(report=lambda *step: steps.append(step)), problem.under(
            CVaR(0.9)
        ).solve()

    halves = [lambda s=s: (X[s], CODES[s], GROUPS[s]) for s in (slice(90), slice(90, None))]
    for fit in run_in_parts(job, halves):
        model = RobustClassifier(fit.ambiguity).fit(X, CODES, subgroups=GROUPS)
        np.testing.assert_allclose(fit.coef, model.coef_, atol=1e-4)
        np.testing.assert_allclose(fit.intercept, model.intercept_, atol=1e-4)
        assert (fit.link, fit.status, fit.radius) == ("softmax", "converged", model.radius_)
    assert len(steps) > 1


def test_messages_use_the_callers_names():
    def fit(**options):
        settings = FitSettings(loss="logistic", option_names=SHELL, **options)
        return build_problem(settings, X, CODES, n_classes=3).solve()

    words = fit(ambiguity=CVaR(0.1)).describe_collapse()
    assert words.startswith("Under --ambiguity cvar --cvar-share 0.1 the best")
    assert "The smallest useful --cvar-share is 0." in words
    assert fit(max_iter=1).describe_failure().endswith("Raise --alpha.")
    with pytest.raises(InputError, match="--alpha must be"):
        fit(alpha=-1)


def test_the_search_on_arrays_is_the_estimators():
    y = np.exp(X[:, 0]) + X[:, 1]
    found = tune(build_problem(FitSettings(loss="squared", balance=True), X, y))
    model = RobustRegressorCV().fit(X, y)
    assert found.tuning.to_dict() == model.tuning_.to_dict()
    assert found.fit.intercept[0] == model.intercept_


@pytest.mark.parametrize(
    ("line", "file"),
    [("0::/jobs/one", "jobs/memory.max"), ("4:memory:/hidden", "memory/memory.limit_in_bytes")],
)
def test_a_fit_beyond_a_containers_limit_is_refused(line, file, tmp_path, monkeypatch):
    (tmp_path / "own").write_text(f"7:cpu,cpuacct:/\n{line}\n")
    (tmp_path / file).parent.mkdir()
    (tmp_path / file).write_text("max\n")
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    rows = np.zeros((20_000, 1)), np.arange(20_000) % 200
    build_problem(FitSettings(loss="logistic"), *rows, n_classes=200)
    (tmp_path / file).write_text(f"{2**27}\n")
    with pytest.raises(InputError, match=r"0\.2 GiB, and this machine or container has 0\.1"):
        RobustClassifier().fit(*rows)
