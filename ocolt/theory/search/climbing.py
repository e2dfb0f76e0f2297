"""Hill climbing over the plans of one family.

Effort is counted in trials and never in seconds. The clock can only cut a search short, so up to
that point the seed alone decides what it finds.
"""

import itertools
import math
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ocolt.common.progress import Report
from ocolt.errors import OcoltError
from ocolt.theory.record import Record, Unmet
from ocolt.theory.search.arena import Arena, Game
from ocolt.theory.search.family import Family
from ocolt.theory.search.goals import Goal, Score
from ocolt.theory.search.moves import Moves
from ocolt.theory.search.plans import STRETCHES, Plan

_OVERHEAD = 12
"""Setting up and scoring a trial costs about as much as playing this many rounds."""
_FEWEST_STARTS = 2
"""A horizon that is too long for any climb still gets this many stretched plans."""
RUNG = 4
"""The factor between one horizon and the next."""
_SHORTEST_RUNG = 8


class Spent(BaseException):
    """The time or the trials are used up. Like Ctrl-C, it passes handlers for a trial's errors."""


class Budget:
    """Counts trials and watches the clock.

    Attributes:
        trials: How many were started. Single steps count as their share of one.
        most: How many may be; infinite without a limit.
        binding: Whether the budget may end the search; not until there is something to report.
        news: What to show beside a progress bar.
    """

    def __init__(self, seconds: float, most: int | None, report: Report) -> None:
        self._started, self._seconds = time.monotonic(), seconds
        self.most, self._report = most or math.inf, report
        self._reported, self.trials, self.binding = -1, 0.0, False
        self.news: str | None = None

    def spend(self, trials: float) -> None:
        self.glance()
        self.trials += trials

    def glance(self) -> None:
        share = max((time.monotonic() - self._started) / self._seconds, self.trials / self.most)
        if (percent := int(100 * min(share, 1.0))) != self._reported:
            self._reported = percent
            self._report(percent, 100, self.news)
        if self.binding and share >= 1:
            raise Spent


@dataclass(frozen=True)
class Trial:
    game: Game
    run: Record
    score: Score

    def written_out(self) -> "Trial":
        return replace(self, game=self.game.written_out())


@dataclass(frozen=True)
class Obstacle:
    """Why a trial got no score, after it had met `passed` premises."""

    passed: int
    cause: Exception

    @property
    def rank(self) -> tuple[int, bool]:
        """The premise that really blocks is the last one that any instance reached."""
        return self.passed, not isinstance(self.cause, OcoltError)


class Search:
    """Climbs towards a goal in one family.

    Attributes:
        worst: For each horizon, the trial with the largest value.
        scored: How many trials got a score.
        obstacle: The furthest that a trial without one came.
        enough: A climb ends once a trial violates a claim by more than this.
        tolerated: The exceptions that only disqualify a trial.
    """

    def __init__(
        self, family: Family, goal: Goal, solver: str, budget: Budget, rng: np.random.Generator
    ) -> None:
        self.family, self.goal, self.budget = family, goal, budget
        self.arena = Arena(family, solver, budget.glance)
        self.moves = Moves(self.arena, rng)
        self._classics: dict[int, Iterator[Plan]] = {}
        self._plans: dict[int, Plan] = {}
        self.worst: dict[int, Trial] = {}
        self.scored, self.enough = 0, math.inf
        self.obstacle: Obstacle | None = None
        self.tolerated: tuple[type[Exception], ...] = (Unmet, OcoltError)

    def climb(self, rounds: int, effort: int) -> Trial | None:
        """The best trial at this horizon, after a few times `effort` more rounds of play.

        A new climb starts from the best plans of the next shorter horizon and from random ones.
        If an earlier climb got higher, that one goes on. The result is None without any score.
        """
        shorter = max((horizon for horizon in self._plans if horizon < rounds), default=0)
        inherited = _stretches(self._plans[shorter], rounds) if shorter else []
        if (best := self.started_afresh(rounds, effort, inherited)) is None:
            return None
        earlier, trials = self._plans.get(rounds), trials_for(rounds, effort) // 2
        if earlier and trials and not self.suffices(best) and (again := self.tried(earlier)):
            best = max(best, self.improved(again, trials), key=self.height)
        self._plans[rounds] = best.game.plan
        return best

    def started_afresh(
        self, rounds: int, effort: int, inherited: Sequence[Plan] = ()
    ) -> Trial | None:
        """One climb. A third of its trials go to choosing where it starts."""
        trials = trials_for(rounds, effort)
        untried = self._classics.setdefault(rounds, self.moves.classics(rounds))
        known = itertools.chain(inherited, untried)
        starts = list(itertools.islice(known, max(trials, _FEWEST_STARTS)))
        starts += [self.moves.fresh(rounds) for _ in range(max(trials // 3, 1) - len(starts))]
        best = self.best_of(starts)
        return best and self.improved(best, trials - len(starts))

    def continued(self, trial: Trial, rounds: int, effort: int) -> Trial | None:
        """A climb from the trial's cycle, repeated for this many rounds."""
        longer = self.tried(replace(trial.game.plan, rounds=rounds))
        return longer and self.improved(longer, effort // rounds)

    def first_score(self, rounds: int, trials: int) -> bool:
        """Tries plans until one gets a score, and says whether any did."""
        fresh = (self.moves.fresh(rounds) for _ in range(trials))
        return any(map(self.tried, itertools.chain(self.moves.classics(rounds), fresh)))

    def best_of(self, plans: Iterable[Plan]) -> Trial | None:
        best = None
        for plan in plans:
            trial = self.tried(plan)
            if trial and self.suffices(trial):
                return trial
            if trial and (best is None or trial.score.guide > best.score.guide):
                best = trial
        return best

    def improved(self, best: Trial, trials: int) -> Trial:
        """Tries small changes, and keeps each that is no worse."""
        for _ in range(trials):
            if self.suffices(best):
                break
            trial = self.tried(self.moves.changed(best.game.plan), best.game)
            if trial and (trial.score.guide >= best.score.guide or self.suffices(trial)):
                best = trial
        return best

    def deepened(self, best: Trial, trials: int) -> Trial:
        """`improved`, for the size of a violation."""
        for _ in range(trials):
            trial = self.tried(self.moves.changed(best.game.plan), best.game)
            if trial and trial.score.excess > best.score.excess:
                best = trial
        return best

    def polished(self, best: Trial, effort: int) -> Trial:
        """`improved`, with each round free to leave its phase's pattern."""
        trials = trials_for(best.game.plan.rounds, effort)
        return self.improved(best.written_out(), trials)

    def suffices(self, trial: Trial) -> bool:
        return trial.score.excess > self.enough

    def tried(self, plan: Plan, parent: Game | None = None) -> Trial | None:
        self.budget.spend(1)
        self.goal.passed = 0
        try:
            run, game = self.arena.play(plan, parent)
            score = self.goal.score(run)
        except self.tolerated as cause:
            obstacle = Obstacle(self.goal.passed, cause)
            if self.obstacle is None or obstacle.rank > self.obstacle.rank:
                self.obstacle = obstacle
            return None
        trial, record = Trial(game(), run, score), self.worst.get(plan.rounds)
        self.scored += 1
        if record is None or _rank(trial) > _rank(record):
            self.worst[plan.rounds] = trial
            self.budget.news = f"{score.value:.6g} at T = {plan.rounds}"
        return trial

    def height(self, trial: Trial) -> tuple[bool, float]:
        return self.suffices(trial), trial.score.guide


def trials_for(rounds: int, effort: int) -> int:
    return effort // (rounds + _OVERHEAD)


def ladder(horizons: Iterable[int]) -> list[int]:
    """These horizons, and shorter ones on which patterns for them are cheaper to find."""
    rungs: list[int] = []
    for below, rounds in itertools.pairwise([0, *sorted(set(horizons))]):
        rungs.append(rounds)
        while (rounds := rounds // RUNG) >= max(_SHORTEST_RUNG, 2 * below):
            rungs.append(rounds)
    return sorted(rungs)


def _rank(trial: Trial) -> tuple[float, float]:
    return float(np.fmax(trial.score.value, -math.inf)), trial.score.guide


def _stretches(plan: Plan, rounds: int) -> list[Plan]:
    """The different ways to stretch a plan, of which the one that made it comes first."""
    plans: list[Plan] = []
    for stretch in (plan.stretch, *STRETCHES):
        stretched = plan.stretched(rounds, stretch)
        if all(stretched.shared_rounds(other) < rounds for other in plans):
            plans.append(stretched)
    return plans
