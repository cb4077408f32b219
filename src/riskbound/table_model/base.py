"""What the two table estimators share."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from riskbound.ambiguity import AmbiguitySet, with_default_set
from riskbound.checks import Floats, InputError, check_choice, check_count, named_columns
from riskbound.files import write_atomically
from riskbound.linear.base import all_or_nothing
from riskbound.linear.classifier import CollapseWarning
from riskbound.linear.fitting import FitSettings
from riskbound.linear.links import check_exposure
from riskbound.phrases import quoted
from riskbound.progress import Progress, ProgressBar, warn_caller
from riskbound.solver.losses import loss_class, loss_names
from riskbound.tables.chunks import Mask, RowSelection, any_row, each
from riskbound.tables.frames import table_from_frame
from riskbound.tables.options import ReadOptions
from riskbound.tables.table import Table

from .calibration import require_calibration
from .features import Column, read_exposure
from .frames import FrameTable, array_names, as_frame, one_column, series_name
from .groups import read_groups
from .model import TableModel, class_type_of
from .model_file import model_as_json
from .periods import period_assumptions
from .predictor import Predictions, refuse_overflow
from .summary import ModelSummary, summarise_model
from .target import Task, mark_targets, missing_targets, rows_with_target
from .training import TuneSettings, train
from .training_set import TERMS, Roles, prepare

# No table has such a column by chance, so none is taken for an exposure that came as values.
_EXPOSURE = "(exposure)"


class TableEstimator(BaseEstimator):  # type: ignore[misc]
    """Fits the command line's model to a frame. The fitted model is `model_`."""

    _TASK: Task
    ambiguity: AmbiguitySet | None
    model_: TableModel

    @all_or_nothing
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        subgroups: Any = None,
        units: Any = None,
        exposure: Any = None,
    ) -> Self:
        """Learn the encoding and the model from all the rows.

        Parameters
        ----------
        X : pandas or polars DataFrame
            Its columns may hold numbers, text, dates and gaps.
        y : str or array-like of shape (n_rows,)
            This and each later argument may name a column of `X`. A row with no target is left
            out, with a warning.
        sample_weight : str or array-like, optional
            How much each row counts in the loss. As evidence of a curve, a heavy row is still one
            row, unless the frame is a table of counts.
        subgroups : str, list of str, array-like or frame, optional
            `WorstGroup` needs them. Columns that are named stay features.
        units : str or array-like, optional
            Labels of rows that are not independent. Tuning keeps each unit whole.
        exposure : str or array-like, optional
            For a loss with a log link, the mean is the exposure times a rate.
        """
        settings, frame = self._settings(), as_frame(X)
        with self._reporting() as progress:
            with progress.step(f"Studying the columns of {len(frame):,} rows"):
                given = FrameTable(frame, self._read_options(), progress)
                roles, added = self._roles(given, y, sample_weight, subgroups, units, exposure)
                table = rows_with_target(given.table, roles.target)
                groups = read_groups(table, roles.subgroups, roles.units)
                rows = _rows_with_weight(table, roles.sample_weight)
                typed = given.typed_as_categories()
                data = prepare(table, roles, groups, rows, self._TASK, self.terms, typed)
                if self.tune or self.terms != "linear":
                    data = data.with_copies_as_units()
            seed = check_count(self.random_state, "random_state", low=0)
            tune = TuneSettings(self.mean_budget, seed=seed) if self.tune else None
            trained = train(data, settings, tune)
            model = trained.as_model(seed)
        if trained.fit.collapsed:
            warn_caller(trained.fit.describe_collapse(), CollapseWarning)
        named = [name for name in roles.subgroups if name not in added]
        class_type = (
            class_type_of(table.columns[roles.target].dtype) if model.target.classes else None
        )
        names = [name for name in map(str, frame.columns) if name != roles.target]
        if names == array_names(len(names)):
            # A loaded model must know an array's width, though it may use only some columns.
            model = replace(model, training=model.training | {"array_width": len(names)})
        self._adopt(replace(model, subgroups=named, class_type=class_type), names, table)
        self.tuning_ = trained.tuning
        return self

    def losses(self, X: Any, y: Any, exposure: Any = None) -> Floats:
        """Return each row's value of the loss that was minimised."""
        predictions, exposures = self._predict(X, exposure)
        assert predictions.scores is not None
        truth, _ = self._truth(X, y, every_row=True)
        return self.model_.settings().row_losses(predictions.scores, truth, exposures)

    def contributions(self, X: Any) -> Any:
        """Return what the intercept and each term add to each row's score, which is their sum.

        The score is `decision_function` for classes and, for a quantity, the prediction or the
        logarithm of its rate. The result is a pandas frame if `X` is one, and else a polars frame.
        With over two classes it has a column for each term and class, such as "age [setosa]".
        """
        frame, model = self._frame(X), self.model_
        with self._reporting() as progress:
            table = FrameTable(frame, self._read_options(), progress).table
            chunks = each(lambda *some: model.explain(some), *model.read(table)).kept()
            refuse_overflow(table, each(lambda one: ~np.isfinite(one.to_numpy()).all(1), chunks))
        parts = pl.concat(chunks)
        values = parts.to_numpy() * self._sign_of_scores()
        if isinstance(frame, pl.DataFrame):
            return pl.DataFrame(values, parts.columns, orient="row")
        return sys.modules["pandas"].DataFrame(values, frame.index, parts.columns)

    def summary(self) -> ModelSummary:
        """Return the terms by importance, with their effects in the table's own units."""
        check_is_fitted(self)
        return summarise_model(self.model_)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the command line's model file. On any failure, an old file is left as it was."""
        check_is_fitted(self)
        write_atomically({Path(path): model_as_json(self.model_)})

    def has_target(self, y: Any) -> NDArray[np.bool_]:
        """Mark the rows that have a target, and warn that any others are left out.

        `certify` and the functions like it call this, if `y` names a column.
        """
        check_is_fitted(self)
        with self._reporting() as progress:
            table = table_from_frame(one_column(y, "y"), self._read_options(), progress)
            return mark_targets(table, table.names[0], self.model_.target.class_keys).whole()

    def check_fresh_rows(self, X: Any, y: Any, units: Any = None) -> list[str]:
        """Refuse rows or units that were trained on, and return what a claim about them assumes.

        `certify`, `weak_spots` and `report_page` call this.
        """
        model = self.model_
        with self._reporting() as progress:
            given = FrameTable(self._frame(X), self._read_options(), progress)
            target = replace(model.target, name=given.column("y", y, model.target.name))
            model = replace(model, target=target)
            if units is None and model.units is not None and given.table.has(model.units):
                raise InputError(
                    f"The model was fitted with units={quoted(model.units)}. Pass those, or drop "
                    "that column if these rows are independent."
                )
            name = None if units is None else given.column("units", units, model.units)
            missing = missing_targets(given.table, target.name, target.class_keys)
            table = given.table.only(~missing) if any_row(~missing) else given.table
            model.check_fresh(table, model.read(table), target.read(table), name)
            return period_assumptions(table, model.features)

    def set_params(self, **params: Any) -> Self:
        """Set parameters; `ambiguity__radius` also works while `ambiguity` is None."""
        super().set_params(**with_default_set(params, self.ambiguity))
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _adopt(self, model: TableModel, names: Sequence[str], table: Table | None = None) -> None:
        self.model_, self.tuning_ = model, None
        self.feature_names_in_, self.n_features_in_ = np.array(names, dtype=object), len(names)

    def _sign_of_scores(self) -> int:
        return 1

    def _settings(self) -> FitSettings:
        check_choice(self.terms, "terms", TERMS)
        check_choice(self.loss, "loss", loss_names(self._TASK))
        return FitSettings(
            loss=self.loss,
            loss_options={name: getattr(self, name) for name in loss_class(self.loss).options},
            ambiguity=self.ambiguity,
            alpha=self.alpha,
            l1_ratio=self.l1_ratio,
            max_norm=self.max_norm,
            balance=getattr(self, "balance", False),
            option_names={"max_iter": ""},
        )

    def _read_options(self) -> ReadOptions:
        return ReadOptions(decimal=self.decimal, dates=self.dates, labels=self.labels)

    def _roles(
        self, given: FrameTable, y: Any, weights: Any, subgroups: Any, units: Any, exposure: Any
    ) -> tuple[Roles, list[str]]:
        """Return the columns' roles, and the columns that were added for subgroups."""
        own, columns = series_name(y), list(given.table.columns)
        target = given.column("y", y)
        if own and own in columns and target != own:
            raise InputError(
                f"y has the name of the column {quoted(own)} of X, but other values. Remove that "
                "column if it gives the target away, or rename y to keep it as a feature."
            )
        others = {"sample_weight": weights, "units": units}
        found = {role: given.column(role, one) for role, one in others.items() if one is not None}
        if exposure is not None:
            found["exposure"] = given.column("exposure", exposure, _EXPOSURE)
        names = _names(subgroups) if isinstance(subgroups, str) else []
        added: list[str] = []
        if isinstance(subgroups, list | tuple) and len(subgroups) != len(given.table):
            names = _names(subgroups)
        elif subgroups is not None and not names:
            for cells in (named_columns(subgroups, "subgroups") or {"": subgroups}).values():
                name = given.column("subgroups", cells, given.unused("subgroups"))
                (names if name in columns else added).append(name)
        roles = Roles(
            target=target,
            **found,
            subgroups=[*names, *added],
            drop=[*_names(self.drop), *added],
            categories=_names(self.categories),
            numbers=_names(self.numbers),
        )
        return roles.found_in(given.table), added

    def _frame(self, X: Any) -> Any:
        check_is_fitted(self)
        return as_frame(X, self.feature_names_in_.tolist(), type(self).__name__)

    def _truth(self, X: Any, y: Any, *, every_row: bool = False) -> tuple[Column, Mask]:
        """Return each row's value or its class's position, and mark the rows that have a target.

        A new class is at -1. Where `every_row` is needed, that and a missing target are refused.
        """
        with self._reporting() as progress:
            given = FrameTable(self._frame(X), self._read_options(), progress)
            target = replace(self.model_.target, name=given.column("y", y))
            table, truth = given.table, target.read(given.table)
            keeps = mark_targets(table, target.name, target.class_keys)
            if every_row:
                remedy = "Fill it in, or remove the rows that have no target."
                table.refuse(target.name, ~keeps, f"gives no loss. {remedy}")
            if every_row and target.classes is not None:
                table.refuse(target.name, each(lambda at: at < 0, truth), "is new to the model.")
        return truth.whole(), keeps.whole()

    def _predict(self, X: Any, exposure: Any = None) -> tuple[Predictions, Floats | None]:
        """Return the predictions, and the exposures by which they were multiplied."""
        frame, model = self._frame(X), self.model_
        exposure = model.exposure if exposure is None else exposure
        if isinstance(exposure, str) and exposure in frame.columns and len(frame) == 1:
            exposure = frame[exposure]
        if isinstance(exposure, str) and exposure == _EXPOSURE and exposure not in frame.columns:
            raise InputError(
                "The model was fitted with values of an exposure that were no column of X. Pass "
                "exposure= here too, in the same units; exposure=1 gives rates."
            )
        if not isinstance(exposure, str):
            exposure = check_exposure(exposure, len(frame), model.predictor.link)
            if (columns := model.few_rows.read(frame)) is not None:
                found = model.predictor.predict_chunk(columns, exposure)
                if not found.overflowed.any():
                    return found, exposure
        with self._reporting() as progress:
            given = FrameTable(frame, self._read_options(), progress)
            name = None if exposure is None else given.column("exposure", exposure, _EXPOSURE)
            table = given.table
            exposures = read_exposure(table, name)
            chunks = model.predictor.predict(model.read(table), exposures).kept()
            refuse_overflow(table, each(lambda some: some.overflowed, chunks))
        return Predictions.joined(list(chunks)), None if exposures is None else exposures.whole()

    def _predict_covering(self, X: Any, coverage: float, exposure: Any = None) -> NDArray[Any]:
        check_is_fitted(self)
        calibration = require_calibration(self.model_.calibration)
        place = calibration.place(coverage, "coverage")
        return calibration.predict(self._predict(X, exposure)[0], place)

    @contextmanager
    def _reporting(self) -> Iterator[Progress]:
        """Show long work, and turn its notes into warnings."""
        yield (progress := ProgressBar() if self.progress else Progress())
        for note in progress.notes:
            warn_caller(note, UserWarning)


def _names(given: Any) -> list[str]:
    return [given] if isinstance(given, str) else list(map(str, () if given is None else given))


def _rows_with_weight(table: Table, name: str | None) -> RowSelection:
    if name is None:
        return RowSelection(table.every_row)
    weights = table.numbers(name, "Correct the cell.")
    table.refuse(name, each(lambda some: ~(some >= 0), weights), "is no weight of zero or more.")
    if not (rows := RowSelection(each(lambda some: some > 0, weights))):
        raise InputError("sample_weight is zero for all rows; at least one must be positive.")
    return rows
