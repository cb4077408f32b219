"""A saved model on a table of fresh rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

from riskbound.checks import InputError
from riskbound.linear.links import LINKS
from riskbound.phrases import listed, quoted
from riskbound.table_model.copies import units_of_copies
from riskbound.table_model.features import read_exposure
from riskbound.table_model.groups import read_groups
from riskbound.table_model.model import TableModel
from riskbound.table_model.periods import period_assumptions
from riskbound.table_model.target import rows_with_target
from riskbound.tables.chunks import RowSelection
from riskbound.tables.table import Table

from .scoring import HeldOut, PredictedRows
from .slices import feature_columns


def predict_fresh_rows(
    model: TableModel,
    table: Table,
    *,
    subgroups: Sequence[str] | None,
    more_subgroups: Sequence[str] = (),
    units: str | None,
    rows_are_independent: bool,
) -> PredictedRows:
    """Refuse training rows, and predict. Subgroups or units that are None are the model's own."""
    progress, name = table.progress, table.find(model.target.name, "the model")
    if subgroups is None:
        subgroups = [one for one in model.subgroups if table.has(one)]
        if absent := [one for one in model.subgroups if not table.has(one)]:
            progress.note(
                f"The model's subgroups {listed(absent)} are not in this file, so have no bounds."
            )
    if units is None and model.units is not None and not rows_are_independent:
        units = _own_units(model.units, table)
    with progress.step("Looking for training rows"):
        n_rows, table = len(table), rows_with_target(table, name, model.target.class_keys)
        columns, y = model.read(table), model.target.read(table)
        groups = read_groups(table, [*subgroups, *more_subgroups], units)
        exposure = read_exposure(table, model.exposure)
        model.check_fresh(table, columns, y, units and table.find(units, "--units"))
        if units is None and not rows_are_independent:
            copies = units_of_copies(
                table, [*columns, *filter(None, [exposure])], y, table.progress
            )
            groups = replace(groups, units=copies)
    held_out = HeldOut(table, RowSelection(table.every_row), model.target, y, groups, exposure)
    offered = {"predictions"}
    if model.target.classes is not None:
        offered.add(
            "probabilities" if LINKS[model.predictor.link].gives_probabilities else "scores"
        )
    with progress.step("Predicting"):
        predictions = model.predictor.predict(columns, exposure).kept()
    return PredictedRows(
        held_out,
        predictions,
        offered,
        partial(feature_columns, held_out, model.features),
        SimpleNamespace(**model.loss_options),
        n_rows - len(table),
        period_assumptions(table, model.features),
    )


def _own_units(name: str, table: Table) -> str:
    # Ignoring the units would make the certificate too narrow, so that is the user's call.
    if not table.has(name):
        raise InputError(
            f"The model was fitted with --units {quoted(name)}, which {table.path} lacks. Name "
            "this file's column with --units, or give --no-units if its rows are independent."
        )
    table.progress.note(f"The units are {quoted(name)}, as in fitting.")
    return name
