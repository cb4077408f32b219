import base64
import re

import numpy as np
import polars as pl
import pytest
from matplotlib import pyplot

from riskbound import InputError, TableClassifier, TableRegressor, report_page
from riskbound.report import plot_terms

NAME = "<b>$x$\x1b"


@pytest.fixture(autouse=True)
def _closed_figures():
    yield
    pyplot.close("all")


def table(seed):
    rng = np.random.default_rng(seed)
    x, kind, day = rng.normal(size=1500), rng.integers(20, size=1500), rng.integers(900, size=1500)
    y = np.sin(2 * x) + x * (kind % 2) + day / 300 + rng.normal(0, 0.2, 1500)
    columns = {
        NAME: np.where(rng.random(1500) < 0.1, np.nan, x),
        "kind": np.char.add("$k", kind.astype(str)),
        "day": np.datetime64("2020-01-01") + day,
        "skewed": rng.lognormal(0, 3, 1500),
    }
    return pl.DataFrame(columns), y


@pytest.mark.parametrize("terms", ["linear", "pairs"])
def test_a_drawn_curve_is_the_contribution(terms):
    X, y = table(0)
    model = TableRegressor(terms=terms).fit(X, y)
    x, effect = plot_terms(model, NAME).axes[0].lines[0].get_data()
    rows = X.head(len(x)).with_columns(pl.Series(NAME, x))
    assert effect == pytest.approx(model.contributions(rows)[NAME].to_numpy())
    figure = plot_terms(model, 50)
    figure.canvas.draw()
    assert sum(bool(ax.get_title()) for ax in figure.axes) == len(model.summary().terms)


def test_a_class_can_be_chosen_and_mistakes_are_named():
    X, y = table(0)
    model = TableClassifier().fit(X, np.digitize(y, [1, 2]))
    assert plot_terms(model, "day", label=1).axes[0].get_title() == "day, for 1"
    with pytest.raises(InputError, match="label must be one of 0, 1"):
        plot_terms(model, label="x")
    with pytest.raises(InputError, match="no term 'days'"):
        plot_terms(model, ["days"])
    with pytest.raises(TypeError, match="fitted TableClassifier"):
        plot_terms(TableClassifier())


def test_the_page_draws_every_term_and_keeps_names_as_text():
    model = TableRegressor().fit(*table(0))
    html = report_page(model, *table(1), weak_spots=False).to_html()
    images = re.findall(r'base64,([^"]+)" alt="The effect of', html)
    assert len(images) == len(model.summary().terms)
    assert "<b>" not in html + "".join(base64.b64decode(one).decode() for one in images)
