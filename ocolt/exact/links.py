"""Tells which rows and auxiliary variables of a cone program belong to one nest of functions.

A chain leads from a row to the auxiliary variables in it, and on to their other rows.
"""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from ocolt.common.arrays import Mask
from ocolt.exact.data import ConeData


def linked_to(data: ConeData, rows: Mask) -> Mask:
    """The variables and rows, in the order of y, that a chain ties to one of these rows."""
    _, groups = connected_components(_links(data))
    return np.isin(groups, groups[data.structure.n :][rows])


def nested_in(data: ConeData, rows: Mask | None = None) -> Mask:
    """The rows that chains through whole cones tie to a square in P, or to one of these rows."""
    n, owner = data.structure.n, data.structure.cones.owner
    same_cone = np.concatenate([np.zeros(n), owner[1:] == owner[:-1]])
    _, groups = connected_components((_links(data) + sp.diags_array(same_cone, offsets=1)) != 0)
    outer = np.zeros(groups.size, dtype=bool)
    outer[:n] = data.matrices.curvature[:n] != 0
    if rows is not None:
        outer[n:] = rows
    return np.isin(groups[n:], groups[outer])


def _links(data: ConeData) -> sp.csr_array:
    auxiliary = np.ones(data.structure.n)
    auxiliary[data.structure.primary] = 0.0
    pattern = abs(sp.csr_array(data.matrices.A)) @ sp.diags_array(auxiliary)
    return sp.block_array([[None, pattern.T], [pattern, None]]) != 0
