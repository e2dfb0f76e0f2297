"""Whether rounding the numbers of a program could have moved its answer."""

import numpy as np
import scipy.sparse as sp

from ocolt.common.arrays import EPS
from ocolt.exact.correction import in_x
from ocolt.exact.data import ConeData
from ocolt.exact.extended import Rounding
from ocolt.exact.point import PLAIN_ERROR, Point
from ocolt.exact.scaled import Scaled
from ocolt.exact.search import judged


def is_sensitive(data: ConeData, point: Point) -> bool:
    """Adds a random rounding error to each equation, and sees how far the answer moves.

    A point that needed no extended precision is well conditioned, and is spared the test. One
    whose changed program cannot be solved counts as sensitive, as nothing shows otherwise.
    """
    if not point.judged:
        return False
    if not point.accuracy.certified:
        return True
    # To first order, an error in K is one in c. K itself stays, so that repeated rows still repeat.
    kkt = sp.csr_array(data.matrices.kkt)
    terms = abs(kkt) @ np.abs(point.y) + np.abs(data.c)
    noise = EPS * terms * np.random.default_rng(0).uniform(-1, 1, terms.size)
    shaken = ConeData(data.matrices, data.c)
    shaken.source = Rounding(sp.csr_array(kkt.shape), noise)
    moved = judged(shaken, Point(point.y, point.backward_error, point.residual))
    return not in_x(Scaled(data, point.y), moved.y - point.y) + moved.error <= PLAIN_ERROR
