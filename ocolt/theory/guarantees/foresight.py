"""The steps of methods that minimise the next round as they foresee it.

Their programs may have many minimisers, so the one nearest to the run's own point is expected.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ocolt.common.arrays import Array, Columns
from ocolt.exact.accuracy import Answer
from ocolt.online.revealing import Revealed
from ocolt.theory.audit import Audit
from ocolt.theory.record import Record, once
from ocolt.theory.step_check import Expected


@once
def foreseen_rows(run: Record) -> Array:
    """Rounds 1 to T + 1, each as it was seen before its decision; NaN for what was not."""
    rows, width = np.vstack([run.rows[:1], run.next_rows]), run.problem.statement.inputs.width
    return np.array(
        [
            Revealed.of_data(run.problem, t, row[:width]).guess(last, row[width:])
            for t, (last, row) in enumerate(zip([None, *run.rows], rows, strict=True), start=1)
        ]
    )


def _loss(x: Any, f: Any) -> Any:
    return f


def nearest_minimizer(
    run: Record, step: Callable[..., Any], point: Array, row: Array, **values: Any
) -> Answer:
    """The minimiser of `step` in the round `row` that lies nearest to `point`."""
    step, values = (step, values) if run.problem.m else (_loss, {})
    compiled = run.programs.steps.compiled(step, values)
    data = [run.programs.paired(row, row)] if compiled.takes_row else []
    return compiled.program.nearest_minimizer([*compiled.checked(values), *data], point)


def decisions(
    run: Record, choose: Callable[..., Answer], settings: Array, queues: Columns
) -> Expected:
    """`choose(setting, point, row)` gives a round's decision, from its entry of `settings`."""
    count, rows = min(len(settings), len(run.points)), foreseen_rows(run)
    own = run.replay.given if isinstance(run, Audit) else run.points
    first = 1 if np.isnan(rows[0]).any() else 0
    points, error = run.solved(choose, *(each[first:count] for each in (settings, own, rows)))
    if first:
        return Expected(points, error, queues=queues)
    return Expected(points[1:], error[1:], queues=queues, start=points[0])
