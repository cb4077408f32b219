"""Which spellings name one class or one subgroup. Where that is in doubt, the user must say."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from riskbound.phrases import quoted
from riskbound.tables.chunks import Chunked, each
from riskbound.tables.distinct import DistinctValues, rows_that
from riskbound.tables.labels import (
    MISSING_SPELLINGS,
    Labels,
    codes_like_missing,
    exact_keys,
    label_keys,
)
from riskbound.tables.table import Table

# Letter case means nothing in ordinary words, but may in c and C, Co and CO, AaBb and AABB, AAA and
# Aaa, or Class c and Class C.
_WORD, _SHORT_WORDS = re.compile(r"[^\W\d_]+"), ("no", "ok", "ja", "si", "sí", "off", "all")
_MIXED_CASE = r"\p{Ll}\p{Lu}|\p{Lu}{2}\p{Ll}"


def written_labels(table: Table, name: str, known: Sequence[str] = ()) -> Labels:
    """Read a column as it is written, and refuse a bare NA that stands among codes like it."""
    labels = table.exact_labels(name, known)
    if not any((forms.frame["key"] == "").any() for forms in labels.forms):
        return labels
    is_bare = (pl.col("key") == "") & pl.col("cell").str.strip_chars().is_in(
        codes_like_missing(labels.keys)
    )
    table.refuse(
        name,
        rows_that(labels.forms, is_bare),
        f"could be a label like the others, or missing. Give {table.option('missing', 'NA')} if it "
        "is missing. If it is a label, name the words that are missing instead, or none: "
        f"{table.option('missing', '')}.",
    )
    return labels


def read_classes(table: Table, name: str) -> Labels:
    """Read a column in which the spellings of one class share a key."""
    labels = written_labels(table, name)
    if table.options.labels == "exact":
        return labels
    if _loose_keys(labels.keys).n_unique() < len(labels.keys):
        variants = _keys(labels.keys).filter(pl.col("loose").is_duplicated())
        unsure = variants.filter(pl.col("sure").n_unique().over("loose") > 1)
        if unsure.height and not _is_loose(table, name):
            text, loose, sure = unsure.row(0)
            other = unsure.filter(pl.col("loose") == loose, pl.col("sure") != sure)["text"][0]
            _refuse(table, name, labels, text, quoted(other))
        _note_variants(table, name)

    def with_loose_keys(some: DistinctValues) -> DistinctValues:
        return some.with_columns(key=_loose_keys(some.frame["key"]))

    return Labels(each(with_loose_keys, labels.forms).kept())


def match_classes(table: Table, name: str, classes: Sequence[str]) -> Chunked[NDArray[np.int32]]:
    """Return each row's position among the classes, or -1."""
    texts = exact_keys(pl.Series(classes, dtype=pl.String))
    found = {text: position for position, text in enumerate(texts.to_list())}
    labels = written_labels(table, name, list(found))
    unmatched = [key for key in labels.keys.to_list() if key not in found]
    if table.options.labels != "exact" and unmatched:
        known, others = _keys(texts).with_row_index("position"), _keys(pl.Series(unmatched))
        pairs = others.join(known, "loose", suffix="_of_class", maintain_order="left")
        # Classes that share a loose key were declared to differ, and so do other such spellings.
        is_strict = known["loose"].is_duplicated().any()
        is_sure = pl.col("sure") == pl.col("sure_of_class")
        if is_strict:
            pairs = pairs.filter(is_sure).unique("text", keep="none")
        elif not _is_loose(table, name) and (unsure := pairs.filter(~is_sure)).height:
            other = f"the class {quoted(unsure['text_of_class'][0])}"
            _refuse(table, name, labels, unsure["text"][0], other)
        if pairs.height:
            _note_variants(table, name)
        found.update(pairs.select("text", "position").iter_rows())
    positions = np.array([*found.values(), -1], dtype=np.int32)
    return each(lambda at: positions[at], labels.positions_in(list(found))).kept()


def need_exact_keys(classes: pl.Series) -> bool:
    """Say whether the rule for categories would merge some classes, or take one for missing."""
    keys = label_keys(classes)
    return keys.is_duplicated().any() or keys.is_in(MISSING_SPELLINGS).any()


def _is_loose(table: Table, name: str) -> bool:
    # Stored numbers have lost the zeros that they were written with.
    return table.options.labels == "loose" or table.columns[name].dtype.is_numeric()


def _loose_keys(text: pl.Series) -> pl.Series:
    keys = label_keys(text)
    return keys.zip_with(keys != "", text)


def _keys(text: pl.Series) -> pl.DataFrame:
    """Add the key shared by labels that may be one, and that shared by those that surely are."""
    tidy = text.str.normalize("NFKC").str.strip_suffix(".")
    is_word = pl.Series(map(_is_worded, tidy), dtype=pl.Boolean) & ~tidy.str.contains(_MIXED_CASE)
    sure = (
        tidy.str.to_lowercase()
        .zip_with(is_word, tidy)
        .str.replace(r"^([+-]?\d+),(\d+)$", "${1}.${2}")
        .str.replace(r"^\+?(-?\d+)(\.0+)?$", "${1}")
    )
    return pl.DataFrame({"text": text, "loose": _loose_keys(text), "sure": sure})


def _is_worded(text: str) -> bool:
    """Say whether a label holds an ordinary word, and ends in no letter that could be a code."""
    words = _WORD.findall(text.lower())
    has_word = any(len(set(word)) > 2 or word in _SHORT_WORDS for word in words)
    return has_word and len(set(words[-1])) > 1


def _note_variants(table: Table, name: str) -> None:
    table.progress.note(
        f"Labels of {quoted(name)} that differ only in case, spaces or format are one class."
    )


def _refuse(table: Table, name: str, labels: Labels, text: str, other: str) -> None:
    table.refuse(
        name,
        rows_that(labels.forms, pl.col("key") == text),
        f"may or may not be the same as {other}. Give {table.option('labels', 'exact')} if such "
        f"labels differ, or {table.option('labels', 'loose')} if they are one.",
    )
