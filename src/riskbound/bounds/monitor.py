"""An alarm for a mean that passes its limit, however long it is watched."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, time
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from riskbound.checks import (
    Floats,
    InputError,
    check_confidence_level,
    check_labels,
    check_number,
)
from riskbound.files import write_atomically
from riskbound.phrases import listed, quoted
from riskbound.results.formatting import OVER_UNITS, show_limit
from riskbound.results.layout import Block, Result
from riskbound.results.monitoring import History, MonitorReport, Period

from .methods.restarts import bet_on_period, choose_bets, log_gains
from .monitor_file import read_state, write_state
from .ranges import Range
from .summaries.bins import Bins
from .summaries.grouping import check_group_names, name_groups
from .summaries.summary import Summary, read_summary

# A limit this near the best end of the range, as a share of it, already needs a hundred bets.
_NEAREST_LIMIT = 1e-12


@dataclass
class _Account:
    """The bets on all the rows, or on one subgroup."""

    failure_chance: float
    log_wealth: Floats
    periods: list[Period] = field(default_factory=list)

    def history(self) -> History:
        return History(self.failure_chance, tuple(self.periods))


class Monitor(Result):
    """Raise an alarm when the mean of some losses passes a limit.

    While the mean stays within the limit, the chance of ever raising the alarm is at most
    1 − `confidence_level`, however many periods pass. A long healthy record barely delays it.

    Parameters
    ----------
    limit : float
        The largest acceptable mean, chosen before seeing these losses.
    bounds : (low, high), default=(0, 1)
        The range that any loss could take. It must be finite, unless `cap` limits it.
    cap : float, optional
        Watch the losses capped at this value.
    higher_is_better : bool, default=False
        Watch a score, such as accuracy, for a fall below `limit`.
    name : str, default="the mean loss"
        What the reports call the mean.
    confidence_level : float, default=0.95

    Attributes
    ----------
    alarm : bool
        Whether the alarm has been raised, overall or in a subgroup. It stays raised.
    notes : dict of str to str
        Anything that should be saved with the state, such as the model's version.

    Examples
    --------
    >>> from riskbound import Monitor
    >>> monitor = Monitor(0.06)
    >>> for month, n_errors in {"May": 50, "June": 50, "July": 80, "August": 90}.items():
    ...     monitor.update([1] * n_errors + [0] * (1000 - n_errors), month)
    >>> print(monitor.report().statement)
    ALARM: the mean loss has been above 0.06 overall (raised in period August).
    """

    def __init__(
        self,
        limit: float,
        *,
        bounds: tuple[float, float] = (0, 1),
        cap: float | None = None,
        higher_is_better: bool = False,
        name: str = "the mean loss",
        confidence_level: float = 0.95,
    ) -> None:
        self._declared = Range.for_deciding((0, 1) if bounds is None else bounds, cap)
        low, high = self._declared.limits
        self._limit = check_number(
            limit, "limit", low=low, high=high, open_low=True, open_high=True
        )
        self._level = check_confidence_level(confidence_level)
        self._higher_is_better, self._name = bool(higher_is_better), str(name)
        self._best = high if higher_is_better else low
        if (share := abs(self._limit - self._best) / (high - low)) < _NEAREST_LIMIT:
            raise InputError(
                f"limit={limit} is too near the end of so wide a range as ({low}, {high}). "
                "Narrow the range with cap=."
            )
        self._bets = choose_bets(share)
        self._overall = self._open(1 - self._level)
        self._groups: dict[str, _Account] = {}
        # For each column of subgroups, the number of periods that brought new labels.
        self._arrivals: dict[str | None, int] = {}
        self._labels: set[str] = set()
        self._by_unit = self.alarm = False
        self.notes: dict[str, str] = {}

    @property
    def evidence(self) -> float:
        """The evidence over all rows that the limit has been passed. It starts at 1."""
        return self._overall.periods[-1].evidence if self._labels else 1.0

    @property
    def periods(self) -> list[str]:
        """The labels of the periods seen, in order."""
        return [one.label for one in self._overall.periods]

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments that the monitor was made with."""
        return {
            "limit": self._limit,
            "bounds": self._declared.declared,
            "cap": self._declared.cap,
            "higher_is_better": self._higher_is_better,
            "name": self._name,
            "confidence_level": self._level,
        }

    def update(
        self,
        losses: ArrayLike | Summary,
        period: Hashable = None,
        *,
        subgroups: object = None,
        units: object = None,
    ) -> None:
        """Add one whole period. A period that is refused changes nothing.

        Parameters
        ----------
        losses : array-like of shape (n_rows,), or Summary
            In any order. Where the period ends must not depend on losses still to come.
        period : label, optional
            Such as "2025-03". A label that was seen before is refused, since the same losses would
            count twice as evidence. The default is the period's number, from 1.
        subgroups : array-like of shape (n_rows,), data frame or dict of columns, optional
            Also watch each of these groups. Every period needs the same columns, but a label may
            first appear in any.
        units : array-like of shape (n_rows,), optional
            Labels of rows that are not independent, such as one day's. Each unit then counts once
            in a period, with its mean loss there. Give them in every period or in none.
        """
        label = _name_period(period) if period is not None else str(len(self._labels) + 1)
        if label in self._labels:
            raise InputError(
                f"The monitor has already seen period {quoted(label)}, and its losses would count "
                "twice. Give each period once, whole, under a label of its own."
            )
        summary = read_summary(losses, self._declared, subgroups, units, "losses")
        self._check_like_earlier(summary)
        overall = summary.bins()
        columns = {
            column: {name: held[key].bins() for key, name in _name_groups(column, held).items()}
            for column, held in summary.groups.items()
        }
        check_group_names(len(set().union(*columns.values())), summary.n_groups)
        # Nothing below can fail, so the state changes whole or not at all.
        part = (1 - self._level) / (1 + len(columns))
        self._overall.failure_chance, self._by_unit = part, summary.by_unit
        self._labels.add(label)
        self._bet(self._overall, overall, label)
        for column, samples in columns.items():
            if new := [name for name in samples if name not in self._groups]:
                # The j-th batch of new labels shares 1/j(j + 1) of the part, and these sum to 1.
                j = self._arrivals[column] = self._arrivals.get(column, 0) + 1
                self._groups |= {name: self._open(part / (j * (j + 1) * len(new))) for name in new}
            for name, sample in samples.items():
                self._bet(self._groups[name], sample, label)

    def report(self) -> MonitorReport:
        """Return the verdict, with each period's mean and evidence."""
        low, high = map(show_limit, self._declared.limits)
        sampled = "units" if self._by_unit else "rows"
        assumptions = [
            f"given the earlier periods, a period's {sampled} are independent (a shock that they "
            "share counts as a change in the mean)",
            "the limit was set in advance, and no period's end depends on losses still to come",
            f"every possible value{', after capping,' * (self._declared.cap is not None)} is at "
            f"least {low} and at most {high}",
        ]
        return MonitorReport(
            target=self._declared.name(self._name) + OVER_UNITS * self._by_unit,
            limit=self._limit,
            higher_is_better=self._higher_is_better,
            confidence_level=self._level,
            sampled="unit" if self._by_unit else "row",
            overall=self._overall.history(),
            subgroups={name: one.history() for name, one in self._groups.items()},
            assumptions=tuple(assumptions),
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the report as JSON values."""
        return self.report().to_dict()

    def state(self) -> bytes:
        """Return the content of the file that `save` writes."""
        accounts = [(None, self._overall), *self._groups.items()]
        return write_state(
            self.settings,
            notes=self.notes,
            by_unit=self._by_unit,
            columns=list(self._arrivals.items()),
            accounts=[
                {"subgroup": name, **vars(one), "log_wealth": one.log_wealth.tolist()}
                for name, one in accounts
                if one.periods
            ],
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write the state as JSON. If that fails, an earlier file is left as it was."""
        write_atomically({Path(path): self.state()})

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Return a saved monitor, which goes on as if it had never stopped."""
        settings, state = read_state(Path(path))
        self = cls(**settings)
        self.notes, self._by_unit = state["notes"], state["by_unit"]
        self._arrivals = dict(state["columns"])
        for one in state["accounts"]:
            periods = list(map(Period._make, one["periods"]))
            account = _Account(one["failure_chance"], np.array(one["log_wealth"]), periods)
            self.alarm |= account.history().alarm_period is not None
            if one["subgroup"] is None:
                self._overall = account
            else:
                self._groups[one["subgroup"]] = account
        self._labels = set(self.periods)
        return self

    def __repr__(self) -> str:
        return f"<Monitor of {self._name} at {show_limit(self._limit)}, alarm={self.alarm}>"

    def _layout(self) -> list[Block]:
        return self.report()._layout()

    def _open(self, failure_chance: float) -> _Account:
        return _Account(failure_chance, np.full(self._bets.size, -math.inf))

    def _bet(self, account: _Account, sample: Bins, label: str) -> None:
        gains = log_gains(sample, self._best, self._limit, self._bets)
        account.log_wealth, log_evidence = bet_on_period(
            account.log_wealth, len(account.periods) + 1, gains
        )
        account.periods.append(Period(label, sample.size, sample.mean(), log_evidence))
        self.alarm |= log_evidence >= -math.log(account.failure_chance)

    def _check_like_earlier(self, summary: Summary) -> None:
        if summary.declared.limits != self._declared.limits:
            raise InputError("The summary must have the monitor's bounds and cap.")
        if not self._labels:
            return
        if summary.by_unit != self._by_unit:
            raise InputError(
                f"The earlier periods had {'' if self._by_unit else 'no '}units. Give them in "
                "every period or in none."
            )
        if summary.groups.keys() != self._arrivals.keys():
            earlier = listed([column or "one without a name" for column in self._arrivals])
            raise InputError(
                "Every period needs the same columns of subgroups, and the earlier ones had "
                f"{earlier or 'none'}. To watch others, start a new monitor."
            )


def _name_period(period: Hashable) -> str:
    if isinstance(period, str):
        return period
    label = check_labels([period], "period")[0][0]
    return show_limit(label) if isinstance(label, float) else str(_in_one_form(label))


def _name_groups(column: str | None, labels: Iterable[Hashable]) -> dict[Hashable, str]:
    given = {_in_one_form(label): label for label in labels}
    return {given[label]: name for label, name in name_groups(column, given).items()}


def _in_one_form(label: Hashable) -> Hashable:
    """Take 1.0 for 1 and midnight for its date, since a frame's types vary between periods."""
    if isinstance(label, float) and label.is_integer():
        return int(label)
    if isinstance(label, np.datetime64) and label.dtype > np.dtype("datetime64[D]"):
        label = label.astype("datetime64[us]").item()
    if isinstance(label, datetime) and label.time() == time():
        return label.date()
    return label
