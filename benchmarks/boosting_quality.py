"""What robust boosting does to the mean and the tail of the loss on held-out rows.

The tables are those that tables.py credits. Nothing here depends on the machine's speed.
"""

import contextlib
from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from sklearn.base import is_classifier
from sklearn.model_selection import GroupKFold, GroupShuffleSplit, cross_val_predict
from threadpoolctl import threadpool_limits
from timing import print_table

from riskbound import KL, ChiSquare, CVaR, WorstGroup
from riskbound.adapters import boosting

N_SPLITS, MOST_ROWS = 3, 12_000
SETS = [ChiSquare(0.1), ChiSquare(1), CVaR(0.5), CVaR(0.2), KL(0.1), WorstGroup()]
OPTIONS = {"n_estimators": 500, "early_stopping_rounds": 20, "learning_rate": 0.1, "n_jobs": 1}
KINDS = {
    "LightGBM": (boosting.RobustLGBMClassifier, boosting.RobustLGBMRegressor),
    "XGBoost": (boosting.RobustXGBClassifier, boosting.RobustXGBRegressor),
}


# A reader returns features, target, subgroups, and the units that a split keeps whole.
def adult(folder):
    X = pd.read_csv(folder / "adult_train.csv.gz")
    y = X.pop("income") == ">50K"
    return X, y, X["sex"] + (X["race"] == "White").astype(str), X.index


def hiv(folder):
    parts = ["746", "1625", "impens", "schilling"]
    rows = pd.concat({part: pd.read_csv(folder / f"hiv1_{part}.csv") for part in parts})
    X = pd.DataFrame(rows["octamer"].map(list).tolist()).add_prefix("site")
    return X, rows["cleaved"] > 0, rows.index.get_level_values(0), rows["octamer"]


def rand(folder):
    X = pd.read_csv(folder / "rand_hie.csv.gz").drop(columns="mdvis")
    y, people = np.log1p(X.pop("meddol")), X.pop("zper")
    return X, y, X["hlthg"] + 2 * X["hlthf"] + 3 * X["hlthp"], people


def bike(folder):
    X = pd.read_csv(folder / "bike_hour.csv.gz").drop(columns=["instant", "casual", "registered"])
    y, days = X.pop("cnt"), X.pop("dteday")
    return X, y, X["hr"], days


def wine(folder):
    parts = [pd.read_csv(folder / f"winequality-{c}.csv", sep=";") for c in ("red", "white")]
    X = pd.concat([part.assign(white=place) for place, part in enumerate(parts)])
    y = X.pop("quality")
    return X, y, X["white"], pd.util.hash_pandas_object(X, index=False)


class Split:
    """Half of the units to train on, a fifth to stop on, and the rest to test on."""

    def __init__(self, table, seed):
        X, *columns = table
        self.X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
        self.y, self.groups, self.units = map(np.asarray, columns)

        def cut(rows, share):
            splitter = GroupShuffleSplit(1, test_size=share, random_state=seed)
            return (rows[part] for part in next(splitter.split(rows, groups=self.units[rows])))

        rest, self.test = cut(np.random.default_rng(seed).permutation(len(X))[:MOST_ROWS], 0.3)
        self.train, self.valid = cut(rest, 2 / 7)

    def fit(self, model, offset=0.0, weights=None):
        X, y, train, valid = self.X.iloc, self.y - offset, self.train, self.valid
        held_out = {"eval_set": (X[valid], y[valid]), "eval_subgroups": self.groups[valid]}
        return model.fit(X[train], y[train], weights, self.groups[train], **held_out)

    def scores(self, model):
        return (model.decision_function if is_classifier(model) else model.predict)(self.X)

    def losses(self, scores, rows):
        scores, y = scores[rows], self.y[rows]
        return np.logaddexp(0, (1 - 2 * y) * scores) if y.dtype == bool else (scores - y) ** 2 / 2

    def risk(self, ambiguity, scores, rows):
        return ambiguity.worst_case(self.losses(scores, rows), subgroups=self.groups[rows]).value

    def judge(self, ambiguity, scores):
        tail = ambiguity if ambiguity.needs_subgroups else CVaR(0.1)
        return np.array([self.risk(s, scores, self.test) for s in (CVaR(1), tail, ambiguity)])


def robust(split, kind, ambiguity, plain):
    return split.scores(split.fit(kind(ambiguity, **OPTIONS)))


def rescaled(split, kind, ambiguity, plain):
    """Fit a slope and a shift to the plain scores, on the validation rows."""
    scores = split.scores(plain)

    def moved(line):
        return line[0] * scores + (line[1] - 1) * scores.std()

    def risk(line):
        return split.risk(ambiguity, moved(line), split.valid)

    return moved(minimize(risk, [1, 1], method="Nelder-Mead", options={"xatol": 1e-3}).x)


def out_of_fold(split, kind, plain):
    """Return the plain scores, with those of the training rows from models that lacked them."""
    if not hasattr(plain, "honest_scores_"):
        rows, scores = split.train, split.scores(plain)
        model = kind(ChiSquare(0), n_estimators=plain.n_iter_, learning_rate=0.1, n_jobs=1)
        folds = {"groups": split.units[rows], "cv": GroupKFold(5)}
        scores[rows] = cross_val_predict(model, split.X.iloc[rows], split.y[rows], **folds)
        plain.honest_scores_ = scores
    return plain.honest_scores_


def fixed_weights(split, kind, ambiguity, plain):
    """Refit the plain model with the worst-case weights of the out-of-fold losses."""
    losses = split.losses(out_of_fold(split, kind, plain), split.train)
    weights = len(losses) * ambiguity.worst_case(losses).weights
    return split.scores(split.fit(kind(ChiSquare(0), **OPTIONS), weights=weights))


def second_stage(split, kind, ambiguity, plain):
    """Boost robustly on the out-of-fold residuals."""
    scores = out_of_fold(split, kind, plain)
    return scores + split.scores(split.fit(kind(ambiguity, **OPTIONS), offset=scores))


def rows(tables, kinds, trials):
    cases = []
    for table in tables.values():
        splits = [Split(table, seed) for seed in range(N_SPLITS)]
        kind = kinds[table[1].dtype != bool]
        cases.append([(s, kind, s.fit(kind(ChiSquare(0), **OPTIONS))) for s in splits])
    for ambiguity, method in trials:
        cells = []
        for case in cases:
            ratios = [
                split.judge(ambiguity, method(split, kind, ambiguity, plain))
                / split.judge(ambiguity, split.scores(plain))
                for split, kind, plain in case
            ]
            changes = (round(100 * (ratio - 1)) for ratio in np.mean(ratios, axis=0))
            cells.append(" / ".join(f"{change:+d}" if change else "0" for change in changes))
        yield f"`{ambiguity!r}`", method.__name__.replace("_", " "), *cells


def spending_rows(table):
    """Yield predicted over actual spending, on the training rows and on the test rows."""
    X, logs, *rest = table
    splits = [Split((X, np.expm1(logs), *rest), seed) for seed in range(N_SPLITS)]

    def ratios(split, model):
        scores = split.scores(model.fit(split.X.iloc[split.train], split.y[split.train]))
        return [scores[rows].sum() / split.y[rows].sum() for rows in (split.train, split.test)]

    sets = ChiSquare(0), ChiSquare(), ChiSquare(0.1), CVaR(0.5)
    for ambiguity, balance in [*((s, False) for s in sets), *((s, True) for s in sets[2:])]:
        models = (kind(ambiguity, balance=balance, n_jobs=1) for _, kind in KINDS.values())
        means = (np.mean([ratios(split, model) for split in splits], axis=0) for model in models)
        yield f"`{ambiguity!r}`", balance, *("{:.2f} / {:.2f}".format(*pair) for pair in means)


def run(data):
    tables = {}
    readers = {"Adult": adult, "HIV-1": hiv, "RAND, log": rand, "bike": bike, "wine": wine}
    for name, reader in readers.items() if data else ():
        with contextlib.suppress(FileNotFoundError):
            tables[name] = reader(data)
    if not tables:
        print("\nSkipped boosting_quality, which needs --data.")
        return
    show = partial(print_table, header=["Set", "Method", *tables])
    legend = "change from the plain model in %, as mean / tail / the set's worst case"
    with threadpool_limits(1):
        if "RAND, log" in tables:
            title = "Predicted over actual spending in RAND, training / test"
            print_table(title, ["Set", "`balance`", *KINDS], spending_rows(tables["RAND, log"]))
        trials = [(ambiguity, method) for ambiguity in SETS for method in (robust, rescaled)]
        show(f"LightGBM: {legend}", rows=rows(tables, KINDS["LightGBM"], trials))
        trials = [(ambiguity, method) for ambiguity, method in trials if ambiguity in SETS[::2]]
        show(f"XGBoost: {legend}", rows=rows(tables, KINDS["XGBoost"], trials))
        tables = {name: table for name, table in tables.items() if table[1].dtype != bool}
        trials = [(a, method) for a in SETS[:2] for method in (fixed_weights, second_stage)]
        title = f"LightGBM regressors with out-of-fold losses: {legend}"
        print_table(title, ["Set", "Method", *tables], rows(tables, KINDS["LightGBM"], trials))
