"""`riskbound fit`: a plain and a robust model, certified together on held-out rows."""

from importlib.metadata import version
from operator import itemgetter
from pathlib import Path

from riskbound.checks import Floats, InputError
from riskbound.cli.files import check_output
from riskbound.cli.options import FitOptions
from riskbound.cli.terminal import say_json
from riskbound.cli.wording import Progress
from riskbound.files import write_atomically
from riskbound.table_model.features import Column
from riskbound.table_model.fingerprint import take_fingerprint
from riskbound.table_model.linear import Predictions, predict
from riskbound.table_model.model import Model
from riskbound.table_model.model_file import model_as_json
from riskbound.tables.chunks import Chunked, Selection, each
from riskbound.tables.folders import is_named_like_a_table

from . import recipe
from .claims import check_claim_options
from .claims_page import check_page
from .cluster import connect
from .comparison import Difference, compare_losses
from .findings import certify_together
from .fit_summary import FitSummary
from .holdout import draw_sample
from .leaks import note_exact_fit
from .page import render_page
from .problem import Problem, read_problem
from .scoring import choose_loss
from .slices import feature_columns
from .training import Trained, train

_ROWS_FOR_REFERENCE = 500_000


def run(file: Path, options: FitOptions) -> None:
    _check_options(file, options)
    progress = Progress()
    with connect(options.scheduler) as client:
        problem = read_problem(file, options, progress)
        held_out = problem.held_out
        has_probabilities = recipe.link(options, held_out.target) != "sign"
        loss = choose_loss(options.loss, held_out.target, has_probabilities=has_probabilities)
        trained = train(problem, options, progress, client)
    with progress.step("Certifying on the held-out rows"):
        predictions = _predict(problem, trained, held_out.rows)
        in_training = None
        if options.share is not None:
            rows = draw_sample(problem.train, held_out.groups.units, _ROWS_FOR_REFERENCE)
            in_training = None if rows is None else (rows, _predict(problem, trained, rows))
        note_exact_fit(problem, trained.predictors["plain"], predictions["plain"])
        findings = certify_together(
            held_out,
            predictions,
            loss,
            options,
            slice_by=feature_columns(held_out, problem.encoding.features) if options.report else {},
            in_training=in_training,
        )
        observed = _compare(problem, trained, predictions, options.confidence_level)
    summary = FitSummary(problem, trained, findings.reports, observed, options)
    outputs = {}
    if options.out is not None:
        with progress.step(f"Saving {options.out}"):
            outputs[options.out] = model_as_json(_as_model(problem, trained, options))
    if options.report is not None:
        with progress.step(f"Drawing {options.report}"):
            outputs[options.report] = render_page(
                held_out, predictions, findings, remarks=summary.describe(), tuning=trained.tuning
            )
    write_atomically(outputs)
    if options.json:
        say_json(summary.to_dict())
    else:
        summary.show()


def _check_options(file: Path, options: FitOptions) -> None:
    check_claim_options(options)
    recipe.check_recipe(options)
    check_output(options.out, "--out", file)
    check_page(options, file)
    if options.out and options.report and options.out.resolve() == options.report.resolve():
        raise InputError("--out and --report name the same file.")
    if options.out is not None and is_named_like_a_table(options.out):
        raise InputError(f"--out {options.out} is named like a table; a model is a .json file.")


def _predict(
    problem: Problem, trained: Trained, rows: Selection
) -> dict[str, Chunked[Predictions]]:
    columns = list(map(rows.of, problem.columns))
    both = predict(list(trained.predictors.values()), problem.encoding.features, columns).kept()
    return {name: each(itemgetter(at), both) for at, name in enumerate(trained.predictors)}


def _compare(
    problem: Problem,
    trained: Trained,
    predictions: dict[str, Chunked[Predictions]],
    confidence_level: float,
) -> dict[str, Difference]:
    """Compare the losses that the models minimise, on the rows where these are finite."""
    held_out, criterion = problem.held_out, trained.criterion
    y, units = held_out.rows.of(held_out.y), held_out.groups.only(held_out.rows).units
    known = Selection(each(lambda some: (held_out.target.classes is None) | (some >= 0), y))
    if not known:
        return {}

    def losses(predicted: Predictions, truth: Column) -> Floats:
        assert predicted.scores is not None
        # These two losses are half the squared error and half the deviance.
        factor = 2 if criterion.name in ("squared", "poisson") else 1
        return criterion.row_losses(predicted.scores.T, truth) * factor

    plain, robust = (
        each(losses, known.of(predictions[name]), known.of(y)).kept()
        for name in ("plain", "robust")
    )
    return compare_losses(plain, robust, units and units.only(known), confidence_level)


def _as_model(problem: Problem, trained: Trained, options: FitOptions) -> Model:
    held_out = problem.held_out
    return Model(
        held_out.target,
        problem.encoding.features,
        trained.predictors["robust"],
        problem.units,
        problem.subgroups,
        take_fingerprint(problem.columns, held_out.y, problem.train),
        training={
            "riskbound": version("riskbound"),
            **trained.settings,
            "tuning": trained.tuning and trained.tuning.summary,
            "rows": problem.sizes,
            "seed": options.seed,
        },
    )
