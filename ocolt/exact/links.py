"""Tells which auxiliary variables of a cone program bound a curved function."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from ocolt.common.arrays import Mask
from ocolt.exact.data import ConeData


def linked_to(data: ConeData, rows: Mask) -> Mask:
    """The entries of y that a chain of rows and auxiliary variables ties to one of these rows."""
    auxiliary = np.ones(data.structure.n)
    auxiliary[data.structure.primary] = 0.0
    pattern = abs(sp.csr_array(data.matrices.A)) @ sp.diags_array(auxiliary)
    _, groups = connected_components(sp.block_array([[None, pattern.T], [pattern, None]]) != 0)
    return np.isin(groups, groups[data.structure.n :][rows])
