"""The column to predict: classes or a quantity."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import polars as pl

from riskbound.checks import InputError
from riskbound.phrases import counted, listed, quoted
from riskbound.tables.chunks import Chunked, Mask, RowSelection, any_row, count, each
from riskbound.tables.chunks.statistics import few_distinct
from riskbound.tables.labels import exact_keys, how_many, label_keys
from riskbound.tables.table import Table

from .classes import match_classes, need_exact_keys, read_classes, written_labels
from .encoding import FEW_VALUES, holds_numbers
from .features import Column

Task: TypeAlias = Literal["classify", "regress"]
MOST_CLASSES = 1_000


@dataclass(frozen=True)
class Target:
    """A column's name, and its classes as they are printed; a quantity has none."""

    name: str
    classes: tuple[str, ...] | None

    @cached_property
    def is_exact(self) -> bool:
        """Whether the rule for categories would merge some classes, or take one for missing."""
        return need_exact_keys(pl.Series(self.classes, dtype=pl.String))

    @cached_property
    def class_keys(self) -> list[str]:
        """A distinct key for each class."""
        keys = exact_keys if self.is_exact else label_keys
        return keys(pl.Series(self.classes, dtype=pl.String)).to_list()

    def read(self, table: Table) -> Chunked[Column]:
        """Return each row's value, or its class's position, which is -1 for a new class."""
        name = table.find(self.name, "the model")
        if self.classes is None:
            return table.numbers(name)
        return match_classes(table, name, self.classes)


def rows_with_target(table: Table, name: str, classes: list[str] | None = None) -> Table:
    """Leave out the rows whose target is missing, and say so. Known `classes` are never missing."""
    return table.only(mark_targets(table, name, classes))


def mark_targets(table: Table, name: str, classes: list[str] | None = None) -> Chunked[Mask]:
    """Mark the rows that have a target, and note that any others are left out."""
    missing = missing_targets(table, name, classes or []).kept()
    if (n_missing := count(missing)) == len(table):
        raise InputError(f"Column {quoted(name)} of {table.path} has no values.")
    if n_missing:
        cells = table.columns[name].cells.where(missing)
        found = {cell for some in cells for cell in some.cast(pl.String).fill_null("").unique()}
        spellings = [quoted(cell) if cell else "empty" for cell in sorted(found)]
        table.progress.note(
            f"Left out {counted(n_missing, 'row')} with no target ({listed(spellings)}), "
            f"from {table.first_place(missing)}. Results cover the rows that have one."
        )
    return ~missing


def learn_target(table: Table, name: str, train: RowSelection, task: Task | None) -> Target:
    """Classify text or two values and regress other numbers, unless `task` says which."""
    if task == "regress" or (task is None and holds_numbers(table, name, train.rows)):
        remedy = f"Correct or empty the cell, or use {table.option('task', 'classify')}."
        values = table.numbers(name, remedy)
        few = few_distinct(train.of(values), 2)
        if few is not None and len(few) == 1:
            raise InputError(
                f"The target {quoted(name)} is {few[0]:g} in every training row "
                f"({counted(len(train), 'sample')})."
            )
        if task == "regress" or few is None:
            return Target(name, None)
    labels = read_classes(table, name)
    classes = labels.spellings_in(train.rows)
    if len(classes) > MOST_CLASSES or len(classes) > max(FEW_VALUES, len(train) / 2):
        raise InputError(
            f"The target {quoted(name)} has {how_many(classes)} classes in {len(train):,} training "
            f"rows. The limit is {MOST_CLASSES:,} classes, with two rows a class on average; "
            f"for a continuous quantity, use {table.option('task', 'regress')}."
        )
    if len(classes) == 1:
        raise InputError(
            f"The target {quoted(name)} has only one class, {quoted(classes[0])}, in the "
            "training rows. A classifier needs two or more."
        )
    as_numbers = classes.cast(pl.Float64, strict=False)
    if not as_numbers.has_nulls():
        classes = classes.gather(as_numbers.arg_sort())
    return Target(name, tuple(classes))


def missing_targets(table: Table, name: str, class_keys: list[str]) -> Chunked[Mask]:
    """Among numbers, "none" and "-" are missing too; among words they are classes."""
    if not holds_numbers(table, name, table.every_row):
        return written_labels(table, name, class_keys).missing
    missing = table.numbers_and_words(name).missing
    if class_keys and any_row(missing):
        for labels in (table.labels(name), table.exact_labels(name, class_keys)):
            missing &= each(lambda at: at < 0, labels.positions_in(class_keys))
    return missing
