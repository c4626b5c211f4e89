"""The floor from above, in metres."""

import numpy as np
from matplotlib.figure import Figure

from crowdgauge.reporting.heat import FLOOR_SCALE
from crowdgauge.reporting.plots import add_colour_bar, figure_bytes, plain
from crowdgauge.scene.floor import FloorMap
from crowdgauge.scene.scene import Scene

_MARGIN_M = 4


def birds_eye_png(floor: FloorMap, scene: Scene) -> bytes:
    grid = floor.grid
    figure = Figure((8, 7), layout="constrained")
    axes = figure.subplots()
    near, far = grid.origin_m, grid.far_corner_m
    heat = np.ma.masked_array(FLOOR_SCALE.position(floor.per_m2), ~grid.is_seen)
    extent = near[0], far[0], near[1], far[1]
    image = axes.imshow(heat, "plasma", vmin=0, vmax=255, extent=extent, origin="lower")
    for zone, polygon in zip(scene.file.zones, scene.zones_m, strict=True):
        axes.fill(*polygon.T, fill=False, edgecolor="white", linewidth=1.5)
        x, y = polygon.mean(axis=0)
        backing = {"facecolor": "black", "alpha": 0.6, "linewidth": 0}
        axes.text(x, y, plain(zone.name), color="white", ha="center", va="center", bbox=backing)
    if scene.zones_m:
        corners = np.concatenate(scene.zones_m)
        near, far = corners.min(axis=0) - _MARGIN_M, corners.max(axis=0) + _MARGIN_M
    axes.set(xlim=(near[0], far[0]), ylim=(near[1], far[1]), xlabel="x (m)", ylabel="y (m)")
    axes.set(facecolor="lightgrey", title="From above (grey: out of view)")
    add_colour_bar(figure, image, axes, FLOOR_SCALE)
    return figure_bytes(figure)
