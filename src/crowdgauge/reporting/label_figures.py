"""Photo, points and densities side by side, as in the paper's figures."""

import math

from matplotlib.figure import Figure

from crowdgauge.arrays import Grid, Rgb
from crowdgauge.counting.estimate import Estimate
from crowdgauge.datasets.samples import Sample
from crowdgauge.datasets.targets import adaptive_target
from crowdgauge.reporting.heat import PICTURE_SCALE, picture_heat
from crowdgauge.reporting.overlay import fit_within
from crowdgauge.reporting.plots import add_colour_bar, plain

_PANEL_PX = 800


def comparison_figure(sample: Sample, rgb: Rgb, estimate: Estimate | None = None) -> Figure:
    """Photo, points and target; or with an estimate, photo, true and predicted density."""
    height, width = rgb.shape[:2]
    figure = Figure((16, min(12, 4.9 * height / width + 0.7)), layout="constrained")
    left, middle, right = figure.subplots(1, 3)
    extent, photo = (0, width, height, 0), fit_within(rgb, _PANEL_PX)
    left.imshow(photo, extent=extent)
    left.set_title(plain(sample.image_path.name))
    stride = max(2, math.ceil(max(width, height) / _PANEL_PX))
    target = adaptive_target(sample.points_xy, width, height, stride)
    panels: list[tuple[str, Grid]] = [(f"True density: {len(sample.points_xy):,}", target)]
    if estimate:
        panels.append((f"Predicted density: {estimate.count:,.1f}", estimate.density_map))
    else:
        middle.imshow(photo, extent=extent)
        middle.scatter(*sample.points_xy.T, s=9, color="yellow", edgecolors="black", linewidths=0.4)
        middle.set_title("Labelled heads")
    for axes, (title, density) in zip((middle, right)[-len(panels) :], panels, strict=True):
        heat = PICTURE_SCALE.position(picture_heat(density))
        image = axes.imshow(heat, "plasma", vmin=0, vmax=255, extent=extent)
        axes.set_title(title)
    add_colour_bar(figure, image, right, PICTURE_SCALE)
    for axes in (left, middle, right):
        axes.set_axis_off()
    return figure
