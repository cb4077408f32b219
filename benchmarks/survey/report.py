"""Pages and plots, each rendered, beside an empty figure or the hashing of the bytes."""

import hashlib
import io
import tempfile
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

import riskbound as rb
from riskbound import report

from .ambiguity import LOSSES
from .audit import TABLES, fitted
from .cases import Floor, case, sized
from .inputs import heavy_tails, rare_labels


def rendered(plot, *arguments):
    def render():
        figure = Figure()
        plot(*arguments, ax=figure.subplots())
        figure.savefig(io.StringIO(), format="svg")

    return render


ONE_FIGURE = Floor("one figure of a line", rendered(lambda ax: ax.plot([0, 1])))


@case(rb.report_page, report.Page, on=TABLES[:2])
def html(X, y):
    page = partial(rb.report_page, fitted(X, y), X, y, subgroups=rare_labels(len(y)), share=0.1)
    yield lambda: page().to_html()
    yield ONE_FIGURE


@case(report.plot_loss_tail, on=LOSSES[:2])
def tail(losses):
    yield rendered(report.plot_loss_tail, {"model": losses})
    yield ONE_FIGURE


@case(report.plot_worst_case, on=LOSSES[:2])
def weights(losses):
    yield rendered(report.plot_worst_case, losses, rb.ChiSquare(1))
    yield ONE_FIGURE


@case(report.plot_subgroups, on=LOSSES[:2])
def subgroups(losses):
    found = rb.subgroup_bounds(losses, rare_labels(len(losses)), bounds=(0, 1))
    yield rendered(report.plot_subgroups, found)
    yield ONE_FIGURE


@case(report.plot_sequence, on=LOSSES[:2])
def history(losses):
    sequence, certificates = rb.ConfidenceSequence(bounds=(0, 1)), []
    for batch in losses.reshape(-1, 250):
        sequence.update(batch)
        certificates.append(sequence.certificate)
    yield rendered(report.plot_sequence, certificates)
    yield ONE_FIGURE


if hasattr(report, "plot_terms"):

    @case(report.plot_terms, on=sized(heavy_tails, 1_000, grows=False))
    def terms(X, y):
        model = rb.TableClassifier().fit(X, y)
        yield lambda: report.plot_terms(model, 4).savefig(io.StringIO(), format="svg")
        yield ONE_FIGURE


@case(report.plot_risk_path, on=sized(heavy_tails, 1_000))
def path(X, y):
    yield rendered(report.plot_risk_path, rb.risk_path(rb.RobustClassifier(), X, y))
    yield ONE_FIGURE


@case(report.fingerprint_data, on=TABLES[:2])
def of_arrays(X, y):
    yield partial(report.fingerprint_data, X, y)
    yield Floor("SHA-256 of X", partial(hashlib.sha256, X))


@case(report.fingerprint_file, on=TABLES[:2])
def of_a_file(X, y):
    folder = tempfile.TemporaryDirectory()
    X.tofile(Path(folder.name, "rows"))
    yield lambda: report.fingerprint_file(Path(folder.name, "rows"))
    yield Floor("SHA-256 of X", partial(hashlib.sha256, X))
