"""The photo at its full size, with dots or heat, the figure to quote and a credit line."""

from PIL import Image

from crowdgauge.arrays import Rgb
from crowdgauge.checking.review import Review
from crowdgauge.errors import CrowdgaugeError
from crowdgauge.reporting.counted_area import outline_counted_heads
from crowdgauge.reporting.heat import HeatScale
from crowdgauge.reporting.lettering import font
from crowdgauge.reporting.overlay import draw_layers, jpeg, with_caption
from crowdgauge.reporting.printing.options import Layer
from crowdgauge.reporting.printing.statement import basis, headline

_QUALITY = 93
_NO_LETTER = "\uffff"


def marked_photo(review: Review, rgb: Rgb, show: Layer) -> tuple[Image.Image, HeatScale | None]:
    dots = review.corrected.dots if show == Layer.DOTS else None
    picture, scale = draw_layers(rgb, review.survey, review.scene, dots, show == Layer.HEAT)
    return outline_counted_heads(picture, rgb, review.scene), scale


def picture_jpeg(review: Review, rgb: Rgb, show: Layer, credit: str) -> bytes:
    _check_letters(credit)
    picture, scale = marked_photo(review, rgb, show)
    return jpeg(with_caption(picture, scale, headline(review), [basis(review), credit]), _QUALITY)


def _check_letters(credit: str) -> None:
    """A letter that the font lacks would be published as an empty box."""
    face = font(20)
    box = bytes(face.getmask(_NO_LETTER))
    letters = dict.fromkeys("".join(credit.split()))
    if missing := "".join(letter for letter in letters if bytes(face.getmask(letter)) == box):
        raise CrowdgaugeError(
            f"credit: the picture's font has no {missing}. Spell it in Latin letters, or leave it "
            "out and credit the picture where you publish it."
        )
