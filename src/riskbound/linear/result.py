"""A fitted linear model, and the words for a fit that did not end as it should."""

from dataclasses import dataclass

from riskbound.ambiguity import AmbiguitySet
from riskbound.checks import Floats
from riskbound.solver.losses import Loss

from .settings import FitSettings


@dataclass(frozen=True, kw_only=True, eq=False)
class LinearFit:
    """A model in the target's own coordinates. It holds nothing that has an entry for each row.

    Attributes
    ----------
    coef : ndarray of shape (n_scores, n_features)
    intercept : ndarray of shape (n_scores,)
        There is one score, or one for each class above two.
    intercept_shift : float
        What balancing added to the intercept. `objective`, `risk` and `gap` are from before that.
    ambiguity, radius, alpha
        Those that were used.
    lowered_from : float or None
        The default radius, if the classifier collapsed there and so a lower one was used.
    status : str
        The solver's, such as "converged" or "collapsed".
    collapse_radius : float or None
        The radius from which the classifier is all zeros, if it collapsed and that is known.
    """

    settings: FitSettings
    loss: Loss
    coef: Floats
    intercept: Floats
    intercept_shift: float
    ambiguity: AmbiguitySet
    radius: float | None
    alpha: float
    lowered_from: float | None = None
    objective: float
    risk: float
    gap: float
    gap_is_proved: bool
    n_iter: int
    status: str
    collapse_radius: float | None

    @property
    def link(self) -> str:
        """The key in `LINKS` of the map from scores to predictions."""
        return self.loss.link

    @property
    def collapsed(self) -> bool:
        """Whether the best classifier is all zeros. This one then predicts the commonest class."""
        return self.status == "collapsed"

    def describe_failure(self) -> str | None:
        """Say why the fit did not end at an optimum, if it did not."""
        alpha, max_iter = self.settings.name_of("alpha"), self.settings.name_of("max_iter")
        if self.status == "separable" and not self.loss.reaches_zero:
            return (
                "The classes are perfectly separable, so with no penalty no best model exists: the "
                "coefficients would grow for ever. These ones give complete separation, but their "
                f"size is arbitrary. Use a positive {alpha}, or its default."
            )
        remedies = {
            "out of steps": f"Raise {max_iter or alpha}.",
            "stalled": f"Rounding blocks further progress; raise {alpha}.",
        }
        if self.status not in remedies:
            return None
        return (
            f"The fit did not converge in {self.n_iter} steps: its objective, "
            f"{self.objective:.6g}, may be {self.gap:.1e} above the optimum, which is more than "
            f"tol={self.settings.tol:g} allows. {remedies[self.status]}"
        )

    def describe_collapse(self, commonest: str = "the commonest class") -> str:
        """Say that the classifier collapsed, and how to avoid that."""
        name, ambiguity = self.settings.name_of, self.ambiguity
        size = name(ambiguity.size_name or "radius")
        setting = repr(ambiguity)
        if "ambiguity" in self.settings.option_names:
            setting = f"{name('ambiguity')} {ambiguity.name}"
            if self.radius is not None:
                setting += f" {size} {ambiguity.size_of(self.radius):.4g}"
        advice = ambiguity.collapse_advice(self.collapse_radius, size)
        if self.settings.l1_ratio and self.collapse_radius == 0:
            advice = f"At any radius the L1 penalty outweighs every feature; lower {name('alpha')}."
        elif self.settings.l1_ratio:
            advice += " A weaker L1 penalty also helps."
        return (
            f"Under {setting} the best classifier for these data is all zeros, so this one ignores "
            f"its features and always predicts {commonest}. {advice}"
        )

    def describe_lowering(self) -> str | None:
        """Say that the default radius was lowered, if it was."""
        if self.lowered_from is None:
            return None
        return (
            f"The signal is so weak that at the default radius, {self.lowered_from:.3g}, the best "
            f"classifier would ignore every column. The radius was lowered to {self.radius:.3g}."
        )
