"""One rendered person: a look, and the ovals and strokes that draw it."""

from collections.abc import Sequence
from typing import Self, TypeAlias

import numpy as np
from PIL import ImageDraw

from crowdgauge.demo.pinhole import HEAD_HEIGHT_M

_SKINS = [(226, 184, 156), (204, 156, 124), (168, 118, 88), (118, 80, 58)]
_HAIRS = [(24, 20, 20), (24, 20, 20), (44, 32, 26), (70, 48, 32), (128, 104, 72)]
_SHIRTS = [(225, 225, 220), (40, 44, 56), (168, 52, 48), (56, 92, 150), (130, 134, 138)]
_SHIRTS += [(66, 106, 80), (208, 172, 84), (176, 196, 216), (196, 146, 158)]

_Joint: TypeAlias = tuple[float, float]
"""Metres across from where the person stands, and above the floor."""


class Person:
    def __init__(self, rng: np.random.Generator) -> None:
        self.joints: list[_Joint] = [(-0.5, 1.5), (0.5, 1.5)]  # a metre, which gives the scale
        self._parts: list[tuple[int, int | None, tuple[float, ...], tuple[int, ...]]] = []
        skin, hair, shirt = (
            np.array(kinds[rng.integers(len(kinds))]) for kinds in (_SKINS, _HAIRS, _SHIRTS)
        )
        trousers, stride = np.array([44, 50, 70]) * rng.uniform(0.6, 1.6), rng.uniform(0, 0.06)
        self._oval((0.05, 0), 0.34, 0.13, (0, 0, 0, 55))
        for side in (-1, 1):
            self._limb((side * 0.09, 0.95), (side * (0.08 + stride), 0.05), 0.15, trousers)
            self._oval((side * (0.08 + stride), 0.03), 0.065, 0.05, (30, 28, 28))
            self._limb((side * 0.23, 1.25), (side * (0.24 + stride), 0.85), 0.075, skin)
            self._limb((side * 0.18, 1.46), (side * 0.24, rng.choice([1.2, 0.95])), 0.11, shirt)
        self._limb((0, 1.38), (0, 0.92), 0.37, shirt)
        self._limb((0, 1.6), (0, 1.52), 0.09, skin * 0.85)
        head, look = (0, HEAD_HEIGHT_M), rng.uniform(-0.025, 0.025)
        self._oval(head, 0.092, 0.108, hair)
        self._oval(head, 0.04, 0.025, hair + 22, (-0.02, -0.06))
        if rng.random() < 0.6:
            self._oval(head, 0.07, 0.082, skin * 0.85, (look, 0.045))
            self._oval(head, 0.056, 0.064, skin, (look, 0.033))
            for across, down in ((-0.03, 0.033), (0.03, 0.033), (0, 0.093)):
                self._oval(head, 0.016, 0.007, skin * 0.45, (across + 1.5 * look, down))

    @classmethod
    def numbered(cls, number: int) -> Self:
        return cls(np.random.default_rng([0, number]))

    def draw(self, draw: ImageDraw.ImageDraw, joints_xy: Sequence[Sequence[float]]) -> None:
        """`joints_xy` are the pixels of `joints`."""
        per_m = abs(complex(*joints_xy[1]) - complex(*joints_xy[0]))
        for start, end, sizes, colour in self._parts:
            x, y = joints_xy[start]
            if end is None:
                left, top, right, bottom = sizes
                corners = x + left * per_m, y + top * per_m, x + right * per_m, y + bottom * per_m
                draw.ellipse(corners, colour)
            else:
                draw.line((x, y, *joints_xy[end]), colour, round(sizes[0] * per_m))

    def _oval(
        self,
        centre: _Joint,
        across: float,
        down: float,
        colour: np.typing.ArrayLike,
        shift: tuple[float, float] = (0, 0),
    ) -> None:
        """Its sizes are metres in the picture's plane, so that a head is round from any side."""
        x, y = shift
        bounds = x - across, y - down, x + across, y + down
        self._parts.append((self._joint(centre), None, bounds, _whole(colour)))

    def _limb(self, start: _Joint, end: _Joint, width: float, colour: np.typing.ArrayLike) -> None:
        for shrink, light in ((1, 0.72), (0.7, 1)):
            lit, thickness = np.asarray(colour) * light, width * shrink
            self._parts.append((self._joint(start), self._joint(end), (thickness,), _whole(lit)))
            self._oval(start, thickness / 2, thickness / 2, lit)

    def _joint(self, joint: _Joint) -> int:
        if joint not in self.joints:
            self.joints.append(joint)
        return self.joints.index(joint)


def _whole(colour: np.typing.ArrayLike) -> tuple[int, ...]:
    return tuple(map(int, np.asarray(colour)))
