"""The error of a kinked program's answer, as an answer of the original program.

At a sharp zero it is what moving the kink by δ does to x. At a flat zero the point must stay
stationary with no more than v >= 0 in the kink's place, which relaxes the cone.
"""

from copy import copy

import numpy as np

from ocolt.common.arrays import EPS, Array
from ocolt.exact.correction import in_x
from ocolt.exact.data import ConeData
from ocolt.exact.forward_error import with_error
from ocolt.exact.kinks import KinkedProgram
from ocolt.exact.point import SETTLED, Point, is_plain
from ocolt.exact.refinement import refine
from ocolt.exact.scaled import Scaled
from ocolt.exact.scaling import FLOOR

_SMALL_EFFECT = 1e-10
"""A quick bound on the effect of the chords is kept up to here; above, the effect is measured."""
_PULL = 1e-12
"""A scaled multiplier that is no tie, yet moves a well-determined x by next to nothing."""
_LEAST_SLOPE = 1e-22
"""What refinement in extended precision may leave of a gradient, in the certificate's units."""
_FAINT = 1e-18
"""A scaled multiplier that is far below rounding error."""
_TRACE = 1e-15
"""A scaled multiplier this small may be rounding error, so it is worth trying without it."""
_STEEPER = 4.0
"""Slopes that are unevenly up to this much steeper move x by a fair share of its error."""
_LOPSIDED = 0.99
"""A kink is pressed from one side if its lesser multiplier is below this share of the other."""


def original_answer(program: KinkedProgram, point: Point, chord: float) -> Point:
    """The program's own answer at the kinks, as a point of the original with its error there."""
    point = _with_error(program, program.data, point, point.y)
    if not point.accuracy.certified:
        return point._replace(y=program.original_point(point.y))
    error = point.error + _effect_of_chords(program, point, chord)
    error += _effect_of_slopes(program, point.y)
    if program.zeros.flat.any():
        relaxed = KinkedProgram(program.original, program.zeros.levelled())
        point = _at_the_floor(relaxed, point) or _confirmed(relaxed, point.y)
        return point._replace(y=relaxed.original_point(point.y), error=error + point.error)
    answer = point._replace(y=program.original_point(point.y), error=error)
    return answer._replace(judged=point.judged or not is_plain(answer))


def _with_error(program: KinkedProgram, data: ConeData, point: Point, answer: Array) -> Point:
    """For the program's `data`, or for a copy with other costs. `answer` is the program's own."""
    judged = with_error(data, point)
    if judged.accuracy.certified or not program.curved:
        return judged
    # A surface that touches a kink derails refinement, unless the kink's idle side is moved away.
    lesser, greater = np.take_along_axis(program.sides, answer[program.sides].argsort(0), axis=0)
    lopsided = answer[lesser] < _LOPSIDED * answer[greater]
    idle, pressed = lesser[lopsided], greater[lopsided]
    y, relaxed = point.y.copy(), copy(data)
    relaxed.c = data.c.copy()
    relaxed.c[idle] -= 1 / Scaled(data, y).factors[idle]
    y[pressed] += y[idle]
    y[idle] = 0.0
    one_sided = _refined_exactly(relaxed, y)
    return one_sided if program.at_kink(one_sided.y).all() else judged


def _effect_of_chords(program: KinkedProgram, point: Point, chord: float) -> float:
    """How far x moves if each sharp u is δ from zero, or as far as it is if that is more."""
    zeros = program.zeros
    if zeros.flat.all():
        return 0.0
    scaled = Scaled(program.data, point.y)
    # A chord on which nothing presses plays no part in the answer.
    shifts = chord * (_pressure(program, point.y / scaled.units) > _FAINT)
    heights = np.maximum(program.heights(point.y), shifts) * ~zeros.flat
    condition_number = point.error / max(point.backward_error, EPS)
    # No row's unit is below FLOOR of its scale.
    bound = condition_number * heights.max() / FLOOR
    pull = _pull_on_w(program, point.y)
    if not (point.judged or pull.any()) and bound <= _SMALL_EFFECT:
        return float(bound)
    # From the same point, so that a tie does not look like an error.
    moved = _refined_exactly(program.changed(heights * zeros.scale, pull), point.y)
    return in_x(scaled, moved.y - point.y) + moved.error


def _pressure(program: KinkedProgram, y: Array) -> Array:
    """For each kink, the sum of its multipliers on the rows that bound v."""
    return np.abs(y[program.sides] * program.zeros.on_v.T).sum(axis=0)


def _pull_on_w(program: KinkedProgram, y: Array) -> Array:
    """Costs for the faint pull of each sharp cone on its w, which else might seem to tie."""
    original, w = program.original, program.zeros.w[~program.zeros.flat]
    units = Scaled(original, program.original_point(y)).units[original.structure.n + w]
    return (_PULL * units) @ original.matrices.A[w]


def _effect_of_slopes(program: KinkedProgram, y: Array) -> float:
    """How far x depends on the kinks' slopes, which it does not if it is exactly at them.

    Where a curved surface bounds u, a u of 1e-14 can stand for 1e-7 in x.
    """
    if not program.curved:
        return 0.0
    uneven = np.random.default_rng(0).uniform(1, _STEEPER, program.sides.shape)
    # Costs on the kinks' slacks. If those are zero, more multipliers are all that it takes.
    more, data = np.zeros(y.size), copy(program.data)
    more[program.sides] = uneven * _pressure(program, y)
    data.c = data.c - data.matrices.kkt @ more
    moved = _with_error(program, data, Point(y + more, np.inf, np.inf), y)
    return _STEEPER * in_x(Scaled(program.data, y), moved.y - y) + moved.error


def _at_the_floor(relaxed: KinkedProgram, point: Point) -> Point | None:
    """The point, if the objective only sums the flat powers: each is then at its least value."""
    data, n = relaxed.data, relaxed.data.structure.n
    has_other_costs = data.matrices.quadratic or data.q[data.structure.primary].any()
    if has_other_costs or not relaxed.zeros.flat.all():
        return None
    kept = np.concatenate([np.arange(n), relaxed.sides[:, relaxed.zeros.exponent > 1].ravel()])
    y = np.zeros(point.y.size)
    y[kept] = point.y[kept]
    if not _is_stationary(data, y):
        return None
    return point._replace(y=y, error=float(relaxed.heights(y).max()), judged=True)


def _confirmed(relaxed: KinkedProgram, y: Array) -> Point:
    """The answer next to `y`, with an infinite error unless it is stationary at the zeros."""
    n = relaxed.data.structure.n
    # A long step in the multipliers would let x stray along a surface that now is slack.
    multipliers = refine(relaxed.data, y).y[n:] if relaxed.curved else y[n:]
    point = _stationary_near(relaxed, np.concatenate([y[:n], multipliers]))
    if point.accuracy.certified:
        return point
    # Those of any minimiser serve for all, and a central one has none that it could do without.
    return _stationary_near(relaxed, np.concatenate([y[:n], relaxed.central_answer().y[n:]]))


def _stationary_near(relaxed: KinkedProgram, y: Array) -> Point:
    data = relaxed.data
    point = _refined_exactly(data, y)
    error = point.error + relaxed.heights(point.y).max()
    if relaxed.curved:
        error += in_x(Scaled(data, y), point.y - y)
    # Refinement leaves traces on rows and cones that are tight, but that nothing presses.
    guesses = point.y, Scaled(data, point.y).without_multipliers_up_to(_TRACE)
    holds = relaxed.at_kink(point.y).all() and any(_is_stationary(data, one) for one in guesses)
    return point._replace(error=error if holds else np.inf)


def _refined_exactly(data: ConeData, y: Array) -> Point:
    return with_error(data, Point(y, np.inf, np.inf))


def _is_stationary(data: ConeData, y: Array) -> bool:
    """Whether each entry of the gradient cancels beside its own terms, and not just other costs."""
    n, cones, y = data.structure.n, data.structure.cones, y.copy()
    inequalities = slice(n + cones.zero, n + cones.linear)
    y[inequalities] = np.maximum(y[inequalities], 0.0)
    gradient = data.matrices.kkt @ y + data.c
    terms = data.matrices.absolute @ np.abs(y) + np.abs(data.c)
    allowed = SETTLED * terms + _LEAST_SLOPE / Scaled(data, y).factors
    return bool((np.abs(gradient) <= allowed)[:n].all())
