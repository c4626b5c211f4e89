"""The layers that the page draws. Browsers cannot show every format, so even the photo is one."""

import io
from base64 import b64encode

from PIL import Image

from crowdgauge.arrays import Rgb
from crowdgauge.checking.review import Review
from crowdgauge.checking.total import ADVISED_TILES, FEWEST_TILES
from crowdgauge.counting.doubt import in_words
from crowdgauge.reporting.heat import heat_layer, heat_values, palette
from crowdgauge.reporting.overlay import fit_within, jpeg
from crowdgauge.reporting.review_rows import review_row
from crowdgauge.reporting.rows import Row
from crowdgauge.scene.figures import Survey
from crowdgauge.watching.health.picture import thumbnail

_PHOTO_SIDE_PX = 8192


def photo_layers(rgb: Rgb) -> Row:
    photo = jpeg(Image.fromarray(fit_within(rgb, _PHOTO_SIDE_PX)))
    view = jpeg(Image.fromarray(thumbnail(rgb)), quality=80)
    return {"photo": f"data:image/jpeg;base64,{_base64(photo)}", "view": _base64(view)}


def survey_layers(survey: Survey) -> Row:
    values, scale = heat_values(survey)
    heat = io.BytesIO()
    layer = heat_layer(values, scale, *values.shape[::-1])
    Image.fromarray(layer).save(heat, "PNG", compress_level=1)
    colours = [f"#{bytes(colour[:3]).hex()}" for colour in palette()[::15]]
    return {
        "doubts_in_words": in_words(survey.estimate.doubts),
        "heat": f"data:image/png;base64,{_base64(heat.getvalue())}",
        "legend": {"unit": scale.unit, "ticks": scale.ticks, "colours": colours},
    }


def review_layers(review: Review, points: bool) -> Row:
    check = {
        "fewest_tiles": FEWEST_TILES,
        "advised_tiles": ADVISED_TILES,
        "is_outdated": review.is_sample_outdated,
        "has_later_corrections": review.has_later_corrections,
        "ignored": [polygon.tolist() for polygon in review.ignored],
    }
    row = review_row(review, points)
    return {"row": row, "check": check, **survey_layers(review.survey)}


def _base64(content: bytes) -> str:
    return b64encode(content).decode()
