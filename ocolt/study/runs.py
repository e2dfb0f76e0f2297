"""The folder of several methods on one problem."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ocolt.common.trees import describe
from ocolt.errors import ModelError
from ocolt.figures.look import Look
from ocolt.online.plots import FIGURE_NAMES
from ocolt.online.result import Result, load, reviewed
from ocolt.oracle.comparator import Trajectory
from ocolt.study.comparison import played_results, runs_page
from ocolt.study.folder import (
    RunsManifest,
    check_folder,
    read_manifest,
    run_path,
    withdraw_report,
    write_manifest,
)
from ocolt.study.locking import sole_writer
from ocolt.study.page import Page
from ocolt.study.records import slug
from ocolt.study.tables import write_csv

_FIGURE = re.compile(rf"({FIGURE_NAMES})\.(png|pdf)")


def labelled_results(given: Any) -> list[Result]:
    """One result, a list of them, or {name: result}, as a list."""
    several = isinstance(given, Iterable) and not isinstance(given, Result | str)
    results = list(given.values() if isinstance(given, Mapping) else given) if several else [given]
    for result in results:
        if not isinstance(result, Result):
            raise ModelError(f"expected a Result, as run returns it, not {describe(result)}.")
    if isinstance(given, Mapping):
        return [replace(result, label=str(name)) for name, result in given.items()]
    return results


def store_runs(folder: Path, results: Sequence[Result], look: Look | None = None) -> Path:
    """Store results of one problem in place of any earlier ones, and return their report's path."""
    check_folder(folder)
    # Each is reviewed once, for the page and for its file. Bad options are refused before a write.
    results = [replace(result, _stored=reviewed(result)) for result in played_results(results)]
    first = reviewed(results[0])
    page = runs_page(first.title or "Run", results, look or Look())
    names = [f"{number}-{slug(result.label)}" for number, result in enumerate(results, start=1)]
    frames: dict[Path, Trajectory] = {
        run_path(folder, n).with_suffix(".csv"): r for n, r in zip(names, results, strict=True)
    }
    others = {"minimizers.csv": first.against.best, "best_plan.csv": first.against.plan}
    frames |= {folder / name: other for name, other in others.items() if other}
    with sole_writer(folder):
        check_folder(folder)
        _clear(folder, {*frames, *page.files(folder), *(run_path(folder, n) for n in names)})
        for name, result in zip(names, results, strict=True):
            result.save(run_path(folder, name))
        for path, trajectory in frames.items():
            write_csv(trajectory.to_frame(), path)
        write_manifest(folder, RunsManifest(page.title, names))
        return page.write(folder)


def stored_runs_page(folder: Path, manifest: RunsManifest, look: Look) -> Page:
    return runs_page(manifest.title, [load(run_path(folder, name)) for name in manifest.runs], look)


def _clear(folder: Path, rewritten: set[Path]) -> None:
    """Remove what earlier runs left, except the files to be `rewritten`, which keep their modes."""
    if not isinstance(earlier := read_manifest(folder), RunsManifest):
        return
    # An interruption must not leave old and new runs listed together.
    write_manifest(folder, RunsManifest(earlier.title, []))
    withdraw_report(folder)
    stale = [
        folder / name for name in ("minimizers.csv", "best_plan.csv", "budgets.csv", "budgets.tex")
    ]
    stale += [path for path in folder.glob("figures/*") if _FIGURE.fullmatch(path.name)]
    stale += [path for path in folder.glob("runs/*") if path.stem in earlier.runs]
    for path in set(stale) - rewritten:
        path.unlink(missing_ok=True)
