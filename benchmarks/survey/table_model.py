"""Models of raw frames, beside a scikit-learn pipeline. Older releases have none of these."""

from functools import partial

import pandas as pd

import riskbound as rb

from .cases import Floor, Peer, case, sized
from .cli import MODEL, mixed_table, plain_pipeline, reading


def mixed_frame(n):
    X = pd.read_csv(mixed_table(n)[0])
    y = X.pop("y")
    return X, y


FRAMES = sized(mixed_frame, 1_000, 50_000)
MILLION = [*range(50_000)] * 20

if hasattr(rb, "TableClassifier"):

    @case("read_table", on=sized(mixed_table, 1_000, 50_000))
    def a_csv_file(train, test):
        yield partial(rb.read_table, train)
        yield reading(train)

    @case(rb.TableClassifier, on=FRAMES)
    def fit(X, y):
        yield partial(rb.TableClassifier().fit, X, y)
        yield Peer("a plain pipeline", partial(plain_pipeline(X).fit, X, y))

    @case(rb.TableRegressor, on=FRAMES)
    def fit_numbers(X, y):
        yield partial(rb.TableRegressor().fit, X.drop(columns="a"), X["a"])
        yield Floor("a plain pipeline for classes", partial(plain_pipeline(X).fit, X, y))

    @case(rb.load_model, on=FRAMES[:1], label="predict one row", rows=slice(1))
    @case(rb.load_model, on=FRAMES, label="predict all rows", rows=slice(None))
    @case(rb.load_model, on=FRAMES[1:], label="predict a million", rows=MILLION)
    @case(rb.load_model, on=FRAMES[1:], label="linear, a million", rows=MILLION, terms="linear")
    def predict(X, y, rows, terms="pairs"):
        rb.TableClassifier(terms=terms).fit(X, y).save(MODEL)
        new = X.iloc[rows]
        yield partial(rb.load_model(MODEL).predict, new)
        yield Peer("a plain pipeline", partial(plain_pipeline(X).fit(X, y).predict, new))
