"""The families that `falsify` searches when it is given none."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ocolt.common.arrays import Array, Indices
from ocolt.methods import OGD, Method, Vaze, Yi, YiExperts
from ocolt.model.assumptions import CONSTANTS
from ocolt.model.problem import Problem
from ocolt.theory.record import norms
from ocolt.theory.search import models
from ocolt.theory.search.family import Family, Instance, derived, extremes
from ocolt.theory.search.knobs import Knobs

Model: TypeAlias = Callable[[dict, dict], Problem]
Named: TypeAlias = dict[str, Array]

_OF_THE_DOMAIN = ("diameter", "radius", "inner_ball")
_OF_THE_LOSS = ("lipschitz_f", "smoothness_f", "strong_convexity_f")
_DECIMALS = 13
"""Products of simple numbers are rounded here, so that a script shows 0.06 for 0.2 × 0.3."""
_RADIUS = Knobs.between(0.02, 4, 1, geometric=True)
"""The longest semi-axis of an ellipse K_t."""
_SQUARE = np.array([[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]])


def standard_families(method: Method, *, tuning: bool) -> list[Family]:
    """Those that suit a method, the simplest first. With `tuning` its parameters vary as well."""
    choices = [_parameters(method) if tuning else {}]
    if tuning and isinstance(method, OGD):
        choices.append({})  # Falling steps have another bound than constant ones.
    return [family for choice in choices for family in _families(method, choice)]


def _families(method: Method, parameters: dict[str, Knobs]) -> list[Family]:
    if isinstance(method, Vaze):
        shapes = [(1, True), (1, False), (2, False), (2, True)]
        return [
            *(_Quadratics(method, parameters, *s) for s in shapes),
            _Ellipses(method, parameters),
        ]
    layouts = [(models.cut_box, 1), (models.moving_cut, 1), (models.lens, 2), (models.cut_box, 2)]
    families: list[Family] = [_Costs(method, parameters, models.box, 1, 0.0)]
    for model, dim in layouts:
        if model is not models.moving_cut or not method.fixed_constraints:
            families += [
                _Costs(method, parameters, model, dim, curvature) for curvature in (0.0, 1.0)
            ]
    if not method.fixed_constraints:
        families.append(_Quadratics(method, parameters, 1, at_boundary=False))
    return families


def _parameters(method: Method) -> dict[str, Knobs]:
    if isinstance(method, Vaze):
        return {"alpha": _positive(0.1, 0.9), "dist": _positive(0.05, 2)}
    if isinstance(method, Yi) and method.strong_convexity is not None:
        return {"strong_convexity": _positive(0.2, 2)}
    if isinstance(method, Yi):
        return {"alpha0": _positive(0.05, 20), "c": _positive(0.05, 0.95)}
    if isinstance(method, YiExperts):
        return {"beta": _positive(0.01, 10)}
    if isinstance(method, OGD) and method.strong_convexity is None:
        return {"step": _positive(0.02, 5)}
    return {}


class Standard(Family):
    """A family whose `model(data, assume)` a script can quote. Its knobs have names."""

    def __init__(
        self,
        model: Model,
        method: Method,
        parameters: dict[str, Knobs],
        fixed: dict[str, Knobs],
        varying: dict[str, Knobs],
    ) -> None:
        self.model, self._method, self._parameters = model, method, tuple(parameters)
        # A method's parameter may have the name of one of the model's knobs.
        fixed = fixed | {f"method.{name}": knobs for name, knobs in parameters.items()}
        self.fixed, self.varying = Knobs.joined(fixed.values()), Knobs.joined(varying.values())
        self._fixed_places, self._varying_places = _places(fixed), _places(varying)

    @abstractmethod
    def _data(self, knobs: Named) -> Named:
        """The model's data. Each varying knob has one row a round, and each fixed one is flat."""

    @abstractmethod
    def _constants(self, fixed: Array, knobs: Named) -> dict[str, Any]:
        """All constants that are worth knowing in advance."""

    @cached_property
    def template(self) -> Problem:  # type: ignore[override]
        return self.model(self._data(self._named(self.fixed.middle, self.varying.high[None])), {})

    def rows(self, fixed: Array, values: Array, rounds: Indices) -> Array:
        data, inputs = self._data(self._named(fixed, values)), self.template.statement.inputs
        columns = [data[p.name()].reshape(len(values), -1) for p in inputs.parameters]
        return np.concatenate(columns, axis=1).round(_DECIMALS)

    def instance(self, fixed: Array, values: Array) -> Instance:
        knobs, rows = self._named(fixed, values), self.rows(fixed, values, np.arange(len(values)))
        chosen = {name: knobs[f"method.{name}"].item() for name in self._parameters}
        method = replace(self._method, **chosen) if chosen else self._method
        return Instance(self.posed(rows, self._constants(fixed, knobs)), method, knobs["x1"])

    def rebuilt(self, rows: Array, assume: dict[str, Any]) -> Problem:
        data = self.template.statement.inputs.unpack(rows)
        return self.model({parameter.name(): values for parameter, values in data.items()}, assume)

    def _named(self, fixed: Array, values: Array) -> Named:
        named = {name: fixed[place] for name, place in self._fixed_places.items()}
        return named | {name: values[:, place] for name, place in self._varying_places.items()}

    @cached_property
    def _of_the_domain(self) -> dict[str, Any]:
        return derived(self.template, _OF_THE_DOMAIN)


class _Costs(Standard):
    """Losses c‖x‖² + <cost_t, x> with curvature c; no entry of the cost exceeds `scale` in size."""

    def __init__(
        self, method: Method, parameters: dict[str, Knobs], model: Model, dim: int, curvature: float
    ) -> None:
        varying = {"cost": _signed(1, dim)}
        if model is models.moving_cut:
            # The origin stays a Slater point.
            varying |= {"normal": _signed(1, dim), "level": Knobs.between(0.1, 1, 1)}
        fixed = {"x1": _signed(1, dim), "scale": _positive(1 / 16, 16)}
        super().__init__(model, method, parameters, fixed, varying)
        self._curvature = curvature

    def _data(self, knobs: Named) -> Named:
        data = {"cost": knobs["scale"] * knobs["cost"]}
        if self.model is not models.box:
            data["curvature"] = np.full(len(knobs["cost"]), self._curvature)
        if self.model is models.moving_cut:
            data |= {"normal": knobs["normal"], "level": knobs["level"][:, 0]}
        return data

    def _constants(self, fixed: Array, knobs: Named) -> dict[str, Any]:
        shared = self._of_the_sets
        slope = (
            2 * self._curvature * shared["radius"] + knobs["scale"].item() * knobs["x1"].size ** 0.5
        )
        return shared | {
            "lipschitz_f": _rounded_up(slope),
            "smoothness_f": 2 * self._curvature,
            "strong_convexity_f": 2 * self._curvature,
        }

    @cached_property
    def _of_the_sets(self) -> dict[str, Any]:
        corners = extremes(self.varying)
        rows = self.rows(self.fixed.middle, corners, np.arange(len(corners)))
        return derived(self.posed(rows, {}), (n for n in CONSTANTS if n not in _OF_THE_LOSS))


class _Quadratics(Standard):
    """Diagonal quadratic f_t and g_t on a box. The centre of g_t lies in it, so K_t has points.

    With `at_boundary`, x1 lies on the edge of K_t or just outside, where chance would not put it.
    """

    causal = False
    ordinary = 1

    def __init__(
        self, method: Method, parameters: dict[str, Knobs], dim: int, at_boundary: bool
    ) -> None:
        varying = {
            "a": _positive(0.3, 3, dim),
            "f_center": _signed(2, dim),
            "c": _positive(0.2, 20, dim),
            "g_center": _signed(1, dim),
        }
        varying |= {"gap": Knobs.between(0, 0.02, 1)} if at_boundary else {"radius": _RADIUS}
        super().__init__(models.quadratics, method, parameters, {"x1": _signed(1, dim)}, varying)
        self.longest = 1 if at_boundary else None

    def _data(self, knobs: Named) -> Named:
        a, c, g_center = knobs["a"], knobs["c"], knobs["g_center"]
        if "gap" in knobs:
            root = (1 - knobs["gap"][:, 0]) * norms(c * (knobs["x1"] - g_center))
        else:
            root = knobs["radius"][:, 0] * c.min(axis=1)
        # A K_t that is a single point has no multipliers, and takes the solver very long.
        root = np.maximum(root, _RADIUS.low * c.min(axis=1))
        return {"a": a, "b": a * knobs["f_center"], "c": c, "d": c * g_center, "level": root**2}

    def _constants(self, fixed: Array, knobs: Named) -> dict[str, Any]:
        constants = dict(self._of_the_domain)
        for function, root in (("f", knobs["a"]), ("g", knobs["c"])):
            farthest = 1 + np.abs(knobs[f"{function}_center"])
            constants |= _of_a_quadratic(function, 2 * root**2, 2 * root**2 * farthest)
        return constants


class _Ellipses(Standard):
    """A fixed target in the plane, at the centre of an ellipse K_t that turns and changes shape.

    The minimiser never moves, so any loss that persists refutes a bound in its path length.
    """

    causal = False
    periodic = True

    def __init__(self, method: Method, parameters: dict[str, Knobs]) -> None:
        fixed = {"x1": _signed(1, 2), "target": _signed(1, 2)}
        varying = {"angle": _signed(math.pi / 2, 1), "aspect": _positive(1, 16), "radius": _RADIUS}
        super().__init__(models.ellipses, method, parameters, fixed, varying)

    def _data(self, knobs: Named) -> Named:
        axes = self._axes(knobs)
        return {
            "target": np.tile(knobs["target"], (len(axes), 1)),
            "axes": axes,
            "offset": axes @ knobs["target"],
            "level": knobs["radius"][:, 0] ** 2,
        }

    def _constants(self, fixed: Array, knobs: Named) -> dict[str, Any]:
        axes, to_corners = self._axes(knobs), _SQUARE - knobs["target"]
        hessians = 2 * axes.swapaxes(1, 2) @ axes
        return (
            self._of_the_domain
            | _of_a_quadratic("f", np.array(2.0), 2 * to_corners)
            | _of_a_quadratic("g", np.linalg.eigvalsh(hessians), to_corners @ hessians)
        )

    def _axes(self, knobs: Named) -> Array:
        """The long axis of each ellipse, then the short one times the ratio of their lengths."""
        cos, sin, aspect = np.cos(knobs["angle"]), np.sin(knobs["angle"]), knobs["aspect"]
        axes = np.hstack([cos, sin, -aspect * sin, aspect * cos])
        return axes.reshape(-1, 2, 2).round(4)


def _of_a_quadratic(function: str, curvatures: NDArray[Any], gradients: Array) -> dict[str, float]:
    """Its constants, from its Hessians' eigenvalues and its gradients at the corners of X."""
    slope = _rounded_up(norms(gradients).max())
    found = {
        f"lipschitz_{function}": slope,
        f"smoothness_{function}": float(curvatures.max()),
        f"strong_convexity_{function}": float(curvatures.min()),
    }
    return found | ({"lipschitz_g_row": slope} if function == "g" else {})


def _signed(limit: float, size: int) -> Knobs:
    return Knobs.between(-limit, limit, size)


def _positive(low: float, high: float, size: int = 1) -> Knobs:
    return Knobs.between(low, high, size, geometric=True)


def _places(knobs: dict[str, Knobs]) -> dict[str, slice]:
    ends = np.cumsum([0, *(each.size for each in knobs.values())]).tolist()
    return dict(zip(knobs, map(slice, ends, ends[1:]), strict=True))


def _rounded_up(value: float) -> float:
    """The next number with four decimals, so that a bound stays one and reads well."""
    return math.ceil(value * 1e4) / 1e4
