"""What `fit` prints: for a person, or as JSON."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from riskbound.cli.options import FitOptions
from riskbound.cli.terminal import say, say_table
from riskbound.phrases import counted, listed, quoted
from riskbound.results import Certificate, Report
from riskbound.results.formatting import format_level, format_number
from riskbound.table_model.encoding import FEW_VALUES
from riskbound.table_model.features import Category, Date, Feature
from riskbound.tables.chunks.statistics import few_distinct

from .comparison import Difference
from .problem import Problem
from .training import Trained

_MOST_NAMES = 30
_LOSS_NAMES = {
    "logistic": "log_loss",
    "squared": "squared_error",
    "absolute": "absolute_error",
    "poisson": "poisson_deviance",
}


@dataclass(frozen=True)
class FitSummary:
    """`reports` has the certificates of "plain" and "robust", which all hold together."""

    problem: Problem
    trained: Trained
    reports: dict[str, Report]
    observed: dict[str, Difference]
    options: FitOptions

    def to_dict(self) -> dict[str, Any]:
        held_out, encoding = self.problem.held_out, self.problem.encoding
        used = {
            feature.name: {"treatment": _treatment(feature), "features": feature.width}
            for feature in encoding.features
        }
        left_out = {
            name: {"treatment": "left out", "reason": reason}
            for name, reason in encoding.left_out.items()
        }
        observed = {
            measure: {**asdict(difference), "within_noise": difference.within_noise}
            for measure, difference in self.observed.items()
        }
        return {
            "rows": self.problem.sizes,
            "rows_without_target": self.problem.n_without_target,
            "task": "regress" if held_out.target.classes is None else "classify",
            "classes": held_out.target.classes,
            "radius": self.trained.radius,
            "training": self.trained.settings,
            "tuning": self.trained.tuning and self.trained.tuning.to_dict(),
            "columns": used | left_out,
            "robust": self.reports["robust"].to_dict(),
            "plain": self.reports["plain"].to_dict(),
            "observed": {"loss": self._fitted_loss, **observed},
        }

    def describe(self) -> list[str]:
        """Return sentences on the task, the rows, the training and the columns."""
        return [*self._describe_rows(), *self._describe_training(), *self._describe_columns()]

    def show(self) -> None:
        for sentence in self.describe():
            say(sentence)
        self._show_certificates()
        if self.observed:
            self._show_losses()
        say()
        say(f"The robust model: {self.reports['robust'].mean.statement}")
        out = self.options.out
        say("It was not saved; use --out model.json." if out is None else f"Saved it to {out}.")
        if self.options.report is not None:
            say(f"Wrote the report to {self.options.report}.")

    @property
    def _fitted_loss(self) -> str:
        kind = self.trained.settings["loss"]["kind"]
        return _LOSS_NAMES.get(kind, f"{kind}_loss")

    def _describe_rows(self) -> Iterator[str]:
        held_out, units = self.problem.held_out, self.problem.units
        name, classes = quoted(held_out.target.name), held_out.target.classes
        if classes is None:
            yield f"Regressing {name}."
            if few_distinct(held_out.y, FEW_VALUES):
                yield "It has few values; if they are codes for classes, use --task classify."
        else:
            classes_seen = f"{len(classes):,} classes ({listed(classes)})"
            yield f"Classifying {name} into {classes_seen}."
        held = f"{len(held_out.rows):,}"
        if units is not None:
            held += f", as {counted(self.reports['plain'].mean.n, 'whole unit')} of {quoted(units)}"
        skipped = self.problem.n_without_target
        yield (
            f"Rows: trained on {len(self.problem.train):,}; held out {held} "
            f"(at random, seed {self.options.seed})"
            + (f"; left out {skipped:,} with no target." if skipped else ".")
        )

    def _describe_columns(self) -> Iterator[str]:
        encoding = self.problem.encoding
        names: dict[str, list[str]] = {}
        for feature in sorted(encoding.features, key=_treatment, reverse=True):
            levels = f" ({feature.width})" if isinstance(feature, Category) else ""
            names.setdefault(_treatment(feature), []).append(feature.name + levels)
        for name, reason in encoding.left_out.items():
            names.setdefault(f"left out ({reason})", []).append(name)
        width = sum(feature.width for feature in encoding.features)
        yield f"Columns: {len(encoding.features):,} used, as {counted(width, 'feature')}."
        for treatment, columns in names.items():
            yield f"  {treatment}: {listed(columns, _MOST_NAMES)}"

    def _describe_training(self) -> Iterator[str]:
        loss, ambiguity, penalty = map(_described, self.trained.settings.values())
        yield f"Training: loss {loss}; ambiguity {ambiguity}; penalty {penalty}."
        if tuning := self.trained.tuning:
            by_unit = ", by whole units" * bool(self.problem.units)
            yield (
                f"Tuned on {tuning.n_folds} folds of the training rows{by_unit}. {tuning.summary}"
            )
        if not self.trained.predictors["robust"].coefficients.any():
            yield "Every coefficient is zero, so the model ignores the columns; lower --alpha."

    def _show_certificates(self) -> None:
        plain, robust = self.reports["plain"], self.reports["robust"]
        trimmed = bool(robust.mean.excluded_share)
        header = ["", f"{robust.mean.sampled}s", "plain", "at most", "robust", "at most"]
        rows = [header + ["leaving out"] * trimmed]
        pairs = [("all", plain.mean, robust.mean)]
        if plain.tail and robust.tail and self.options.share:
            worst = f"worst {format_number(self.options.share, percent=True)}"
            pairs.append((worst, plain.tail, robust.tail))
        if plain.above_cap and robust.above_cap:
            pairs.append(("share above the cap", plain.above_cap, robust.above_cap))
        pairs += [(str(key), plain.subgroups[key], one) for key, one in robust.subgroups.items()]
        for label, of_plain, of_robust in pairs:
            cells = [label, f"{of_robust.n:,}", *_cells(of_plain), *_cells(of_robust)]
            rows.append(cells + [of_robust.format_excluded()] * trimmed)
        say()
        say(f"Certified on the held-out rows: {robust.mean.target}, observed and at most")
        say_table(rows)
        others = " and the report's others" * (robust.mean.n_claims > 2 * len(pairs))
        say(
            f"These {2 * len(pairs):,} bounds{others} hold together with "
            f"{format_level(robust.confidence_level)} confidence."
            + " They cover only the subgroups seen." * bool(robust.subgroups)
            + " The loss has no limit, so each bound leaves out the highest share shown." * trimmed
        )
        if robust.tail and robust.tail.note:
            say(robust.tail.note)
        assumptions = dict.fromkeys(text for _, _, one in pairs for text in one.assumptions)
        say(f"They assume that {'; '.join(assumptions)}.")

    def _show_losses(self) -> None:
        rows = [["", "plain", "robust", "change", ""]]
        for measure, difference in self.observed.items():
            plain, robust = difference.plain, difference.robust
            change = f"{robust / plain - 1:+.1%}" if plain else ""
            noise = "within noise" if difference.within_noise else ""
            rows.append(
                [
                    measure.replace("_", " "),
                    format_number(plain),
                    format_number(robust),
                    change,
                    noise,
                ]
            )
        say()
        loss = self._fitted_loss.replace("log_loss", "log-loss").replace("_", " ")
        say(f"Observed on the held-out rows, not certified: {loss}")
        say_table(rows)
        tail = self.observed["worst_tenth"]
        if self.trained.radius == 0:
            say("At radius 0 the robust model is the plain one.")
        elif tail.margin is None:
            say("The difference is within noise: too little was held out to tell the models apart.")
        elif tail.within_noise:
            say("The difference in the tail is within noise.")
        elif tail.robust < tail.plain:
            say("The robust model has a lighter tail.")
        else:
            can_tune = not self.options.tune and self.options.ambiguity != "worst-group"
            advice = " Use --tune, which keeps the plain model if that is better." * can_tune
            say(f"The robust model has a heavier tail here.{advice}")
            return
        options = self.options
        if options.radius is None and options.ambiguity == "chi-square" and not options.tune:
            say("The default radius changes a model little; try --tune, or --radius 0.1.")


def _described(setting: dict[str, Any]) -> str:
    """Return a phrase such as "huber, huber delta 2", leaving out what is unset."""
    return ", ".join(
        value if name == "kind" else f"{name.replace('_', ' ')} {value:.4g}"
        for name, value in setting.items()
        if value or name in ("radius", "alpha")
    )


def _treatment(feature: Feature) -> str:
    if isinstance(feature, Category):
        return "categories"
    if isinstance(feature, Date):
        return f"dates ({', '.join(['trend', *feature.cycles])})"
    return "numbers with missing cells" if feature.flags_missing else "numbers"


def _cells(certificate: Certificate) -> list[str]:
    upper = "vacuous" if certificate.vacuous else certificate.format("upper")
    return [certificate.format("estimate"), upper]
