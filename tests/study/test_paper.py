"""Figures and tables as a paper needs them."""

import re
import shutil
import subprocess

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from online.models import Follow, box
from online.operations import plant, readings
from study.test_workers import command

import ocolt
from ocolt.cli.report import _name_and_text
from ocolt.figures.curves import plot_curves, plot_entries
from ocolt.figures.latex import escaped
from ocolt.figures.panels import file_name
from ocolt.figures.series import Series
from ocolt.figures.style import blank, line
from ocolt.study import plot
from ocolt.study.tables import with_error

AWKWARD = r"β≤½ 50% a_b #1 $\x{ ~^--"
METHODS = {"slow": ocolt.OGD(step=lambda t: 0.0), AWKWARD: ocolt.OGD(step=0.5)}


def build(seed, rounds):
    """At x = 0 each round costs 1 or 4, by the seed. A step of ½ reaches the target at once."""
    x, p = cp.Variable(), cp.Parameter()
    data = {p: [1.0 + seed] * rounds}
    return ocolt.Problem(x, cp.square(x - p), domain=[cp.abs(x) <= 9], data=data)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    metrics = {"gain": lambda result: -result.loss.sum()}
    ocolt.sweep(build, METHODS, grid={"rounds": [4, 16]}, seeds=2, out=folder, metrics=metrics)
    return folder


@pytest.fixture
def folder(stored, tmp_path):
    return shutil.copytree(stored, tmp_path / "study")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def legend_of(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def note_of(axes):
    return " ".join(" ".join(t.get_text().split()) for t in axes.texts if t.get_gid() == "note")


def test_a_table_of_methods_by_horizon_has_the_best_in_bold(folder, drawn):
    labels = {AWKWARD: r"$\alpha$", "rounds": "$T$"}
    options = {"metrics": ["loss", "gain"], "highest": ["gain"], "latex": True}
    ocolt.write_report(folder, methods=[AWKWARD, "slow"], labels=labels, **options)
    assert (folder / "tables/loss.tex").read_text().splitlines()[2:8] == [
        r" & \multicolumn{2}{c}{$T$} \\",
        r"\cmidrule(l){2-3}",
        r"method & 4 & 16 \\",
        r"\midrule",
        r"$\alpha$ & \textbf{\boldmath 2.5 $\pm$ 1.5} & \textbf{\boldmath 2.5 $\pm$ 1.5} \\",
        r"slow & 10.0 $\pm$ 6.0 & 40 $\pm$ 24 \\",
    ]
    assert r"$\alpha$ & \textbf{\boldmath $-$2.5" in (folder / "tables/gain.tex").read_text()
    assert legend_of(drawn["rate-loss"]) == [r"$\alpha$: 0.00", "slow: 1.00"]


def test_the_command_replaces_the_study_files_choices(tmp_path, drawn):
    (study := tmp_path / "study.toml").write_text(
        'problem = "lower-bound"\nmethods = ["OGD", "yi:c=0.5"]\ngrid.rounds = [4, 16]\n'
        'metrics = ["static_regret"]\ntheory.OGD.static_regret = 0.25\n'
        '[report]\nmethods = ["yi:c=0.5", "OGD"]\nlog = "xy"\nlatex = true\nlabels.OGD = "$G$"'
    )
    assert command("sweep", study, "--out", tmp_path / "out") == 0
    assert legend_of(drawn["rate-static_regret"]) == ["yi:c=0.5: 0.50", "$G$: 0.50 (0.25)"]
    (x0, y0), (x1, y1) = drawn["rate-static_regret"].lines[-1].get_xydata()
    assert np.log(y1 / y0) / np.log(x1 / x0) == pytest.approx(0.25)
    assert drawn["static_regret"].get_yscale() == "log"

    options = ["--metric", "loss", "--at", "rounds=4", "--label", "yi:c=0.5=$5", "--log", "x"]
    assert command("report", tmp_path / "out", *options) == 0
    assert legend_of(drawn["loss"]) == [r"\$5", "$G$"]
    assert (drawn["loss"].get_yscale(), drawn["loss"].lines[0].get_xdata()[-1]) == ("linear", 4)


@pytest.mark.parametrize(
    ("typed", "name", "text"),
    [
        ("yi=$a=b$", "yi", "$a=b$"),
        ("yi:c=0.4,alpha0=2=Ours, c=0.4", "yi:c=0.4,alpha0=2", "Ours, c=0.4"),
        ("rescaled:yi=Yi", "rescaled:yi", "Yi"),
        ("yi:c=0.4=$a,b=1$", "yi:c=0.4", "$a,b=1$"),
    ],
)
def test_a_label_is_split_from_a_name_that_has_equals_signs(typed, name, text):
    assert _name_and_text(typed) == (name, text)


def test_a_theorems_slope_can_be_given_after_the_sweep(folder, drawn):
    """A method that stands still loses as much in each round, so its slope is 1."""
    shown = {"figure": "rate-loss", "metrics": ["loss"], "methods": ["slow"]}
    [axes] = plot(folder, theory={"slow": {"loss": 0.5}}, **shown).axes
    assert legend_of(axes) == ["slow: 1.00 (0.5)"]
    assert list(axes.get_xticks()) == [4, 16]
    options = ["--metric", "loss", "--theory", "slow:loss=3/4", "--title", "Standing still"]
    assert command("report", folder, *options) == 0
    assert legend_of(drawn["rate-loss"])[0] == "slow: 1.00 (0.75)"
    assert "<h1>Standing still" in (folder / "report.html").read_text()
    with pytest.raises(ocolt.ModelError, match="Did you mean 'slow'"):
        plot(folder, theory={"slw": {"loss": 0.5}})


def test_rates_can_be_fitted_against_another_key(tmp_path):
    ocolt.sweep(lambda seed, n: build(seed, n), METHODS, grid={"n": [2, 8]}, out=tmp_path)
    [axes] = plot(tmp_path, figure="rate-loss", metrics=["loss"], against="n").axes
    assert legend_of(axes)[0] == "slow: 1.00"
    with pytest.warns(ocolt.OcoltWarning, match="against="):
        plot(tmp_path, metrics=["loss"], theory={"slow": {"loss": 1}})


def test_what_a_figure_leaves_out_is_noted_on_it(folder):
    t = np.arange(1.0, 4)
    values = {"up": t, "down": -t, "both": t - 2, "none": t * np.nan}
    axes = plot_curves(
        blank().subplots(), {k: Series(t, y) for k, y in values.items()}, "", "", log="y"
    )
    assert legend_of(axes) == ["up", "both"]
    assert note_of(axes) == (
        "No values, so not shown: none. Never positive, so not shown: down. "
        "Shown only where positive: both."
    )
    for run in folder.glob("runs/slow-1-*"):
        run.unlink()
    for name in ("loss", "rate-loss"):
        [axes] = plot(folder, figure=name, metrics=["loss"]).axes
        assert "slow lacks 1 of 2 seeds." in note_of(axes)


def test_lines_differ_without_colour_and_equal_ones_stay_visible():
    assert len({(line(i)["linestyle"], line(i)["marker"]) for i in range(55)}) == 55
    t = np.arange(1.0, 201)
    axes = plot_curves(blank().subplots(), {name: Series(t, t) for name in "abcdef"}, "", "")
    marked = [place for one in axes.lines for place in one.get_markevery()]
    assert len(set(marked)) == len(marked) == 30


def test_a_spike_in_a_long_curve_is_drawn():
    y = np.zeros(100_000)
    y[54_321] = 1
    axes = plot_curves(blank().subplots(), {"a": Series(np.arange(1.0, len(y) + 1), y)}, "", "")
    assert [54_322, 1] in axes.lines[0].get_xydata().tolist()


def test_entries_that_would_hide_each_other_are_drawn_as_means():
    values = np.tile([[0.0, 3.0], [1.0, 0.0]], (160, 1))
    axes = plot_entries(blank().subplots(), np.arange(1.0, 321), values, "x", "round")
    assert [set(one.get_ydata()) for one in axes.lines] == [{0.5}, {1.5}]
    assert note_of(axes).startswith("Means of 4 rounds")


@pytest.mark.parametrize(("width", "inches"), [("column", 3.25), ("7.62cm", 3), (6, 6)])
def test_a_figure_has_its_width_and_its_key_lies_within(stored, width, inches):
    labels = {"slow": "a long label " * 8}
    figure = plot(stored, figure="rate-loss", metrics=["loss"], width=width, labels=labels)
    figure.draw_without_rendering()
    assert figure.get_figwidth() == pytest.approx(inches)
    assert all(
        figure.bbox.padded(1).contains(*corner)
        for corner in figure.axes[0].get_tightbbox().corners()
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["slwo"]}, "Did you mean 'slow'"),
        ({"metrics": ["gian"]}, "Did you mean 'gain'"),
        ({"method": ["slow"]}, "Did you mean 'methods'"),
        ({"labels": {"slo": "a"}}, "unknown name to label"),
        ({"labels": {"slow": AWKWARD}}, "both be labelled"),
        ({"labels": {"slow": r"$\mine$"}, "latex": True}, "cannot be drawn"),
        ({"labels": {"slow": "$5"}, "latex": True}, "not closed"),
        ({"at": {"rounds": 5}}, "no rounds = 5"),
        ({"log": True}, "log must be"),
        ({"width": "wide"}, "width must be"),
        ({"width": 241}, "width in inches"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(folder, options, message):
    before = set(folder.rglob("*"))
    with pytest.raises(ocolt.ModelError, match=message):
        ocolt.write_report(folder, **options)
    assert set(folder.rglob("*")) == before


def test_numbers_of_any_size_keep_their_error():
    assert with_error(5.061e8, 4.2e6) == "(5.061 ± 0.042)×10⁸"
    assert with_error(-2e-7, 1.5e-8) == "(−2.00 ± 0.15)×10⁻⁷"
    assert with_error(4.0, 1e-15) == "4"
    assert escaped("10⁻⁷") == r"10\textsuperscript{$-$7}"


def test_names_of_files_are_plain_and_distinct():
    names = ["x", "X", "a.b", "a-b", "a b", "../x", "é", "è", "budget.a[0]", "budget.a[1]"]
    assert len(set(map(file_name, names))) == len(names)
    assert all(re.fullmatch(r"[a-z0-9_-]+", file_name(name)) for name in names)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_preview_compiles_within_its_columns(folder):
    ocolt.write_report(folder, metrics=["static_regret"], width="column")
    line = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "preview.tex"]
    ended = subprocess.run(
        line, cwd=folder, capture_output=True, text=True, errors="replace", timeout=120
    )
    assert ended.returncode == 0, ended.stdout
    assert "Overfull" not in ended.stdout


def test_results_do_not_replace_the_users_files(tmp_path):
    (tmp_path / "metrics.csv").write_text("mine")
    with pytest.raises(ocolt.DataError, match="could replace"):
        ocolt.write_report(tmp_path, results=[ocolt.run(Follow(), box())])


def test_results_are_drawn_on_the_users_axes():
    ax = pyplot.figure().subplots()
    results = {"a": ocolt.run(Follow(), box()), "b": ocolt.run(ocolt.Yi(), box())}
    assert plot(results, figure="dynamic_regret", ax=ax, methods=["b", "a"]) is ax.figure
    assert ax.lines[1].get_ydata() == pytest.approx([3, 10, 13.25, 22.5])


@pytest.mark.filterwarnings("ignore::ocolt.OcoltWarning")
def test_an_operations_model_is_shown_by_its_names_and_dates(tmp_path, drawn):
    problem, method = plant(readings()).problem, ocolt.OGD(step=0.1)
    result = ocolt.run(method, problem)
    fuel = (result["own"] @ [1, 2]).cumsum()
    regret = result.loss.sum() - ocolt.best_plan(problem).loss.sum()
    ocolt.write_report(tmp_path / "runs", results=result)
    assert next(iter(drawn)) == "plan_regret"
    assert {f"1-value-{name}" for name in ("own", "bought", "drawn", "level")} <= drawn.keys()
    assert drawn["1-value-level"].lines[0].get_ydata()[1:] == pytest.approx(
        2 - result["drawn"].cumsum()[:-1]
    )
    assert pd.read_csv(tmp_path / "runs/budgets.csv")["used"].item() == pytest.approx(fuel[-1])
    assert pd.read_csv(tmp_path / "runs/best_plan.csv")["hour"][0] == "2024-03-01 00:00:00"
    of_runs = dict(drawn)

    drawn.clear()
    table = ocolt.sweep(lambda seed: problem, method, out=tmp_path / "sweep")
    assert table.loc[0, ["plan_regret", "budget.fuel"]].tolist() == pytest.approx(
        [regret, fuel[-1]]
    )
    ocolt.write_report(tmp_path / "sweep")
    assert next(iter(drawn)) == "plan_regret"
    assert drawn["value-bought"].lines[0].get_ydata() == pytest.approx(result["bought"])
    for axes in (of_runs["budget-fuel"], drawn["budget-fuel"]):
        used, allowed = axes.lines
        assert used.get_ydata() == pytest.approx(fuel)
        assert allowed.get_ydata() == pytest.approx(3 * np.arange(1, 25))
        assert (used.get_xdata() == readings().index).all()
