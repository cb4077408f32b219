"""Spending trials on the options that look best, or are least known."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from riskbound.checks import Floats, InputError, check_count
from riskbound.parts.moments import Moments
from riskbound.results import Allocation

from .question import Question
from .ranges import Range
from .sequences import Stream, read_batch
from .trackers import bernstein_width

_EXPLORATION = 1.2


class VarianceBandit:
    """The UCB-V rule for choosing among arms with bounded rewards.

    It plays each arm once, and then the arm with the highest empirical Bernstein bound on its mean
    reward. So an arm that is steadily poor is dropped sooner than an erratic one.

    Parameters
    ----------
    n_arms : int
    bounds, cap
        As in `compare`, for one reward. Higher rewards are better: negate losses.
    confidence_level : float, default=0.95
        For the certificates in `allocation`. It does not change the play.

    Examples
    --------
    >>> from riskbound import VarianceBandit
    >>> bandit = VarianceBandit(2, bounds=(0, 1))
    >>> bandit.play(lambda arm: [0.4, 0.7][arm], 500).best
    1
    """

    def __init__(
        self,
        n_arms: int,
        *,
        bounds: tuple[float, float] | None = None,
        cap: float | None = None,
        confidence_level: float = 0.95,
    ) -> None:
        n_arms = check_count(n_arms, "n_arms")
        self._declared = Range.for_deciding(bounds, cap)
        question = Question.within(self._declared, confidence_level, side="both", method="mixture")
        question = replace(question, n_claims=n_arms)
        targets = (self._declared.name(f"the mean reward of arm {arm}") for arm in range(n_arms))
        self._streams = [Stream(replace(question, target=name), 1 / n_arms) for name in targets]
        self._moments = [Moments() for _ in range(n_arms)]

    @property
    def scores(self) -> Floats:
        """Each arm's optimistic mean reward in the coming round; infinite until it is played."""
        exploration = _EXPLORATION * math.log(1 + sum(arm.n for arm in self._moments))
        low, high = self._declared.limits
        scores = [
            arm.mean + bernstein_width(arm, exploration) if arm.n else math.inf
            for arm in self._moments
        ]
        return np.array([low + (high - low) * score for score in scores])

    def choose(self) -> int:
        """Return the arm to play next."""
        return int(self.scores.argmax())

    def update(self, arm: int, rewards: ArrayLike) -> None:
        """Record one reward or a batch, from any arm."""
        if check_count(arm, "arm", low=0) >= len(self._streams):
            raise InputError(f"arm must be from 0 to {len(self._streams) - 1}; got {arm}.")
        values = read_batch(self._declared, rewards, "rewards")
        low, high = self._declared.limits
        self._moments[arm] = self._moments[arm].add((values - low) / (high - low))
        self._streams[arm].add(values)

    def play(self, sampler: Callable[[int], ArrayLike], n_rounds: int) -> Allocation:
        """Choose an arm and record the reward ``sampler(arm)``, `n_rounds` times."""
        if not callable(sampler):
            raise TypeError(f"sampler must be a function of the arm; got {type(sampler).__name__}.")
        for _ in range(check_count(n_rounds, "n_rounds")):
            arm = self.choose()
            self.update(arm, sampler(arm))
        return self.allocation

    @property
    def allocation(self) -> Allocation:
        """The plays so far, and limits on each arm's mean that allow for the adaptive choice."""
        return Allocation(
            plays=tuple(stream.n for stream in self._streams),
            certificates={
                arm: stream.certificate() for arm, stream in enumerate(self._streams) if stream.n
            },
        )
