"""The photo at its full size, with dots or heat, the figure to quote and a credit line."""

from PIL import Image

from crowdgauge.arrays import Rgb
from crowdgauge.checking.review import Review
from crowdgauge.reporting.counted_area import outline_counted_heads
from crowdgauge.reporting.heat import HeatScale
from crowdgauge.reporting.overlay import draw_layers, jpeg, with_caption
from crowdgauge.reporting.printing.options import Layer
from crowdgauge.reporting.printing.statement import basis, headline

_QUALITY = 93


def marked_photo(review: Review, rgb: Rgb, show: Layer) -> tuple[Image.Image, HeatScale | None]:
    dots = review.corrected.dots if show == Layer.DOTS else None
    picture, scale = draw_layers(rgb, review.survey, review.scene, dots, show == Layer.HEAT)
    return outline_counted_heads(picture, rgb, review.scene), scale


def picture_jpeg(review: Review, rgb: Rgb, show: Layer, credit: str) -> bytes:
    picture, scale = marked_photo(review, rgb, show)
    return jpeg(with_caption(picture, scale, headline(review), [basis(review), credit]), _QUALITY)
