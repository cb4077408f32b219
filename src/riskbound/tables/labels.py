"""Cells as categories. Spaces, letter case and the format of a number make no difference."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from riskbound.tables.chunks import Chunked, Mask, each, total

from .distinct import DistinctValues, distinct_values

# Counting more labels than this at once would let memory grow with the rows.
MOST_COUNTED = 200_000
# "none" and "-" are absent, because they name real classes; among numbers they mean missing.
MISSING_SPELLINGS = ["", "?", "na", "n/a", "n.a", "#n/a", "<na>", "nan", "null", "\\n"]
MISSING_WORD = rf"(?i:\.|(?:{'|'.join(map(re.escape, MISSING_SPELLINGS[1:]))})\.?)"
_ZERO_DECIMALS = re.compile(r"^(-?\d+)\.0+$")
_CELL = pl.col("cell")
_EXACT_KEY = _CELL.str.normalize("NFC").str.replace_all(r"\s+", " ").str.strip_chars()
# Model files store these keys, so the rule must never change. Numbers are tidied as text, because
# a float would merge long identifiers.
_LABEL_KEY = (
    _CELL.str.normalize("NFKC")
    .str.to_lowercase()
    .str.replace_all(r"\s+", " ")
    .str.strip_chars()
    .str.strip_suffix(".")
    .str.replace(r"^([+-]?\d+),(\d{1,2}|\d{4,})$", "${1}.${2}")
    .str.replace(r"^\+?(-?)0*(\d+)(?:\.0+|(\.\d*[1-9])0*)?$", "${1}${2}${3}")
)
_KEY_OR_EMPTY = _LABEL_KEY.str.replace(f"^({'|'.join(map(re.escape, MISSING_SPELLINGS))})$", "")


@dataclass(frozen=True)
class Labels:
    """A column of categories. Each form has a `key`: its normalised label, or "" if missing."""

    forms: Chunked[DistinctValues]

    @property
    def missing(self) -> Chunked[Mask]:
        return each(lambda forms: (forms.frame["key"] == "").to_numpy()[forms.codes], self.forms)

    @property
    def keys(self) -> pl.Series:
        """The sorted keys of the filled cells. The list may stop once past `MOST_COUNTED`."""
        return self._known["key"]

    @cached_property
    def spellings(self) -> pl.Series:
        """The commonest form of each of `keys`."""
        return self._known["cell"].str.strip_chars()

    def every_key(self) -> pl.Series:
        """Return the sorted keys of the filled cells, however many there are."""
        keys = _added_up((forms.frame for forms in self.forms), ["key"], most=np.inf)["key"]
        return keys.filter(keys != "").sort()

    def positions_in(self, keys: Sequence[str] | pl.Series) -> Chunked[NDArray[np.int32]]:
        """Return each row's position in `keys`, or -1. The key of a missing cell is ""."""
        places = {key: at for at, key in enumerate(keys)}

        def positions(forms: DistinctValues) -> NDArray[np.int32]:
            found = [places.get(key, -1) for key in forms.frame["key"].to_list()]
            return np.array(found, dtype=np.int32).take(forms.codes)

        return each(positions, self.forms)

    def spellings_in(self, rows: Chunked[Mask]) -> pl.Series:
        """Return the spellings of those `keys` that occur in some of these rows."""
        size = len(self.keys) + 1
        positions = self.positions_in(self.keys).where(rows)
        counts = total(lambda at: np.bincount(at + 1, minlength=size), positions)
        return self.spellings.filter(counts[1:] > 0)

    def commonest_spellings(self, keys: Sequence[str], rows: Chunked[Mask]) -> tuple[str, ...]:
        """Return how these rows most often write each key. A whole number gets no decimals."""
        wanted, counts = set(keys) - {""}, Counter[tuple[str, str]]()
        for forms, mask in zip(self.forms, rows, strict=True):
            found = _counts_in(forms, mask).tolist()
            written = zip(forms.frame["key"].to_list(), forms.frame["cell"].to_list(), strict=True)
            counts.update(
                {one: n for one, n in zip(written, found, strict=True) if n and one[0] in wanted}
            )
        # The last spelling of each key stays: the commonest, and of those the last in order.
        cells = dict(sorted(counts, key=lambda one: (counts[one], one)))
        tidy = exact_keys(pl.Series([cells.get(key, "") for key in keys], dtype=pl.String))
        return tuple(_ZERO_DECIMALS.sub(r"\1", cell) for cell in tidy.to_list())

    def common(self, rows: Chunked[Mask]) -> pl.DataFrame:
        """Return the sorted `key` and exact `count` of each that fills over 1 / `MOST_COUNTED`."""

        def counted(forms: DistinctValues, mask: Mask) -> pl.DataFrame:
            counts = _counts_in(forms, mask)
            return pl.DataFrame({"key": forms.frame["key"], "count": counts})[counts.nonzero()[0]]

        chunks, n_rows = each(counted, self.forms, rows), total(np.count_nonzero, rows)
        counts = _added_up(chunks, ["key"], most=MOST_COUNTED, thin=True)
        if counts["count"].sum() < n_rows:
            recounted = (chunk.join(counts, "key", "semi") for chunk in chunks)
            counts = _added_up(recounted, ["key"], most=np.inf)
        is_common = counts["count"].to_numpy() * MOST_COUNTED > n_rows
        return counts[np.flatnonzero(is_common)].sort("key")

    @cached_property
    def _known(self) -> pl.DataFrame:
        counts = _added_up(
            (forms.frame for forms in self.forms), ["key", "cell"], most=MOST_COUNTED
        )
        counts = counts.sort("key", "count", "cell", descending=[False, True, False])
        keys = counts["key"].to_list()
        return counts[
            [at for at, key in enumerate(keys) if key and (not at or key != keys[at - 1])]
        ]


def how_many(labels: pl.Series) -> str:
    """Word the number of `keys`, or of some of them, for a message."""
    return f"{len(labels):,}" + " or more" * (2 * len(labels) > MOST_COUNTED)


def label_keys(text: pl.Series) -> pl.Series:
    """Return labels without their letter case, stray spaces and ways of writing a number."""
    return text.to_frame("cell").select_seq(_LABEL_KEY).to_series()


def exact_keys(text: pl.Series) -> pl.Series:
    """Return labels as they are written, but for spaces and the way that accents are encoded."""
    return text.to_frame("cell").select_seq(_EXACT_KEY).to_series()


def codes_like_missing(keys: pl.Series) -> list[str]:
    """Return the spellings of NA that could be a code among these, as EU or Cl are."""
    codes = keys.filter(~keys.str.contains("(?i)^(yes|no|true|false)$"))
    shapes = {"NA": "^[A-Z]{2,5}$", "Na": "^[A-Z][a-z]?$", "na": "^[a-z]{2}$"}
    return [word for word, shape in shapes.items() if codes.str.contains(shape).any()]


def parse_labels(cells: Chunked[pl.Series]) -> Labels:
    """Read a column as categories."""

    def with_keys(chunk: pl.Series) -> DistinctValues:
        forms = distinct_values(chunk)
        return replace(forms, frame=forms.frame.with_columns_seq(key=_KEY_OR_EMPTY))

    return Labels(each(with_keys, cells).kept())


def _counts_in(forms: DistinctValues, mask: Mask) -> NDArray[np.int64]:
    counts = forms.frame["count"].to_numpy()
    return counts if mask.all() else np.bincount(forms.codes[mask], minlength=len(counts))


def _added_up(
    frames: Iterable[pl.DataFrame], by: list[str], *, most: float, thin: bool = False
) -> pl.DataFrame:
    """Add up the counts. Past `most` entries, stop; or with `thin`, forget the rarest.

    Thinning is Misra and Gries's: no count falls by more than the number of rows over `most`.
    """

    def merged() -> pl.DataFrame:
        counts = pl.concat(waiting)
        if len(waiting) == 1 and counts[by[-1]].n_unique() == counts.height:
            return counts
        return counts.group_by(by).agg(pl.col("count").sum())

    waiting, n_waiting, n_merged = list[pl.DataFrame](), 0, 0
    for frame in frames:
        waiting.append(pl.DataFrame([frame[name] for name in (*by, "count")]))
        n_waiting += frame.height
        if n_waiting > 2 * max(n_merged, MOST_COUNTED):
            counts = merged()
            if counts.height > most and not thin:
                return counts
            if counts.height > most:
                floor = counts["count"].top_k(int(most) + 1).min()
                counts = counts.with_columns(pl.col("count") - floor).filter(pl.col("count") > 0)
            waiting, n_waiting, n_merged = [counts], counts.height, counts.height
    return merged()
