"""Many methods on many instances: find what is missing, play it, and tabulate."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ocolt.common.checks import check_count
from ocolt.common.progress import Progress, counted
from ocolt.errors import ModelError, OcoltWarning
from ocolt.methods.base import Method
from ocolt.storage.archive import PathLike
from ocolt.storage.identity import digest
from ocolt.study.folder import Layout, SweepManifest, withdraw_report, write_manifest
from ocolt.study.locking import Permit, sole_writer
from ocolt.study.measures import Measure
from ocolt.study.plan import Plan, planned
from ocolt.study.records import Record, remarks, tabulated
from ocolt.study.resuming import Standing, standing
from ocolt.study.tasks import Work, store
from ocolt.study.workers import carried_out

_SPOKEN = 5
"""So many different warnings of the runs are repeated aloud; the report lists more."""


def sweep(
    build: Callable[..., Any],
    methods: Method | Iterable[Method] | Mapping[str, Method],
    *,
    grid: Mapping[str, Any] | None = None,
    seeds: int | Iterable[int] = 1,
    out: PathLike | None = None,
    jobs: int = 1,
    client: Any = None,
    retry: bool = False,
    progress: Progress = None,
    solver: str = "auto",
    metrics: Mapping[str, Measure] | None = None,
) -> pd.DataFrame:
    """Play every method on `build(seed=seed, **point)`, for every seed and point of the grid.

    A run that fails gets NaN metrics and its cause in the column `error`, and the rest go on.

    Args:
        build: Returns a Problem, or a pair (problem, adversary), from its arguments alone.
        methods: The methods, or {name: method} to choose their names in the table.
        grid: {argument of build: its values}; every combination is played.
        seeds: The seeds, or how many: 10 means 0 to 9. Each goes to `build` and to the method.
        out: A folder in which each run is stored as it ends. A later call plays only what is
            missing; it may add methods, seeds and grid values, but nothing else. One sweep at a
            time can write to it.
        jobs: The number of local processes; -1 means one for each core.
        client: A Dask client, to play on its cluster instead.
        retry: Whether to play the failed runs again although `build` has not changed.
        progress: True for a bar on standard error, or a function called as `progress(done, all)`.
        solver: The solver to try first.
        metrics: {name: function(result)}, each of which gives one more column. Stored runs that
            lack one, or whose function has changed, are played again.

    Returns:
        One row a run: `method`, `seed`, the grid's keys, the metrics, the methods' arguments that
        vary, and `error`.
    """
    plan = planned(build, methods, grid, seeds, solver, metrics)
    folder = None if out is None else Path(out)
    records = conduct(plan, folder, jobs=jobs, client=client, retry=retry, progress=progress)
    return tabulated(records, plan.grid)


def conduct(
    plan: Plan,
    folder: Path | None,
    *,
    jobs: int = 1,
    client: Any = None,
    retry: bool = False,
    progress: Progress = None,
    layout: Layout | None = None,
) -> list[Record]:
    """The runs of a checked plan. Without a `layout` the folder keeps the one that it has."""
    jobs = _checked_jobs(jobs, client)
    now = standing(plan, folder, layout, retry)
    if folder and now.changes_folder:
        with sole_writer(folder) as permit:
            # Another sweep may have written to the folder since it was read.
            now = standing(plan, folder, layout, retry)
            records = _completed(now, permit, jobs, client, progress)
    else:
        records = _completed(now, None, jobs, client, progress)
    ordered = [records[name] for name in now.manifest.names]
    for remark in remarks(ordered, _SPOKEN):
        warnings.warn(remark, OcoltWarning, stacklevel=3)
    return ordered


def _completed(
    now: Standing, permit: Permit | None, jobs: int, client: Any, progress: Progress
) -> dict[str, Record]:
    """Check that the stored runs belong to this plan, and play the rest."""
    work = Work(now.plan, now.folder, now.manifest.marks, permit if client is None else None)
    if now.probes:
        list(carried_out(work, now.probes, jobs, client))
    _announce(now.manifest, permit)
    records = dict(now.records)
    if not now.missing:
        return records
    with closing(carried_out(work, now.missing, jobs, client)) as finished:
        count = counted(sum(len(task.methods) for task in now.missing), progress, "runs")
        for _, record in zip(count, finished, strict=True):
            if permit and not work.permit:
                store(record, permit)
            records[record.name] = record
    if permit:
        _announce(_with_present_digests(now.manifest, now.plan), permit)
    return records


def _announce(manifest: SweepManifest, permit: Permit | None) -> None:
    """Store the manifest, and withdraw any report, which tells of the folder as it was."""
    if permit:
        permit.require()
        withdraw_report(permit.folder)
        write_manifest(permit.folder, manifest)


def _with_present_digests(manifest: SweepManifest, plan: Plan) -> SweepManifest:
    """A function that keeps a cache has changed its own digest by being called."""

    def extended(known: list[str], function: Any) -> list[str]:
        return list(dict.fromkeys([*known, digest(function)]))

    measures = {name: extended(manifest.measures[name], f) for name, f in plan.metrics.items()}
    return replace(manifest, builds=extended(manifest.builds, plan.build), measures=measures)


def _checked_jobs(jobs: int, client: Any) -> int:
    if client is not None and not hasattr(client, "nthreads"):
        raise ModelError(f"client must be a Client of dask.distributed, not {client!r}.")
    if jobs == -1:
        from joblib import cpu_count

        return cpu_count()
    check_count("jobs", "None" if jobs is None else jobs)
    return jobs
