"""The report of a sweep: means over seeds, their rates, and their curves."""

import itertools
import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ocolt.exact.accuracy import CERTIFIED_ERROR
from ocolt.online.shown_metrics import BUDGET, in_words, meaning, undrawn_budgets
from ocolt.storage.archive import versions_of
from ocolt.study.findings import Findings
from ocolt.study.folder import run_path
from ocolt.study.means import mean_tables
from ocolt.study.page import Page, Section, listed
from ocolt.study.plots import DRAWN, curve_panels, curve_points, rate_panels
from ocolt.study.rates import fit_rates, key_column, split_keys
from ocolt.study.records import cell, metric_names, points_of, remarks, tabulated
from ocolt.study.tables import Table, shown, view_of

_REMARKS = 20
"""So many kinds of failure, and of warning, are listed."""


def sweep_page(folder: Path, found: Findings) -> Page:
    """The page of the runs that are finished."""
    manifest, look = found.manifest, found.look
    notes, planned = remarks(found.records, _REMARKS), len(manifest.names)
    if len(found.stored) < planned:
        notes.insert(0, f"Only {len(found.stored)} of {planned} runs are finished.")
    sections = [Section("Results", _accuracy(found), mean_tables(found))]
    # A budget's use is meant to grow in proportion, so it has no rate of interest.
    growing = [name for name in found.metrics if not name.startswith(BUDGET)]
    if found.against and growing:
        sections.insert(0, _rates(found, found.against, growing))
    if manifest.layout.tuning:
        sections.append(_tuning(found))
    if panels := list(curve_panels(found)):
        text = ""
        if (points := len(curve_points(found))) > DRAWN:
            text += f" Only {DRAWN} of the grid's {points} points are drawn; --at chooses others."
        if not manifest.layout.metrics:
            text += " " + undrawn_budgets(metric_names(found.records), look)
        sections.append(Section("Round by round", text.strip(), panels=panels))
    axes = [
        f"{key}: {', '.join(str(cell(v)) for v in values)}" for key, values in found.grid.items()
    ]
    arguments = {record.method: record.arguments for record in found.records if not record.choice}
    return Page(
        title=look.title or manifest.layout.title,
        facts=" · ".join([f"runs: {planned}", f"seeds: {len(manifest.seeds)}", *axes]),
        about=manifest.layout.about,
        remarks=notes,
        sections=sections,
        details={
            "Metrics": {name: meaning(name) for name in found.metrics},
            "Methods": {
                m: listed(arguments[m]) or "defaults" if m in arguments else "tuned"
                for m in found.methods
            },
            "Versions": versions_of(run_path(folder, found.records[0].name)),
        },
        width=look.width,
    )


def every_run(found: Findings) -> pd.DataFrame:
    """The table that `sweep` returns, and in `max_error` the largest error of any step."""
    errors = [record.max_error for record in found.stored]
    return tabulated(found.stored, found.grid).assign(max_error=errors)


def _accuracy(found: Findings) -> str:
    errors = [record.max_error for record in found.records if not math.isnan(record.max_error)]
    if not errors:
        return ""
    text = f"The largest estimated error of any step is {shown(max(errors))}."
    if beyond := sum(error > CERTIFIED_ERROR for error in errors):
        text += f" In {beyond} of the runs it is too large for a certificate."
    if unknown := sum(bool(one.metrics) and math.isnan(one.max_error) for one in found.records):
        text += f" {unknown} of the runs were stored without an estimate."
    return text


def _tuning(found: Findings) -> Section:
    tuning, look, keys = found.manifest.layout.tuning, found.look, found.varied
    rows = []
    for method, point in itertools.product(found.methods, points_of(found.grid)):
        where = [str(cell(point[key])) for key in keys]
        for choice in tuning["choices"]:
            if (choice["method"], choice["point"]) == (method, point):
                rows.append([look.label(method), *where, choice["chosen"], choice["remark"]])
    view = view_of([*map(look.label, ["method", *keys]), "chosen", "remark"], rows)
    if not any(row[-1] for row in rows):
        view = view.iloc[:, :-1]
    table = Table("tuning", tuning["goal"], view, view, labels=view.shape[1])
    return Section("Tuning", "The folder tuning holds every trial.", [table])


def _rates(found: Findings, against: str, metrics: list[str]) -> Section:
    look, theory = found.look, found.theory
    fits = fit_rates(found.table, against=against, metrics=metrics, theory=theory)
    keys = [key for key in split_keys(list(found.grid), against)[1] if key in found.varied]
    rows = []
    for first in range(0, len(fits), len(metrics)):
        own = fits.iloc[first : first + len(metrics)]
        where = [str(own[key_column(key)].iloc[0]) for key in keys]
        rows.append([look.label(own["method"].iloc[0]), *where, *map(_exponent, own.itertuples())])
    header = [*map(look.label, ["method", *keys]), *(in_words(name, look) for name in metrics)]
    caption = (
        f"The exponent a in mean ≈ C · ({in_words(against)})ᵃ, ± its 95% confidence interval over "
        "the seeds. A dash means that some mean is not positive, or is missing."
    )
    if theory:
        caption += (
            " In brackets is the exponent of the theorem's upper bound; a logarithm counts as 0 "
            "there, though its measured slope is about 1/ln T."
        )
    groups = math.prod(len(found.grid[key]) for key in keys)
    text = f"Only {DRAWN} of {groups} fits are drawn; --at chooses others." * (groups > DRAWN)
    table = Table("rates", caption, view_of(header, rows), fits, 1 + len(keys))
    return Section("Rates", text, [table], list(rate_panels(found, against, metrics)))


def _exponent(fit: Any) -> str:
    text = (
        "–" if np.isnan(fit.exponent) else f"{round(fit.exponent, 2) + 0.0:.2f}".replace("-", "−")
    )
    text += "" if np.isnan(fit.high) else f" ± {fit.high - fit.exponent:.2f}"
    return text if np.isnan(fit.theory) else f"{text} ({shown(round(fit.theory, 2))})"
