"""A fitted table model: all that a model file holds, and how it meets a new table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from riskbound.checks import Floats, InputError
from riskbound.phrases import listed, quoted
from riskbound.registry import SETS
from riskbound.tables.chunks import Chunked
from riskbound.tables.table import Table

from .calibration import Calibration
from .features import Category, Column, Feature, read_columns, standardised, unused_name
from .fingerprint import Fingerprint, hash_labels
from .predictor import INTERCEPT, Predictor
from .target import Target

if TYPE_CHECKING:
    from riskbound.linear.fitting import FitSettings

    from .few_rows import FewRowsReader

_MOST_TRAINING_SHARE = 0.2
_FEW_UNKNOWN = 4
# The types that a model's classes may have in Python and in Parquet.
CLASS_TYPES = {"integer": pl.Int64, "real": pl.Float64, "boolean": pl.Boolean, "text": pl.String}


def class_type_of(dtype: pl.DataType) -> str:
    """Name the type of the classes in a column."""
    if dtype.is_numeric():
        return "integer" if dtype.is_integer() else "real"
    return "boolean" if dtype == pl.Boolean else "text"


@dataclass(frozen=True)
class TableModel:
    """A fitted model, with the columns that its certificate was about.

    `training` records the settings. `importances` has one for each term, if they are known.
    """

    target: Target
    predictor: Predictor
    fingerprint: Fingerprint
    training: dict[str, Any]
    units: str | None = None
    subgroups: Sequence[str] = ()
    exposure: str | None = None
    class_type: str | None = None
    importances: Floats | None = None
    calibration: Calibration | None = None

    @property
    def features(self) -> list[Feature]:
        return self.predictor.features

    @property
    def terms(self) -> str:
        """The kind of terms, as `terms` names it."""
        return str(self.training.get("terms") or "linear")

    @property
    def needs(self) -> list[str]:
        """The columns that a prediction needs."""
        return [*(feature.name for feature in self.features), *filter(None, [self.exposure])]

    @property
    def loss_options(self) -> dict[str, Any]:
        """The parameters of the loss that was minimised, with its `kind`."""
        options: dict[str, Any] = self.training["loss"]
        return options

    @cached_property
    def few_rows(self) -> "FewRowsReader":
        from .few_rows import FewRowsReader

        return FewRowsReader(self.features)

    def settings(self) -> "FitSettings":
        """Return the recorded loss, set and penalty. A set of the user's own is not restored."""
        from riskbound.ambiguity.options import set_class
        from riskbound.linear.fitting import FitSettings

        ambiguity, penalty = self.training["ambiguity"], self.training["penalty"]
        kind = set_class(ambiguity["kind"]) if ambiguity["kind"] in SETS else None
        size = {kind.size_name: ambiguity.get(kind.size_name)} if kind and kind.size_name else {}
        try:
            return FitSettings(
                loss=self.loss_options["kind"],
                loss_options=self.loss_options,
                ambiguity=None if kind is None else kind(**size),
                balance=self.loss_options.get("balance", False),
                **{
                    key: penalty[key] for key in ("alpha", "l1_ratio", "max_norm") if key in penalty
                },
            )
        except TypeError as error:
            raise InputError(f"The model's record of its training is damaged: {error}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        # The model file is the one stored form that every release promises to read.
        from .model_file import model_as_json, model_from_json

        return model_from_json, (model_as_json(self), "The pickled model")

    def typed_classes(self) -> pl.Series:
        """Return the classes as they were given, or else as numbers if they are written so."""
        labels = pl.Series("prediction", self.target.classes, dtype=pl.String)
        if self.class_type == "boolean":
            return labels == "true"
        if self.class_type is not None:
            typed = labels.cast(CLASS_TYPES[self.class_type], strict=False)
            return labels if typed.has_nulls() or typed.is_duplicated().any() else typed
        numbers = (labels.cast(dtype, strict=False) for dtype in (pl.Int64, pl.Float64))
        return next((one for one in numbers if one.cast(pl.String).equals(labels)), labels)

    def read(self, table: Table) -> list[Chunked[Column]]:
        """Return the features' values. Categories that are mostly new usually mean a new coding."""
        columns = read_columns(self.features, table)
        names = [
            feature.name
            for feature, column in zip(self.features, columns, strict=True)
            if isinstance(feature, Category)
            and sum((some < 0).sum() for some in column) > max(len(table) / 2, _FEW_UNKNOWN)
        ]
        if names:
            table.progress.note(
                f"Most labels in {listed(names)} were rare or absent in training, so the model "
                "cannot tell them apart."
            )
        return columns

    def explain(self, columns: Sequence[Column]) -> pl.DataFrame:
        """Return a column for the intercept and each term, or for each of those and each class."""
        predictor = self.predictor
        parts = {INTERCEPT: np.repeat(predictor.intercepts[:, None], len(columns[0]), axis=1)}
        parts |= predictor.contributions(columns)
        if len(predictor.intercepts) == 1:
            return pl.DataFrame({name: values[0] for name, values in parts.items()})
        taken = set[str]()
        return pl.DataFrame(
            {
                unused_name(f"{name} [{label}]", taken): line
                for name, values in parts.items()
                for label, line in zip(self.target.classes or (), values, strict=True)
            }
        )

    def check_fresh(
        self,
        table: Table,
        columns: Sequence[Chunked[Column]],
        y: Chunked[Column],
        units: str | None,
    ) -> None:
        """Refuse rows, or `units`, that the model was trained on."""
        classes, fingerprint = self.target.classes, self.fingerprint
        if classes is not None and not any((at >= 0).any() for at in y):
            name = table.find(self.target.name, "the model")
            found = listed(list(table.labels(name).spellings))
            raise InputError(
                f"Column {quoted(name)} of {table.path} holds {found}, but the model's classes "
                f"are {listed(classes)}. Use the same labels."
            )
        share = fingerprint.training_share(standardised(self.features, columns), y)
        if share >= _MOST_TRAINING_SHARE:
            raise InputError(
                f"{table.path} is largely training data: about {share:.0%} of it matches what the "
                "model was fitted to, so a certificate from it would be false. Use rows that were "
                "held out, or fresh ones."
            )
        if units is not None and self.units is not None and fingerprint.units is not None:
            is_same_kind = units == self.units or not table.has(self.units)
            known = is_same_kind and fingerprint.units.share_among(hash_labels(table.flat(units)))
            if known:
                raise InputError(
                    f"About {max(known, 0.01):.0%} of the units in {quoted(units)} were in "
                    "training, so a certificate for new units would be false. Remove their rows. "
                    "If they are other units that reuse those labels, give them new labels."
                )
        if share:
            table.progress.note(
                f"About {max(share, 0.01):.0%} of these rows are also training rows. If they are "
                "copies, the certificate is too favourable; remove them."
            )
        elif len(table) < fingerprint.rows.fewest_recognised:
            table.progress.note("There are too few rows to check that they are not training rows.")
