"""The scalar equation to which the projection on an exponential or a power cone reduces."""

import math
from collections.abc import Callable
from typing import Any

from ocolt.exact.jit import jitable

_MOST_STEPS = 120
"""Twice what bisection alone needs on the widest bracket."""
_LAST_STEP = 1e-9
"""A Newton step this small leaves an error near its square."""
_NARROWEST = 1e-14
"""A bracket of this relative width holds only a few floating-point numbers."""


@jitable
def increasing_root(
    function: Callable[[float, Any], tuple[float, float]],
    arguments: Any,
    low: float,
    high: float,
    guess: float,
) -> float:
    """Where `function`, which returns its value and slope, crosses zero, or the nearer limit.

    Newton's method, with bisection whenever a step leaves the bracket or shrinks too slowly.
    """
    point = min(guess, high) if guess > low else low
    last_step = high - low + 1.0
    for _ in range(_MOST_STEPS):
        value, slope = function(point, arguments)
        if value > 0:
            high = point
        else:
            low = point
        following = point - value / slope
        # Not the change in the point, which far out can swallow a long step whole.
        step = abs(value / slope)
        if step <= _LAST_STEP:
            return following
        if not (low < following < high and step <= 0.5 * last_step):
            if not high - low > _NARROWEST * (1 + abs(point)):
                break
            # Halving on a logarithmic scale crosses the widest bracket in a few steps.
            following = math.sinh(0.5 * (math.asinh(low) + math.asinh(high)))
        last_step = abs(following - point)
        point = following
    return point
