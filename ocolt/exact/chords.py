"""Solves a program whose answer is at a sharp or a flat zero, with a kink in that zero's place.

Within a tiny δ of a sharp zero, the function may be replaced by its chord. If the program with that
kink has its answer there, no slope is steep enough to take u beyond δ. At a flat zero a steeper
kink finds the point. `kink_error.py` says whether either is the answer.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ocolt.common.arrays import Array
from ocolt.exact.data import ConeData
from ocolt.exact.kink_error import original_answer
from ocolt.exact.kinks import KinkedProgram
from ocolt.exact.links import nested_in
from ocolt.exact.point import SETTLED, Point, settled
from ocolt.exact.scaled import Scaled
from ocolt.exact.zeros import Zeros, zeros_near

_TRIES = 8
"""Each finds one more level of a nest of powers, and x⁶⁴ has six."""
_UNSEEN = 1e-6
"""Below this share of the scale of u, the outer square of u⁴ may pass for being at its zero."""

Solve: TypeAlias = Callable[[ConeData], Point | None]


def with_chords(data: ConeData, y: Array, zeros: Zeros, chord: float, solve: Solve) -> Point | None:
    """A certified point, if there is one at these zeros, which are near `y`.

    Args:
        chord: δ, relative to the scale of each u.
        solve: The sturdiest way to solve a program, for one that resists the quick ways.
    """
    owner = data.structure.cones.owner
    tried = zeros.u
    # If sharp zeros have been taken for flat, so are those that turn up later.
    all_flat = bool((zeros.flat & (zeros.exponent < 2)).any())
    for _ in range(_TRIES):
        if not zeros.u.size:
            break
        program = KinkedProgram(data, zeros)
        point = program.solve_from(y)
        if not (settled(point) or zeros.flat.any()):
            if (sturdy := solve(program.data)) is None or not sturdy.accuracy.certified:
                break
            point = sturdy
        y, off_kink = program.original_point(point.y), zeros.u[~program.at_kink(point.y)]
        # With a kink for its outer square, x⁸ is still as flat as x⁴.
        inner = zeros_near(
            Scaled(data, y), chord=chord, loosely=not settled(point), all_flat=all_flat
        )
        inner = inner.among(~np.isin(inner.u, tried) & (zeros.flat.any() | ~inner.flat))
        if inner.u.size:
            zeros, tried = zeros.joined(inner), np.concatenate([tried, inner.u])
        elif off_kink.size:
            zeros = zeros.among(~np.isin(owner[zeros.u], owner[off_kink]))
        else:
            answer = original_answer(program, point, chord)
            if zeros.flat.any():
                answer = answer._replace(error=answer.error + _unseen_pull(data, answer.y, zeros))
            return answer if answer.accuracy.certified else None
    return None


def _unseen_pull(data: ConeData, y: Array, kinked: Zeros) -> float:
    """How far another flat zero is, whose slope is too faint to show against these kinks."""
    scaled = Scaled(data, y)
    others = zeros_near(scaled)
    others = others.among(others.flat & ~np.isin(others.u, kinked.u))
    if not others.u.size:
        return 0.0
    # The cones of a slack constraint pull at nothing.
    pressed = np.abs(y / scaled.units)[data.structure.n :] > SETTLED
    others = others.among(nested_in(data, pressed)[others.v])
    heights = np.abs(data.slack(y)[others.u]) / others.scale
    return float(heights[heights < _UNSEEN].max(initial=0.0))
