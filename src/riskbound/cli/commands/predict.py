"""`riskbound predict`: a row of predictions for each row of a table."""

import io
import sys
from pathlib import Path
from typing import Any

import polars as pl

from riskbound.checks import InputError
from riskbound.cli.files import check_output
from riskbound.cli.options.predict import PredictOptions
from riskbound.phrases import counted, printable, quoted
from riskbound.progress import Progress
from riskbound.table_model.calibration import require_calibration
from riskbound.table_model.features import not_numbers, read_exposure
from riskbound.table_model.model import TableModel
from riskbound.table_model.model_file import read_model
from riskbound.table_model.predictor import Predictions, refuse_overflow
from riskbound.tables.chunks import advancing, each
from riskbound.tables.reading import open_table
from riskbound.tables.writing import as_csv, write_table


def run(model_file: Path, file: Path, options: PredictOptions, progress: Progress) -> None:
    check_output(options.out, "--out", model_file, file)
    model, place = read_model(model_file), None
    if options.coverage is not None:
        calibration = require_calibration(model.calibration)
        place = calibration.place(options.coverage, "--coverage")
        progress.note(calibration.describe(place))
    with progress.step(f"Reading {file}"):
        table = open_table(
            file,
            model.needs,
            options.reading,
            progress,
            labels=[*not_numbers(model.features), *options.keep],
            needed=[*model.needs, *options.keep],
            every_row=True,
            most_rows=model.predictor.most_rows // (1 + options.explain * len(model.features)) + 1,
        )
        kept = {name: table.flat(name) for name in table.find_all(options.keep, "--keep")}
        columns, exposure = model.read(table), read_exposure(table, model.exposure)

    def as_frame(predicted: Predictions, *cells: Any) -> pl.DataFrame:
        predictions, copied = _as_columns(predicted, model), cells[: len(kept)]
        if place is not None:
            names = [f"in_set_{name}" for name in model.target.classes or ()] or ["lower", "upper"]
            predictions += map(pl.Series, names, calibration.predict(predicted, place).T)
        if options.explain:
            parts = model.explain(cells[len(kept) :])
            predictions += [one.alias(f"contribution_{one.name}") for one in parts]
        if clash := kept.keys() & {cells.name for cells in predictions}:
            raise InputError(f"--keep {quoted(min(clash))} has the name of an output column.")
        return pl.DataFrame([*map(pl.Series.alias, copied, kept), *predictions])

    # All the rows are checked before any is written, since standard output cannot be taken back.
    with progress.step(f"Predicting {counted(len(table), 'row')}"):
        predicted = advancing(model.predictor.predict(columns, exposure), progress).kept()
        refuse_overflow(table, each(lambda chunk: chunk.overflowed, predicted))
    frames = advancing(
        each(as_frame, predicted, *kept.values(), *columns * options.explain), progress
    )
    if options.out is None:
        for text in as_csv(frames):
            sys.stdout.writelines(io.StringIO(printable(text)))
        return
    with progress.step(f"Writing {options.out}"):
        write_table(options.out, frames)
    progress.note(f"Wrote {counted(len(table), 'prediction')} to {options.out}.")


def _as_columns(predicted: Predictions, model: TableModel) -> list[pl.Series]:
    if (classes := model.target.classes) is None:
        return [pl.Series("prediction", predicted.values)]
    output = [model.typed_classes().gather(predicted.values)]
    if predicted.probabilities is not None:
        for name, probabilities in zip(classes, predicted.probabilities.T, strict=True):
            output.append(pl.Series(f"probability_{name}", probabilities))
    return output
