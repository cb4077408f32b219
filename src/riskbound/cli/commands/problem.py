"""From a file and `fit`'s options to rows that are split, and an encoding learnt on one side."""

from dataclasses import dataclass
from pathlib import Path

from riskbound.checks import InputError
from riskbound.cli import limits
from riskbound.cli.options import FitOptions
from riskbound.cli.wording import Progress, note
from riskbound.phrases import listed, quoted
from riskbound.table_model.encoding import Encoding, learn_encoding
from riskbound.table_model.features import Column, read_columns
from riskbound.table_model.fingerprint import copied_share
from riskbound.table_model.groups import read_groups
from riskbound.table_model.target import learn_target, rows_with_target
from riskbound.tables.chunks import Chunked, Selection
from riskbound.tables.reading import open_table
from riskbound.tables.table import Table

from . import recipe
from .holdout import draw_holdout
from .scoring import HeldOut

_NOTABLE_COPIES = 0.02


@dataclass(frozen=True)
class Problem:
    """A table ready to fit. `columns` cover the training and the held-out rows."""

    held_out: HeldOut
    train: Selection
    encoding: Encoding
    columns: list[Chunked[Column]]
    units: str | None
    subgroups: list[str]
    n_without_target: int

    @property
    def sizes(self) -> dict[str, int]:
        return {"train": len(self.train), "holdout": len(self.held_out.rows)}


def read_problem(file: Path, options: FitOptions, progress: Progress) -> Problem:
    """Read the table, hold out rows, and learn the target and the features from the others."""
    wanted = [options.target, *options.subgroups, *options.drop, *filter(None, [options.units])]
    with progress.step(f"Reading {file}"):
        table = open_table(
            file, wanted, options.reading, progress, labels=[*wanted, *options.categories]
        )
    with progress.step(f"Studying the columns of {len(table):,} rows"):
        return _build_problem(table, options)


def _build_problem(table: Table, options: FitOptions) -> Problem:
    name, n_read = table.find(options.target, "--target"), len(table)
    units = None if options.units is None else table.find(options.units, "--units")
    roles = {
        "--target": [name],
        "--drop": table.find_all(options.drop, "--drop"),
        "--categories": table.find_all(options.categories, "--categories"),
        "--numbers": table.find_all(options.numbers, "--numbers"),
    }
    _refuse_two_roles(roles)
    _refuse_two_roles({**roles, "--drop": [], "--units": [] if units is None else [units]})

    table = rows_with_target(table, name)
    groups = read_groups(table, options.subgroups, units)
    held = draw_holdout(table, groups.units, options.holdout, options.seed)
    train = Selection(~held.rows)
    target = learn_target(table, name, train, recipe.task(options))
    recipe.check_target(table, target, options)
    left_out = dict.fromkeys(roles["--drop"], "named in --drop")
    if units is not None:
        left_out[units] = "labels the units"
    encoding = learn_encoding(
        table,
        train,
        left_out=left_out,
        target=name,
        units=groups.units,
        numbers=roles["--numbers"],
        categories=roles["--categories"],
    )
    _check_size(table, encoding)
    columns, y = read_columns(encoding.features, table), target.read(table)
    if copied := copied_share(columns, y, train, _NOTABLE_COPIES):
        note(
            f"{copied:.0%} of the held-out rows are identical to a training row. If they are "
            "copies, the certificate is too favourable: remove them, or label them with --units."
        )
    return Problem(
        HeldOut(table, held, target, y, groups),
        train,
        encoding,
        columns,
        units,
        table.find_all(options.subgroups, "--subgroups"),
        n_read - len(table),
    )


def _refuse_two_roles(roles: dict[str, list[str]]) -> None:
    first_role: dict[str, str] = {}
    for role, names in roles.items():
        for name in names:
            if first_role.setdefault(name, role) != role:
                raise InputError(f"{quoted(name)} is in both {first_role[name]} and {role}.")


def _check_size(table: Table, encoding: Encoding) -> None:
    if not encoding.features:
        reasons = [f"{name} ({reason})" for name, reason in encoding.left_out.items()]
        hint = (
            f" Left out: {listed(reasons)}. --numbers or --categories can keep a column. Free text "
            "and sequences must first be turned into columns, or fitted from Python."
        )
        raise InputError(f"{table.path} has no column to predict from.{hint if reasons else ''}")
    width = sum(feature.width for feature in encoding.features)
    if width > limits.FEATURES:
        widest = sorted(encoding.features, key=lambda feature: -feature.width)
        raise InputError(
            f"{table.path} makes {width:,} features, and the limit is {limits.FEATURES:,}. "
            f"--drop the widest columns: {listed([f'{f.name} ({f.width})' for f in widest], 5)}."
        )
