"""Comparing the points and queues of a run with those that its method should have had."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ocolt.common.arrays import Array, Columns, length
from ocolt.errors import OcoltError
from ocolt.methods import METHODS, Method
from ocolt.methods.rescaled import Rescaled
from ocolt.theory.audit import Audit
from ocolt.theory.claim import Claim
from ocolt.theory.inequality import RESOLUTION, Inequality, at_most
from ocolt.theory.kinks import kinks
from ocolt.theory.record import Record, norms
from ocolt.theory.systematic import OF_MOVES, Fit, Misses
from ocolt.theory.variants import CHANGE, Variant, other_parameters, variants

_CERTIFIED = 1e-7
"""An allowance above this share of the points' size stems from a solve that is not certified."""
_SOLVER_ERROR = 1e-3
"""What an ordinary solver may be off by, in absolute terms or relative to the point."""
_VISIBLE = 1e-2
"""A miss by this share of the trajectory's extent is plain to see, whatever the diameter."""
_LEAST_MISS = 1e-9
"""No fault is sought behind a miss below this share of the largest value."""
_QUEUE_ROUNDING = 1e-10
"""Two ways to add up one queue differ by less than this share of its largest value."""
_PRINTED_DECIMALS = range(3, 13)
"""Values with so many decimals are taken to be rounded; those with fewer may well be exact."""


@dataclass(frozen=True)
class Expected:
    """What a method does in each round, worked out from the run's points up to that round.

    Attributes:
        points: x_2 to x_{T+1}.
        error: How far the solves may leave each from the exact one.
        rounding: How far the rounding of a step's inputs may move it.
        queues: Each queue or multiplier before rounds 1 to T + 1, by its name in `Result.state`.
        remembers: Whether an earlier step's error or subgradient can show in any later step.
        start: x_1, if the method chooses it.
        given: The method's own points, if it plays others around them.
    """

    points: Array
    error: Array
    rounding: Array | float = 0.0
    queues: Columns = field(default_factory=dict)
    remembers: bool = False
    start: Array | None = None
    given: Array | None = None


Rebuild: TypeAlias = Callable[[Record], Expected]


class _Series(NamedTuple):
    """The points of a run or one of its queues, how to get the right ones, and their check."""

    given: Array
    right: Callable[[Expected], Array]
    found: Inequality


def replay_claim(method: Method) -> Claim:
    """The claim, for any deterministic method, that an audited trajectory is a run of it."""

    def sides(run: Any) -> list[Inequality]:
        state = run.result.state
        queues = {name: state[name] for name in run.queues.keys() & state.keys()}
        remembers, error = bool(set(state) - {"branch"}), run.solve_error[1:]

        def replayed(other: Any) -> Expected:
            points = run.replay.expected if other is run else run.steps_of(other.method)
            return Expected(points[1 : len(run.points)], error, queues=queues, remembers=remembers)

        # A user's method may not bear other parameters, nor an adversary being asked again.
        repeatable = type(method) in (*METHODS.values(), Rescaled) and run.known is run.problem
        return compared(run, replayed, other_parameters if repeatable else lambda run: ())

    return Claim(f"{method.name}-step", "each point is the method's step", sides)


def first_point(run: Record) -> Array:
    """Where the method starts: in a run, at the point of X nearest to the one that it shows."""
    if isinstance(run, Audit):
        return run.replay.expected[0]
    return run.programs.hard.nearest(run.x[0], run.programs.paired(run.rows[0], run.rows[0])).x


def compared(
    run: Record, rebuild: Rebuild, wrong: Callable[[Record], Iterable[Variant]] = variants
) -> list[Inequality]:
    """The points lie within the tolerance of those that `rebuild` expects, and the queues agree.

    In an audit at the default tolerance, no `wrong` version of the method explains what is left.
    """
    expected = rebuild(run)
    given = expected.given
    if given is None:
        given = run.replay.given[: len(run.points)] if isinstance(run, Audit) else run.points
    given = given[: len(expected.points) + 1]
    right = partial(_points, run, count=len(given))
    points = _Series(given, right, _distances(run, given, right(expected), expected))
    queues = list(_noted_queues(run, expected))
    found = [points.found]
    if isinstance(run, Audit):
        found = [_excusing_kinks(run, points.found, expected.remembers)]
        if run.default_tolerance and not found[0].violated.any():
            fits = _fits(run, expected, rebuild, wrong(run), points, queues)
            best = heapq.nlargest(1, fits, key=lambda fit: fit.evidence)
            found = [_doubting_visible_misses(found[0], given), *(fit.violation for fit in best)]
    return [*found, *(queue.found for queue in queues)]


def _points(run: Record, expected: Expected, count: int) -> Array:
    """The first `count` of the expected points, from x_1 on."""
    later = expected.points[: count - 1]
    if run.problem.statement.domain_moves:  # There the learner projects whatever a method decides.
        later, _ = run.solved(run.programs.hard.nearest, later, run.step_rows[: len(later)])
    return np.vstack([first_point(run) if expected.start is None else expected.start, later])


def _distances(run: Record, given: Array, right: Array, expected: Expected) -> Inequality:
    count, distance = len(given), norms(given - right)
    error = run.solve_error[:count] + np.append(0.0, expected.error)[:count]
    certified = error <= _CERTIFIED * np.maximum(run.size, norms(right))
    error = error + np.append(0.0, expected.rounding + np.zeros_like(expected.error))[:count]
    if expected.remembers:
        error, certified = np.cumsum(error), np.logical_and.accumulate(certified)
    # The claim is an equality, so a small allowance of certified solves is part of its bound.
    granted = np.minimum(error, RESOLUTION * run.extent) * certified
    allowed = run.tolerance + granted
    error = np.where(certified & (distance <= allowed), 0.0, error - granted)
    found = at_most("distance from the step", distance, allowed, error)
    return replace(found, expected=right.reshape(-1, *run.problem.statement.x.shape))


def _noted_queues(run: Record, expected: Expected) -> Iterator[_Series]:
    """A large weight hides a wrong queue from the points, so the queue itself is compared."""
    recorded = run.queues if isinstance(run, Audit) else run.result.state
    for name, queue in expected.queues.items():
        if name in recorded and queue.size and recorded[name][0].size == queue[0].size:
            noted = recorded[name].reshape(len(recorded[name]), -1)[: min(run.T, len(run.points))]
            # Other code may note its queue after each round's update, where ocolt notes it before.
            shifts = (0, 1) if isinstance(run, Audit) else (0,)
            timings = [_queue(run, expected, name, noted, shift) for shift in shifts]
            yield min(timings, key=lambda series: series.found.measured.max(initial=0.0))


def _queue(run: Record, expected: Expected, name: str, noted: Array, shift: int) -> _Series:
    queue = expected.queues[name].reshape(len(expected.queues[name]), -1)
    noted = noted[: len(queue[shift : len(run.points)])]

    def right(expected: Expected) -> Array:
        return expected.queues[name].reshape(queue.shape)[shift : shift + len(noted)]

    gaps = np.nan_to_num(norms(noted - right(expected)))  # Zero where nothing was noted.
    allowed = np.nan_to_num(norms(queue)).max() * (_QUEUE_ROUNDING + run.tolerance / run.extent)
    if isinstance(run, Audit) and run.default_tolerance:
        allowed += _last_decimal(noted) * np.sqrt(noted.shape[1])
    # A queue that is fed only rounding is as uncertain as the values of g.
    fed = norms(run.jacobians).max(initial=0.0) * np.cumsum(run.solve_error[: len(gaps)])
    found = at_most(f"distance of the {name} from its recursion", gaps, allowed + fed, 0.0)
    return _Series(noted, right, found)


def _last_decimal(values: Array) -> float:
    """The unit to which they were rounded for printing, or 0."""
    for decimals in range(_PRINTED_DECIMALS.stop):
        if np.array_equal(values, values.round(decimals), equal_nan=True):
            return 10.0**-decimals if decimals in _PRINTED_DECIMALS else 0.0
    return 0.0


def _doubting_visible_misses(found: Inequality, given: Array) -> Inequality:
    """In a set far larger than the trajectory, the default tolerance would pass anything."""
    solver_error = _SOLVER_ERROR * max(1.0, norms(given).max())
    visible = found.measured > max(solver_error, _VISIBLE * length(np.ptp(given, axis=0)))
    if not visible.any():
        return found
    doubt = "the point differs, and the default tolerance is too wide to judge it; give tolerance="
    return replace(found, error=np.where(visible, np.inf, found.error), doubt=found.doubt or doubt)


def _fits(
    run: Record,
    expected: Expected,
    rebuild: Rebuild,
    wrong: Iterable[Variant],
    points: _Series,
    queues: list[_Series],
) -> Iterator[Fit]:
    """The faults that explain how the points or a queue differ, within the tolerance."""
    right, count = points.right(expected), len(points.given)
    moves = right - np.vstack([right[:1], points.given[:-1]])
    error = run.solve_error[:count] + np.append(0.0, expected.error)[:count]
    # Points that were rounded may stay put, and then each move is missed by all of it.
    of_points = _misses(points, expected, error, largest=norms(moves) / 2)
    if fit := of_points.fit("a step length", CHANGE * moves, scaled=True, criteria=OF_MOVES):
        yield fit

    every = [(points, of_points), *((queue, _misses(queue, expected)) for queue in queues)]
    suspects = [(each, each.right(expected), off) for each, off in every if off.may_show_a_fault]
    for fault, other, scaled in wrong if suspects else ():
        with suppress(OcoltError), np.errstate(all="ignore"):  # A wrong step may have no answer.
            faulty = rebuild(other)
            for series, right, misses in suspects:
                if fit := misses.fit(fault, series.right(faulty) - right, scaled=scaled):
                    yield fit


def _misses(
    series: _Series, expected: Expected, error: Array | float = 0.0, largest: Array | float = np.inf
) -> Misses:
    right, lengths = series.right(expected), series.found.measured
    least = np.maximum(error, np.full(len(right), _LEAST_MISS * np.nan_to_num(norms(right)).max()))
    telling = (lengths > np.maximum(least, _last_decimal(series.given) / 2)) & (lengths < largest)
    return Misses(series.found, series.given - right, least, telling)


def _excusing_kinks(run: Record, found: Inequality, remembers: bool) -> Inequality:
    if not found.violated.any():
        return found
    after_kink = np.append(False, kinks(run))[: len(found.rounds)]
    excused = found.violated & (np.logical_or.accumulate(after_kink) if remembers else after_kink)
    if not excused.any():
        return found
    doubt = "the point differs, but it follows a kink, where another subgradient is as right"
    return replace(found, error=np.where(excused, np.inf, found.error), doubt=doubt)
