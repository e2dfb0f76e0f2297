"""`ocolt sweep`: run a study, store it and write its report."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ocolt.cli import options
from ocolt.cli.failures import Status, note
from ocolt.cli.output import print_table, wants_progress
from ocolt.cli.studies import read_study, study_file
from ocolt.errors import ModelError
from ocolt.figures.look import Look
from ocolt.study import write_report
from ocolt.study.findings import findings
from ocolt.study.folder import PAGE, has_report, stored_sweep
from ocolt.study.held_out import tune_and_compare
from ocolt.study.means import summary
from ocolt.study.sweeping import conduct

_PATIENCE = 10
"""Seconds to wait for a scheduler's answer."""


def sweep(
    study: Annotated[
        str, Argument(metavar="STUDY", help="A name from `ocolt list`, or a .toml file.")
    ],
    out: Annotated[
        Path | None,
        Option("--out", metavar="DIR", help="The study's folder; by default results/STUDY."),
    ] = None,
    full: Annotated[bool, Option("--full", help="The full size instead of the quick one.")] = False,
    seeds: Annotated[
        int | None,
        Option("--seeds", metavar="N", min=1, help="So many seeds, whatever the study says."),
    ] = None,
    jobs: options.Jobs = 1,
    scheduler: Annotated[
        str | None, Option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    retry: Annotated[bool, Option("--retry", help="Play the failed runs again.")] = False,
    rescale: options.Rescale = False,
    solver: options.Solver = "auto",
) -> Status:
    """Run a study and write its report. Started again, it plays only what is missing."""
    path = study_file(study)
    asked = read_study(path, full=full, solver=solver, rescale=rescale, seeds=seeds)
    out = out or Path("results", path.stem + "-full" * full + "-rescaled" * rescale)
    try:
        with _client(scheduler) as client:
            how = {"jobs": jobs, "client": client, "retry": retry, "progress": wants_progress()}
            if asked.trials:
                records = tune_and_compare(asked.plan, asked.trials, out, asked.layout, **how)
            else:
                records = conduct(asked.plan, out, layout=asked.layout, **how)
    except KeyboardInterrupt:
        note(f"the finished runs are in {out}; the same command goes on from there")
        raise
    manifest = stored_sweep(out)
    assert manifest is not None
    view = summary(findings(out, manifest, Look())).view
    print_table(list(view.columns), view.to_numpy().tolist())
    if not has_report(out):
        write_report(out)
    note(f"the report is {out / PAGE}")
    if failed := sum(record.error is not None for record in records):
        note(f"{failed} of {len(records)} runs failed; --retry plays them again")
    return Status.NOT_OK if failed else Status.OK


@contextmanager
def _client(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise ModelError('--scheduler needs Dask; install it with pip install ".[dask]".') from None
    try:
        client = Client(address, timeout=_PATIENCE)
    except (OSError, ValueError) as error:
        raise ModelError(
            f"no Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`."
        ) from None
    with client:
        if not client.nthreads():
            note(f"waiting for a worker; start one with: dask worker {address}")
        yield client
