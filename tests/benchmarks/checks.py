"""What the checks add to each row of the speed benchmark: runs with all of them, and with none.

    python tests/benchmarks/checks.py [PART OF A ROW'S NAME ...]

They are the check of answers against the model, the estimate of the error with the extended
precision that it may call for, and the check that a decision is in the hard set. Atoms are pinned
once in a process, so that time stands apart.
"""

import sys
import warnings
from contextlib import ExitStack, contextmanager
from types import FunctionType
from unittest.mock import patch

import numpy as np
from speed import ROWS, density_matrices, timed
from threadpoolctl import threadpool_limits

import ocolt
from ocolt.exact import agreement, compiler, inner_loop, jit, pinning, refinement
from ocolt.model.membership import Membership

TURNS = 15


def attempt_without_estimate():
    """The inner loop, with an error of 0 for every settled point."""

    def no_error(work, backward_error):
        return 0.0

    names = vars(inner_loop) | {"estimate_error": jit.inlined(no_error)}
    attempt = FunctionType(inner_loop.attempt.__code__, names)
    attempt.__qualname__ = "unchecked_attempt"
    return attempt


@contextmanager
def unchecked(interpreted, compiled):
    replacements = [
        (refinement, "_interpreted_attempt", interpreted),
        (refinement, "compiled_attempt", compiled),
        (agreement.Agreement, "judged", lambda self, y, given, accuracy: accuracy),
        (Membership, "distance", lambda self, x: 0.0),
    ]
    with ExitStack() as stack:
        for replacement in replacements:
            stack.enter_context(patch.object(*replacement))
        yield


def added_cost(run, loops):
    ratios = []
    for _ in range(TURNS):
        checked = timed(run)[0]
        with unchecked(*loops):
            ratios.append(checked / timed(run)[0])
    return np.median(ratios) - 1


def pinning_time(run):
    spent = []

    def clocked(form):
        spent.append(timed(lambda: pinning.require_faithful(form))[0])

    pinning._faithful.clear()
    with patch.object(compiler, "require_faithful", clocked):
        run()
    return sum(spent)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    # This fixes the folder of compiled code before the benchmark's own is added to it.
    ocolt.Projection(*density_matrices())(np.eye(5))
    attempt = attempt_without_estimate()
    loops = np.errstate(all="ignore")(attempt), jit.with_fixed_types(jit.kernel(attempt))
    with unchecked(*loops):
        ocolt.Projection(*density_matrices())(np.eye(5))
    with threadpool_limits(1):
        for name, row in ROWS.items():
            chosen = any(part in name for part in sys.argv[1:])
            if chosen or not (sys.argv[1:] or name.startswith("planted")):
                run = row()[0]
                pins, added = pinning_time(run), added_cost(run, loops)
                print(f"{name:45} {added:+4.0%}, and {1e3 * pins:2.0f} ms once", flush=True)
