"""LU factors of a Newton matrix: compiled ones for a small program, and scipy's for a large one.

A Newton matrix is mostly zeros, and at a side of 50 a library's call costs more than the
arithmetic. So the compiled form eliminates row by row, the shortest rows first, pivots on the
largest entry of each, and stores only what is not zero.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ocolt.common.arrays import Array
from ocolt.exact.factors import factorized
from ocolt.exact.jit import compiled_as, forced_inline, jitable
from ocolt.exact.vectors import Places, Sparse, empty_sparse, to_scipy

_ROW_CLASSES = 3
"""Rows whose lengths are within this factor are taken in their own order, which saves a sort."""
_WORD = 32
"""The steps that a row still needs are a set of bits, so many to an index."""


class SmallFactors(NamedTuple):
    """Step k eliminates with the matrix's row `rows[k]` on its column `columns[k]`.

    Attributes:
        lower: Row k holds the multiples of earlier steps' rows that were subtracted.
        upper: Row k holds what was then left, without the pivot.
        reciprocals: Of the pivots.
        lists: Three rows of scratch, for indices.
    """

    rows: Places
    columns: Places
    lower: Sparse
    upper: Sparse
    reciprocals: Array
    scratch: Array
    lists: Places


def small_factors(side: int) -> SmallFactors:
    rows, columns = np.empty((2, side), np.uint32)
    lower, upper = (empty_sparse(side, side * side // 2 + side) for _ in range(2))
    reciprocals, scratch = np.empty((2, side))
    lists = np.empty((3, side), np.uint32)
    return SmallFactors(rows, columns, lower, upper, reciprocals, scratch, lists)


class LargeFactors:
    solve: Any = None


@jitable
def _factorize(factors: SmallFactors, matrix: Sparse, side: int) -> None:
    rows, columns, lower, upper, reciprocals, row, lists = factors
    step_of, last_seen, pending = lists[0], lists[1], lists[2]
    _order_rows(matrix, side, rows)
    for column in range(side):
        step_of[column] = last_seen[column] = side
        pending[column] = 0
    in_lower = in_upper = 0
    for k in range(side):
        # `row` starts as the matrix's, and then loses a multiple of each `pending` step's row.
        source, source_row, multiple = matrix, np.intp(rows[k]), -1.0
        waiting = word = 0
        while True:
            first, end = np.intp(source.starts[source_row]), np.intp(source.starts[source_row + 1])
            for stored in range(end - 1, first - 1, -1):
                column = source.columns[stored]
                if last_seen[column] == k:
                    row[column] -= multiple * source.values[stored]
                    continue
                last_seen[column] = k
                row[column] = -multiple * source.values[stored]
                if step_of[column] < k:
                    _mark(pending, step_of[column])
                    waiting += 1
                else:
                    upper.columns[in_upper] = column
                    in_upper += 1
            if waiting == 0:
                break
            waiting -= 1
            source, source_row = upper, _take_first(pending, word)
            # A step's row brings in later steps only.
            word = source_row // _WORD
            multiple = row[columns[source_row]] * reciprocals[source_row]
            lower.columns[in_lower], lower.values[in_lower] = source_row, multiple
            in_lower += 1

        best: Any = np.intp(upper.starts[k])
        if in_upper == best:
            _spoil(factors, side)
            return
        for stored in range(best, in_upper):
            upper.values[stored] = row[upper.columns[stored]]
            if abs(upper.values[stored]) > abs(upper.values[best]):
                best = stored
        columns[k], reciprocals[k] = upper.columns[best], 1 / upper.values[best]
        step_of[columns[k]] = k
        in_upper -= 1
        upper.columns[best], upper.values[best] = upper.columns[in_upper], upper.values[in_upper]
        lower.starts[k + 1], upper.starts[k + 1] = in_lower, in_upper


@forced_inline
def _mark(bits: Places, step: int) -> None:
    bits[step // _WORD] |= np.uint32(1) << (step % _WORD)


@forced_inline
def _take_first(bits: Places, word: int) -> Any:
    """Clears the lowest bit that is set, from this word on, and returns its step."""
    while bits[word] == 0:
        word += 1
    step = _WORD * word + _lowest_bit(bits[word])
    bits[word] &= bits[word] - 1
    return step


@compiled_as(lambda word: np.intp(trailing_zeros(word)))  # type: ignore[call-arg]
def _lowest_bit(word: int) -> int:
    return int(word ^ (word - 1)).bit_length() - 1


@jitable
def _spoil(factors: SmallFactors, side: int) -> None:
    """Factors that give NaN, for a matrix that is singular by its pattern alone."""
    for k in range(side):
        factors.columns[k], factors.reciprocals[k] = k, np.nan
        factors.lower.starts[k + 1] = factors.upper.starts[k + 1] = 0


@jitable
def _order_rows(matrix: Sparse, side: int, rows: Places) -> None:
    count = 0
    shorter, longest = -1, 2
    while count < side:
        for i in range(side):
            if shorter < matrix.starts[i + 1] - matrix.starts[i] <= longest:
                rows[count] = i
                count += 1
        shorter, longest = longest, _ROW_CLASSES * longest


@jitable
def _solve(factors: SmallFactors, side: int, vector: Array) -> None:
    rows, columns, lower, upper, reciprocals, forward, _ = factors
    for k in range(side):
        total = vector[rows[k]]
        for stored in range(lower.starts[k], lower.starts[k + 1]):
            total -= lower.values[stored] * forward[lower.columns[stored]]
        forward[k] = total
    for k in range(side - 1, -1, -1):
        total = forward[k]
        for stored in range(upper.starts[k], upper.starts[k + 1]):
            total -= upper.values[stored] * vector[upper.columns[stored]]
        vector[columns[k]] = total * reciprocals[k]


@jitable
def _solve_transposed(factors: SmallFactors, side: int, vector: Array) -> None:
    rows, columns, lower, upper, reciprocals, forward, _ = factors
    for k in range(side):
        known = forward[k] = vector[columns[k]] * reciprocals[k]
        for stored in range(upper.starts[k], upper.starts[k + 1]):
            vector[upper.columns[stored]] -= upper.values[stored] * known
    for k in range(side - 1, -1, -1):
        known = vector[rows[k]] = forward[k]
        for stored in range(lower.starts[k], lower.starts[k + 1]):
            forward[lower.columns[stored]] -= lower.values[stored] * known


@compiled_as(_factorize)
def factorize(factors: LargeFactors, matrix: Sparse, side: int) -> None:
    factors.solve = None  # The old factors go first, so that two never share the memory.
    factors.solve = factorized(to_scipy(matrix, side, side))


@compiled_as(_solve)
def solve(factors: LargeFactors, side: int, vector: Array) -> None:
    """Replace the first `side` entries of `vector` by the solution."""
    vector[:side] = factors.solve(vector[:side])


@compiled_as(_solve_transposed)
def solve_transposed(factors: LargeFactors, side: int, vector: Array) -> None:
    vector[:side] = factors.solve(vector[:side], transposed=True)
