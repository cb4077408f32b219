import math

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

from riskbound import (
    ChiSquare,
    ConfidenceSequence,
    CVaR,
    RobustRegressorCV,
    WorstGroup,
    report,
    subgroup_bounds,
)
from riskbound.audit import certify_losses

LOSSES = np.random.default_rng(0).exponential(size=5000)


@pytest.fixture
def ax():
    return Figure().add_subplot()


def test_the_path_joins_each_radius_mean_and_tail(trial, ax):
    path = trial[3]
    assert report.plot_risk_path(path, ax=ax) is ax
    assert ax.lines[0].get_xydata().tolist() == np.column_stack([path.mean, path.tail]).tolist()
    assert "training" in ax.get_xlabel()


def test_a_tuning_marks_its_choice(trial, ax):
    X = trial[1][:100]
    tuning = RobustRegressorCV(alphas=[0.1], radii=[0.1], cv=2).fit(X, LOSSES[:100]).tuning_
    report.plot_risk_path(tuning, ax=ax)
    assert ax.texts[0].get_text() == f"radius {tuning.radius:g} (chosen)"


def test_the_tail_is_the_exact_mean_of_each_worst_share(ax):
    shares, means = report.plot_loss_tail(LOSSES, ax=ax).lines[0].get_xydata()[[0, 200, -1]].T
    assert means == pytest.approx([CVaR(share).worst_case(LOSSES).value for share in shares])
    assert shares[[0, -1]].tolist() == [1 / 5000, 1]


def test_subgroups_reach_their_bounds_and_a_vacuous_one_runs_off(ax):
    found = subgroup_bounds(LOSSES, ["a"] * 4997 + ["b"] * 3, bounds=(0, math.inf))
    _, bar, dotted = report.plot_subgroups(found, ax=ax).lines
    assert list(bar.get_xdata()) == [found["a"].observed, found["a"].upper]
    assert (dotted.get_linestyle(), dotted.get_xdata()[1]) == (":", ax.get_xlim()[1])
    assert "leave out" in ax.get_xlabel()


def test_many_subgroups_are_cut_to_the_highest_and_the_plot_says_so(ax):
    found = subgroup_bounds(np.arange(9), np.arange(9), bounds=(0, 9))
    report.plot_subgroups(found, max_subgroups=2, ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["7", "8"]
    assert "highest 2 of 9" in ax.get_xlabel()


def test_worst_case_weights_are_relative_to_the_usual_ones(ax):
    options = {"sample_weight": [2, 0, 1, 1], "subgroups": list("aabb"), "ax": ax}
    report.plot_worst_case([1, 9, 2, 3], WorstGroup(), **options)
    assert ax.lines[0].get_xydata().tolist() == [[1, 0], [2, 2], [3, 2]]


def test_thinning_keeps_the_worst_rows(ax):
    drawn = report.plot_worst_case(LOSSES, ChiSquare(1), ax=ax).lines[0].get_xdata()
    assert drawn.size <= 1000
    assert drawn[-3:].tolist() == np.sort(LOSSES)[-3:].tolist()


def test_a_sequence_is_a_band_between_its_limits(ax):
    sequence, history = ConfidenceSequence(), []
    for batch in np.split(LOSSES > 1, 10):
        sequence.update(batch)
        history.append(sequence.certificate)
    heights = report.plot_sequence(history, ax=ax).collections[0].get_paths()[0].vertices[:, 1]
    assert {c.lower for c in history} | {c.upper for c in history} == set(heights)
    with pytest.raises(ValueError, match="earliest look first"):
        report.plot_sequence(history[::-1], ax=ax)


def test_without_axes_a_new_figure_is_made():
    ax = report.plot_loss_tail([1.0])
    assert ax.figure is pyplot.gcf()
    pyplot.close(ax.figure)


def test_names_are_neither_formulas_nor_hidden(ax):
    names = [r"$\frac{$", "_private"]
    found = certify_losses([0, 1], loss="error", subgroups=names)
    report.plot_subgroups(dict.fromkeys(names, found), ax=ax)
    tail = report.plot_loss_tail(
        dict.fromkeys(names, LOSSES), loss=names[0], ax=ax.figure.add_subplot()
    )
    ax.figure.draw_without_rendering()
    for texts in (ax.get_yticklabels(), ax.get_legend().texts, tail.get_legend().texts):
        assert [text.get_text() for text in texts] == names


@pytest.mark.parametrize(
    ("plot", "arguments", "error", "message"),
    [
        (report.plot_risk_path, [[1, 2]], TypeError, "path must be a RiskPath"),
        (report.plot_loss_tail, [{"a": [1, math.nan]}], ValueError, r"losses\['a'\] contains NaN"),
        (report.plot_loss_tail, [{}], ValueError, "no models"),
        (report.plot_subgroups, [certify_losses([0], loss="error")], ValueError, "no subgroups"),
        (report.plot_subgroups, [[1]], TypeError, "results must be"),
        (report.plot_worst_case, [[1], 0.1], TypeError, "ambiguity must be"),
        (report.plot_sequence, [ConfidenceSequence()], TypeError, "list of certificates"),
    ],
)
def test_bad_input_opens_no_figure(plot, arguments, error, message):
    before = pyplot.get_fignums()
    with pytest.raises(error, match=message):
        plot(*arguments)
    assert pyplot.get_fignums() == before


def test_a_long_label_gains_only_a_line_break(ax):
    labels = ["race=Amer-Indian-Eskimo", "a=b and a much longer label than fits"]
    report.plot_subgroups(subgroup_bounds([True, False] * 4, labels * 4), ax=ax)
    shown = {label.get_text() for label in ax.get_yticklabels()}
    assert shown == {"race=\nAmer-Indian-Eskimo", "a=b and a much longer\nlabel than fits"}
