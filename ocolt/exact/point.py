"""A candidate answer of a cone program, with what is known of its accuracy."""

from typing import NamedTuple

import numpy as np

from ocolt.common.arrays import Array
from ocolt.exact.accuracy import CERTIFIED, Accuracy

SETTLED = 5e-14
"""A backward error small enough to stop looking for a better face."""
PLAIN_ERROR = 1e-11
"""A quick estimate of the error is believed up to here, a hundredth of what is certified."""


class Point(NamedTuple):
    """A point y = (x, z) with its verdict.

    Attributes:
        backward_error: The largest scaled error in the optimality conditions.
        residual: The same, or more where the multipliers are so large that they hide errors.
        error: The estimated distance of x from a true minimiser; infinite until it is estimated.
        judged: Whether that estimate came from extended precision, and so is final.
    """

    y: Array
    backward_error: float
    residual: float
    error: float = np.inf
    judged: bool = False

    @property
    def accuracy(self) -> Accuracy:
        return Accuracy(self.residual, self.error)


def settled(point: Point) -> bool:
    """Whether it is pointless to look further."""
    return point.backward_error <= SETTLED and point.residual <= 0.1 * CERTIFIED


def is_plain(point: Point) -> bool:
    """Whether its quick estimate is small enough to be believed."""
    return point.error <= PLAIN_ERROR and point.residual <= CERTIFIED
