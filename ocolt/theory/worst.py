"""What `worst_case` returns."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ocolt.common.arrays import Array
from ocolt.figures.bounds import plot_bound
from ocolt.figures.curves import plot_entries
from ocolt.figures.panels import Panel, overview
from ocolt.figures.rates import Slopes, plot_rates
from ocolt.figures.series import Series
from ocolt.methods import Method
from ocolt.model.problem import Problem
from ocolt.online.metrics import MEASURES, PLAN_MEASURES, baselines, curves
from ocolt.online.result import Result
from ocolt.theory.report import Report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ROUNDING = 1e-9
"""A value below this has no growth to measure."""


@dataclass(frozen=True, eq=False, repr=False)
class WorstCase:
    """The worst instance found: `run(method, problem, x1=x1, seed=0)` repeats its run.

    Attributes:
        name: The metric, or the claim's id.
        value: The metric's value, or the claim's largest ratio of measured to bound.
        problem: The problem with the worst data. It assumes the constants of the whole family.
        method: The method.
        x1: The first decision.
        result: The run.
        report: For a claim, what `verify` says of the run; else None.
        trials: How many instances the search tried, at all horizons together.
        converged: Whether it stopped for lack of progress, and not of time or trials.
    """

    name: str
    value: float
    problem: Problem
    method: Method
    x1: Array
    result: Result
    report: Report | None
    trials: int
    converged: bool

    @property
    def rounds(self) -> int:
        return len(self.result.loss)

    def to_frame(self) -> pd.DataFrame:
        """One row a round: the data, any forecasts and carried values, x, loss and g."""
        return instance_frame(self.result)

    def plot(self) -> "Figure":
        """A pyplot figure of the data, the decisions, and what was made large."""
        t = np.arange(1, self.rounds + 1)
        data = [(parameter.name(), values) for parameter, values in self.problem.data.items()]
        drawings: list[Any] = [
            partial(plot_entries, at=t, values=values, name=name, x="round")
            for name, values in [*data, ("x", self.result.x), *self._curve()]
        ]
        for each in self.report[self.name].inequalities if self.report is not None else ():
            sides: dict[str, Any] = {"measured": each.measured, "bound": each.bound}
            drawings.append(partial(plot_bound, rounds=each.rounds, title=each.name, **sides))
        subject = self.name if self.report is None else f"the ratio of {self.name}"
        title = f"{self.method.label}: {subject} reaches {self.value:.6g}"
        return overview([Panel("", "", drawing) for drawing in drawings], title)

    def _curve(self) -> list[tuple[str, Array]]:
        """The metric after each round, if it adds up over rounds."""
        if self.name not in MEASURES | PLAN_MEASURES:
            return []
        every = curves(self.result, baselines(self.problem, self.result.solver))
        return [(name, curve) for name, curve in every if name == self.name]

    def __repr__(self) -> str:
        return f"<WorstCase {self.method.label}, T={self.rounds}, {self.name}={self.value:.6g}>"


class WorstCases(Sequence[WorstCase]):
    """A `WorstCase` for each horizon, in the order given."""

    def __init__(self, cases: Iterable[WorstCase]) -> None:
        self._cases = tuple(cases)

    @property
    def rounds(self) -> Array:
        return np.array([case.rounds for case in self])

    @property
    def values(self) -> Array:
        return np.array([case.value for case in self])

    @property
    def exponent(self) -> float:
        """The a in value ≈ C Tᵃ, by least squares on logarithms; NaN unless all are above 1e-9."""
        if len(set(self.rounds)) < 2 or not (self.values > _ROUNDING).all():
            return math.nan
        return float(np.polyfit(np.log(self.rounds), np.log(self.values), 1)[0])

    def to_frame(self) -> pd.DataFrame:
        """The value at each horizon."""
        return pd.DataFrame({self[0].name: self.values}, pd.Index(self.rounds, name="rounds"))

    def plot(self) -> "Figure":
        """A pyplot figure of the values against the horizon, on logarithmic axes."""
        label, order = self[0].method.label, self.rounds.argsort()
        drawing = partial(
            plot_rates,
            series={label: Series(self.rounds[order], self.values[order])},
            slopes={label: Slopes(self.exponent)},
            x="rounds",
            y=f"worst {self[0].name}",
        )
        return overview([Panel("", "", drawing)], "")

    def __getitem__(self, place: Any) -> Any:
        return self._cases[place]

    def __len__(self) -> int:
        return len(self._cases)

    def __repr__(self) -> str:
        values = ", ".join(f"{case.value:.6g} at T={case.rounds}" for case in self)
        return f"<WorstCases {self[0].name}: {values}; exponent {self.exponent:.3g}>"


def instance_frame(result: Result) -> pd.DataFrame:
    """What the run met and did, with a column for each entry and a row for each round."""
    played = {"x": result.x, "loss": result.loss, "g": result.g}
    problem = result.problem
    data = {parameter.name(): values for parameter, values in problem.data.items()}
    if problem.forecast_rows is not None:
        forecasts = problem.statement.inputs.unpack(problem.forecast_rows).items()
        data |= {f"{p.name()} (forecast)": rows for p, rows in forecasts if np.isfinite(rows).any()}
    data |= result.carried
    arrays = {name + " (data)" * (name in played): data[name] for name in data} | played
    columns = {
        name + (f"[{','.join(map(str, entry))}]" if entry else ""): array[:, *entry]
        for name, array in arrays.items()
        for entry in np.ndindex(array.shape[1:])
    }
    return pd.DataFrame(columns, index=pd.RangeIndex(1, len(result.loss) + 1, name="round"))
