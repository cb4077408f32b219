"""What a fit with a holdout found: for a person, or as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from riskbound.phrases import counted, listed, quoted
from riskbound.results import Certificate, Report
from riskbound.results.certificate import describe_basis
from riskbound.results.formatting import format_level, format_number, show_limit
from riskbound.results.layout import Block, Paragraph, Result, TextTable
from riskbound.table_model.encoding import FEW_VALUES
from riskbound.table_model.features import Category
from riskbound.table_model.training import Trained
from riskbound.tables.chunks.statistics import few_distinct

from .differences import Difference
from .findings import Findings

_MOST_NAMES, _CHIEF_TERMS = 30, 5


@dataclass(frozen=True, kw_only=True)
class FitReport(Result):
    """The models "plain" and "robust" on the held-out rows. At radius 0 they are one, "robust".

    `references` holds the losses of the constant model, and of the linear one beside curves.
    `latest` names the range of those rows if they are the latest, which are not certified.
    """

    trained: Trained
    findings: Findings
    differences: dict[str, Difference]
    references: dict[str, dict[str, float]]
    predicted_over_actual: dict[str, float]
    n_without_target: int
    seed: int
    share: float | None
    chose_radius: bool
    chose_cap: bool
    periods: Sequence[str]
    latest: str | None

    @property
    def reports(self) -> dict[str, Report]:
        return self.findings.certified.reports

    def to_dict(self) -> dict[str, Any]:
        data, trained = self.trained.data, self.trained
        used = {
            feature.name: {"treatment": feature.treatment, "features": feature.width}
            for feature in data.encoding.features
        }
        left_out = {
            name: {"treatment": "left out", "reason": reason}
            for name, reason in data.encoding.left_out.items()
        }
        observed = {
            measure: {**asdict(difference), "within_noise": difference.within_noise}
            for measure, difference in self.differences.items()
        }
        reports = {name: None if self.latest else r.to_dict() for name, r in self.reports.items()}
        return {
            "rows": data.sizes,
            "rows_without_target": self.n_without_target,
            "task": trained.fit.loss.task,
            "classes": data.target.classes,
            "radius": trained.fit.radius,
            "training": {"terms": trained.terms, **trained.settings},
            "importances": dict(self._by_importance()),
            "tuning": trained.tuning and trained.tuning.to_dict(),
            "columns": used | left_out,
            **_with_plain(reports),
            "latest": self.latest and self._latest_as_dict(),
            "observed": {"loss": trained.fit.loss.shown_as, **observed},
            "references": self.references,
            "predicted_over_actual": _with_plain(ratios)
            if (ratios := self.predicted_over_actual)
            else None,
        }

    def describe(self) -> list[str]:
        """Return sentences on the task, the rows, the training and the columns."""
        return [*self._describe_rows(), *self._describe_training(), *self._describe_columns()]

    def describe_for_page(self) -> list[str]:
        """Return those sentences with none indented, and say what the two models are."""
        lines = [
            f"{line[2].upper()}{line[3:]}." if line.startswith("  ") else line
            for line in self.describe()
        ]
        roles = (
            "The model “robust” gives the worst training rows more weight, and is the one that "
            "is saved. The model “plain” differs only in weighing all rows alike."
        )
        if self.trained.fit.radius == 0:
            roles = "The model “robust” is the one saved. At radius 0 it weighs all rows alike."
        return [*lines, roles, *self._describe_references()]

    def _describe_references(self) -> list[str]:
        """Return a sentence that sets the robust model's mean loss beside the simpler models'."""
        if not self.differences:
            return []
        means = {name: losses["mean"] for name, losses in self.references.items()}
        others = " and ".join(f"{format_number(x)} for a {name} model" for name, x in means.items())
        own = format_number(self.differences["mean"].robust)
        return [f"The observed {self._loss_name} on the held-out rows is {own}, against {others}."]

    @property
    def _loss_name(self) -> str:
        return self.trained.fit.loss.shown_as.replace("log_loss", "log-loss").replace("_", " ")

    def _layout(self) -> list[Block]:
        robust = self.reports["robust"]
        blocks = [*self.describe(), "", *(self._latest() if self.latest else self._certificates())]
        if self.differences:
            blocks += ["", *self._losses()]
        blocks.append("")
        if not self.latest:
            blocks.append(f"The robust model: {robust.mean.statement}")
            blocks += [f"It assumes that {period}." for period in self.periods]
            blocks += ["To see how it fares on later rows, use --holdout-by."] * bool(self.periods)
        if robust.baseline is not None:
            blocks.append(robust.baseline.describe(robust.mean))
            is_other = self.findings.metric.name != self.trained.fit.loss.shown_as
            if is_other and not robust.baseline.is_beaten:
                blocks += [
                    f"It was fitted to another loss. {s}" for s in self._describe_references()
                ]
        return blocks

    def _describe_rows(self) -> Iterator[str]:
        data = self.trained.data
        name, classes, units = quoted(data.target.name), data.target.classes, data.roles.units
        if classes is None:
            yield f"Regressing {name}."
            if few_distinct(data.y, FEW_VALUES):
                yield "It has few values; if they are codes for classes, use --task classify."
        else:
            yield f"Classifying {name} into {len(classes):,} classes ({listed(classes)})."
        held = f"{data.sizes['holdout']:,}"
        if self.latest:
            held += f" (the latest, with {self.latest})"
        else:
            if data.groups.units is not None:
                whole = counted(self.reports["robust"].mean.n, "whole unit")
                held += f", as {whole} of {'equal rows' if units is None else quoted(units)}"
            held += f" (at random, seed {self.seed})"
        skipped = f"; left out {self.n_without_target:,} with no target" * bool(
            self.n_without_target
        )
        yield f"Rows: trained on {len(data.train):,}; held out {held}{skipped}."

    def _describe_columns(self) -> Iterator[str]:
        encoding = self.trained.data.encoding
        names: dict[str, list[str]] = {}
        for feature in sorted(encoding.features, key=lambda one: one.treatment, reverse=True):
            levels = f" ({feature.width})" if isinstance(feature, Category) else ""
            names.setdefault(feature.treatment, []).append(feature.name + levels)
        for name, reason in encoding.left_out.items():
            names.setdefault(f"left out ({reason})", []).append(name)
        width = sum(feature.width for feature in encoding.features)
        as_features = f", as {counted(width, 'feature')}" * (self.trained.terms == "linear")
        yield f"Columns: {len(encoding.features):,} used{as_features}."
        for treatment, columns in names.items():
            yield f"  {treatment}: {listed(columns, _MOST_NAMES)}"
        if self.trained.terms != "linear":
            terms = self.trained.predictors["robust"].terms
            n_pairs = sum(len(term.axes) > 1 for term in terms)
            chief = [name for name, _ in self._by_importance()[:_CHIEF_TERMS]]
            kinds = f"{len(terms) - n_pairs:,} of one column, and {counted(n_pairs, 'pair')}"
            yield f"Terms: {kinds}." + f" The most important: {', '.join(chief)}." * bool(chief)

    def _by_importance(self) -> list[tuple[str, float]]:
        names, sizes = self.trained.predictors["robust"].term_names, self.trained.importances
        return sorted(zip(names, sizes.tolist(), strict=True), key=lambda item: -item[1])

    def _describe_training(self) -> Iterator[str]:
        loss, ambiguity, penalty = map(_described, self.trained.settings.values())
        loss = loss.replace(", balance", ", balanced to the targets' mean")
        yield f"Training: loss {loss}; ambiguity {ambiguity}; penalty {penalty}."
        if tuning := self.trained.tuning:
            by_unit = ", by whole units" * bool(self.trained.data.groups.units)
            yield f"Tuned on {tuning.n_folds} folds of the training rows{by_unit}. {tuning.summary}"
        if self.trained.fit.settings.l1_ratio and not self.trained.fit.coef.any():
            yield "Every coefficient is zero, so the model ignores the columns; lower --alpha."

    def _claims(self) -> list[tuple[str, list[Certificate]]]:
        """Return each line's label, and its certificate for each model. The robust one is last."""
        worst = f"worst {format_number(self.share or 0, percent=True)}"
        by_model = [
            [
                ("all", report.mean),
                (worst, report.tail),
                ("share above the cap", report.above_cap),
                *report.subgroups.items(),
            ]
            for report in self.reports.values()
        ]
        lines = (zip(*line, strict=True) for line in zip(*by_model, strict=True))
        return [(str(labels[0]), list(found)) for labels, found in lines if all(found)]

    def _certificates(self) -> list[Block]:
        robust, claims = self.reports["robust"], self._claims()
        trimmed, n_bounds = bool(robust.mean.excluded_share), len(claims) * len(self.reports)
        header = [cell for name in self.reports for cell in (name, "at most")]
        if trimmed:
            header += ["leaving out", *(f"{name}, whole" for name in self.reports)]
        rows = [["", f"{robust.mean.sampled}s", *header]]
        for label, found in claims:
            cells = [cell for one in found for cell in _cells(one)]
            if trimmed:
                cells += [found[-1].format_excluded(), *(one.format("estimate") for one in found)]
            rows.append([label, f"{found[-1].n:,}", *cells])
        bounds = f"These {n_bounds:,} bounds" if n_bounds > 1 else "This bound"
        if robust.mean.n_claims > n_bounds:
            bounds += " and the report's others"
        sentences = [
            f"{bounds} {'hold together' if robust.mean.n_claims > 1 else 'holds'} with "
            f"{format_level(robust.confidence_level)} confidence.",
            "They cover only the subgroups seen." * bool(robust.subgroups),
            "The loss has no limit, so each bound leaves out the highest share shown." * trimmed,
            robust.mean.caveat,
            robust.tail.note if robust.tail else "",
        ]
        if self.chose_cap and robust.mean.cap is not None:
            sentences.append(
                f"The cap, {show_limit(robust.mean.cap)}, is the largest loss in training. The "
                "mean without a cap may be higher."
            )
        return [
            f"Certified on the held-out rows: {robust.mean.heading}, observed and at most",
            TextTable.of_rows(rows),
            Paragraph(" ".join(filter(None, sentences))),
            *describe_basis([found[-1] for _, found in claims]),
        ]

    def _latest(self) -> list[Block]:
        mean = self.reports["robust"].mean
        rows = [["", f"{mean.sampled}s", *self.reports]] + [
            [label, f"{found[-1].n:,}", *(one.format("estimate") for one in found)]
            for label, found in self._claims()
        ]
        return [
            f"Observed on the latest rows, not certified: {mean.target}",
            TextTable.of_rows(rows),
            "They are no random sample, so they support no bound on other rows.",
        ]

    def _latest_as_dict(self) -> dict[str, Any]:
        rows = {
            label: {"n": found[-1].n, "plain": found[0].estimate, "robust": found[-1].estimate}
            for label, found in self._claims()
        }
        baseline = self.reports["robust"].baseline
        about = {"range": self.latest, "loss": self.findings.metric.name}
        return about | {"observed": rows, "baseline": baseline and baseline.to_dict()}

    def _losses(self) -> list[Block]:
        is_pair = "plain" in self.reports
        rows = [["", *self.references, *self.reports, *["change", ""] * is_pair]]
        for measure, difference in self.differences.items():
            plain, robust = difference.plain, difference.robust
            change = f"{robust / plain - 1:+.1%}" if plain else ""
            noise = "within noise" if difference.within_noise else ""
            values = [
                *(one[measure] for one in self.references.values()),
                *[plain] * is_pair,
                robust,
            ]
            cells = [*map(format_number, values), *[change, noise] * is_pair]
            rows.append([measure.replace("_", " "), *cells])
        if ratios := self.predicted_over_actual:
            cells = [f"{ratio:.3f}" for ratio in ratios.values()]
            rows.append(["predicted over actual", *cells, *["", ""] * is_pair])
        heading = f"Observed on the held-out rows, not certified: {self._loss_name}"
        return [heading, TextTable.of_rows(rows), *self._verdict()]

    def _verdict(self) -> Iterator[str]:
        tail, fit, is_tuned = self.differences["worst_tenth"], self.trained.fit, self.trained.tuning
        if fit.radius == 0:
            reason = " The training rows show that a radius would raise the mean loss."
            reason *= self.chose_radius
            yield f"At radius 0 the robust model is the plain one.{reason}"
        elif tail.margin is None:
            yield "The difference is within noise: too little was held out to tell them apart."
        elif tail.within_noise:
            yield "The difference in the tail is within noise."
        elif tail.robust < tail.plain:
            yield "The robust model has a lighter tail."
        else:
            advice = " Use --tune, which keeps the plain model if that is better."
            can_tune = not is_tuned and fit.radius is not None
            yield f"The robust model has a heavier tail here.{advice * can_tune}"
            return
        if self.chose_radius and fit.radius:
            yield "The default radius changes a model little; try --tune, or --radius 0.1."


def _with_plain(by_model: dict[str, Any]) -> dict[str, Any]:
    """JSON has both models' keys, even where they are one model."""
    return {"plain": by_model["robust"]} | by_model


def _described(setting: dict[str, Any]) -> str:
    """Return a phrase such as "huber, huber delta 2", leaving out what is unset."""
    return ", ".join(
        value if name == "kind" else name.replace("_", " ") + f" {value:.4g}" * (value is not True)
        for name, value in setting.items()
        if value or name in ("radius", "alpha")
    )


def _cells(certificate: Certificate) -> list[str]:
    upper = "vacuous" if certificate.vacuous else certificate.format("upper")
    return [certificate.format("observed"), upper]
