"""Finds the cones that are near a zero at which Newton's method stalls, and their chords.

At u = 0 the curvature of |u|^1.1 or u log u is infinite: the zero is *sharp*. That of u⁶ is zero,
and so is that of the square in (u²)³: the zero is *flat*. `chords.py` solves programs with either.
"""

from typing import NamedTuple

import numpy as np

from ocolt.common.arrays import Array, Indices, Mask
from ocolt.exact.cones import Cones
from ocolt.exact.scaled import Scaled

SHORT_CHORD = 1e-15
"""A δ, relative to the scale of u, of a few rounding errors."""
LONG_CHORD = 1e-11
"""A δ that is a hundredth of the error that is certified. Its kink withstands more slope."""
_SHARP = 1e-8
"""Newton's method may stall this near a sharp zero, relative to the scale of u."""
FLAT = 1e-6
"""And near a flat one, where the slope is this share of the slope at the scale of u."""
_LOOSELY_FLAT = 1e-1
"""The same for a power of a power, or one as high as u¹⁰, where it stalls much further out."""
_ROOMY = 1e-1
"""A cone is plainly slack if v is this share of its scale, and needs less than this share of it."""


class Zeros(NamedTuple):
    """One entry for each row u that is nearly zero. Its cone bounds v by a function of u / w.

    Attributes:
        u, v, w: The numbers of those three rows.
        exponent: That of the power, or 1 for an entropy.
        flat: Which are taken for flat; the others are sharp.
        scale: That of u.
        on_v, on_u: The coefficients in two linear inequalities that put a kink in the cone's place.
    """

    u: Indices
    v: Indices
    w: Indices
    exponent: Array
    flat: Mask
    scale: Array
    on_v: Array
    on_u: Array

    def among(self, kept: Mask) -> "Zeros":
        return Zeros._make(field[kept] for field in self)

    def joined(self, other: "Zeros") -> "Zeros":
        return Zeros._make(map(np.concatenate, zip(self, other, strict=True)))

    def levelled(self) -> "Zeros":
        """With each flat cone relaxed: a power to v >= 0, and an entropy to u >= 0."""
        power = (self.flat & (self.exponent > 1))[:, None]
        entropy = (self.flat & (self.exponent == 1))[:, None]
        on_u = np.where(entropy, 1.0, self.on_u * ~power)
        return self._replace(on_v=self.on_v * ~entropy, on_u=on_u)


def zeros_near(
    scaled: Scaled, *, chord: float = SHORT_CHORD, loosely: bool = False, all_flat: bool = False
) -> Zeros:
    """Those near the point that gave the units.

    Args:
        loosely: Whether to include flat ones further from it.
        all_flat: Whether to take sharp ones for flat, which suits those that nothing pulls at.
    """
    data = scaled.data
    slack, scales = data.slack(scaled.origin), row_scales(scaled)
    cones = data.structure.cones
    flat_below = _LOOSELY_FLAT if loosely else FLAT
    powers = _of_powers(cones, slack, scales, 1.0 if all_flat else chord, flat_below)
    zeros = _of_entropies(cones, slack, scales, chord).joined(powers)
    return zeros._replace(flat=zeros.flat | all_flat).among(np.isfinite(zeros.on_u[:, 0]))


def row_scales(scaled: Scaled) -> Array:
    """The size of each row's terms if every variable were at the scale of x."""
    data = scaled.data
    scales = np.abs(data.b) + abs(data.matrices.A) @ data.structure.sizes * scaled.scale
    # An empty row is at zero on any scale.
    return np.where(scales == 0, 1.0, scales)


def _of_entropies(cones: Cones, slack: Array, scales: Array, chord: float) -> Zeros:
    """The rows (v, u, w) of an exponential cone say that v <= u log(w / u), and that u >= 0."""
    v = cones.first_exponential + 3 * np.arange(cones.exponential)
    heights = np.abs(slack) / scales
    v = v[(heights[v + 1] < _SHARP) & (heights[v + 2] > _SHARP)]
    u, w = v + 1, v + 2
    on_v = np.tile([-1.0, 0.0], (v.size, 1))
    on_u = np.column_stack([np.log(slack[w] / (chord * scales[u])), np.ones(v.size)])
    return Zeros(u, v, w, np.ones(v.size), np.zeros(v.size, bool), scales[u], on_v, on_u)


def _of_powers(cones: Cones, slack: Array, scales: Array, chord: float, flat_below: float) -> Zeros:
    """A power cone says that v >= w |u / w|^p, with v the smaller of its first two rows.

    So does a second-order cone, in its rotated form, with p = 2.
    """
    second_order = cones.starts[cones.linear :][: len(cones.second_order)]
    first = np.concatenate([second_order, cones.size - 3 * np.arange(len(cones.power), 0, -1)])
    alphas = np.concatenate([np.full(second_order.size, 0.5), cones.power])
    swapped = slack[first] > slack[first + 1]
    v, w, p = first + swapped, first + ~swapped, 1 / np.where(swapped, 1 - alphas, alphas)

    is_u = np.isin(cones.owner, cones.owner[first])
    is_u[first] = is_u[first + 1] = False
    u = np.flatnonzero(is_u)
    cone = first.searchsorted(u) - 1
    v, w, p = v[cone], w[cone], p[cone]

    heights, flat = np.abs(slack) / scales, p >= 2
    small = np.where(flat, heights[u] ** (p - 1) < flat_below, heights[u] < _SHARP)
    roomy = (heights[v] > _ROOMY) & (
        _ROOMY * slack[v] > slack[w] * np.abs(slack[u] / slack[w]) ** p
    )
    near = ~np.isin(cone, cone[~small]) & (heights[w] > _SHARP) & ~roomy
    # A flat zero's true chord is too gentle for floats, so it takes one across the scale of u.
    steepened = np.maximum(1.0, scales[u] / slack[w]) ** (p - 1)
    slope = np.where(flat, steepened, (chord * scales[u] / slack[w]) ** (p - 1))
    on_u = np.column_stack([slope, -slope])
    return Zeros(u, v, w, p, flat, scales[u], np.ones(on_u.shape), on_u).among(near)
