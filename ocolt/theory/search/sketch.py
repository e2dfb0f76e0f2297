"""Dynamic programming on a linear sketch of the learner, which sets one knob for all rounds.

A change to one round mostly spoils the rounds after it, so a climb rejects it. Dynamic programming
finds the change together with its repair, but it needs a state of one dimension.

So the learner is played twice, with the knob at its low and at its high limit throughout. In each
round, the points between those two have a *place* from 0 to 1. Finite differences of the method's
own step say how the next place depends on this one and on the knob. That is exact for some
learners and rough for others, so what comes of it is only a proposal.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ocolt.common.arrays import Array, Indices
from ocolt.methods.base import State
from ocolt.online.player import Player, UsedConstants
from ocolt.theory.record import Record
from ocolt.theory.search.arena import Game
from ocolt.theory.search.family import SEED, Family
from ocolt.theory.search.tallies import Tally


def _dense_at_the_ends(count: int) -> Array:
    """Chebyshev points of [0, 1]. Worst cases keep near their limits, where detail matters."""
    return (1 - np.cos(np.linspace(0, np.pi, count))) / 2


_PLACES = _dense_at_the_ends(801)
"""Where the worth of the remaining rounds is tabulated."""
_SAMPLED_PLACES = _dense_at_the_ends(33)
"""Where losses are evaluated; they vary slowly, and are interpolated in between."""
_INTERPOLATION = np.array(
    [np.interp(_PLACES, _SAMPLED_PLACES, unit) for unit in np.eye(_SAMPLED_PLACES.size)]
)
_PLANNED = _dense_at_the_ends(25)
"""The positions of the knob that the table allows for."""
_PLAYED = _dense_at_the_ends(241)
"""Those among which a round is chosen, when the learner's true point is known."""
_MIDDLE = 0.5
_NUDGE = 1e-3
"""For a finite difference, the knob moves by this share of the way between two clear steps."""
_MARGIN = 1e-6
"""A step that ends this near a place of 0 or 1 may have been cut short by a wall."""
_HALVINGS = 12
"""The most times that the knob's range is halved to find steps that meet no wall."""


class _Step(NamedTuple):
    """The next place as a linear function of this one and of the knob's position, up to walls."""

    offset: float
    by_place: float
    by_position: float

    def taken(self, places: Array | float, positions: Array) -> Array:
        return self.offset + self.by_place * places + self.by_position * positions


class _Probe(NamedTuple):
    """A step that the learner really took: the knob's position, and where it led."""

    position: float
    state: State
    place: float


def can_be_sketched(run: Record) -> bool:
    """Whether its learner plays one point a round, and decides without a look at that round."""
    player = _player_of(run)
    return not (player.looks_ahead or "queries" in vars(player.opening.state))


def _player_of(run: Record) -> Player:
    """The method's side of the run, which can step from any state."""
    return Player(run.method, UsedConstants(run.problem), run.programs, run.x[0], run.T, SEED)


class Sketch:
    """How the learner of one game answers one knob, while the others keep their values.

    Rounds are counted from 0.
    """

    def __init__(
        self, family: Family, game: Game, run: Record, knob: int, spend: Callable[[float], None]
    ) -> None:
        """`spend` is told of each step of the learner, as a share of a run."""
        self._family, self._game, self._run, self._knob = family, game, run, knob
        self._player, self._spend = _player_of(run), spend
        self._lows = self._played(lambda t, x: 0.0)[0]
        self._spans = self._played(lambda t, x: 1.0)[0] - self._lows
        self._steps = list(self._linearised())

    def constant(self, position: float) -> Array:
        """The game's values, with the knob at this position throughout."""
        return self._values(np.arange(self._run.T), np.full(self._run.T, position))

    def best_values(self, tally: Tally) -> Array:
        """The game's values, with the knob set in each round for the largest tally."""
        last = self._run.T - 1
        # For each round but the first: the most that it and all later ones can add, by place.
        worth = np.zeros((last + 1, _PLACES.size))

        def later(t: int, places: Array | float, positions: Array) -> Array | float:
            if t == last:
                return 0.0
            # Beyond its ends the table is constant, which is what walls do to a step.
            return np.interp(self._steps[t].taken(places, positions), _PLACES, worth[t + 1])

        for t in range(last, 0, -1):
            self._spend(0.0)
            points = self._lows[t] + _SAMPLED_PLACES[:, None] * self._spans[t]
            now = tally(t, points, self._rows(t, _PLANNED)) @ _INTERPOLATION
            worth[t] = (now + later(t, _PLACES, _PLANNED[:, None])).max(axis=0)

        def best_position(t: int, x: Array) -> float:
            now = tally(t, x[None], self._rows(t, _PLAYED))[:, 0]
            return _PLAYED[(now + later(t, self._place(t, x), _PLAYED)).argmax()]

        # The true learner plays, so the sketch's errors are corrected and do not add up.
        _, positions = self._played(best_position)
        return self._values(np.arange(last + 1), positions)

    def _played(self, choose: Callable[[int, Array], float]) -> tuple[Array, Array]:
        """The points of a run in which the knob answers each of them, and its positions."""
        state = self._player.opening.state
        points, positions = [state.x], [choose(0, state.x)]
        for t in range(1, self._run.T):
            state = self._following(t - 1, state, positions[-1])
            points.append(state.x)
            positions.append(choose(t, state.x))
        return np.array(points), np.array(positions)

    def _linearised(self) -> Iterator[_Step]:
        """Each round's step, measured along a run that is steered to the middle, clear of walls.

        Its twin took the last step with a slightly different knob, and so stands beside it.
        """
        state = twin = self._player.opening.state
        for t in range(self._run.T - 1):
            first, second = self._clear_steps(t, state)
            by_position = (second.place - first.place) / (second.position - first.position)
            place, twin_place = self._place(t, state.x), self._place(t, twin.x)
            gap = self._probe(t, twin, first.position).place - first.place
            by_place = gap / (twin_place - place) if twin_place != place else 0.0
            offset = first.place - by_place * place - by_position * first.position
            yield _Step(offset, by_place, by_position)
            nudged = first.position + _NUDGE * (second.position - first.position)
            state, twin = first.state, self._probe(t, state, nudged).state

    def _clear_steps(self, t: int, state: State) -> list[_Probe]:
        """Two steps that no wall cuts short, by bisection. The first ends nearer the middle."""
        low, high = self._probe(t, state, 0.0), self._probe(t, state, 1.0)
        for _ in range(_HALVINGS):
            if low.place > _MARGIN and high.place < 1 - _MARGIN:
                break
            half = self._probe(t, state, (low.position + high.position) / 2)
            low, high = (half, high) if half.place < _MIDDLE else (low, half)
        return sorted([low, high], key=lambda probe: abs(probe.place - _MIDDLE))

    def _probe(self, t: int, state: State, position: float) -> _Probe:
        following = self._following(t, state, position)
        return _Probe(position, following, self._place(t + 1, following.x))

    def _place(self, t: int, x: Array) -> float:
        span = self._spans[t]
        return (x - self._lows[t]) @ span / (span @ span) if span.any() else _MIDDLE

    def _following(self, t: int, state: State, position: float) -> State:
        """The method's own step. One that looks back sees the game's earlier rounds."""
        self._spend(1 / self._run.T)
        statement, (row,) = self._run.problem.statement, self._rows(t, np.array([position]))
        excess = statement.g.value(state.x, row) if statement.m else np.empty(0)
        played = (state, row, statement.f.value(state.x, row), excess)
        turn, _ = self._player.follow(t + 1, played, lambda count: self._run.rows[:count])
        return turn.state

    def _rows(self, t: int, positions: Array) -> Array:
        rounds = np.full(positions.size, t)
        return self._family.rows(self._game.plan.fixed, self._values(rounds, positions), rounds)

    def _values(self, rounds: Indices, positions: Array) -> Array:
        values = self._game.values[rounds]
        values[:, self._knob] = self._family.varying.at(positions[:, None])[:, self._knob]
        return values
