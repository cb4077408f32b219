"""The options of `certify` that say what a metric means, settled for a model's classes."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from riskbound.bounds.summaries.summary import summarise_blocks
from riskbound.checks import InputError, check_labels, check_number
from riskbound.results import name_labels

from .classes import LabelCounts, count_labels, read_truth, show_labels
from .metrics.setting import ClassShares, Setting
from .scoring import HeldOutRows
from .targets import take_rows

_MOST_CLASSES = 1_000
_SHARE_TOLERANCE = 1e-6


@dataclass(frozen=True)
class MetricRequest:
    """The options of `certify` of these names, as the user gave them."""

    threshold: float | None = None
    positive: Hashable = None
    stratified: Any = None
    max_weight: float | None = None
    bounds: tuple[float, float] | None = None
    cap: float | None = None
    target_range: tuple[float, float] | None = None
    in_shell: bool = False

    @property
    def implies_metrics(self) -> bool:
        """Whether an option was given that only metrics read."""
        return any(one is not None for one in (self.threshold, self.positive, self.target_range))

    @property
    def is_reweighted(self) -> bool:
        """Whether the rows are not a plain sample of the population."""
        return self.stratified is not None or self.max_weight is not None

    def setting(
        self,
        classes: Sequence[Hashable] | None,
        offered: set[str],
        *,
        is_weighted: bool = False,
        by_unit: bool = False,
    ) -> Setting:
        """Settle the options, for a model that has these classes and offers these outputs.

        `stratified` must be None, a dict of shares or a `Counter` of labels.
        """
        shared = ("max_weight", "bounds", "cap", "target_range", "in_shell")
        setting = Setting(**{name: getattr(self, name) for name in shared}, by_unit=by_unit)
        option = setting.option
        if is_weighted != (self.max_weight is not None):
            raise InputError(
                f"Give {option('sample_weight')} and {option('max_weight')} together. The second "
                "is the greatest weight that any row could have, known without looking at these "
                "rows."
            )
        if classes is None:
            for name in ("threshold", "positive", "stratified"):
                if getattr(self, name) is not None:
                    raise InputError(
                        f"{option(name)} is for classes, and the target is a quantity."
                    )
            return setting
        positive = self.positive
        if positive is None and len(classes) == 2:
            positive = check_labels(list(classes), "classes")[0][-1]
        if positive is not None and positive not in classes:
            raise InputError(
                f"{option('positive')} is {positive!r}, and the classes are "
                f"{show_labels(list(classes))}."
            )
        threshold = self.threshold
        if threshold is not None:
            threshold = check_number(threshold, option("threshold"))
            if "probabilities" in offered and "scores" not in offered:
                check_number(threshold, option("threshold"), low=0, high=1)
        elif len(classes) == 2 and "probabilities" in offered and "predictions" not in offered:
            threshold = 0.5
        return replace(
            setting,
            classes=tuple(name_labels(classes)),
            positive=None if positive is None else list(classes).index(positive),
            threshold=threshold,
            stratified=_read_shares(self.stratified, classes, option("stratified")),
        )


def settle(
    request: MetricRequest,
    model: Any,
    classes: list[Hashable] | None,
    offered: set[str],
    rows: HeldOutRows,
) -> Setting:
    """Count any labels in `stratified`, and settle the options for these rows."""
    if not isinstance(request.stratified, Mapping | None):
        if isinstance(request.stratified, bool):
            raise TypeError(
                "stratified must be the labels of the whole table that was split, or a dict of "
                "each class's share of the population."
            )
        request = replace(request, stratified=_count(model, request.stratified, "stratified"))
    is_weighted, by_unit = rows.sample_weight is not None, rows.units is not None
    return request.setting(classes, offered, is_weighted=is_weighted, by_unit=by_unit)


def labels_of(y: Any) -> list[Hashable]:
    """Return the sorted labels of y, wherever it is."""
    if len(counts := _count(None, y, "y")) > _MOST_CLASSES:
        raise InputError(
            f"y has {len(counts):,} different labels, and these metrics are for up to "
            f"{_MOST_CLASSES:,} classes. For a quantity, use metrics such as 'absolute_error'."
        )
    return check_labels(list(counts), "y")[0]


def _count(model: Any, labels: Any, name: str) -> Counter[Hashable]:
    work = partial(_count_block, model, name)
    return summarise_blocks(work, {name: labels}).true


def _count_block(model: Any, name: str, labels: Any) -> LabelCounts:
    if hasattr(model, "has_target"):
        labels = take_rows(labels, name, model.has_target(labels))
    return LabelCounts(count_labels(*read_truth(model, labels, name)))


def _read_shares(given: Any, classes: Sequence[Hashable], name: str) -> ClassShares | None:
    if given is None:
        return None
    if set(given) != set(classes):
        raise InputError(
            f"{name} has the classes {show_labels(list(given))}, and the held-out rows or the "
            f"model have {show_labels(list(classes))}. They must be the same."
        )
    if isinstance(given, Counter) and all(isinstance(count, int) for count in given.values()):
        return ClassShares(tuple(given[one] / given.total() for one in classes), given.total())
    shares = [
        check_number(given[one], f"Each share in {name}", low=0, open_low=True) for one in classes
    ]
    if not math.isclose(total := math.fsum(shares), 1, abs_tol=_SHARE_TOLERANCE):
        raise InputError(f"The shares in {name} must sum to 1; they sum to {total:.7g}.")
    return ClassShares(tuple(share / total for share in shares))
