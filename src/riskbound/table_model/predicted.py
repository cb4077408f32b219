"""Another model's predictions, read from the columns of a table."""

import itertools
import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from riskbound.checks import Floats, InputError
from riskbound.phrases import counted, listed, one_line, quoted
from riskbound.table_model.classes import match_classes, read_classes, written_labels
from riskbound.table_model.encoding import FEW_VALUES, holds_numbers
from riskbound.table_model.features import Column
from riskbound.table_model.predictor import Predictions
from riskbound.table_model.target import MOST_CLASSES, Target, Task
from riskbound.tables.chunks import Chunked, any_row, count, each
from riskbound.tables.chunks.statistics import few_distinct, outside
from riskbound.tables.labels import Labels, exact_keys, how_many, label_keys
from riskbound.tables.numbers import as_floats
from riskbound.tables.table import Table, name_key

_NEGATIVE_AND_POSITIVE = [("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes")]
_TRUTH_CODES = [("false", "true"), ("0", "1")]
# What may stand before the class in a lone column's name. "fold_0" and "not_spam" name no class.
_LEAD = re.compile(r"(^|(?<![a-z])(p|pr|probs?|probas?|probability|class)(\W+(of|is|y))?)\W*$")
_NEGATION = re.compile(r"\b(not|non|neg|negative)\b")
# What saving a probability with two decimals can change it by.
_ROUNDING = 0.005
# Leaving such rows out could falsify the bound, as they may be the hard ones.
_MISSING = "is missing. Every row with a target needs a prediction."


def read_predictions(
    table: Table,
    name: str,
    *,
    predictions: str | None,
    probabilities: Sequence[str],
    classes: Sequence[str],
    task: Task | None,
    scores: str | None = None,
    positive: str | None = None,
    names_positive: bool = False,
) -> tuple[Target, Chunked[Predictions]]:
    """Return the target in column `name`, and the predictions of it.

    A lone column whose name gives no class is that of `positive`. Where every claim
    `names_positive`, it may default to the last class.
    """
    column = predictions and table.find(predictions, "--predictions")
    columns = table.find_all(probabilities, "--probabilities")
    ranked = scores and table.find(scores, "--scores")
    if name in (column, ranked, *columns):
        raise InputError(f"{quoted(name)} is the target, so cannot also be the prediction.")
    if column and not columns and not ranked and _is_quantity(table, name, column, task):
        values = table.numbers(column, "Correct the cell.")
        table.refuse(column, each(np.isnan, values), _MISSING)
        return Target(name, None), each(Predictions, values)

    labels = read_classes(table, name)
    if len(labels.keys) > MOST_CLASSES:
        raise InputError(
            f"The target {quoted(name)} has {how_many(labels.keys)} classes; the limit is "
            f"{MOST_CLASSES:,}. For a quantity, use --predictions and --task regress."
        )
    if positive is not None and (len(labels.keys) > 1 or not (columns or ranked)):
        positive = find_class(list(labels.spellings), positive, "--positive")
    if not classes and (ranked or len(columns) == 1):
        last = (
            last_class(list(labels.spellings)) if names_positive and len(labels.keys) == 2 else None
        )
        lone = _class_of(ranked or columns[0], labels, True, positive, last)
        table.progress.note(
            f"The {'scores' if ranked else 'probabilities'} are {ranked or columns[0]} for class "
            f"{lone}. --classes can say otherwise."
        )
        classes = [lone]
    if ranked:
        return _read_scores(table, name, labels, ranked, column, classes)
    if not columns:
        assert column
        target = Target(name, tuple(labels.spellings))
        return target, each(Predictions, _read_labels(table, column, target))
    target, given = _read_probabilities(table, name, labels, columns, classes)
    if column:
        return target, each(Predictions, _read_labels(table, column, target), given)
    return target, each(lambda some: Predictions(some.argmax(axis=1), some), given)


def _is_quantity(table: Table, name: str, column: str, task: Task | None) -> bool:
    if task:
        return task == "regress"
    if not holds_numbers(table, name, table.every_row):
        return False
    truths = few_distinct(table.numbers(name), FEW_VALUES)
    predicted = table.numbers_and_words(column)
    is_foreign = each(lambda values: ~np.isin(values, truths or []), predicted.values)
    if truths is None or len(truths) > 2:
        if predicted.is_word is not None and count(predicted.is_word) == len(table):
            return False
        if not any_row(is_foreign):
            table.progress.note(
                f"{quoted(name)} is read as a quantity; if it is classes, use --task classify."
            )
        return True
    table.refuse(
        column,
        each(lambda values: np.ceil(values) > values, predicted.values) & is_foreign,
        f"is not a class of {quoted(name)}. Name a column of probabilities with --probabilities, "
        "or use --task regress for a quantity.",
    )
    return False


def _read_labels(table: Table, column: str, target: Target) -> Chunked[Column]:
    """Return positions among the classes, with -1 for a label that is never the true one."""
    classes = list(target.classes or ())
    labels = written_labels(table, column, classes)
    table.refuse(column, labels.missing, _MISSING)
    keys, written = target.class_keys, set(label_keys(labels.keys))
    for truths, given in itertools.permutations(_TRUTH_CODES):
        if set(keys) <= set(truths) and written <= set(given):
            recoded = [given[truths.index(key)] for key in keys]
            positions = table.labels(column).positions_in(recoded).kept()
            break
    else:
        positions = match_classes(table, column, classes)
    foreign = each(lambda at: at < 0, positions)
    if not (n_foreign := count(foreign)):
        return positions
    found = f"{quoted(column)} holds {listed(sorted(map(one_line, labels.spellings_in(foreign))))}"
    # With one class in the file, a model may well be wrong on every row.
    if n_foreign == len(table) and len(classes) > 1:
        raise InputError(
            f"Column {found}, but {quoted(target.name)} holds {listed(classes)}, so every row "
            "would count as wrong. Use the same labels, or --probabilities for probabilities."
        )
    table.progress.note(
        f"In {counted(n_foreign, 'row')}, {found}, which {quoted(target.name)} never "
        "does. They count as errors; if this is another coding of a class, recode it."
    )
    return positions


def _read_probabilities(
    table: Table, name: str, labels: Labels, columns: list[str], stated: Sequence[str]
) -> tuple[Target, Chunked[Floats]]:
    classes = list(stated) or [_class_of(column, labels, False) for column in columns]
    keys = (exact_keys if table.options.labels == "exact" else label_keys)(pl.Series(classes))
    if len(set(keys)) != len(columns) or len(keys) != len(columns):
        raise InputError("--classes must give a different class for each --probabilities column.")
    values = [_read_as_written(table, column) for column in columns]
    for column, cells in zip(columns, values, strict=True):
        table.refuse(column, each(np.isnan, cells), _MISSING)
        table.refuse(column, outside(cells, (0, 1)), "is not a probability, from 0 to 1.")
    if not stated:
        pairs = [f"{one} for class {label}" for one, label in zip(columns, classes, strict=True)]
        table.progress.note(f"The probabilities are {listed(pairs)}. --classes can say otherwise.")
    if len(columns) == 1:
        classes = _with_other_class(table, name, labels, classes[0], "probabilities")
        values = [each(lambda given: 1 - given, values[0]), *values]
    target = Target(name, tuple(classes))
    no_column = each(lambda at: at < 0, target.read(table))
    table.refuse(name, no_column, "is a class that has no --probabilities column.")
    totals = each(lambda *cells: np.sum(cells, axis=0), *values)
    slack = min(_ROUNDING * len(classes), 0.05)
    unequal = outside(totals, (1 - slack - 1e-12, 1 + slack + 1e-12))
    table.refuse(columns[0], unequal, "is in a row whose probabilities do not sum to 1.")
    return target, each(lambda *cells: (np.array(cells) / sum(cells)).T, *values)


def _read_scores(
    table: Table, name: str, labels: Labels, ranked: str, column: str | None, stated: Sequence[str]
) -> tuple[Target, Chunked[Predictions]]:
    """Return the second class's scores. With no column of labels, those are placeholders."""
    if len(stated) != 1:
        raise InputError("--classes must give the one class whose --scores these are.")
    target = Target(name, tuple(_with_other_class(table, name, labels, stated[0], "scores")))
    scores = _read_as_written(table, ranked)
    table.refuse(ranked, each(np.isnan, scores), _MISSING)
    said = _read_labels(table, column, target) if column else each(np.zeros_like, scores)
    return target, each(lambda one, some: Predictions(one, None, some[:, None]), said, scores)


def _read_as_written(table: Table, name: str) -> Chunked[Floats]:
    """Read numbers. In single precision 0.7 is a little less, yet must meet a threshold of 0.7."""
    values, column = table.numbers(name, "Correct the cell."), table.columns[name]
    if column.dtype != pl.Float32:
        return values
    return each(lambda cells: as_floats(cells.cast(pl.String)), column.cells).kept()


def _with_other_class(table: Table, name: str, labels: Labels, lone: str, kind: str) -> list[str]:
    is_other = each(lambda at: at < 0, match_classes(table, name, [lone]))
    if len(others := labels.spellings_in(is_other).to_list()) > 1:
        raise InputError(
            f"{quoted(name)} holds {listed(list(labels.spellings))}. One column of {kind} serves "
            f"{quoted(lone)} and one other class; give a column for each class, or correct "
            "--classes."
        )
    return [*(others or [f"not {lone}"]), lone]


def find_class(classes: Sequence[str], label: object, option: str) -> str:
    """Return the class that a label names exactly, or else the only one that it could."""
    for keys in (exact_keys, label_keys):
        *known, wanted = keys(pl.Series([*classes, str(label)]))
        if known.count(wanted) == 1:
            return classes[known.index(wanted)]
    raise InputError(f"{option} names {quoted(str(label))}; the classes are {listed(classes)}.")


def last_class(classes: Sequence[str]) -> str:
    """Return the last class in sorted order, by value if all are numbers."""
    numbers = pl.Series(classes).cast(pl.Float64, strict=False)
    return max(classes) if numbers.has_nulls() else classes[numbers.arg_max() or 0]


def _class_of(
    column: str,
    labels: Labels,
    is_alone: bool,
    positive: str | None = None,
    last: str | None = None,
) -> str:
    """Return the class that a column's name ends with, or else a two-class target's positive."""
    if column.startswith("probability_") and not is_alone:
        return column.removeprefix("probability_")
    keys = label_keys(labels.spellings)
    # Where two classes differ only in case or in zeros, the name must end with one exactly.
    fitting = ~keys.is_duplicated() | pl.Series(
        [column.rstrip(")]").endswith(one) for one in labels.spellings]
    )
    spellings = dict(zip(keys.filter(fitting), labels.spellings.filter(fitting), strict=True))
    pair = next((pair for pair in _NEGATIVE_AND_POSITIVE if set(keys) <= set(pair)), ())
    spellings = {key: key for key in pair} | spellings
    name = name_key(column)
    is_positive = not _NEGATION.search(name.replace("_", " "))
    for key in sorted(spellings, key=len, reverse=True):
        before = r"(?<![\d.])" if key.isdigit() else r"(?<!\w)"
        endings = "|".join(re.escape(name_key(one)) for one in (key, spellings[key]))
        if found := re.search(rf"{before}({endings})[)\]]?$", name):
            if not is_alone or _LEAD.search(name[: found.start()].replace("_", " ")):
                return str(spellings[key])
            is_positive &= key in pair[1:] or spellings[key] == (positive or last)
            break
    if is_alone and is_positive and (positive or pair or last):
        return str(positive or (spellings[pair[1]] if pair else last))
    raise InputError(
        f"Which class is {quoted(column)} the probability of? Name each column's class with "
        f"--classes; the target holds {listed(list(labels.spellings))}."
    )
