"""A study's folder: `study.json` says what it holds, and `runs/` has one file a run."""

from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, get_origin, get_type_hints

from ocolt.errors import DataError
from ocolt.storage.archive import reading, stamped, unstamped, write_text
from ocolt.study.records import Record, points_of, run_name

PAGE = "report.html"
_MANIFEST = "study.json"
_WITHDRAWN = (
    "<!DOCTYPE html><title>Out of date</title><p>The runs in this folder have changed. "
    "<code>ocolt report</code> writes their report.</p>\n"
)
_TABLES = (
    "runs",
    "summary",
    "rates",
    "metrics",
    "budgets",
    "tuning",
    "minimizers",
    "best_plan",
    "preview",
)
_REPORTED = (
    PAGE,
    "figures/*",
    "tables/*",
    *(f"{n}.{kind}" for n in _TABLES for kind in ("csv", "tex")),
)


@dataclass(frozen=True)
class Layout:
    """What a sweep's report shows; it has no bearing on the runs.

    Attributes:
        about: A few sentences under the title.
        metrics: Those to tabulate and plot; by default the regrets and violations.
        against: The grid key or metric that rates are fitted against; by default `rounds`.
        theory: {method: {metric: the exponent that its theorem gives}}.
        look: The study file's options for `write_report`.
        tuning: If the methods were tuned, the `goal` in words and the `choices` that were made.
    """

    title: str = "Sweep"
    about: str = ""
    metrics: list[str] = field(default_factory=list)
    against: str | None = None
    theory: dict[str, dict[str, float]] = field(default_factory=dict)
    look: dict[str, Any] = field(default_factory=dict)
    tuning: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class SweepManifest:
    """Which runs a sweep has, as plain data.

    Attributes:
        methods: {label: `method_identity`}.
        builds: Digests of the `build` functions that are known to make these problems.
        measures: For each of the user's metrics, the digests that its function is known to have.
    """

    methods: dict[str, Any]
    grid: dict[str, list[Any]]
    seeds: list[int]
    solver: str
    builds: list[str]
    layout: Layout
    measures: dict[str, list[str]] = field(default_factory=dict)

    @property
    def marks(self) -> dict[str, str]:
        """For each of the user's metrics, the digest that runs are marked with."""
        return {name: digests[0] for name, digests in self.measures.items()}

    @property
    def names(self) -> list[str]:
        """Each run's name, in the order of the table."""
        points = points_of(self.grid)
        return [run_name(m, s, point) for m in self.methods for point in points for s in self.seeds]


@dataclass(frozen=True)
class RunsManifest:
    """The files in `runs/` of several methods on one problem."""

    title: str
    runs: list[str]


_KINDS: dict[str, Any] = {"sweep": SweepManifest, "runs": RunsManifest}


def read_manifest(folder: Path) -> SweepManifest | RunsManifest | None:
    """What the folder holds; None if it has no study."""
    if folder.exists() and not folder.is_dir():
        raise DataError(f"{folder} is a file; a study needs a folder.")
    if not (path := folder / _MANIFEST).exists():
        return None
    with reading(path):
        header = unstamped(path.read_bytes(), path)
        kind = _KINDS[header["kind"]]
        if kind is SweepManifest:
            header["layout"] = _typed(Layout(**header["layout"]))
        names = [part.name for part in fields(kind) if part.name in header]
        return _typed(kind(**{name: header[name] for name in names}))


def check_folder(folder: Path) -> None:
    """Before results are stored: refuse a file, or a folder that holds a sweep."""
    if isinstance(read_manifest(folder), SweepManifest):
        raise DataError(f"{folder} holds a sweep. Choose another folder, or delete this one.")


def _typed(stored: Any) -> Any:
    """The dataclass, once its fields have their types; its JSON may have been edited by hand."""
    for name, hint in get_type_hints(type(stored)).items():
        value, origin = getattr(stored, name), get_origin(hint)
        if not isinstance(value, origin if origin in (list, dict) else hint):
            raise TypeError(f"{name} cannot be {value!r}")
    return stored


def write_manifest(folder: Path, manifest: SweepManifest | RunsManifest) -> None:
    kind = "sweep" if isinstance(manifest, SweepManifest) else "runs"
    write_text(folder / _MANIFEST, stamped(kind, asdict(manifest)) + "\n")


def withdraw_report(folder: Path) -> None:
    """Replace the page by a notice. Deleting it would lose the mode that its owner gave it."""
    if has_report(folder):
        write_text(folder / PAGE, _WITHDRAWN)


def has_report(folder: Path) -> bool:
    return (folder / PAGE).exists() and (folder / PAGE).read_bytes() != _WITHDRAWN.encode()


def run_path(folder: Path, name: str) -> Path:
    return folder / "runs" / f"{name}.npz"


def read_records(folder: Path, manifest: SweepManifest) -> dict[str, Record]:
    """The runs that are finished, by name, with only those metrics that `manifest` stands for."""
    paths = {name: run_path(folder, name) for name in manifest.names}
    records = {name: Record.read(path) for name, path in paths.items() if path.exists()}
    return {name: _as_of(record, manifest) for name, record in records.items()}


def _as_of(record: Record, manifest: SweepManifest) -> Record:
    marks = manifest.marks
    outdated = {name for name, mark in record.measures.items() if marks.get(name) != mark}
    return replace(
        record,
        metrics={name: value for name, value in record.metrics.items() if name not in outdated},
        measures={name: mark for name, mark in marks.items() if record.measures.get(name) == mark},
        # In format 1 only the manifest has the arguments.
        arguments=record.arguments or manifest.methods[record.method]["parameters"],
    )


def stored_sweep(folder: Path) -> SweepManifest | None:
    """The folder's sweep; None if it has no study, and nothing that a sweep would replace."""
    if isinstance(stored := read_manifest(folder), SweepManifest):
        return stored
    if stored:
        raise different_study(folder, "it has the results of `ocolt run`")
    if any(folder.glob("runs/*.npz")):
        raise different_study(folder, f"it has runs but no {_MANIFEST} to say what they are")
    refuse_replacing(folder)
    return None


def refuse_replacing(folder: Path) -> None:
    """For a folder without a study, whose files are therefore the user's own."""
    for taken in (path for pattern in _REPORTED for path in folder.glob(pattern)):
        raise DataError(f"a report could replace {taken}. Choose another folder.")


def different_study(folder: Path | None, difference: str) -> DataError:
    return DataError(
        f"{folder} holds a different study: {difference}. Choose another folder, or delete this "
        "one. A stored sweep can only gain methods, seeds and grid values."
    )
