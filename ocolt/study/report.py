"""From a stored folder, or from results, to a report or to one of its figures."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from ocolt.errors import DataError, ModelError
from ocolt.figures.look import look_from, require_known
from ocolt.figures.panels import file_name, overview
from ocolt.online.result import Result
from ocolt.storage.archive import PathLike
from ocolt.study.comparison import runs_page
from ocolt.study.findings import findings
from ocolt.study.folder import Layout, RunsManifest, SweepManifest, read_manifest, refuse_replacing
from ocolt.study.locking import sole_writer
from ocolt.study.page import Page
from ocolt.study.runs import labelled_results, store_runs, stored_runs_page
from ocolt.study.summary import every_run, sweep_page
from ocolt.study.tables import write_csv

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Results: TypeAlias = Result | Iterable[Result] | Mapping[str, Result]


def write_report(folder: PathLike, *, results: Results | None = None, **options: Any) -> Path:
    """Write `report.html` from the files in a folder of `sweep` or of `ocolt run --out`.

    Its tables also go there as CSV and LaTeX, its figures as PNG and PDF, and all of them into
    `preview.tex`, a two-column document. Options replace those of the study file, for this call.

    Args:
        folder: The folder.
        results: Results of one problem, or {name: result}, to store there first in place of any
            earlier ones.

    Other Args:
        methods (list[str]): The methods to show, in this order.
        metrics (list[str]): The metrics to show, in this order.
        at (dict): {key of the grid: a value or a list}, to show only those points.
        labels (dict[str, str]): What to write for a method, a metric, a variable, a key of the
            grid or "round".
        latex (bool): Whether `labels` are LaTeX. All other text is shown as it is written.
        log (str): "x", "y" or "xy": the logarithmic axes of the metrics by round.
        width (float | str): Each figure's: "column", "page", inches, or a length such as "8.5cm".
        highest (list[str]): The metrics whose best value is the highest, not the least.
        theory (dict): {method: {metric: exponent}}, to draw beside a sweep's fitted slopes.
        against (str): The key of the grid, or the metric, that rates are fitted against; by
            default `rounds`.
        title (str): The title of the page.

    Returns:
        The page's path.
    """
    folder = Path(folder)
    if results is not None:
        if read_manifest(folder) is None:
            refuse_replacing(folder)
        return store_runs(folder, labelled_results(results), look_from(options))
    if isinstance(manifest := _manifest(folder), RunsManifest):
        # Runs, unlike a sweep's, can be replaced while they are being read.
        with sole_writer(folder):
            return _page(folder, options).write(folder)
    found = findings(folder, manifest, look_from(manifest.layout.look, options))
    page = sweep_page(folder, found)
    write_csv(every_run(found), folder / "runs.csv")
    return page.write(folder)


def plot(
    source: PathLike | Results,
    *,
    figure: str | None = None,
    ax: "Axes | None" = None,
    **options: Any,
) -> "Figure":
    """Draw a report's figures with pyplot, to show them or to change them further.

    Args:
        source: A folder of `sweep` or of `ocolt run --out`; or results of one problem, as a list
            or as {name: result}.
        figure: One figure, by its name in the report's folder, such as "static_regret" or
            "rate-violation". By default all of them.
        ax: Axes of your own to draw that one figure on.
        **options: As for `write_report`. `width` is that of the whole figure.
    """
    from matplotlib import pyplot

    if isinstance(source, str | os.PathLike):
        page = _page(Path(source), options)
    else:
        page = runs_page("", labelled_results(source), look_from(options))
    panels = {panel.name: panel for panel in page.panels}
    if not panels:
        raise DataError("there is nothing to draw: no run has a curve of these metrics.")
    if figure is None:
        if ax is not None:
            raise ModelError(f"ax holds one figure; give figure= one of: {', '.join(panels)}.")
        title = "" if page.title == Layout.title else page.title  # The default says nothing.
        return overview(list(panels.values()), title, options.get("width") and page.width)
    if file_name(figure) in panels:
        figure = file_name(figure)
    require_known("figure", [figure], panels)
    if ax is None:
        return panels[figure].fill(pyplot.figure())
    panels[figure].draw(ax)
    return ax.figure.figure  # The root, if the axes are in a subfigure.


def _page(folder: Path, options: dict[str, Any]) -> Page:
    if isinstance(manifest := _manifest(folder), RunsManifest):
        return stored_runs_page(folder, manifest, look_from(options))
    return sweep_page(folder, findings(folder, manifest, look_from(manifest.layout.look, options)))


def _manifest(folder: Path) -> SweepManifest | RunsManifest:
    if (manifest := read_manifest(folder)) is None:
        raise DataError(
            f"{folder} holds no study.json. Give a folder that `ocolt sweep` or `ocolt run --out` "
            "has written."
        )
    return manifest
