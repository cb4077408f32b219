"""`riskbound demo`: plain against robust on bundled data, averaged over random splits."""

import numpy as np
from sklearn.datasets import load_digits

from riskbound.ambiguity import ChiSquare, CVaR
from riskbound.audit import certify, row_losses
from riskbound.linear import RobustClassifier
from riskbound.progress import Progress
from riskbound.results.layout import TextTable, render_text
from riskbound.table_model.holdout.differences import TAIL_SHARE
from riskbound.tables.chunks.sampling import draw

_RADIUS, _SPLITS, _HOLDOUT = 0.3, 30, 0.3
_MEASURES = ("log-loss on the worst tenth", "mean log-loss", "error rate")


def run(progress: Progress) -> None:
    pixels, digits = load_digits(return_X_y=True)
    X, y = pixels / 16, digits == 8
    results = np.empty((2, _SPLITS, len(_MEASURES)))
    with progress.step(f"Fitting both models on {_SPLITS} splits"):
        for split in range(_SPLITS):
            [held] = draw(len(y), round(_HOLDOUT * len(y)), seed=split)
            for which, radius in enumerate([0.0, _RADIUS]):
                model = RobustClassifier(ChiSquare(radius)).fit(X[~held], y[~held])
                losses, errors = model.losses(X[held], y[held]), row_losses(model, X[held], y[held])
                tail = CVaR(TAIL_SHARE).worst_case(losses).value
                results[which, split] = tail, losses.mean(), errors.mean()
        certificate = certify(model, X[held], y[held]).mean

    print(f"Is this handwritten digit an 8? {len(y):,} images from scikit-learn's digits.")
    print(f"Plain and robust (radius {_RADIUS}) logistic regression, on held-out images.")
    print()
    rows = [[f"Average of {_SPLITS} random splits", "plain", "robust", "change", "robust lower in"]]
    for measure, plain, robust in zip(_MEASURES, results[0].T, results[1].T, strict=True):
        averages = [f"{plain.mean():.4f}", f"{robust.mean():.4f}"]
        change = f"{robust.mean() / plain.mean() - 1:+.1%}"
        rows.append([measure, *averages, change, f"{(robust < plain).sum()} of {_SPLITS}"])
    print(render_text([TextTable([list(column) for column in zip(*rows, strict=True)])]))
    print()
    print("A robust fit gives up some average loss for a lighter tail. It does not buy accuracy.")
    print()
    print(f"The last split's robust model, certified on its {certificate.n} held-out images:")
    print(f"  {certificate.statement}")
    print("  This holds for any distribution, if the images are independent draws from it.")
    print()
    print("Now try your own table:")
    print("  riskbound fit data.csv --target COLUMN --radius 0.1 --out model.json")
