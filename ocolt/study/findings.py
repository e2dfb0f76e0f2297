"""A stored sweep, narrowed to what the user asks to see."""

import math
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ocolt.errors import DataError, ModelError, OcoltWarning
from ocolt.figures.look import Look, require_known
from ocolt.figures.text import drawn
from ocolt.online.shown_metrics import headline
from ocolt.storage.identity import described
from ocolt.study.folder import SweepManifest, read_records
from ocolt.study.measures import VALUE, is_built_in
from ocolt.study.rates import split_keys
from ocolt.study.records import Record, cell, metric_names, tabulated


@dataclass(frozen=True)
class Findings:
    """The finished runs of the chosen methods, at the chosen points of the grid.

    Attributes:
        stored: All finished runs, chosen or not.
        table: As `sweep` returns it, in the order of the chosen methods.
        grid: The chosen values, as `described`.
    """

    manifest: SweepManifest
    look: Look
    stored: list[Record]
    records: list[Record]
    table: pd.DataFrame
    methods: list[str]
    metrics: list[str]
    grid: dict[str, list[Any]]

    @property
    def varied(self) -> list[str]:
        return [key for key, values in self.grid.items() if len(values) > 1]

    @property
    def against(self) -> str | None:
        """What rates are fitted against, if the runs so far have two numbers for it."""
        name, table = self.look.against or self.manifest.layout.against or "rounds", self.table
        if name not in table or not pd.api.types.is_numeric_dtype(table[name]):
            return None
        along, _ = split_keys(list(self.grid), name)
        return name if along and len(table[along].drop_duplicates()) > 1 else None

    @property
    def theory(self) -> dict[str, dict[str, float]]:
        """The study's exponents, and over them those that the user gives now."""
        stored, given = self.manifest.layout.theory, self.look.theory
        return {name: stored.get(name, {}) | given.get(name, {}) for name in stored | given}

    def title_of(self, point: dict[str, Any]) -> str:
        """`dim = 2, rounds = 100`, with the user's labels, `drawn` for a figure."""
        pairs = [(self.look.label(key), str(cell(value))) for key, value in point.items()]
        return ", ".join(f"{drawn(key)} = {drawn(value)}" for key, value in pairs)


def findings(folder: Path, manifest: SweepManifest, look: Look) -> Findings:
    stored = list(read_records(folder, manifest).values())
    methods, grid = look.chosen_methods(manifest.methods), _narrowed(manifest.grid, look.at)
    records = [
        record
        for method in methods
        for record in stored
        if record.method == method and all(record.point[key] in grid[key] for key in grid)
    ]
    if not records:
        which = " of those chosen" if stored else ""
        raise DataError(f"{folder} holds no finished run{which} yet; run the sweep again.")

    known = list(dict.fromkeys([*metric_names(stored), *manifest.measures]))
    asked = look.metrics or manifest.layout.metrics
    if any(record.metrics for record in stored):  # Else the problem's own names are not known.
        curves = {name.removeprefix(VALUE) for record in stored for name in record.curves}
        names = [*manifest.methods, *known, *grid, *sorted(curves - {*known}), "method", "date"]
        bounded = [name for exponents in look.theory.values() for name in exponents]
        require_known("metric", [*asked, *look.highest, *bounded], known)
        require_known("method", look.theory, manifest.methods)
        require_known("key of the grid or metric", filter(None, [look.against]), [*grid, *known])
        require_known("name to label", look.labels, names)
    metrics = asked or [*headline(known), *(name for name in known if not is_built_in(name))]
    table = tabulated(records, grid)
    for name in metrics:
        if name not in table:
            table.insert(table.shape[1] - 1, name, math.nan)
    found = Findings(manifest, look, stored, records, table, methods, metrics, grid)
    if (look.theory or look.against) and not found.against and len(stored) == len(manifest.names):
        warnings.warn(
            "no rates are shown, since a rate needs two or more numbers to be fitted against. Name "
            "a key of the grid that varies with against=.",
            OcoltWarning,
            stacklevel=3,
        )
    return found


def _narrowed(grid: dict[str, list[Any]], at: dict[str, Any]) -> dict[str, list[Any]]:
    require_known("key of the grid", at, grid)
    narrowed = dict(grid)
    for key, given in described(at).items():
        narrowed[key] = given if isinstance(given, list) and given not in grid[key] else [given]
        for value in narrowed[key] or [given]:
            if value not in grid[key]:
                values = ", ".join(str(cell(one)) for one in grid[key])
                raise ModelError(f"the sweep has no {key} = {value!r}. Choose from: {values}.")
    return narrowed
