"""The usual mistakes in implementing a method, each as a change to the run it is rebuilt from."""

from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ocolt.errors import OcoltError
from ocolt.theory.premises import following_g
from ocolt.theory.queues import QUEUES, QueueRule
from ocolt.theory.record import Record

CHANGE = -0.01
"""The relative change that shows what a number does. A smaller number stays within its range."""


class Variant(NamedTuple):
    """A wrong version of the method.

    Attributes:
        words: What is wrong with it.
        run: Rebuilding the steps from this record gives its points.
        scaled: Whether `words` name a number. It is off by `CHANGE` here, but may be by any share.
    """

    words: str
    run: Record
    scaled: bool = False


def variants(run: Record) -> Iterator[Variant]:
    """Those of a method whose steps and queues are rebuilt from the record."""
    factor = 1 + CHANGE
    yield from other_parameters(run, retuned=True)
    flatter = _altered(run, gradients=factor * run.gradients)
    yield Variant("a step on the loss", flatter, scaled=True)
    if not (run.problem.m and run.result.state.keys() & set(QUEUES)):
        return

    def ruled(**rule: Any) -> Record:
        return _altered(run, queue_rule=QueueRule(**rule))

    def fed(g: Any) -> Record:
        return _altered(run, result=replace(run.result, g=g))

    yield Variant("a dual step", ruled(gain=factor), scaled=True)
    yield Variant("a weight on the values of g", fed(factor * run.g), scaled=True)
    yield Variant("a queue without its max", ruled(clips=False))
    yield Variant("a queue that is updated a round late", ruled(delay=1))
    yield Variant("a queue that is updated a round early", ruled(delay=-1))
    yield Variant("a queue fed g_{t−1}(x_{t−1})", fed(np.vstack([0 * run.g[:1], run.g[:-1]])))
    yield Variant("a queue fed g_t(x_{t+1})", fed(following_g(run)))
    if run.problem.statement.moving:
        previous = np.vstack([run.g[:1], following_g(run)[:-1]])
        yield Variant("a queue fed g_{t−1}(x_t)", fed(previous))


def other_parameters(run: Record, *, retuned: bool = False) -> Iterator[Variant]:
    """The method with one of its numbers changed; if `retuned`, with the defaults that follow."""
    for name, value in run.tuned.parameters.items():
        if np.asarray(value).dtype.kind not in "fi" or not np.any(value):
            continue
        with suppress(OcoltError):  # The method refuses the value, as for a count.
            method = replace(run.method, **{name: np.multiply(1 + CHANGE, value).tolist()})
            tuned = method.tuned(run.setting) if retuned else method
            other = _altered(run, method=method, tuned=tuned)
            yield Variant(f"a value of {name}", other, scaled=True)


def _altered(run: Record, **attributes: Any) -> Record:
    """The same points and problem, without what claims have worked out from them."""
    other = copy(run)
    vars(other).update(attributes, memory={})
    return other
