"""The recursion that the methods' queues and multipliers share."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ocolt.common.arrays import Array

QUEUES = ("queue", "multiplier")
"""Their names in `Result.state` and in tables."""


@dataclass(frozen=True)
class QueueRule:
    """How a claim rebuilds a queue. The defaults are right; an audit also tries wrong ones.

    Attributes:
        gain: A factor on the arrivals.
        clips: Whether the floor, or the positive part of an arrival, is applied.
        delay: By how many rounds the queue lags behind.
    """

    gain: float = 1.0
    clips: bool = True
    delay: int = 0

    def queue(
        self, arrivals: Array, *, kept: ArrayLike = 1.0, floor: ArrayLike = 0.0, first: float = 0.0
    ) -> Array:
        """q_1 = `first` to q_{T+1}, where q_{t+1} = max(kept_t q_t + arrival_t, floor_t)."""
        shares = np.broadcast_to(kept, arrivals.shape)
        floors = np.broadcast_to(floor if self.clips else -np.inf, arrivals.shape)
        queue = np.full((len(arrivals) + 1, *arrivals.shape[1:]), first, float)
        for t, arrival in enumerate(self.gain * arrivals):
            queue[t + 1] = np.maximum(shares[t] * queue[t] + arrival, floors[t])
        return queue.take(np.arange(len(queue)) - self.delay, axis=0, mode="clip")

    def excess(self, values: Array) -> Array:
        """The positive part of the constraints' values, for a queue that is fed only that."""
        return np.maximum(values, 0.0) if self.clips else values
