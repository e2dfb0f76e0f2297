"""Searching for an instance that meets a claim's premises and breaks its bound."""

import heapq
import itertools
import logging
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ocolt.common.parameters import Values
from ocolt.common.progress import Progress
from ocolt.errors import ModelError, OcoltError
from ocolt.exact.program import solver_name
from ocolt.methods import Method
from ocolt.model.problem import Problem, require_problem
from ocolt.theory.catalogue import CLAIMS, claim_from
from ocolt.theory.claim import Claim
from ocolt.theory.counterexample import Counterexample
from ocolt.theory.record import Unmet
from ocolt.theory.report import Report
from ocolt.theory.script import script_for
from ocolt.theory.search.climbing import Budget, Search, Spent, Trial
from ocolt.theory.search.family import SEED, Family, Instance
from ocolt.theory.search.goals import Heading, Nearness
from ocolt.theory.search.horizons import GivenHorizons, along_cycles, at_rising_horizons
from ocolt.theory.search.options import carrying, horizons_of, require_room, searching
from ocolt.theory.search.own_family import OwnFamily
from ocolt.theory.search.simplifying import simplified
from ocolt.theory.search.standard import Standard, standard_families
from ocolt.theory.verifying import verify

_EFFORT = 1500
"""About how many rounds each horizon of a family gets in the first sweep; twice as many in the
second, three times in the third, and so on."""
_FAVOUR = 3
"""The first family gets so many times the effort: most false claims fail in the simplest case."""
_EFFORT_A_TRIAL = 3
"""With few trials allowed, the first effort is this for each, lest one climb use them all."""
_FAR = 0.25
"""A family whose ratios all stay below this keeps the effort of the first sweep."""
_CYCLES = 5
"""The second sweep seeks a cycle so many times, the third twice as often, and so on."""
_RECHECKED = 6
"""If nothing is found, at most so many of the tightest trials are put to `verify`."""
_SAME_RATIO = 1e-6


@dataclass(frozen=True)
class Outcome:
    """A counterexample, or else how near the search came to one.

    Attributes:
        tried: How many instances met the premises and were scored.
        ratio: The largest ratio of measured to bound that `verify` confirmed, or NaN.
        interrupt: The Ctrl-C that ended the search, for the caller to raise once it has reported.
    """

    counterexample: Counterexample | None
    summary: str
    tried: int
    ratio: float
    interrupt: KeyboardInterrupt | None = None


def falsify(
    claim: str | Claim,
    *,
    seed: int = 0,
    seconds: float = 30,
    solver: str = "auto",
    problem: Problem | None = None,
    over: Values | None = None,
    rounds: int | Iterable[int] | None = None,
    method: Method | None = None,
    x1: Any = None,
    trials: int | None = None,
    progress: Progress = None,
) -> Counterexample | None:
    """Search for an instance that meets a claim's premises and violates it.

    What is found is rounded to simple numbers and confirmed with `verify`. If nothing is, the
    logger "ocolt" reports the tightest ratio seen; that is no proof of the claim. Ctrl-C also
    has that reported, or a violation confirmed and kept as the `KeyboardInterrupt`'s `result`.

    Args:
        claim: An id, or your own `Claim`.
        seed: The seed of the search. It alone decides what is found, given the time to get there.
        seconds: When to give up.
        solver: The solver to try first.
        problem: Your own family of instances, with `over`; by default, small standard ones.
        over: The ranges of its data, as for `worst_case`.
        rounds: The horizon to search, or a list. By default short ones, and then longer ones for
            as long as a violation draws nearer.
        method: The method to play; by default the claim's.
        x1: The first decision in your own family, as in `run`.
        trials: Give up after this many instances.
        progress: As for `worst_case`.
    """
    chosen = claim_from(claim)
    families = families_for(chosen, method, problem, over, x1)
    outcome = search_for(chosen, families, rounds, seed, seconds, trials, progress, solver)
    if outcome.counterexample is None:
        logging.getLogger("ocolt").warning(outcome.summary)
    if outcome.interrupt:
        raise carrying(outcome.interrupt, outcome.counterexample)
    return outcome.counterexample


def families_for(claim: Claim, method: Any, problem: Any, over: Any, x1: Any) -> list[Family]:
    """What `falsify` searches, given these of its arguments."""
    played = claim.method if method is None else method
    if not isinstance(played, Method):
        raise ModelError(
            f"falsify must know what to play; give {claim.id} a method=ocolt.Yi(), say."
        )
    if problem is None and over is None and x1 is None:
        return standard_families(played, tuning=method is None and CLAIMS.get(claim.id) is claim)
    if problem is None or over is None:
        raise ModelError(
            "to search your own family, give both problem= and over={parameter: (low, high)}."
        )
    require_problem(problem)
    return [OwnFamily(played, problem, over, x1)]


def search_for(
    claim: Claim,
    families: list[Family],
    rounds: int | Iterable[int] | None,
    seed: int,
    seconds: float,
    trials: int | None,
    progress: Progress,
    solver: str,
    preamble: str = "",
) -> Outcome:
    """`falsify`, with its summary. `preamble` goes into the script."""
    horizons, solver = None if rounds is None else horizons_of(rounds), solver_name(solver)
    if horizons:
        families = [f for f in families if (f.longest or np.inf) >= max(horizons)] or families
        require_room(families[0], max(horizons))
    with searching(seed, seconds, trials, progress) as budget:
        hunt = _Hunt(claim, horizons, solver, budget, preamble)
        streams = np.random.default_rng(seed).spawn(len(families))
        searches = list(map(hunt.search_in, families, streams))
        try:
            return hunt.outcome(searches, hunt.counterexample(searches))
        except Spent:
            return hunt.outcome(searches, None)
        except KeyboardInterrupt as interrupt:
            if not any(map(hunt.counting, searches)):
                raise
            return replace(hunt.outcome(searches, hunt.salvaged(searches)), interrupt=interrupt)


@dataclass(frozen=True)
class _Hunt:
    claim: Claim
    horizons: list[int] | None
    solver: str
    budget: Budget
    preamble: str
    _given: dict[Search, GivenHorizons] = field(default_factory=dict)

    def search_in(self, family: Family, rng: np.random.Generator) -> Search:
        cycling = family.periodic and not self.horizons
        goal = Heading(self.claim) if cycling else Nearness(self.claim)
        search = Search(family, goal, self.solver, self.budget, rng)
        search.enough = 0.0
        if isinstance(family, Standard):
            # A claim may take for granted what some standard instances lack, a constraint say.
            search.tolerated = (Exception,)
        return search

    def counterexample(self, searches: list[Search]) -> Counterexample:
        """Sweeps over the families until one is found, or the budget raises `Spent`."""
        for sweep in itertools.count():
            for search in searches:
                for trial in self._candidates(search, sweep, simplest=search is searches[0]):
                    self.budget.binding = False
                    if search.suffices(trial):
                        trial = simplified(search, trial)
                        if found := self._confirmed(search, trial):
                            return found
                        # A trial's quick checks were wrong, so only a clearer one is worth a look.
                        search.enough = 2 * trial.score.excess
                    self.budget.binding = True
            if not any(map(self.counting, searches)):
                raise self._blocked(searches)
            searches = [s for s in searches if self.counting(s) or not s.obstacle]
        raise AssertionError("the sweeps never end")

    def salvaged(self, searches: list[Search]) -> Counterexample | None:
        """A violation that was met before an interrupt, confirmed as it stands."""
        met = ((s, trial) for s in searches for trial in self.counting(s) if trial.score.excess > 0)
        return next(filter(None, itertools.starmap(self._confirmed, met)), None)

    def outcome(self, searches: list[Search], found: Counterexample | None) -> Outcome:
        tried, name = sum(search.scored for search in searches), self.claim.id
        if found is not None:
            finding = found.report[self.claim]
            return Outcome(found, f"{name} is false: {finding.note}.", tried, finding.ratio)
        worst = [(search, trial) for search in searches for trial in self.counting(search)]
        longest = max(trial.game.plan.rounds for _, trial in worst)
        nearness = "No bound was positive, so there is no ratio to report."
        if not math.isnan(ratio := self._tightest(worst)):
            nearness = f"The tightest ratio of measured to bound was {ratio:.6g}."
        summary = (
            f"No counterexample to {name} among {tried:,} instances with T up to {longest:,}. "
            f"{nearness} This is no proof."
        )
        return Outcome(None, summary, tried, ratio)

    def _tightest(self, trials: list[tuple[Search, Trial]]) -> float:
        """The largest ratio that `verify` confirms among the few that looked largest, or NaN."""
        rated = [pair for pair in trials if not math.isnan(pair[1].score.value)]
        tightest = -math.inf
        for search, trial in heapq.nlargest(_RECHECKED, rated, lambda pair: pair[1].score.value):
            if trial.score.value > tightest + _SAME_RATIO:
                with suppress(*search.tolerated):
                    report = self._report(search.family.settled(trial.game.instance))
                    tightest = float(np.fmax(tightest, report[self.claim].ratio))
        return tightest if tightest > -math.inf else math.nan

    def _candidates(self, search: Search, sweep: int, *, simplest: bool) -> Iterator[Trial]:
        effort = int(
            min(_EFFORT * (_FAVOUR if simplest else 1), _EFFORT_A_TRIAL * self.budget.most)
        )
        if self.horizons or not all(trial.score.value < _FAR for trial in search.worst.values()):
            effort *= sweep + 1
        if isinstance(search.goal, Heading):
            return along_cycles(search, attempts=_CYCLES * sweep)
        search.goal.turn = sweep
        if self.horizons:
            return self._given.setdefault(search, GivenHorizons(search, self.horizons)).sweep(
                effort
            )
        return at_rising_horizons(search, sweep, effort)

    def counting(self, search: Search) -> list[Trial]:
        """Its worst trials at the horizons at which a violation counts."""
        return [t for T, t in search.worst.items() if not self.horizons or T in self.horizons]

    def _blocked(self, searches: list[Search]) -> Exception:
        obstacles = [search.obstacle for search in searches if search.obstacle]
        cause = max(obstacles, key=lambda obstacle: obstacle.rank).cause
        if not isinstance(cause, Unmet | OcoltError):
            return cause
        standard = isinstance(searches[0].family, Standard)
        remedy = " To search instances of your own, give problem= and over=." * standard
        return ModelError(
            f"no instance that falsify searches can test {self.claim.id}: "
            f"{str(cause).removesuffix('.')}.{remedy}"
        )

    def _confirmed(self, search: Search, trial: Trial) -> Counterexample | None:
        """The instance built afresh, with no more rounds or assumed constants than it needs."""
        family, x1 = search.family, trial.game.x1
        whole = replace(family.settled(trial.game.instance), x1=x1)
        lengths = (
            [whole.problem.T] if self.horizons else [int(trial.score.failure), whole.problem.T]
        )
        for rounds in dict.fromkeys(lengths):
            for assume in (family.template.assume, whole.problem.assume):
                with suppress(*search.tolerated):
                    problem = family.rebuilt(whole.problem.known_rows()[:rounds], assume)
                    instance = replace(whole, problem=problem)
                    if (report := self._report(instance))[self.claim].status == "violated":
                        script = script_for(self.claim, family, instance, self.preamble)
                        parts = (problem, instance.method, x1, report, script)
                        return Counterexample(self.claim, *parts)
        return None

    def _report(self, instance: Instance) -> Report:
        options: dict[str, Any] = {"x1": instance.x1, "seed": SEED, "solver": self.solver}
        return verify(instance.method, instance.problem, claims=self.claim, **options)
