"""What tuning, and each option of a fit, does to losses on new rows. No figure is a time.

The tables and their sources are in tuning_tables.py. Without a folder, only scikit-learn's run.
"""

import warnings

import numpy as np
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GroupKFold
from timing import print_table
from tuning_tables import bundled_tables, public_tables

import riskbound as rb

N_SPLITS = 20
FEW_SPLITS = 5
PLAIN = rb.ChiSquare(0)


def mean_and_tail(losses):
    return np.array([losses.mean(), rb.CVaR(0.1).worst_case(losses).value])


def pair(changes):
    return " / ".join(f"{100 * change:+.1f}" for change in np.mean(changes, axis=0))


def tune(train, *args, **options):
    kind = rb.RobustClassifierCV if train.classify else rb.RobustRegressorCV
    return kind(*args, **{"cv": 5} | options).fit(train.X, train.y, groups=train.units)


def refit(model, train, **options):
    return clone(model).set_params(**options).fit(train.X, train.y)


def change(model, plain, test):
    new, old = (mean_and_tail(m.losses(test.X, test.y)) for m in (model, plain))
    return new / old - 1


def folds_of(train):
    units = np.arange(len(train.y)) if train.units is None else train.units
    return list(GroupKFold(5, shuffle=True, random_state=0).split(train.y, groups=units))


def ridge_alone(plain, train):
    """Spend the same budget on a stronger ridge, at radius 0."""
    parts = []
    for rows, others in folds_of(train):
        others = others[np.isin(train.y[others], train.y[rows]) | (not train.classify)]
        model = clone(plain).set_params(warm_start=True, tol=1e-6)
        parts.append((model, train.take(rows), train.take(others)))
    tried = {}
    for alpha in plain.alpha * 10 ** (np.arange(13) / 6):
        losses = [
            model.set_params(alpha=alpha).fit(rows.X, rows.y).losses(others.X, others.y)
            for model, rows, others in parts
        ]
        scores = mean_and_tail(np.concatenate(losses))
        if tried and scores[0] > 1.05 * tried[plain.alpha][0]:
            break
        tried[alpha] = scores
    return refit(plain, train, alpha=min(tried, key=lambda alpha: tried[alpha][1]))


def tuning_rows(tables):
    for name, table in tables.items():
        changes, radii, errors, pooled = [], [], [], []
        for train, test in table.splits(N_SPLITS):
            tuned = tune(train)
            plain = refit(tuned.best_estimator_, train, ambiguity=PLAIN)
            fixed = (refit(plain, train, ambiguity=rb.ChiSquare(r)) for r in (None, 0.1))
            models = tuned, ridge_alone(plain, train), *fixed
            changes.append([change(model, plain, test) for model in models])
            radii.append(tuned.radius_)
            errors.append([np.mean(m.predict(test.X) != test.y) for m in (plain, tuned)])
            pooled.append([m.losses(test.X, test.y).mean() for m in (plain, tuned)])
        changes, radii = np.array(changes), np.array(radii)
        yield (
            name,
            pair(changes[:, 0]),
            f"{100 * (np.divide(*np.sum(pooled, axis=0)[::-1]) - 1):+.1f}",
            f"{100 * changes[:, 0, 0].max():+.0f}",
            f"{np.median(radii):.2g}",
            np.count_nonzero(radii == 0),
            "{:.1f}, {:.1f}".format(*100 * np.mean(errors, axis=0)) if table.classify else "",
            *(pair(changes[:, model]) for model in (1, 2, 3)),
        )


def leave_one_out_rows(tables):
    for name, table in tables.items():
        if table.units is not None:
            continue
        changes = []
        for train, test in table.splits(N_SPLITS):
            model = tune(train, cv=None)
            if model.tuning_.n_folds == len(train.y):
                changes.append(change(model, tune(train), test))
        if changes:
            yield name, pair(changes)


def set_rows(tables):
    for name, table in tables.items():
        changes = []
        for train, test in table.splits(FEW_SPLITS):
            models = [tune(train, kind) for kind in (None, rb.KL(0.1), rb.CVaR(0.5))]
            plain = refit(models[0].best_estimator_, train, ambiguity=PLAIN)
            changes.append([change(model, plain, test) for model in models])
        yield name, *map(pair, np.swapaxes(changes, 0, 1))


def loss_rows(tables):
    for name, table in tables.items():
        for loss in ("squared", "huber", "absolute", "poisson"):
            errors = []
            for train, test in table.splits(FEW_SPLITS):
                model = tune(train, loss=loss, huber_delta=train.y.std() / 2)
                misses = np.abs(model.predict(test.X) - test.y)
                errors.append([np.sqrt(np.mean(misses**2)), *mean_and_tail(misses)])
            yield name, loss, *(f"{error:.1f}" for error in np.mean(errors, axis=0))


def penalty_rows(tables):
    for name, table in tables.items():
        cells = []
        for l1_ratio in (0.0, 1.0):
            found = []
            for train, test in table.splits(3):
                model = tune(train, l1_ratio=l1_ratio)
                losses = model.losses(test.X, test.y)
                found.append([*mean_and_tail(losses), np.count_nonzero(model.coef_)])
            cells.append("{:.3g} / {:.3g} / {:,.0f}".format(*np.mean(found, axis=0)))
        yield name, *cells


def group_rows(tables):
    def mean_and_worst(model, rows):
        losses, sizes = model.losses(rows.X, rows.y), np.bincount(rows.subgroups)
        means = np.bincount(rows.subgroups, losses)[sizes >= 10] / sizes[sizes >= 10]
        return np.array([losses.mean(), means.max()])

    for name, table in tables.items():
        if table.subgroups is None:
            continue
        changes, kind = [], rb.RobustClassifier if table.classify else rb.RobustRegressor
        for train, test in table.splits(N_SPLITS):
            plain = kind(PLAIN).fit(train.X, train.y)
            weights = 1 / np.bincount(train.subgroups)[train.subgroups]
            balanced = kind(PLAIN).fit(train.X, train.y, weights / weights.mean())
            worst = kind(rb.WorstGroup()).fit(train.X, train.y, subgroups=train.subgroups)
            changes.append(
                [
                    mean_and_worst(model, rows) / mean_and_worst(plain, rows) - 1
                    for model, rows in ((balanced, test), (worst, test), (worst, train))
                ]
            )
        yield name, *map(pair, np.swapaxes(changes, 0, 1))


def calibration_rows(tables):
    def measure(model, test):
        chances = model.predict_proba(test.X)
        bins = np.minimum(10 * chances[:, 1], 9).astype(int)
        error = np.abs(np.bincount(bins, chances[:, 1] - test.y)).sum() / len(bins)
        return *mean_and_tail(-np.log(chances[np.arange(len(bins)), test.y])), error

    for name, table in tables.items():
        found = []
        for train, test in table.splits(FEW_SPLITS):
            tuned = tune(train).best_estimator_
            calibrated = CalibratedClassifierCV(
                tuned, method="temperature", cv=folds_of(train), ensemble=False
            ).fit(train.X, train.y)
            models = refit(tuned, train, ambiguity=PLAIN), tuned, calibrated
            found.append([measure(model, test) for model in models])
        yield name, *("{:.3f} / {:.2f} / {:.3f}".format(*cell) for cell in np.mean(found, axis=0))


def run(data):
    tables = (public_tables(data) if data else {}) | bundled_tables()

    def some(*names):
        return {name: tables[name] for name in names if name in tables}

    with warnings.catch_warnings():
        # A fixed radius may collapse, and its cost then shows in the table.
        warnings.simplefilter("ignore", rb.CollapseWarning)
        print_table(
            f"Tuning, over {N_SPLITS} splits: change from the plain model in %, mean / tail",
            [
                *("table", "tuned", "pooled mean", "highest mean", "median radius"),
                *("splits at 0", "error %: plain, tuned", "ridge alone"),
                *("`ChiSquare()`", "`ChiSquare(0.1)`"),
            ],
            tuning_rows(tables),
        )
    print_table(
        f"Leave-one-out, over {N_SPLITS} splits: change from five folds in %",
        ["table", "mean / tail"],
        leave_one_out_rows(some("Adult", "crime", "wine", "abalone")),
    )
    print_table(
        f"Each set, tuned, over {FEW_SPLITS} splits: change in %, mean / tail",
        ["table", "`ChiSquare`", "`KL`", "`CVaR`"],
        set_rows(
            some("Adult", "HIV-1", "yeast", "bike", "RAND, log spending", "RAND, raw spending")
        ),
    )
    print_table(
        f"Each regression loss, tuned, over {FEW_SPLITS} splits: errors in the target's units",
        ["table", "loss", "root mean square", "mean absolute", "tail, absolute"],
        loss_rows(some("bike", "RAND, raw spending")),
    )
    print_table(
        "Each penalty, tuned, over 3 splits: mean loss / tail loss / coefficients in use",
        ["table", "ridge", "lasso"],
        penalty_rows(some("Adult", "HIV-1", "SMS", "crime", "breast cancer")),
    )
    print_table(
        f"Subgroups, over {N_SPLITS} splits: change in %, mean / worst subgroup",
        ["table", "balanced weights", "`WorstGroup`", "`WorstGroup`, training rows"],
        group_rows({k: v for k, v in tables.items() if "raw" not in k}),
    )
    print_table(
        f"Calibration, over {FEW_SPLITS} splits: log-loss / its tail / calibration error",
        ["table", "plain", "tuned", "tuned, then a temperature"],
        calibration_rows(some("Adult", "HIV-1", "SMS", "German credit", "digits, 8 or not")),
    )
