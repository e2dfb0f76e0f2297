"""Which figures show a run, or several runs of one problem."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from ocolt.common.arrays import Array, Columns
from ocolt.exact.accuracy import CERTIFIED, CERTIFIED_ERROR
from ocolt.figures.curves import plot_accuracy, plot_curves, plot_entries
from ocolt.figures.look import Look, require_known
from ocolt.figures.panels import Panel, file_name
from ocolt.figures.paths import plot_path
from ocolt.figures.series import NOTHING, Series, dates_of, without_dust
from ocolt.online.metrics import curves
from ocolt.online.review import Review
from ocolt.online.shown_metrics import (
    BUDGET,
    MEANINGS,
    budget_curves,
    defined,
    even_shares,
    headline,
    in_words,
)
from ocolt.oracle.comparator import Trajectory

_VIOLATIONS = ("violation", "total_violation")
_STATES = {
    "queue": "The virtual queue.",
    "queues": "The experts' virtual queues.",
    "multiplier": "The multiplier.",
    "weights": "The experts' weights.",
}
_BY_ROW = ("queue", "multiplier")
_PARTICULARS = "|".join(("path", "decisions", "value-.*", "constraints", *_STATES))
FIGURE_NAMES = "|".join((*MEANINGS, "budget-.*", rf"\d+-({_PARTICULARS})"))
"""A pattern for the names of the panels that only some runs have."""
_DEFAULT = Look()
EVEN_SHARE = "the budget, spread evenly"
_PLAN = "best plan"


@dataclass(frozen=True)
class Shown:
    """A run as the figures need it."""

    label: str
    run: Trajectory
    state: Columns
    review: Review

    @property
    def metrics(self) -> dict[str, float]:
        used = {name: float(curve[-1]) for name, curve in budget_curves(self.run).items()}
        return self.review.metrics | used

    @property
    def has_errors(self) -> bool:
        """A result of format 1 has no estimates, and repeats its residuals in their place."""
        return not np.array_equal(self.run.error, self.run.residual)

    @cached_property
    def curves(self) -> Columns:
        return dict(curves(self.run, self.review.against)) | budget_curves(self.run)

    def axis(self, look: Look, *, dated: bool = True) -> tuple[Any, str]:
        """The dates of its rounds, or else their numbers; and the axis's label."""
        if dated and (dates := dates_of(self.run.index)) is not None:
            return dates, look.label("date")
        return np.arange(1.0, len(self.run.loss) + 1), look.label("round")


def leading_metrics(runs: Sequence[Shown], look: Look) -> list[str]:
    if look.metrics:
        return look.metrics
    constrained = _constraint_rows(runs[0].run) > 0
    return [name for name in headline(runs[0].metrics) if constrained or name not in _VIOLATIONS]


def require_names(shown: Shown, methods: Iterable[str], look: Look) -> None:
    """Refuse options that name what these runs do not have."""
    require_known("metric", [*look.metrics, *look.highest], shown.metrics)
    require_known("key of the grid", look.at, ())
    others = ["x", *_named_values(shown.run), *_STATES, "method", "round", "date"]
    require_known("name to label", look.labels, [*methods, *shown.metrics, *others])


def comparisons(runs: Sequence[Shown], look: Look = _DEFAULT) -> list[Panel]:
    """The metrics by round and, unless the user chose those, the steps' accuracy."""
    return [*_measures(runs, look), *(() if look.metrics else _accuracies(runs, look))]


def particulars(shown: Shown, prefix: str = "", look: Look = _DEFAULT) -> list[Panel]:
    """One run's decisions and state, under names that start with `prefix`."""
    if look.metrics:
        return []
    run = shown.run
    panels = [*_variables(shown, prefix, look)] if run.layout.named else []
    # A path in the plane shows more than its two coordinates do, where its sets stand still.
    if not panels or shown.review.outlines:
        panels.append(_decisions(shown, prefix, look))
    if run.layout.named and (rows := _constraint_rows(run)):
        sums, names = run.g[:, :rows].cumsum(axis=0), run.layout.rows[:rows]
        draw = _entries(
            shown, sums, f"sum of {names[0] if rows == 1 else 'g'}", look, entries=names
        )
        caption = "Each soft constraint, summed over the rounds so far. Above 0 it is violated."
        panels.append(Panel(f"{prefix}constraints", caption, draw))
    for name, caption in _STATES.items():
        values = shown.state.get(name)
        if values is not None and values.size and values.dtype.kind == "f":
            by_row = run.layout.named and name in _BY_ROW and values.shape == run.g.shape
            draw = _entries(shown, values, name, look, entries=run.layout.rows if by_row else ())
            panels.append(Panel(prefix + name, caption, draw))
    return panels


def _named_values(run: Trajectory) -> list[str]:
    return [*run.layout.variables, *run.carried]


def _constraint_rows(run: Trajectory) -> int:
    """How many rows of g come before the budgets'."""
    return min((budget.first_row for budget in run.layout.budgets), default=run.g.shape[1])


def _variables(shown: Shown, prefix: str, look: Look) -> Iterator[Panel]:
    """Each variable and carried value; a single number beside its course in the best plan."""
    run, plan = shown.run, shown.review.against.plan
    for name in _named_values(run):
        references = {}
        if plan and run[name][0].size == 1:
            references[_PLAN] = Series(shown.axis(look)[0], plan[name].ravel())
        draw = _entries(shown, run[name], name, look, references=references)
        kind = "carried value {}, as each round began" if name in run.carried else "variable {}"
        yield Panel(f"{prefix}value-{file_name(name)}", f"The {kind.format(name)}.", draw)


def _decisions(shown: Shown, prefix: str, look: Look) -> Panel:
    rounds, best = len(shown.run.loss), shown.review.against.best
    x = shown.run.x.reshape(rounds, -1)
    if x.shape[1] != 2:
        return Panel(f"{prefix}decisions", "The decisions.", _entries(shown, x, "x", look))
    targets, sets = best.x.reshape(rounds, 2) if best else None, shown.review.outlines
    draw = partial(plot_path, played=x, minimizers=targets, outlines=sets, name=look.label("x"))
    caption = "The points played, on the hard set and the last round's feasible set."
    return Panel(f"{prefix}path", caption, draw)


def _entries(shown: Shown, values: Array, name: str, look: Look, **more: Any) -> Any:
    at, x = shown.axis(look)
    return partial(plot_entries, at=at, values=values, name=look.label(name), x=x, **more)


def _measures(runs: Sequence[Shown], look: Look) -> Iterator[Panel]:
    dated = "x" not in look.log and all(dates_of(run.run.index) is not None for run in runs)
    longest = max(runs, key=lambda run: len(run.run.loss))
    at, x = longest.axis(look, dated=dated)
    for name in leading_metrics(runs, look):
        series = dict.fromkeys((look.label(run.label) for run in runs), NOTHING)
        for run in runs:
            if name in run.curves:
                curve = without_dust(run.curves[name]) if "y" in look.log else run.curves[name]
                series[look.label(run.label)] = Series(run.axis(look, dated=dated)[0], curve)
        if not any(np.isfinite(one.y).any() for one in series.values()):
            continue
        references = {}
        if name.startswith(BUDGET):
            references[EVEN_SHARE] = Series(at, even_shares(longest.run)[name])
        options: dict[str, Any] = {"log": look.log, "references": references}
        draw = partial(plot_curves, series=series, x=x, y=in_words(name, look), **options)
        yield Panel(file_name(name), defined(name), draw)


def _accuracies(runs: Sequence[Shown], look: Look) -> Iterator[Panel]:
    residuals = {look.label(run.label): run.run.residual for run in runs}
    draw = partial(plot_accuracy, values=residuals, name="residual", limit=CERTIFIED)
    caption = "The optimality error of the steps, each stretch of rounds by its worst."
    yield Panel("residuals", caption, draw)
    if any(run.has_errors for run in runs):
        errors = {look.label(run.label): run.run.error for run in runs}
        draw = partial(plot_accuracy, values=errors, name="error", limit=CERTIFIED_ERROR)
        caption = "The estimated error of the steps, each stretch of rounds by its worst."
        yield Panel("errors", caption, draw)
