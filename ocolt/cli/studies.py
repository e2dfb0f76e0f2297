"""From a study's name or TOML file to a plan, its tuning and the layout of its report."""

import tomllib
from dataclasses import dataclass
from functools import partial
from importlib import resources
from pathlib import Path
from typing import Any

from ocolt.cli.methods import method_from, rescaled
from ocolt.cli.problems import Builder
from ocolt.cli.text import match
from ocolt.cli.user_files import file_and_rest, names_in
from ocolt.common.checks import check_count
from ocolt.errors import DataError, ModelError
from ocolt.figures.look import OPTIONS, checked_theory, look_from
from ocolt.methods import Method
from ocolt.online.shown_metrics import BUDGET, PLAN_REGRET
from ocolt.storage.identity import described
from ocolt.study.arguments import arguments_of
from ocolt.study.folder import Layout
from ocolt.study.held_out import Trials
from ocolt.study.measures import METRICS, Measure
from ocolt.study.plan import Plan, checked_seeds, planned
from ocolt.study.tuning import checked_goal

_FOLDER = Path(str(resources.files("ocolt.problems")), "studies")
_FIRST_TUNING_SEED = 1_000_000
"""Far above the seeds that a study compares on, however many it gains."""

_Keys = dict[str, tuple[Any, str]]
_TEXT, _TABLE = (str, "text in quotes"), (dict, "a table")
_SEEDS = (int | list, "a count or a list")
_KEYS: _Keys = {
    "title": _TEXT,
    "about": _TEXT,
    "problem": _TEXT,
    "data": _TEXT,
    "methods": (list | dict, "a list, or a table of name = method"),
    "rescale": (bool, "true or false"),
    "seeds": _SEEDS,
    "set": _TABLE,
    "grid": _TABLE,
    "metrics": (list, "a list"),
    "against": _TEXT,
    "theory": _TABLE,
    "tune": _TABLE,
    "report": _TABLE,
    "full": _TABLE,
}
_TUNE_KEYS: _Keys = {
    "seeds": _SEEDS,
    "by": _TEXT,
    "limits": _TABLE,
    "grid": _TABLE,
    "methods": _TABLE,
    "set": _TABLE,
    "data": _TEXT,
}
_MERGED = ("set", "grid", "tune", "report")
"""`[full]` replaces these tables entry by entry."""


@dataclass(frozen=True)
class Study:
    plan: Plan
    layout: Layout
    trials: Trials | None


def built_in() -> dict[str, str]:
    """The title of each built-in study, by its name."""
    return {path.stem: _parsed(path)["title"] for path in sorted(_FOLDER.glob("*.toml"))}


def study_file(name: str) -> Path:
    if name.lower().endswith(".toml"):
        return Path(name).expanduser()
    name = match("study", name, built_in(), "Or give a .toml file.")
    return _FOLDER / f"{name}.toml"


def read_study(
    path: Path, *, full: bool, solver: str, rescale: bool = False, seeds: int | None = None
) -> Study:
    """Files that the study names are looked for beside it."""
    study, beside = _checked(_parsed(path)), path.parent
    if full:
        if "full" not in study:
            raise ModelError(f"{path} has no table [full]; add one, or leave out --full.")
        for key, value in _checked(study["full"]).items():
            study[key] = study.get(key, {}) | value if key in _MERGED else value
    for key in ("problem", "methods"):
        if key not in study:
            raise ModelError(f"{path} needs a line {key} = ..., above its first table.")
    methods, labels = _methods(study["methods"], beside, rescale or study.get("rescale", False))
    metrics, own = read_metrics(study.get("metrics", []), beside)
    build, grid = _build(study, beside)
    plan = planned(build, methods, grid, seeds or study.get("seeds", 1), solver, own)
    against = study.get("against")
    layout = Layout(
        title=study.get("title", path.stem),
        about=" ".join(study.get("about", "").split()),
        metrics=metrics,
        against=against and match("grid key or metric", against, [*grid, *METRICS, *own]),
        theory=_theory(study.get("theory", {}), labels, own),
        look=_look(study.get("report", {}), labels, plan),
    )
    return Study(plan, layout, _trials(study, beside, plan, labels) if "tune" in study else None)


def read_metrics(texts: list[Any], beside: Path = Path()) -> tuple[list[str], dict[str, Measure]]:
    """The metrics' names, and the functions of those that are given as `file.py:function`."""
    names, own = [], {}
    for text in map(str, texts):
        file, name = file_and_rest(text)
        if file:
            defined = names_in(beside / Path(file).expanduser())
            functions = [key for key, value in defined.items() if callable(value)]
            name = match(f"function of {file}", name, functions)
            own[name] = defined[name]
        names.append(metric_named(name, own))
    return list(dict.fromkeys(names)), own


def metric_named(typed: str, own: dict[str, Measure]) -> str:
    """A budget's name is known only once a problem is built, so it is taken as it is."""
    if typed.startswith(BUDGET):
        return typed
    hint = "Or give budget.NAME, or a function of your own as file.py:function."
    return match("metric", typed, [*METRICS, PLAN_REGRET, *own], hint)


def _parsed(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise DataError(f"{path} is not valid TOML in UTF-8: {error}.") from None


def _typed(table: dict[str, Any], keys: _Keys, where: str, hint: str = "") -> dict[str, Any]:
    typed = {match(f"{where} key", key, keys, hint): value for key, value in table.items()}
    for key, value in typed.items():
        kind, wanted = keys[key]
        if not isinstance(value, kind):
            raise ModelError(f"the {where}'s {key} must be {wanted}, not {value!r}.")
    return typed


def _checked(table: dict[str, Any]) -> dict[str, Any]:
    hint = "Arguments of the problem, such as rounds, go under [set] or [grid]."
    checked = _typed(table, _KEYS, "study", hint)
    for name in ("set", "grid"):
        if strays := sorted(checked.get(name, {}).keys() & {"problem", "methods", "seeds"}):
            raise ModelError(f"{strays[0]} stands under [{name}]; move it above the first table.")
    return checked


def _build(study: dict[str, Any], beside: Path) -> tuple[Any, dict[str, Any]]:
    builder = Builder(_located(study["problem"], beside))
    fixed, grid = (
        {key if key == "rounds" else builder.key(key): v for key, v in study.get(part, {}).items()}
        for part in ("set", "grid")
    )
    if "data" in study:
        fixed[builder.key("data")] = study["data"]
    if "seed" in fixed:
        raise ModelError("seed cannot be set; write seeds = [...] above the first table.")
    if twice := sorted(fixed.keys() & grid):
        raise ModelError(f"{twice[0]} is both set and in the grid; keep one of them.")
    if isinstance(fixed.get("data"), str):
        fixed["data"] = builder.table(beside / Path(fixed["data"]).expanduser())
    if isinstance(grid.get("data"), list):
        grid["data"] = [str((beside / str(file)).resolve()) for file in grid["data"]]
        builder.watched = [*map(builder.table, grid["data"])]
    # This runs a user's file, so its code counts in the digest by which a folder knows its build.
    if key := builder.missing({"seed", *fixed, *grid}):
        place = "above the first table" if key == "data" else "under [set] or [grid]"
        raise ModelError(f"build in {builder.name} needs {key}; write {key} = ... {place}.")
    return partial(builder, **fixed), grid


def _methods(given: Any, beside: Path, rescale: bool) -> tuple[Any, dict[str, str]]:
    """The methods as `sweep` takes them, and the label of each by the way that it was typed."""
    texts = list(given.values()) if isinstance(given, dict) else given
    methods: list[Method] = [method_from(str(text), beside) for text in texts]
    if rescale:
        methods = list(map(rescaled, methods))
    if isinstance(given, dict):
        return dict(zip(given, methods, strict=True)), {name: name for name in given}
    return methods, {text: method.label for text, method in zip(texts, methods, strict=True)}


def _label(typed: str, labels: dict[str, str]) -> str:
    return labels[match("method of the study", typed, labels)]


def _theory(
    given: dict[str, Any], labels: dict[str, str], own: dict[str, Measure]
) -> dict[str, dict[str, float]]:
    return {
        _label(typed, labels): {metric_named(name, own): a for name, a in exponents.items()}
        for typed, exponents in checked_theory(given).items()
    }


def _look(given: dict[str, Any], labels: dict[str, str], plan: Plan) -> dict[str, Any]:
    """The table `[report]`, checked before any run is played, with the methods by their labels."""
    options = {match("report key", key, OPTIONS): value for key, value in given.items()}
    look = look_from(options)
    options["methods"] = [_label(typed, labels) for typed in look.methods]
    options["labels"] = {labels.get(name, name): str(text) for name, text in look.labels.items()}
    options["theory"] = _theory(look.theory, labels, plan.metrics)
    for key in ("metrics", "highest"):
        options[key] = [metric_named(name, plan.metrics) for name in getattr(look, key)]
    return described({key: value for key, value in options.items() if value})


def _trials(study: dict[str, Any], beside: Path, plan: Plan, labels: dict[str, str]) -> Trials:
    hint = "The methods' arguments go under [tune.grid] or [tune.methods]."
    tune = _typed(study["tune"], _TUNE_KEYS, "tuning", hint)
    if isinstance(seeds := tune.get("seeds", 1), int):
        check_count("the number of seeds to tune on", seeds)
        seeds = range(_FIRST_TUNING_SEED, _FIRST_TUNING_SEED + seeds)
    changed = {"set": study.get("set", {}) | tune.get("set", {})}
    build, _ = _build(study | changed | ({"data": tune["data"]} if "data" in tune else {}), beside)
    limits = {metric_named(k, plan.metrics): most for k, most in tune.get("limits", {}).items()}
    goal = checked_goal(metric_named(tune.get("by", "loss"), plan.metrics), limits, plan.metrics)
    return Trials(build, checked_seeds(seeds), _grids(tune, plan, labels), goal)


def _grids(tune: dict[str, Any], plan: Plan, labels: dict[str, str]) -> dict[str, dict[str, Any]]:
    """Each method takes from `[tune.grid]` the arguments that it has, unless it has its own."""
    arguments = {label: arguments_of(method) for label, method in plan.methods.items()}
    known = list(dict.fromkeys(name for names in arguments.values() for name in names))
    hint = "With rescale = true, every method has the arguments loss and constraints."
    shared = {match("argument", k, known, hint): v for k, v in tune.get("grid", {}).items()}
    grids = {label: {k: shared[k] for k in shared if k in own} for label, own in arguments.items()}
    grids |= {_label(typed, labels): grid for typed, grid in tune.get("methods", {}).items()}
    if not any(grids.values()):
        raise ModelError("[tune] has nothing to vary; write grid = { argument = [values], ... }.")
    return {label: grid for label, grid in grids.items() if grid}


def _located(name: str, beside: Path) -> str:
    """A built-in's name as it is, and `file.py` or `file.py:Class` beside the study."""
    file, _ = file_and_rest(name)
    return f"{beside / Path(file).expanduser()}{name.removeprefix(file)}" if file else name
