"""The report of several methods on one problem."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ocolt.errors import DataError, ModelError
from ocolt.figures.look import Look
from ocolt.figures.series import dates_of
from ocolt.methods.base import Method
from ocolt.online.plots import (
    Shown,
    comparisons,
    leading_metrics,
    particulars,
    require_names,
)
from ocolt.online.result import Result, shown
from ocolt.online.shown_metrics import (
    BUDGET,
    better,
    even_shares,
    in_words,
    meaning,
    undrawn_budgets,
)
from ocolt.storage.identity import described
from ocolt.study import tables
from ocolt.study.arguments import arguments_of
from ocolt.study.page import Page, Section, listed
from ocolt.study.tables import Table, best_in_bold, view_of

_SENSES = {"<=": "at most", ">=": "at least", "==": "exactly"}


def runs_page(title: str, results: Sequence[Result], look: Look) -> Page:
    if look.theory or look.against:
        raise ModelError(
            "theory and against are for rates, which need a sweep of several horizons."
        )
    results = played_results(results)
    labels = [result.label for result in results]
    labels = [f"{one} ({i})" if labels.count(one) > 1 else one for i, one in enumerate(labels, 1)]
    chosen = {label: results[labels.index(label)] for label in look.chosen_methods(labels)}
    runs = [shown(result, label) for label, result in chosen.items()]
    require_names(runs[0], labels, look)
    longest = max(chosen.values(), key=lambda result: len(result.loss))
    rounds, dim, m = len(longest.loss), longest.x[0].size, longest.g.shape[1]

    sections = [
        Section("Results", tables=[_summary(runs, look), *_budgets(runs, look)]),
        Section(
            "Round by round", undrawn_budgets(runs[0].metrics, look), panels=comparisons(runs, look)
        ),
    ]
    for run, result in zip(runs, chosen.values(), strict=True):
        panels = particulars(run, f"{labels.index(run.label) + 1}-", look)
        sections.append(Section(look.label(run.label), _settings(result), panels=panels))
    sections.append(Section("All metrics", tables=[_all_metrics(runs, look)]))
    return Page(
        title=look.title or title,
        facts=f"T = {rounds}, dim = {dim}, m = {m}{_period(longest)}",
        about="",
        remarks=list(dict.fromkeys(remark for run in runs for remark in _remarks(run, rounds))),
        sections=sections,
        details={
            "Metrics": {name: meaning(name) for name in runs[0].review.metrics},
            "Versions": runs[0].review.versions,
        },
        width=look.width,
    )


def played_results(results: Sequence[Result]) -> list[Result]:
    played = [result for result in results if len(result.loss)]
    if not played:
        raise DataError("no round was played, so there is nothing to store or to show.")
    if len({(result.x.shape[1:], result.g.shape[1]) for result in played}) > 1:
        raise ModelError("these results are of different problems; report each problem's apart.")
    return played


def _settings(result: Result) -> str:
    """Its parameters, with those of a method inside it."""
    parameters: dict[str, Any] = {}
    for name, value in result.parameters.items():
        parameters |= arguments_of(value) if isinstance(value, Method) else {name: value}
    return listed(described(parameters) | {"seed": result.seed, "solver": result.solver})


def _summary(runs: Sequence[Shown], look: Look) -> Table:
    names = leading_metrics(runs, look)
    header = [look.label("method"), *(in_words(name, look) for name in names)]
    columns = [_cells(runs, name, look) for name in names]
    rows = zip([look.label(run.label) for run in runs], *columns, strict=True)
    caption = "After the last round." + " The best is in bold." * (len(runs) > 1)
    return Table("summary", caption, view_of(header, rows))


def _budgets(runs: Sequence[Shown], look: Look) -> Iterator[Table]:
    """A row for each entry of each budget, and a column for each method."""
    longest = max((run.run for run in runs), key=lambda run: len(run.loss))
    senses = [budget.sense for budget in longest.layout.budgets for _ in budget.total.flat]
    rows, data = [], []
    for (name, share), sense in zip(even_shares(longest).items(), senses, strict=True):
        total, budget = float(share[-1]), name.removeprefix(BUDGET)
        used = {run.label: run.metrics.get(name, math.nan) for run in runs}
        cells = [
            tables.shown(one) + (f" ({one / total:.1%})" if total else "") for one in used.values()
        ]
        rows.append([budget, f"{_SENSES[sense]} {tables.shown(total)}", *cells])
        data += [[budget, _SENSES[sense], total, label, one] for label, one in used.items()]
    if rows:
        view = view_of(["budget", "total", *(look.label(run.label) for run in runs)], rows)
        frame = pd.DataFrame(data, columns=["budget", "sense", "total", "method", "used"])
        yield Table("budgets", "What each method used, and its share of the total.", view, frame)


def _period(result: Result) -> str:
    if (dates := dates_of(result.index)) is None:
        return ""
    first, last = (
        str(one).removesuffix(":00") for one in pd.DatetimeIndex(dates[[0, -1]]).astype(str)
    )
    return f", from {first} to {last}"


def _all_metrics(runs: Sequence[Shown], look: Look) -> Table:
    data = pd.DataFrame([{"method": run.label} | run.review.metrics for run in runs])
    rows = [[in_words(name, look), *_cells(runs, name, look)] for name in data.columns[1:]]
    if any(run.has_errors for run in runs):
        rows.append(["max error", *(tables.shown(float(run.run.error.max())) for run in runs)])
    view = view_of([" ", *(look.label(run.label) for run in runs)], rows)
    return Table("metrics", "Every metric, after the last round.", view, data)


def _cells(runs: Sequence[Shown], name: str, look: Look) -> list[str]:
    """A run that stopped early has smaller sums, and so cannot be the best."""
    values = [run.metrics.get(name, math.nan) for run in runs]
    rounds = max(len(run.run.loss) for run in runs)
    whole = [
        v if len(run.run.loss) == rounds else math.nan for run, v in zip(runs, values, strict=True)
    ]
    return best_in_bold([*map(tables.shown, values)], whole, better(name, look))


def _remarks(shown: Shown, rounds: int) -> list[str]:
    remarks = list(shown.review.against.gaps)
    if (played := len(shown.run.loss)) < rounds:
        remarks.append(f"{shown.label} stopped after {played} of {rounds} rounds.")
    if uncertified := int((~shown.run.certified).sum()):
        remarks.append(f"{uncertified} steps of {shown.label} are not certified.")
    if outside := np.count_nonzero(getattr(shown.run, "outside", 0)):
        remarks.append(f"{outside} decisions of {shown.label} lie outside the hard set.")
    return remarks
