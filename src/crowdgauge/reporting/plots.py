"""What the Matplotlib figures share."""

import io
import warnings
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from crowdgauge.files import write_atomically
from crowdgauge.reporting.heat import HeatScale

BLUE = "#0072b2"
ORANGE = "#e69f00"
RED = "#d55e00"


def plain(text: str) -> str:
    """Keeps a name with dollar signs from being set as a formula."""
    return text.replace("$", r"\$").encode(errors="replace").decode()


def add_colour_bar(figure: Figure, image: AxesImage, axes: Axes, scale: HeatScale) -> None:
    """For an image of `scale.position` values."""
    bar = figure.colorbar(image, ax=axes, label=scale.unit, shrink=0.8)
    last = len(scale.ticks) - 1
    bar.set_ticks([255 * n / last for n in range(last + 1)], labels=[f"{t:g}" for t in scale.ticks])


def figure_bytes(figure: Figure, file_format: str = "png") -> bytes:
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        figure.savefig(content, format=file_format, dpi=110)
    return content.getvalue()


def save_figure(figure: Figure, path: Path) -> None:
    write_atomically(path, figure_bytes(figure, path.suffix.removeprefix(".")))
