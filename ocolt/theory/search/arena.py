"""Playing plans cheaply: nothing is compiled twice, and shared rounds are not played again."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ocolt.common.arrays import Array
from ocolt.model.problem import Problem
from ocolt.model.statement import Statement
from ocolt.online.learner import Learner
from ocolt.online.result import Result
from ocolt.online.running import start
from ocolt.theory.record import Record
from ocolt.theory.search.family import SEED, Family, Instance
from ocolt.theory.search.knobs import Knobs
from ocolt.theory.search.plans import Phase, Plan
from ocolt.theory.trials import Trials

_GLANCE = 256
"""A long run looks at the clock once in so many rounds."""


@dataclass(frozen=True)
class Game:
    """A plan as it was carried out.

    Attributes:
        values: The numbers of each round, with the greedy choices made.
        learner: The learner after the last round; None if the run has not been needed.
    """

    plan: Plan
    values: Array
    instance: Instance
    learner: Learner | None = None

    @property
    def x1(self) -> Array:
        """The first decision, also where it is the method's default."""
        problem, method, x1 = self.instance.problem, self.instance.method, self.instance.x1
        if x1 is None:
            x1 = (self.learner or start(method, problem, seed=SEED)).setting.x1
        return x1.reshape(problem.statement.x.shape)

    def written_out(self) -> "Game":
        """The same game, as one cycle that is as long as the run."""
        return replace(self, plan=self.plan.playing(self.values))


class Arena:
    """Plays the plans of one family.

    Attributes:
        visited: The smallest box around the points that were played so far.
    """

    def __init__(self, family: Family, solver: str, glance: Callable[[], None]) -> None:
        self.family, self.solver, self._glance = family, solver, glance
        self.visited = Knobs.joined([])
        self._trials: dict[Statement, Trials] = {}

    @property
    def allows_greed(self) -> bool:
        """Whether a round's data can wait for its decision, and lures have somewhere to lie."""
        operational = self.family.template.statement.operational
        return self.family.causal and not operational and bool(self.visited.size)

    def play(self, plan: Plan, parent: Game | None) -> tuple[Record, Callable[[], Game]]:
        """The run, and a function that gives its game. The run is played when first needed."""
        shared = plan.shared_rounds(parent.plan) if parent else 0
        values = (
            np.vstack([parent.values[:shared], plan.values[shared:]]) if parent else plan.values
        )
        game = Game(plan, values, self.family.instance(plan.fixed, values))
        if any(phase.lure is not None and end > shared for phase, end in plan.spans):
            game = self._reacting(game, parent, shared)
            parent, shared = game, plan.rounds

        def result() -> Result:
            nonlocal game
            learner = self._learner(game.instance, parent, shared)
            self._advance(learner, game.instance.problem.known_rows(), plan.rounds)
            game = replace(game, learner=learner)
            return self._visit(learner.result())

        problem = game.instance.problem
        run = self._shared(problem).record(game.instance.method, problem, result)
        return run, lambda: game

    def _shared(self, problem: Problem) -> Trials:
        """The compiled programs. With budgets, each horizon has a statement of its own."""
        if problem.statement not in self._trials:
            self._trials[problem.statement] = Trials(problem, self.solver)
        return self._trials[problem.statement]

    def _learner(self, instance: Instance, parent: Game | None, shared: int) -> Learner:
        """One that has played the shared rounds, or else a new one."""
        problem = instance.problem
        if shared and parent and parent.learner:
            learner = parent.learner.branch(problem, shared + 1)
            if learner is not None:
                return learner
        arguments = (instance.method, problem, instance.x1, problem.T, SEED, self.solver)
        return Learner(*arguments, subproblems=self._shared(problem).programs, rewindable=True)

    def _advance(self, learner: Learner, rows: Array, end: int) -> None:
        for t in range(learner.t, end + 1):
            learner.advance(rows[t - 1])
            if t % _GLANCE == 0:
                self._glance()

    def _reacting(self, game: Game, parent: Game | None, shared: int) -> Game:
        """The game with the choices of its greedy phases made, after the shared rounds."""
        family, fixed = self.family, game.plan.fixed
        values, rows = game.values.copy(), game.instance.problem.known_rows().copy()
        # The draft holds a view, so a method that looks back finds the rows that were chosen.
        draft = replace(game.instance, problem=game.instance.problem.with_rows(rows.view()))
        learner = self._learner(draft, parent, shared)
        for phase, end in game.plan.spans:
            if phase.lure is None or end <= shared:
                continue
            choose = self._greedy(fixed, phase, phase.lure)
            for t in range(max(phase.start, shared), end):
                self._advance(learner, rows, t)
                values[t] = choose(learner.x.ravel())
                rows[t] = family.rows(fixed, values[t : t + 1], np.array([t]))
        self._advance(learner, rows, len(rows))
        return Game(game.plan, values, family.instance(fixed, values), learner)

    def _greedy(self, fixed: Array, phase: Phase, lure: Array) -> Callable[[Array], Array]:
        """From the learner's point to the numbers that hurt it most, judged one by one."""
        knobs, base = self.family.varying, phase.cycle[0]
        statement, one = self.family.template.statement, np.eye(knobs.size, dtype=bool)
        probes = np.vstack([np.where(one, knobs.high, base), np.where(one, knobs.low, base)])
        rows = self.family.rows(fixed, probes, np.full(len(probes), phase.start))
        functions = (statement.f, statement.g) if statement.moving else (statement.f,)

        def rise(x: Array) -> Array:
            """What each number adds to the loss and the constraints at x, from low to high."""
            points = x[None].repeat(len(rows), axis=0)
            cost = np.hstack([function.values(points, rows) for function in functions]).sum(axis=1)
            return cost[: knobs.size] - cost[knobs.size :]

        with np.errstate(all="ignore"):  # The lure may lie where the loss is not defined.
            at_lure = np.nan_to_num(rise(lure))

        def choose(x: Array) -> Array:
            here = rise(x)
            return np.where(here > at_lure, knobs.high, np.where(here < at_lure, knobs.low, base))

        return choose

    def _visit(self, result: Result) -> Result:
        points = result.x.reshape(len(result.x), -1)
        if self.visited.size:
            points = np.vstack([points, self.visited.low, self.visited.high])
        self.visited = Knobs.between(points.min(axis=0), points.max(axis=0), points.shape[1])
        return result
