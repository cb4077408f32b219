"""The main path in one picture: a readable model, certified metrics and a verdict.

Claim: from a raw table, with nothing to set, 228 held-out rows certify an AUC of at least 0.9 and
a recall of at least 85%.

The table is scikit-learn's copy of the UCI breast cancer table (Wisconsin, diagnostic).
"""

import polars as pl
from gallery import BLUE, ORANGE, command_line, say
from matplotlib import pyplot
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

from riskbound import TableClassifier, certify, check_requirements
from riskbound.report import plot_terms

METRICS = {"auc": "AUC", "recall": "recall", "precision": "precision"}
LIMITS = {"auc": 0.9, "recall": 0.85}


def main():
    data = load_breast_cancer()
    table = pl.DataFrame(data.data, list(data.feature_names))
    table = table.with_columns(diagnosis=data.target_names[data.target])
    train, held = train_test_split(table, test_size=0.4, random_state=0)
    model = TableClassifier().fit(train, "diagnosis")
    report = certify(model, held, "diagnosis", metrics=list(METRICS))
    policy = [f"{name} >= {limit}" for name, limit in LIMITS.items()]
    verdict = check_requirements(model, held, "diagnosis", policy).verdict

    pyplot.close(figure := plot_terms(model, 1))
    figure.set_size_inches(9, 3.2)
    grid, left = figure.add_gridspec(1, 2, width_ratios=[2, 3]), figure.axes[0]
    left.set_subplotspec(grid[0])
    left.set(xlabel=left.get_title("left"), ylabel="effect on the log-odds of 'malignant'")
    left.set_title("Read the model: its chief term", weight="bold")

    right, found = figure.add_subplot(grid[1]), [report.metrics[name] for name in METRICS]
    rows, lowers = range(len(found)), [each.lower for each in found]
    uppers = [each.upper for each in found]
    right.hlines(rows, lowers, uppers, BLUE, linewidth=7, label="certified, at 95%")
    right.plot([each.estimate for each in found], rows, "ko", markersize=9, label="observed")
    required = [list(METRICS).index(name) for name in LIMITS]
    right.plot(LIMITS.values(), required, "|", color=ORANGE, ms=20, mew=3, label="required")
    right.set(yticks=rows, yticklabels=METRICS.values(), xlim=(0.8, 1.005), ylim=(3.2, -0.5))
    right.set_xlabel(f"from {len(held)} held-out tumours")
    right.locator_params(axis="x", nbins=5)
    right.set_title(f"Certify it, and get a verdict: {verdict}", weight="bold")
    right.legend(loc="lower center", ncols=3, markerscale=0.7)

    say(f"Measured on {len(held)} rows: {' and '.join(policy)} {verdict}.")
    return figure, {"verdict": verdict, "lowers": dict(zip(METRICS, lowers, strict=True))}


if __name__ == "__main__":
    command_line(main)
